// One answer as fields and tables in which every value can be picked, under a list of what to check.

import { counted, fill, h, number, pagedList, pager, table } from "./dom.js";
import { statePill } from "./status.js";
import { childPath, isNumber, joinPaths, leavesOf, parseJson, textOf } from "./values.js";

const ROWS_PER_PAGE = 100;
const SECTIONS_PER_PAGE = 10;
const FINDINGS_PER_PAGE = 6;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// A table is one stop for Tab, however many values it has; the arrow keys move inside it.
function moveByArrow(event) {
  const cell = event.target.closest("td");
  if (!cell || !(event.key in ARROWS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = ARROWS[event.key];
  const row = event.currentTarget.rows[cell.parentElement.sectionRowIndex + down];
  const next = row?.cells[cell.cellIndex + right]?.querySelector("button");
  next?.focus();
  next?.click();
}

function keepOneTabStop(rows, stop) {
  for (const other of rows.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
  if (stop) stop.tabIndex = 0;
}

function markCurrent(target) {
  for (const other of document.querySelectorAll(".value[aria-current]")) other.ariaCurrent = null;
  if (target) target.ariaCurrent = "true";
}

// `onPick(place)` is told the citation or skipped row that the user picked.
export function answerView(answer, onPick) {
  const citations = new Map(answer.citations.map((citation) => [citation.field, citation]));
  const findings = Map.groupBy(answer.findings, ({ field }) => field);
  const pagers = new Map();
  const element = h("section.answer");

  function pick(target, field) {
    markCurrent(target);
    onPick({ ...citations.get(field), field });
  }

  function reveal(field) {
    for (const { index, 1: position } of field.matchAll(/\[(\d+)\]/g))
      pagers.get(field.slice(0, index))?.showItem(Number(position));
    const values = [...element.querySelectorAll(".value")];
    const isInside = ({ dataset }) =>
      dataset.field.startsWith(`${field}.`) || dataset.field.startsWith(`${field}[`);
    const target = values.find(({ dataset }) => dataset.field === field) ?? values.find(isInside);
    target?.scrollIntoView({ block: "nearest" });
    target?.focus();
    pick(target, target?.dataset.field ?? field);
  }

  function marked(node, field) {
    const found = findings.get(field);
    if (!found) return node;
    node.classList.add("flagged", "warn");
    node.title = found.map(({ message }) => message).join("\n");
    return node;
  }

  function scalar(value, field, tabindex) {
    const isEmpty = value === null || value === undefined || value === "";
    const attributes = {
      type: "button",
      tabindex,
      dir: "auto",
      "data-field": field,
      onclick: () => pick(node, field),
    };
    const node = h(
      isEmpty ? "button.value.muted" : "button.value",
      attributes,
      isEmpty ? "—" : textOf(value),
    );
    return marked(node, field);
  }

  function paged(list, path, pageSize, noun, draw) {
    const pages = pager(list.length, pageSize, noun, (start, end) =>
      draw(
        list.slice(start, end).map((item, offset) => [item, start + offset, childPath(path, start + offset)]),
      ),
    );
    pagers.set(path, pages);
    return pages.element;
  }

  function grid(records, path) {
    const columns = new Map();
    for (const record of records) {
      for (const [name, value] of record)
        columns.set(name, (columns.get(name) ?? true) && (value === null || isNumber(value)));
    }
    const rows = h("tbody", {
      onkeydown: moveByArrow,
      onfocusin: ({ target }) => keepOneTabStop(rows, target),
    });
    const pages = paged(records, path, ROWS_PER_PAGE, "Rows", (page) => {
      fill(
        rows,
        page.map(([record, index, rowPath]) =>
          h(
            "tr",
            {},
            marked(h("th", { scope: "row" }, number(index + 1)), rowPath),
            [...columns].map(([name, isNumeric]) =>
              h(isNumeric ? "td.end" : "td", {}, scalar(record.get(name), joinPaths(rowPath, name), -1)),
            ),
          ),
        ),
      );
      keepOneTabStop(rows, rows.querySelector("button"));
    });
    const headings = [...columns].map(([name, isNumeric]) =>
      h(isNumeric ? "div.end" : "div", {}, name || "value"),
    );
    return [pages, table(["#", ...headings], rows)];
  }

  function list(items, path) {
    const records = items.map((item) => new Map(leavesOf(item)));
    if (!records.some((record) => [...record.values()].some(Array.isArray))) return grid(records, path);
    const sections = h("div");
    const pages = paged(items, path, SECTIONS_PER_PAGE, "Records", (page) =>
      fill(
        sections,
        page.map(([item, , itemPath]) => h("div.record", {}, fields(item, itemPath))),
      ),
    );
    return [pages, sections];
  }

  function fields(value, path) {
    return leavesOf(value).map(([name, leaf]) => {
      const field = joinPaths(path, name);
      if (!Array.isArray(leaf))
        return h("div.pair", {}, h("span.name", {}, name || "value"), scalar(leaf, field));
      const heading = h(
        "h3",
        {},
        marked(h("span", {}, name), field),
        " ",
        h("small", {}, counted(leaf.length, "row")),
      );
      return h("div.list", {}, heading, leaf.length > 0 && list(leaf, field));
    });
  }

  function finding(found) {
    function onclick() {
      if (found.field) return reveal(found.field);
      markCurrent(null);
      onPick({ ...found, isSkipped: true });
    }
    const kind = found.kind.replace("FINDING_KIND_", "").replaceAll("_", " ").toLowerCase();
    const content = [h("span.pill.warn", {}, kind), h("span", {}, found.message)];
    return h("li", {}, h("button", { type: "button", onclick }, content));
  }

  return fill(
    element,
    h("h2.lead", {}, answer.name, statePill(answer)),
    answer.findings.length > 0 &&
      h(
        "div.findings",
        {},
        h("h3", {}, `${number(answer.findings.length)} to check`),
        pagedList("ul", answer.findings, FINDINGS_PER_PAGE, "Findings", finding),
      ),
    answer.warnings.map((warning) => h("p.notice.warn", {}, warning)),
    answer.isJson ? fields(parseJson(answer.content), "") : h("div.prose", { dir: "auto" }, answer.content),
    answer.unmerged && [h("h3", {}, "Not merged"), h("pre", {}, answer.unmerged)],
  );
}
