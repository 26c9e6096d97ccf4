// A finding's alternatives as choices: their `words`, a `note`, their `place`, and the `changes()` that take one.

import { leavesOf, parseJson, pathOf, plainly, stepsOf, textOf, valueAt } from "./values.js";

const isSame = (json, value) => JSON.stringify(parseJson(json)) === JSON.stringify(value);

// Two readings of one row. Only the values that differ are shown, and taking one leaves one row.
function readingsOf({ field, alternatives }, value) {
  const steps = stepsOf(field);
  const [row, list] = [steps.pop(), valueAt(value, steps)];
  const readings = alternatives.map(parseJson);
  const paths = new Map(readings.flatMap((each) => leavesOf(each)).map(([inner]) => [pathOf(inner), inner]));
  const texts = (inner) => readings.map((each) => textOf(valueAt(each, inner)) || "nothing");
  const differing = [...paths.values()].filter((inner) => new Set(texts(inner)).size > 1);
  function removal() {
    const twin = list.findIndex((other, at) => at > row && isSame(alternatives[1], other));
    return twin < 0 ? [] : [{ field: pathOf([...steps, twin]), remove: true }];
  }
  return alternatives.map((json, index) => ({
    words: differing.map((inner) => texts(inner)[index]).join(" · "),
    verb: "Use",
    changes: () => (index === 0 && removal().length ? removal() : [...removal(), { field, value: json }]),
  }));
}

export function choicesOf(finding, value) {
  if (finding.bothKept) return readingsOf(finding, value);
  const { field, alternatives, alternativePlaces } = finding;
  const steps = stepsOf(field);
  const now = valueAt(value, steps);
  // A row that too few runs gave is a finding on its list.
  const isOutvotedRow = Array.isArray(now) && alternatives[0] === "null" && !alternatives[1].startsWith("[");
  if (isOutvotedRow) {
    const changes = () => [{ field: pathOf([...steps, now.length]), insert: alternatives[1] }];
    return [
      { words: "no such row", note: "kept" },
      { words: plainly(alternatives[1]), verb: "Add", changes },
    ];
  }
  return alternatives.map((json, index) => {
    const isNoRow = typeof steps.at(-1) === "number" && json === "null";
    return {
      words: isNoRow ? "no such row" : plainly(json),
      note: isSame(json, now) && "kept",
      place: alternativePlaces[index] && { ...alternativePlaces[index], field },
      verb: isSame(json, now) ? "Keep" : "Use",
      changes: () => [isNoRow ? { field, remove: true } : { field, value: json }],
    };
  });
}
