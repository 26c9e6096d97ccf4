// Where a person's changes belong after someone else has corrected the same answer.

import { parseJson, pathOf, stepsOf } from "./values.js";

export const movesRows = ({ insert, remove }) => insert !== undefined || Boolean(remove);

// 1 for an inserted record, -1 for a removed one.
const shiftOf = ({ field, oldValue, newValue }) => (/\[\d+\]$/.test(field) ? !oldValue - !newValue : 0);

// The change with its path as it is after `theirs`; undefined if its record is gone, or cannot be told.
export function moved(change, theirs, mine) {
  const steps = stepsOf(change.field);
  for (const correction of theirs.filter(shiftOf)) {
    const list = stepsOf(correction.field);
    const [row, at] = [list.pop(), list.length];
    if (!list.every((step, index) => step === steps[index]) || typeof steps[at] !== "number") continue;
    const isGone = shiftOf(correction) < 0 && steps[at] === row;
    if (isGone || mine.slice(0, mine.indexOf(change)).some(movesRows)) return undefined;
    if (steps[at] >= row) steps[at] += shiftOf(correction);
  }
  return { ...change, field: pathOf(steps) };
}

// A row that was added although the reply got lost, or that both people added, must not stand twice.
export const isAmong = (theirs, { field, insert }) =>
  theirs.some(
    (correction) =>
      correction.field === field &&
      shiftOf(correction) > 0 &&
      JSON.stringify(parseJson(correction.newValue)) === insert,
  );
