// A page's picture, with a place marked and its words laid over it to be picked.

import { h } from "../ui/dom.js";

const ROW_MARGIN = 0.02;

function laid(element, { x, y, width, height }) {
  const [left, top, wide, high] = [x, y, width, height].map((fraction) => `${fraction * 100}%`);
  Object.assign(element.style, { left, top, width: wide, height: high });
  return element;
}

// In a table a value is a cell. In a line of text it is a word, to which Shift adds more.
function pickableIn({ cells }) {
  const pieces = cells.length > 1 ? cells : cells.flatMap((cell) => (cell.words.length ? cell.words : cell));
  return pieces
    .filter(({ box, text }) => box && text)
    .map(({ box, text }) =>
      laid(h("span", { "data-text": text, "aria-label": text, role: "button", tabindex: -1 }), box),
    );
}

export function pictureView(image, { box, isRow, tone }, rows) {
  const marked = box && isRow ? { ...box, x: ROW_MARGIN, width: 1 - 2 * ROW_MARGIN } : box;
  const mark = box && laid(h(tone === "bad" ? "mark.bad" : "mark"), marked);
  return h("div.sheet", {}, image, mark, rows && rows.map(pickableIn));
}
