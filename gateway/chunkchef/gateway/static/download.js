// Saving a result as a file.

import { h } from "./dom.js";
import { isRecord, leavesOf, parseAnswer, textOf } from "./values.js";

// Without it, Excel reads UTF-8 as a legacy code page.
const BYTE_ORDER_MARK = "\ufeff";
const KEEP_URL_MILLISECONDS = 60_000;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_URL_MILLISECONDS);
}

// A row for each record of each list, beside the values that stand above that list.
function rowsOf(value, path) {
  const leaves = leavesOf(value, path).filter(([, leaf]) => !Array.isArray(leaf) || leaf.length);
  const isTable = ([, leaf]) => Array.isArray(leaf) && leaf.some(isRecord);
  const shared = leaves.filter((leaf) => !isTable(leaf));
  const inner = leaves.filter(isTable).flatMap(([name, list]) => list.flatMap((item) => rowsOf(item, name)));
  return inner.length ? inner.map((row) => [...shared, ...row]) : [shared];
}

function cell(value) {
  const text = value === undefined || value === null ? "" : textOf(value);
  // A spreadsheet would run such a cell as a formula; after an apostrophe it is text.
  const isFormula = /^\s*[=+\-@]|^[\t\r]/.test(text) && !/^-\d+(\.\d+)?([eE][-+]?\d+)?$/.test(text);
  const safe = isFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

const noteOf = ({ kind, field, text }) => `${kind}: ${[field, text].filter(Boolean).join(" ")}`;

export function csvOf(entries) {
  const hasJobScope = entries[0]?.file === "";
  const lines = entries.flatMap((entry) => {
    const [errors, warnings] = ["bad", "warn"].map((wanted) =>
      entry.problems.flatMap(({ tone, text }) => (tone === wanted ? text : [])).join("; "),
    );
    const answers = hasJobScope && entry.file ? [] : entry.answers;
    // Notes can be long, so they stand in a first row alone.
    const rows = answers.flatMap(({ label, content, unmerged, findings }) =>
      rowsOf(parseAnswer(content) ?? content, "").map((row, index) => ({
        label,
        values: new Map(row),
        ...(index === 0 && { unmerged, review: findings.map(noteOf).join("; ") }),
      })),
    );
    // A file with no answer keeps a row, so that it is missed by nobody.
    if (rows.length === 0 && (errors || warnings || !hasJobScope)) rows.push({ label: "", values: new Map() });
    return rows.map((row, index) => ({ ...row, name: entry.name, errors, warnings: index ? "" : warnings }));
  });
  const paths = [...new Set(lines.flatMap(({ values }) => [...values.keys()]))];
  const ifAny = (heading, key) => (lines.some((line) => line[key]) ? [[heading, (line) => line[key]]] : []);
  const columns = [
    ["file", (line) => line.name],
    ...ifAny("answer to", "label"),
    ...paths.map((path) => [path || "answer", (line) => line.values.get(path)]),
    ...["unmerged", "errors", "warnings", "review"].flatMap((key) => ifAny(key, key)),
  ];
  const table = [
    columns.map(([heading]) => heading),
    ...lines.map((line) => columns.map(([, read]) => read(line))),
  ];
  return new Blob([BYTE_ORDER_MARK, table.map((row) => `${row.map(cell).join(",")}\r\n`).join("")], {
    type: "text/csv",
  });
}
