// A JSON Schema as a list of fields, and back. Each field keeps its own `schema`, so nothing unshown is lost.

import { isRecord, parseJson } from "../desk/values.js";

const nullable = (type) => ({ type: [type, "null"] });
const emptyGroup = () => ({ type: "object", properties: {}, required: [], additionalProperties: false });

// Each type's name, and the schema of a new field of it.
export const TYPES = {
  text: ["Text", () => nullable("string")],
  number: ["Number", () => nullable("number")],
  integer: ["Whole number", () => nullable("integer")],
  date: ["Date", () => ({ ...nullable("string"), format: "date" })],
  boolean: ["Yes or no", () => nullable("boolean")],
  list: ["List of texts", () => ({ type: "array", items: { type: "string" } })],
  table: ["Table", () => ({ type: "array", items: emptyGroup() })],
  group: ["Group", emptyGroup],
};

// Undefined for what only the JSON Schema can say, such as an enum or a `$ref`.
export function typeOf(schema) {
  const [type, other] = [schema?.type].flat().filter((name) => name !== "null");
  if (other || !type || schema.enum) return undefined;
  if (type === "array") return { group: "table", text: "list" }[typeOf(schema.items)];
  if (type === "string") return schema.format === "date" ? "date" : "text";
  if (type === "object") return isRecord(schema.properties ?? {}) ? "group" : undefined;
  return type in TYPES ? type : undefined;
}

const groupIn = (schema) => ({ group: schema, table: schema?.items })[typeOf(schema)];

function fieldOf(name, schema, isRequired) {
  const group = groupIn(schema);
  const required = [group?.required].flat();
  const fields = Object.entries(group?.properties ?? {}).map(([key, inner]) =>
    fieldOf(key, inner, required.includes(key)),
  );
  return { name, schema, isRequired, fields };
}

export const newField = () => fieldOf("", TYPES.text[1](), true);
export const hasFields = ({ schema }) => Boolean(groupIn(schema));

export function setType(field, type) {
  const { description } = field.schema;
  field.schema = { ...TYPES[type][1](), description };
  if (hasFields(field) && field.fields.length === 0) field.fields.push(newField());
}

// The field that holds all others; undefined if the text is not the schema of an object or a table.
export function rootOf(text) {
  if (!text.trim()) return fieldOf("", emptyGroup());
  try {
    const root = fieldOf("", parseJson(text));
    return hasFields(root) ? root : undefined;
  } catch {
    return undefined;
  }
}

function schemaOf({ schema, fields }) {
  const group = groupIn(schema);
  if (!group) return schema;
  const named = fields.filter(({ name }) => name);
  group.properties = Object.fromEntries(named.map((field) => [field.name, schemaOf(field)]));
  group.required = named.filter(({ isRequired }) => isRequired).map(({ name }) => name);
  return schema;
}

export const textOfRoot = (root) =>
  root.fields.some(({ name }) => name) ? JSON.stringify(schemaOf(root), null, 2) : "";
