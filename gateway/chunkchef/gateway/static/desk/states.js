// An answer's name, state and findings in words.

import { pill } from "../ui/dom.js";
import { capital } from "../ui/words.js";
import { labelOf, stepsOf } from "./values.js";

const STATES = {
  ANSWER_STATE_READY: ["good", "Ready"],
  ANSWER_STATE_NEEDS_REVIEW: ["warn", "Needs review"],
  ANSWER_STATE_INCOMPLETE: ["bad", "Incomplete"],
  ANSWER_STATE_FAILED: ["bad", "Failed"],
  ANSWER_STATE_APPROVED: ["good", "Approved"],
};
// Any other kind is named after its enum value, and is a warning.
const KINDS = {
  FINDING_KIND_PART_UNREAD: ["bad", "Not read"],
  FINDING_KIND_PART_FAILED: ["bad", "Not answered"],
  FINDING_KIND_SCHEMA_BROKEN: ["bad", "Breaks the schema"],
  FINDING_KIND_VALUE_NOT_FOUND: ["bad", "Not found"],
  FINDING_KIND_ROW_LEFT_OUT: ["bad", "Row left out"],
};

export const stateOf = ({ state }) => STATES[state][1];
export const statePill = ({ state }) => pill(...STATES[state]);
export const needsLook = ({ state }) => STATES[state][0] !== "good";

export const kindOf = ({ kind }) =>
  KINDS[kind] ?? ["warn", capital(kind.replace("FINDING_KIND_", "").replaceAll("_", " ").toLowerCase())];

export const pagesOf = ({ firstPage, lastPage }) =>
  firstPage === lastPage ? `page ${firstPage}` : `pages ${firstPage}–${lastPage}`;

// `isOneOfSeveral`: its file has other answers too.
export function nameOf(answer, isOneOfSeveral = answer.firstPage > 1) {
  const { name, promptIndex, chunkIndex, recipe, firstPage } = answer;
  const parts = [
    name || "All files, merged",
    isOneOfSeveral && firstPage > 0 && pagesOf(answer),
    isOneOfSeveral && recipe,
    promptIndex > 0 && `prompt ${promptIndex + 1}`,
    chunkIndex !== undefined && `part ${chunkIndex + 1}`,
  ];
  return parts.filter(Boolean).join(", ");
}

// The message without the field and page that are shown beside it, and with rows counted from 1.
export function wordsOf({ kind, field, page, message, quote }) {
  if (quote) return quote.replace(/^\| | \|$/g, "").replaceAll(" | ", " · ");
  const bare = [`${field}: `, `page ${page}: `].reduce(
    (text, lead) => (text.startsWith(lead) ? text.slice(lead.length) : text),
    message,
  );
  // Other messages quote the document, in which `a[1]` is no path.
  const hasPaths = ["FINDING_KIND_SCHEMA_BROKEN", "FINDING_KIND_CHECK_FAILED"].includes(kind);
  return capital(
    hasPaths ? bare.replace(/[\w.]*(\[\d+\](\.\w+)*)+/g, (path) => labelOf(stepsOf(path))) : bare,
  );
}
