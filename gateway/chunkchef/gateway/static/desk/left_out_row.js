// Fills in the form for a row that was left out, the way that the records next to it cite their own rows.

import { call, jobPath } from "../api.js";
import { leavesOf, pathOf, recordOf, stepsOf } from "./values.js";

const holds = ({ span }, at) => span.start <= at && at < span.end;

function endOfLongestList(value) {
  const lists = leavesOf(value).filter(([, leaf]) => Array.isArray(leaf));
  const [steps, list] = lists.sort(([, one], [, other]) => other.length - one.length)[0] ?? [];
  if (!list) throw new Error("The answer has no list to add the row to.");
  return [...steps, list.length];
}

// The steps to the new record's place, and the row's text for each field.
export async function leftOutRow(open, { file, span }) {
  const plain = () => [endOfLongestList(open.value)];
  if (!span) return plain();
  const [citations, { blocks }] = await Promise.all([
    open.citations(),
    call(jobPath(open.answer.jobId, "/blocks"), { query: { file, around: String(span.start) } }),
  ]);
  const rows = blocks.find((block) => block.rows.some((row) => holds(row, span.start)))?.rows ?? [];
  const at = rows.findIndex((row) => holds(row, span.start));
  const cited = [...citations.values()].filter(
    (each) => each.span && each.file === file && /\[\d+\]/.test(each.field),
  );
  const citing = (row) => cited.filter((each) => holds(row, each.span.start));
  const above = rows.slice(0, at).findLast((row) => citing(row).length);
  const neighbour = above ?? rows.slice(at + 1).find((row) => citing(row).length);
  if (!neighbour) return plain();
  const record = recordOf(stepsOf(citing(neighbour).at(-1).field));
  const printed = citing(neighbour).map((citation) => {
    const column = neighbour.cells.findIndex((cell) => holds(cell, citation.span.start));
    const isWholeCell = neighbour.cells[column]?.text === citation.quote || neighbour.cells.length > 1;
    return [
      pathOf(stepsOf(citation.field).slice(record.length)),
      isWholeCell ? rows[at].cells[column]?.text : "",
    ];
  });
  return [[...record.slice(0, -1), record.at(-1) + (above ? 1 : 0)], new Map(printed)];
}
