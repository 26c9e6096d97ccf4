// Which place of the document to show for a value, and what to say under it.

import { kindOf } from "./states.js";
import { labelOf, leavesOf, parseJson, pathOf, recordOf, stepsOf, textOf, valueAt } from "./values.js";

const MATCHES = {
  EVIDENCE_MATCH_EXACT: ["good", "Exact match"],
  EVIDENCE_MATCH_NORMALIZED: ["good", "Same value"],
  EVIDENCE_MATCH_NOT_FOUND: ["bad", "Not found"],
};

const labelled = (field) => field && labelOf(stepsOf(field));

export function placeOfFinding(finding) {
  const [tone, verdict] = kindOf(finding);
  const isRow =
    finding.kind === "FINDING_KIND_ROW_LEFT_OUT" ||
    (tone === "bad" && Boolean(recordOf(stepsOf(finding.field))));
  return { ...finding, quote: "", tone, verdict, isRow, label: labelled(finding.field) };
}

export function placeOfCitation(citation) {
  const [tone, verdict] = MATCHES[citation.match] ?? ["calm", "No place"];
  return { ...citation, tone, verdict, label: labelled(citation.field) };
}

// A value that has no place of its own is shown by its record's row, where the right figure can be read.
export async function placeOfField(open, field) {
  const citations = await open.citations();
  const own = placeOfCitation(citations.get(field) ?? { field });
  const correction = open.answer.corrections.findLast(({ currentField }) => currentField === field);
  if (correction) {
    const was =
      correction.oldValue === correction.newValue
        ? "confirmed"
        : `was ${textOf(parseJson(correction.oldValue || "null")) || "empty"}`;
    Object.assign(own, { tone: "busy", verdict: "Corrected", quote: "", label: `${own.label}, ${was}` });
  }
  const record = recordOf(stepsOf(field));
  if (own.page > 0 || !record) return own;
  const others = leavesOf(valueAt(open.value, record), record).map(([steps]) => citations.get(pathOf(steps)));
  // A group's label stands above the row, so the row is the last of the record's places.
  const row = others
    .filter((other) => other?.span)
    .sort((one, other) => other.span.start - one.span.start)[0];
  return row ? { ...own, file: row.file, page: row.page, box: row.box, span: row.span, isRow: true } : own;
}

// A finding with no place of its own, such as a failed check, is shown where `field` stands.
export async function placeBeside(open, finding, field) {
  const { tone, verdict, label } = placeOfFinding(finding);
  const place = await placeOfField(open, field);
  return {
    ...place,
    tone,
    verdict,
    label,
    ...(field !== finding.field && { isRow: true, quote: "", cell: "" }),
  };
}
