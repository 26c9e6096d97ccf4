// A page as it was read: a sheet as a grid, other tables as tables, and lines of text.
// A place is marked by its span alone, so the same text elsewhere is never taken for it.

import { button, h } from "../ui/dom.js";
import { number } from "../ui/words.js";
import { ROWS_PER_VIEW, rowsIn } from "./pages.js";

const overlaps = (one, other) => Boolean(one && other) && one.start < other.end && other.start < one.end;
const pickable = (text) => (text ? { "data-text": text, tabindex: -1 } : {});
const columnOf = ({ cell }) => cell.replace(/\d+$/, "");

// `text` stands at `own`. Spans count code points; where escapes make the two differ, all of it is marked.
function marked(text, own, { span, isRow, tone }) {
  if (isRow || !overlaps(own, span)) return text;
  const letters = [...text];
  const isPlain = letters.length === own.end - own.start;
  const [from, to] = isPlain
    ? [Math.max(0, span.start - own.start), span.end - own.start]
    : [0, letters.length];
  const part = (start, end) => letters.slice(start, end).join("");
  return [part(0, from), h(tone === "bad" ? "mark.bad" : "mark", {}, part(from, to)), part(to)];
}

const rowTag = (tag, row, place) =>
  place.isRow && overlaps(row.span, place.span) ? `${tag}.marked.${place.tone}` : tag;

const cellOf = (tag, cell, place) =>
  h(tag, { dir: "auto", ...pickable(cell.text) }, marked(cell.text, cell.span, place));

// An element of XML, or a record of a form or a receipt. Each of its cells can be picked where it stands.
function verbatim(row, place) {
  const letters = [...row.text];
  const part = (start, end) =>
    marked(letters.slice(start - row.span.start, end - row.span.start).join(""), { start, end }, place);
  const pieces = [];
  let at = row.span.start;
  for (const { text, span } of row.cells) {
    if (!text || span.start < at) continue;
    if (span.start > at) pieces.push(part(at, span.start));
    pieces.push(h("span", pickable(text), part(span.start, span.end)));
    at = span.end;
  }
  if (at < row.span.end) pieces.push(part(at, row.span.end));
  return h(rowTag(row.text.includes("\n") ? "p.code.lines" : "p.code", row, place), {}, pieces);
}

function line(row, place, tag) {
  if (row.text) return verbatim(row, place);
  const [{ text, span }] = row.cells;
  const words = (piece) =>
    typeof piece === "string"
      ? piece.split(/(\s+)/).map((word) => (word.trim() ? h("span", pickable(word), word) : word))
      : h("span", pickable(piece.textContent), piece);
  return h(rowTag(tag, row, place), { dir: "auto" }, [marked(text, span, place)].flat().map(words));
}

function tableOf({ header, rows }, place) {
  const tr = (row, tag) =>
    h(
      rowTag("tr", row, place),
      {},
      row.cells.map((cell) => cellOf(tag, cell, place)),
    );
  const head = header?.cells.some(({ text }) => text) && h("thead", {}, tr(header, "th"));
  return h(
    "table.read",
    {},
    head,
    h(
      "tbody",
      {},
      rows.map((row) => tr(row, "td")),
    ),
  );
}

// All of a sheet's blocks share its columns. Its name, which has no row, stands above.
function gridOf(rows, place) {
  const inSheet = rows.filter(({ sheetRow }) => sheetRow);
  const letters = [...new Set(inSheet.flatMap(({ cells }) => cells.map(columnOf)))].sort(
    (one, other) => one.length - other.length || one.localeCompare(other),
  );
  function tr(row) {
    const cells = new Map(row.cells.map((cell) => [columnOf(cell), cell]));
    const tag = row.cells.length === 1 ? "td.spilling" : "td";
    const drawn = letters.map((letter) =>
      cells.has(letter) ? cellOf(tag, cells.get(letter), place) : h("td"),
    );
    return h(rowTag("tr", row, place), {}, h("th", { scope: "row" }, String(row.sheetRow)), drawn);
  }
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      h("th"),
      letters.map((letter) => h("th", { scope: "col" }, letter)),
    ),
  );
  const others = rows
    .filter((row) => !row.sheetRow && row.cells[0]?.text)
    .map((row) => line(row, place, "h3"));
  return [others, h("table.read.grid", {}, head, h("tbody", {}, inSheet.map(tr)))];
}

function blockOf(block, place) {
  if (block.kind === "BLOCK_KIND_TABLE") return tableOf(block, place);
  return h(
    "div.block",
    {},
    block.rows.map((row) => line(row, place, block.kind === "BLOCK_KIND_HEADING" ? "h3" : "p")),
  );
}

// `onTurn(firstRow)` asks for other rows of a long page.
export function blocksView(page, place, onTurn) {
  const { blocks, rowCount, nextRow } = page;
  const rows = rowsIn(page);
  if (rows.length === 0) return h("p.empty", {}, "This page has no text.");
  const first = blocks[0].rows[0]?.index ?? 0;
  const turn = (words, row) =>
    h(
      "p.turn",
      {},
      button(words, () => onTurn(row)),
    );
  return h(
    "div.as-read",
    {},
    first > (blocks[0].header ? 1 : 0) && turn("Earlier rows", Math.max(0, first - ROWS_PER_VIEW)),
    rows.some(({ sheetRow }) => sheetRow)
      ? gridOf(rows, place)
      : blocks.map((block) => blockOf(block, place)),
    nextRow > 0 && turn(`Later rows (${number(rowCount - nextRow)} more)`, nextRow),
  );
}
