// A JSON answer as fields and tables, in which every value can be picked.

import { button, fill, h, pager } from "../ui/dom.js";
import { counted, number } from "../ui/words.js";
import { kindOf, wordsOf } from "./states.js";
import { SEARCH_FROM_ROWS, recordTable, searchText, showColumnOf } from "./table.js";
import { columnsOf, labelOf, leavesOf, pathOf, stepsOf, textOf, valueAt } from "./values.js";

const SECTIONS_PER_PAGE = 10;

// `source` has `value` and `answer`. `onPick(field)` is told of a click, and `onAdd(steps)`, if given, of a wish for a row.
export function fieldsView(source, { onPick, onAdd }) {
  const element = h("div.fields");
  // By each list's path: its view, and what that remembers.
  const [lists, memories] = [new Map(), new Map()];
  let [findings, corrected, current] = [new Map(), new Set(), undefined];

  function paint(node) {
    const { field } = node.dataset;
    const found = findings.get(field);
    node.classList.remove("bad", "warn");
    node.classList.toggle("flagged", Boolean(found));
    if (found) node.classList.add(kindOf(found[0])[0]);
    node.classList.toggle("corrected", corrected.has(field));
    if (!node.matches(".value")) return node;
    const text = textOf(valueAt(source.value, stepsOf(field)));
    if (node.textContent !== (text || "—")) node.textContent = text || "—";
    node.classList.toggle("muted", !text);
    node.title = found?.map(wordsOf).join("\n") ?? text;
    node.ariaCurrent = field === current ? "true" : null;
    return node;
  }

  function cell(steps, tabindex) {
    const field = pathOf(steps);
    const node = button("", () => onPick(field), "value", { tabindex, dir: "auto", "data-field": field });
    return paint(node);
  }

  // Records that hold lists of their own fit no table.
  function sections(records, steps, { memory, actions }) {
    const [body, turning] = [h("div"), h("span")];
    const search = h("input", {
      type: "search",
      value: memory.search,
      placeholder: "Search records",
      "aria-label": `Search ${labelOf(steps)}`,
      hidden: records.length < SEARCH_FROM_ROWS && !memory.search,
      oninput: filter,
    });
    let [shown, pages] = [];
    const section = (index) =>
      h("div.record", {}, h("h4", {}, `Row ${number(index + 1)}`), pairs(records[index], [...steps, index]));
    function filter() {
      const wanted = (memory.search = search.value).trim().toLowerCase();
      shown = [...records.keys()].filter((index) => !wanted || searchText(records[index]).includes(wanted));
      fill(body);
      pages = pager(shown.length, SECTIONS_PER_PAGE, "Rows", (start, end) => {
        memory.start = start;
        fill(body, shown.slice(start, end).map(section));
      });
      fill(turning, pages.element || h("span.muted.place", {}, counted(shown.length, "row")));
    }
    const { start = 0 } = memory;
    filter();
    pages.showItem(start);
    function reveal(index) {
      if (!shown.includes(index)) filter((search.value = ""));
      pages.showItem(shown.indexOf(index));
    }
    return { bar: [turning, h("span.spacer"), search, actions], element: body, reveal };
  }

  function list(records, steps, name) {
    const path = pathOf(steps);
    if (!memories.has(path)) memories.set(path, {});
    const add = () => onAdd([...steps, records.length]);
    const actions =
      onAdd && button("Add a row", add, "small", { "aria-label": `Add a row to ${labelOf(steps)}` });
    const memory = memories.get(path);
    const columns = columnsOf(records);
    const flagged = new Set(
      [...findings.keys()]
        .filter((field) => field.startsWith(`${path}[`))
        .map((field) => pathOf(stepsOf(field).slice(steps.length + 1))),
    );
    const filled = columns.filter((column) => column.longest > 0 || flagged.has(pathOf(column.steps)));
    const fitsTable = records.length > 0 && !columns.some(({ hasLists }) => hasLists);
    const emptyCount = fitsTable && filled.length > 0 ? columns.length - filled.length : 0;
    function toggleEmpty() {
      memory.showsEmpty = !memory.showsEmpty;
      draw();
      lists.get(path).element.parentElement.querySelector("[aria-expanded]").focus();
    }
    const words = `${memory.showsEmpty ? "Hide" : "Show"} ${counted(emptyCount, "empty column")}`;
    const toggle =
      emptyCount > 0 &&
      button(words, toggleEmpty, "link", { "aria-expanded": String(Boolean(memory.showsEmpty)) });
    const parts = { memory, cell, paint, actions: [toggle, actions] };
    const view = fitsTable
      ? recordTable(records, steps, emptyCount && !memory.showsEmpty ? filled : columns, parts)
      : sections(records, steps, parts);
    lists.set(path, view);
    return h(
      "div.list",
      {},
      h("div.bar", {}, name && paint(h("h3", { "data-field": path }, name)), view.bar),
      view.element,
    );
  }

  function pairs(value, steps) {
    return leavesOf(value).map(([inner, leaf]) =>
      Array.isArray(leaf)
        ? list(leaf, [...steps, ...inner], inner.join(" › "))
        : h("div.pair", {}, h("span.name", {}, inner.join(" › ") || "value"), cell([...steps, ...inner])),
    );
  }

  // Each list on the way to the field, with the row in it.
  const rowsAbove = (steps) =>
    steps.flatMap((step, at) => (typeof step === "number" ? [[pathOf(steps.slice(0, at)), step]] : []));

  function repaint() {
    findings = Map.groupBy(
      source.answer.findings.filter(({ field }) => field),
      ({ field }) => field,
    );
    corrected = new Set(source.answer.corrections.map(({ currentField }) => currentField));
    for (const node of element.querySelectorAll("[data-field]")) paint(node);
    for (const [path, index] of rowsAbove(stepsOf(current ?? ""))) lists.get(path)?.noteEdit?.(index);
  }

  function draw() {
    lists.clear();
    fill(element);
    repaint();
    fill(element, pairs(source.value, []));
    for (const view of lists.values()) view.restore?.();
  }

  return {
    element,
    repaint,
    draw,
    // Marks the field, or the first value inside it, and gives its element.
    select(field) {
      for (const [path, index] of rowsAbove(stepsOf(field ?? ""))) lists.get(path)?.reveal(index);
      const values = field === undefined ? [] : [...element.querySelectorAll(".value")];
      const isInside = ({ dataset }) => [".", "["].some((mark) => dataset.field.startsWith(field + mark));
      const target = values.find(({ dataset }) => dataset.field === field) ?? values.find(isInside);
      current = target?.dataset.field;
      for (const node of [...element.querySelectorAll("[aria-current]"), target]) if (node) paint(node);
      if (target) showColumnOf(target);
      return target;
    },
  };
}
