// A list of records as a table with search. Only the rows in sight are in the document.

import { button, fill, h } from "../ui/dom.js";
import { counted, number } from "../ui/words.js";
import { labelOf, leavesOf, pathOf, textOf, valueAt } from "./values.js";

// As `--row` and the mask of `.cut` in desk.css.
const [ROW_PIXELS, FADE_PIXELS] = [32, 36];
const SPARE_ROWS = 10;
const FIRST_ROWS = 30;
export const SEARCH_FROM_ROWS = 12;
const [NARROWEST, WIDEST, PADDING] = [4, 36, 2];
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// Scrolls a value's table sideways until the value is clear of the fading edge.
export function showColumnOf(value) {
  const scroller = value.closest(".records");
  if (!scroller) return;
  const [cell, frame] = [value, scroller].map((node) => node.getBoundingClientRect());
  if (cell.width < frame.width / 2)
    scroller.scrollLeft += Math.max(0, cell.right + FADE_PIXELS - frame.right);
}

export const searchText = (record) =>
  leavesOf(record)
    .map(([, value]) => textOf(value))
    .join("\n")
    .toLowerCase();

// `memory` keeps the search and the scroll position when the answer is drawn again. `cell(steps)` makes a value,
// and `paint(node)` marks what has a finding.
export function recordTable(records, steps, columns, { memory, cell, paint, actions }) {
  const body = h("tbody");
  const place = h("span.muted.place", { role: "status" });
  const more = button("More columns →", () => scroller.scrollBy(scroller.clientWidth / 2, 0), "link", {
    hidden: true,
  });
  const search = h("input", {
    type: "search",
    value: memory.search,
    placeholder: "Search rows",
    "aria-label": `Search ${labelOf(steps)}`,
    hidden: records.length < SEARCH_FROM_ROWS && !memory.search,
    oninput: () => filter(0),
  });
  const headings = columns.map((column) =>
    h(column.isNumeric ? "th.end" : "th", { scope: "col" }, column.steps.join(" › ") || "value"),
  );
  const corner = h("th", { scope: "col" }, "#");
  const grid = h("table", {}, h("thead", {}, h("tr", {}, corner, headings)), body);
  const sizer = h("div", {}, grid);
  const scroller = h(
    "div.records",
    { tabindex: -1, onscroll: draw, onkeydown: moveByKey, onfocusin: keepOneTabStop },
    sizer,
  );
  const widths = columns.map(
    ({ longest }, at) =>
      PADDING + Math.min(WIDEST, Math.max(NARROWEST, longest, headings[at].textContent.length)),
  );
  const cornerWidth = number(records.length).length + PADDING;
  const widest = widths.indexOf(Math.max(...widths));
  // The widest column has no width of its own, and so takes the room that is left.
  headings.forEach((heading, at) => (heading.style.width = at === widest ? "" : `${widths[at]}ch`));
  corner.style.width = `${cornerWidth}ch`;
  grid.style.minWidth = `${widths.reduce((sum, width) => sum + width, cornerWidth)}ch`;
  // Each row in the document, by its place among `shown`.
  const rows = new Map();
  // The indices of the records that the search leaves.
  let shown;
  let texts;

  function rowAt(position) {
    const index = shown[position];
    const cells = columns.map((column) =>
      h(column.isNumeric ? "td.end" : "td", {}, cell([...steps, index, ...column.steps], -1)),
    );
    const head = h("th", { scope: "row", "data-field": pathOf([...steps, index]) }, number(index + 1));
    return h("tr", { "aria-rowindex": position + 2 }, paint(head), cells);
  }

  function draw() {
    const top = Math.floor(scroller.scrollTop / ROW_PIXELS);
    const fitting = scroller.clientHeight ? Math.floor(scroller.clientHeight / ROW_PIXELS) - 1 : FIRST_ROWS;
    const [start, end] = [Math.max(0, top - SPARE_ROWS), Math.min(shown.length, top + fitting + SPARE_ROWS)];
    for (const [position, row] of rows) {
      if (position >= start && position < end) continue;
      if (row.contains(document.activeElement)) scroller.focus({ preventScroll: true });
      row.remove();
      rows.delete(position);
    }
    // A row that stays is not moved, which would cost it the focus.
    for (let position = end - 1; position >= start; position--)
      if (!rows.has(position))
        rows.set(position, body.insertBefore(rowAt(position), rows.get(position + 1) ?? null));
    sizer.style.paddingTop = `${start * ROW_PIXELS}px`;
    sizer.style.paddingBottom = `${(shown.length - end) * ROW_PIXELS}px`;
    if (!body.querySelector("[tabindex='0']"))
      keepOneTabStop({ target: rows.get(top)?.querySelector("button") });
    if (scroller.isConnected) memory.scroll = [scroller.scrollLeft, scroller.scrollTop];
    describe(top, Math.min(shown.length, top + fitting));
  }

  function describe(top, bottom) {
    const all =
      shown.length < records.length
        ? `${number(shown.length)} of ${counted(records.length, "row")}`
        : counted(records.length, "row");
    fill(place, all, bottom - top < shown.length && ` · showing ${number(top + 1)}–${number(bottom)}`);
    more.hidden = scroller.scrollLeft + scroller.clientWidth >= scroller.scrollWidth - 1;
    scroller.classList.toggle("cut", !more.hidden);
  }

  function filter(scrollTop) {
    const words = (memory.search = search.value).toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) texts ??= records.map(searchText);
    shown = [...records.keys()].filter((index) => words.every((word) => texts[index].includes(word)));
    grid.ariaRowCount = shown.length + 1;
    rows.clear();
    fill(body);
    if (scrollTop !== undefined) scroller.scrollTop = scrollTop;
    draw();
  }

  // A table is one stop for Tab, however many values it has; the arrow keys move inside it.
  function keepOneTabStop({ target }) {
    if (!target || target === scroller) return;
    for (const other of body.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
    target.tabIndex = 0;
  }

  function bringIntoSight(position) {
    const lowest = (position + 2) * ROW_PIXELS - scroller.clientHeight;
    scroller.scrollTop = Math.min(position * ROW_PIXELS, Math.max(scroller.scrollTop, lowest));
    draw();
    return rows.get(position);
  }

  function moveByKey(event) {
    const from = event.target.closest("td");
    const page = Math.floor(scroller.clientHeight / ROW_PIXELS) - 1;
    const jumps = { PageUp: -page, PageDown: page, Home: -shown.length, End: shown.length };
    const [down, right] = ARROWS[event.key] ?? [jumps[event.key], 0];
    if (!from || down === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const position = Math.max(0, Math.min(shown.length - 1, from.parentElement.ariaRowIndex - 2 + down));
    const column = from.cellIndex + right;
    const next = bringIntoSight(position).cells[column]?.querySelector("button");
    if (!next || next === event.target) return;
    next.focus();
    next.click();
  }

  filter();
  new ResizeObserver(() => scroller.isConnected && draw()).observe(scroller);
  const scroll = memory.scroll;
  return {
    bar: [place, more, h("span.spacer"), search, actions],
    element: scroller,
    restore() {
      if (scroll) scroller.scrollTo(...scroll);
      draw();
    },
    noteEdit(index) {
      if (texts) texts[index] = searchText(valueAt(records, [index]));
    },
    reveal(index) {
      if (index >= records.length) return;
      if (!shown.includes(index)) {
        search.value = "";
        filter();
      }
      const position = shown.indexOf(index);
      const offset = position * ROW_PIXELS - scroller.scrollTop;
      // Near the top, since the table's foot may be below what the pane shows.
      if (offset < 0 || offset > scroller.clientHeight - 2 * ROW_PIXELS)
        scroller.scrollTop = (position - 1) * ROW_PIXELS;
      draw();
    },
  };
}
