// JSON answers, and the paths by which citations and conflicts point into them.

// Numbers stay as they were written: 1234.50 keeps its zero, and a 20-digit account number its digits.
const keepDigits = (_key, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value);

export const parseJson = (text) => JSON.parse(text, keepDigits);

export const isNumber = (value) => JSON.isRawJSON(value);
export const isRecord = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function childPath(path, step) {
  if (typeof step === "number") return `${path}[${step}]`;
  if (!/^[^.[\]"]+$/.test(step)) return `${path}[${JSON.stringify(step)}]`;
  return path ? `${path}.${step}` : step;
}

// A value's scalars and lists as [path, value], with records inside records opened up.
export function leavesOf(value, path = "") {
  if (!isRecord(value)) return [[path, value]];
  return Object.entries(value).flatMap(([key, child]) => leavesOf(child, childPath(path, key)));
}

export const joinPaths = (path, rest) =>
  path && rest && !rest.startsWith("[") ? `${path}.${rest}` : path + rest;
