// What stands around an answer's values: changes that were not saved, warnings, and its corrections.

import { mendedOf } from "../jobs/facts.js";
import { button, h } from "../ui/dom.js";
import { counted, sentence, time } from "../ui/words.js";
import { labelOf, plainly, stepsOf } from "./values.js";

const CORRECTIONS_SHOWN = 100;

export function unsavedNotes(open, onRepeat) {
  return open.unsaved.map((change) => {
    const { field, value, insert, fault, canRepeat, isAdrift } = change;
    const what = change.remove ? "its removal" : plainly(value ?? insert);
    return h(
      "p.notice.bad",
      { role: "alert" },
      h("b", {}, `Not saved: ${labelOf(stepsOf(field))}, ${what}.`),
      ` ${fault} `,
      canRepeat && !isAdrift && button("Save mine", () => onRepeat(change), "small"),
      button("Discard", () => open.discard(change), "small"),
    );
  });
}

function correctionLine({ field, oldValue, newValue, time: when, keyName }) {
  const what =
    oldValue === newValue
      ? `${plainly(newValue)} confirmed`
      : oldValue && newValue
        ? `${plainly(oldValue)} → ${plainly(newValue)}`
        : `${plainly(oldValue || newValue)} ${newValue ? "added" : "removed"}`;
  return h(
    "li",
    {},
    h("b", {}, labelOf(stepsOf(field))),
    ` ${what} `,
    h("small", {}, keyName, " ", time(when)),
  );
}

export function footnotes(answer, isUnfolded) {
  const { warnings, unmerged, corrections, approvedAt, approvedBy } = answer;
  return [
    unmerged && [h("h3", {}, "Not merged"), h("pre", {}, unmerged)],
    warnings.map((warning) => h("p.notice.warn", {}, sentence(warning))),
    mendedOf(answer) && h("p.muted.aside", {}, mendedOf(answer)),
    corrections.length > 0 &&
      h(
        "details.fold",
        { open: isUnfolded },
        h("summary", {}, counted(corrections.length, "correction")),
        h("ul.corrections", {}, corrections.slice(-CORRECTIONS_SHOWN).reverse().map(correctionLine)),
      ),
    approvedAt &&
      h("p.muted.aside", {}, `Approved ${approvedBy && `with the key ${approvedBy}, `}${time(approvedAt)}`),
  ];
}
