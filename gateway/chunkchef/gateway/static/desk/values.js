// JSON answers, and the paths by which citations, findings and corrections point into them.

import { number } from "../ui/words.js";

// Numbers stay as they were written: 1234.50 keeps its zero, and a 20-digit account number its digits.
const keepDigits = (_key, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value);

export const parseJson = (text) => JSON.parse(text, keepDigits);

export const isNumber = (value) => JSON.isRawJSON(value);
export const isRecord = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
export const textOf = (value) =>
  typeof value === "string" ? value : (value ?? null) === null ? "" : JSON.stringify(value);

// `items[3].qty` has the steps "items", 3 and "qty".
export const stepsOf = (path) =>
  [...path.matchAll(/\[(\d+|"(?:[^"\\]|\\.)*")\]|[^.[\]"]+/g)].map(([plain, bracketed]) =>
    bracketed ? JSON.parse(bracketed) : plain,
  );

export function pathOf(steps) {
  const part = (step, at) =>
    typeof step === "number" || !/^[^.[\]"]+$/.test(step)
      ? `[${JSON.stringify(step)}]`
      : at
        ? `.${step}`
        : step;
  return steps.map(part).join("");
}

export const valueAt = (value, steps) =>
  steps.reduce((inner, step) => (Object.hasOwn(inner ?? {}, step) ? inner[step] : undefined), value);

// The steps to the innermost record of a list that holds the field; undefined for a lone field.
export function recordOf(steps) {
  const at = steps.findLastIndex((step) => typeof step === "number");
  return at < 0 ? undefined : steps.slice(0, at + 1);
}

// People count rows from 1, as the table does.
export const labelOf = (steps) =>
  steps.map((step) => (typeof step === "number" ? `row ${number(step + 1)}` : step)).join(" › ") || "answer";

// A value's scalars and lists as [steps, value], with records inside records opened up.
export function leavesOf(value, steps = []) {
  if (!isRecord(value)) return [[steps, value]];
  return Object.entries(value).flatMap(([key, child]) => leavesOf(child, [...steps, key]));
}

// JSON text as a person reads it: a record is its values.
export const plainly = (json) =>
  leavesOf(parseJson(json))
    .map(([, value]) => textOf(value))
    .filter(Boolean)
    .join(" · ") || "nothing";

// The steps from a record to each of its leaves, over all records, with the longest text there.
export function columnsOf(records) {
  const top = { inner: new Map(), longest: -1 };
  const columns = [];
  function visit(value, node, steps) {
    if (!isRecord(value)) {
      if (node.longest < 0) columns.push(Object.assign(node, { steps, isNumeric: true }));
      node.hasLists ||= Array.isArray(value);
      node.isNumeric &&= value === null || isNumber(value);
      node.longest = Math.max(node.longest, String(value?.rawJSON ?? value ?? "").length);
      return;
    }
    for (const key in value) {
      if (!node.inner.has(key))
        node.inner.set(key, { inner: new Map(), longest: -1, steps: [...steps, key] });
      visit(value[key], node.inner.get(key), node.inner.get(key).steps);
    }
  }
  for (const record of records) visit(record, top, []);
  // A group that is null in one record is no column where others have its fields.
  return columns.filter(({ inner, longest }) => inner.size === 0 || longest > 0);
}

// Sets, inserts or removes, as a Change of the API does. `holder.value` is the whole answer.
export function applyChange(holder, { field, value, insert, remove }) {
  const steps = ["value", ...stepsOf(field)];
  const last = steps.pop();
  const parent = steps.reduce((inner, step) => valueAt(inner, [step]) ?? setOwn(inner, step, {}), holder);
  if (insert !== undefined) parent.splice(last, 0, parseJson(insert));
  else if (!remove) setOwn(parent, last, parseJson(value));
  else if (Array.isArray(parent)) parent.splice(last, 1);
  else delete parent[last];
}

// Plain assignment would take a key named `__proto__` for the prototype.
const setOwn = (parent, key, value) =>
  Object.defineProperty(parent, key, { value, writable: true, enumerable: true, configurable: true })[key];
