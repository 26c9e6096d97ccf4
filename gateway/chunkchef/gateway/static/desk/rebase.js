// Where a person's changes belong after someone else has corrected the same answer.

import { parseJson, pathOf, stepsOf } from "./values.js";

export const movesRows = ({ insert, remove }) => insert !== undefined || Boolean(remove);

// 1 for an inserted record, -1 for a removed one.
const shiftOf = ({ field, oldValue, newValue }) => (/\[\d+\]$/.test(field) ? !oldValue - !newValue : 0);

const isIndex = (step) => typeof step === "number";
const leadsTo = (start, steps) => start.every((step, index) => step === steps[index]);

// Where a list or a record was set whole, another record may stand at the same place.
function replacesRecord({ field, oldValue, newValue }, steps) {
  const whole = stepsOf(field);
  const isAbove = whole.length < steps.length && leadsTo(whole, steps);
  return isAbove && oldValue !== newValue && steps.slice(Math.max(whole.length - 1, 0)).some(isIndex);
}

// The change with its path as it is after `theirs`; undefined if its record is gone, or cannot be told.
export function moved(change, theirs, mine) {
  const steps = stepsOf(change.field);
  for (const correction of theirs) {
    if (!shiftOf(correction)) {
      if (replacesRecord(correction, steps)) return undefined;
      continue;
    }
    const list = stepsOf(correction.field);
    const [row, at] = [list.pop(), list.length];
    if (!leadsTo(list, steps) || !isIndex(steps[at])) continue;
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
