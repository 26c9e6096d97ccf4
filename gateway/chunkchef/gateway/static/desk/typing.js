// What a person types or picks for a field, as the JSON that the field takes.

import { columnsOf, isNumber, recordOf, valueAt } from "./values.js";

const ISO_DATE = /^\d{4}-\d\d-\d\d$/;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;
// 1,234 is over a thousand in one country, and just over one in the next.
const AMBIGUOUS = /^-?[1-9]\d{0,2}[.,]\d{3}$/;
const NEIGHBOURS_SEARCHED = 50;

export const schemaAt = (schema, steps) =>
  steps.reduce(
    (inner, step) => (typeof step === "number" ? inner?.items : inner?.properties?.[step]),
    schema,
  );

// The field's own value, or else that of the same column in another record.
function exampleAt(value, steps) {
  const record = recordOf(steps);
  const others = record ? valueAt(value, record.slice(0, -1)).slice(0, NEIGHBOURS_SEARCHED) : [];
  const values = [
    valueAt(value, steps),
    ...others.map((other) => valueAt(other, steps.slice(record.length))),
  ];
  return values.find((each) => each !== null && each !== undefined);
}

// "text", "number", "date", "boolean" or "json".
export function kindAt(schema, value, steps) {
  const [example, declared] = [exampleAt(value, steps), schemaAt(schema, steps)];
  const types = [declared?.type ?? []].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : isNumber(example) ? "number" : typeof (example ?? "");
  if (type !== "string") return { number: "number", integer: "number", boolean: "boolean" }[type] ?? "json";
  return declared?.format === "date" || ISO_DATE.test(example) ? "date" : "text";
}

// The steps from a record of the list to each of its fields.
export function fieldsOfList(schema, list, steps) {
  const declared = (inner, path) =>
    inner?.properties
      ? Object.entries(inner.properties).flatMap(([key, child]) => declared(child, [...path, key]))
      : [path];
  const items = schemaAt(schema, [...steps, 0]);
  return items?.properties || list.length === 0
    ? declared(items, [])
    : columnsOf(list).map((column) => column.steps);
}

// `1.234,50 €` gives `1234.50`. Undefined if it is no number, or could be two.
export function numberIn(text) {
  const bare = text
    .replace(/^[A-Z]{3}(?=[\s\d])|(?<=[\s\d])[A-Z]{3}$|[\p{Sc}\s'’%]/gu, "")
    .replace("−", "-")
    .replace(/^\((.+)\)$|^(.+)-$/, "-$1$2")
    .replace(/^\+/, "");
  if (AMBIGUOUS.test(bare)) return undefined;
  const plain =
    /^-?\d{1,3}((,\d{2,3})*,\d{3})(\.\d+)?$/.test(bare) && !/^-?0/.test(bare)
      ? bare.replaceAll(",", "")
      : /^-?\d{1,3}(\.\d{3})+,\d+$|^-?\d{1,3}(\.\d{3}){2,}$/.test(bare)
        ? bare.replaceAll(".", "").replace(",", ".")
        : bare.replace(",", ".");
  const digits = plain.replace(/^(-?)0+(?=\d)/, "$1").replace(/^(-?)\./, "$10.");
  return JSON_NUMBER.test(digits) ? digits : undefined;
}

// What goes into the input for text that was picked in the document. `1.234` gets a mark that makes it ask.
export const pickedAs = (kind, text) =>
  kind === "number" ? (numberIn(text) ?? text.replace(/\d\.\d{3}(?!\d)/, "$&?")) : text;

// Throws, with words for the person, if the field cannot take the text.
export function jsonOf(kind, typed) {
  const text = typed.trim();
  if (!text) return "null";
  if (kind === "number") {
    const digits = JSON_NUMBER.test(text) ? text : numberIn(text);
    if (!digits) throw new Error("Write a number such as 1234.50, with no mark between thousands.");
    return digits;
  }
  if (kind === "boolean") {
    if (!/^(true|yes|false|no)$/i.test(text)) throw new Error("Write true or false.");
    return String(/^[ty]/i.test(text));
  }
  if (kind === "date" && !ISO_DATE.test(text)) throw new Error("Write the date as YYYY-MM-DD.");
  if (kind !== "json") return JSON.stringify(text);
  try {
    JSON.parse(text);
  } catch {
    throw new Error("This field holds a list or a group. Write it as JSON.");
  }
  return text;
}
