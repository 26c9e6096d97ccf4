// What to check in an answer, each with what can be done about it.

import { button, fill, h, pager, pill } from "../ui/dom.js";
import { number } from "../ui/words.js";
import { choicesOf } from "./choices.js";
import { kindOf, wordsOf } from "./states.js";
import { labelOf, stepsOf, valueAt } from "./values.js";

const FINDINGS_PER_PAGE = 4;

const placeOf = ({ page, cell }) => (cell ? `cell ${cell}` : page > 0 && `page ${page}`);

// `desk` has `show(finding)`, `focusValue()`,
// `correct(finding)`, `showPlace(place)`, `addRow(finding)`, `change(changes)` and `canEdit`.
export function findingsView(open, desk) {
  const element = h("section.findings", { "aria-label": "Findings" });
  const list = h("ul");
  let pages;
  // The finding that was last gone to. When it is settled, the next takes its place.
  let at = 0;
  let current;
  let drawn;

  function choice({ words, note, place, verb, changes }, index) {
    const where = [note, placeOf(place ?? {})].filter(Boolean).join(", ");
    return [
      index > 0 && " or ",
      h(
        "span.choice",
        {},
        place?.page > 0 ? button(words, () => desk.showPlace(place), "link") : h("b", {}, words),
        where && h("small", {}, ` (${where})`),
        desk.canEdit &&
          changes &&
          button(verb, () => desk.change(changes()), "small", { "aria-label": `${verb} ${words}` }),
      ),
    ];
  }

  function item(finding, index) {
    const { kind, field, alternatives } = finding;
    const steps = stepsOf(field);
    const now = field && JSON.stringify(valueAt(open.value, steps));
    const isUnfound = kind === "FINDING_KIND_VALUE_NOT_FOUND" && now;
    const actions = desk.canEdit && [
      isUnfound && button("Correct", () => desk.correct(finding), "small"),
      isUnfound && button("It is right", () => desk.change([{ field, value: now }]), "small"),
      kind === "FINDING_KIND_ROW_LEFT_OUT" && button("Add this row", () => desk.addRow(finding), "small"),
    ];
    const head = button(
      [pill(...kindOf(finding)), field && h("b", {}, labelOf(steps)), h("small", {}, placeOf(finding))],
      () => goTo(index, false) && desk.focusValue(),
      "head",
    );
    const detail =
      alternatives.length && now
        ? [
            choicesOf(finding, open.value).map(choice),
            finding.bothKept && h("small", {}, " Both rows are in the answer."),
          ]
        : wordsOf(finding);
    const note = () => (at = index);
    return h("li", { onfocusin: note, onclick: note }, head, h("p", { dir: "auto" }, detail, actions));
  }

  function goTo(index, movesFocus = true) {
    const { findings } = open.answer;
    if (findings.length === 0) return false;
    at = index % findings.length;
    pages.showItem(at);
    desk.show((current = findings[at]));
    if (movesFocus) list.children[at % FINDINGS_PER_PAGE].firstChild.focus();
    return true;
  }

  function draw() {
    const { findings } = open.answer;
    element.ariaBusy = String(open.areFindingsStale);
    if (findings === drawn) return;
    drawn = findings;
    element.hidden = findings.length === 0;
    fill(list);
    pages = pager(findings.length, FINDINGS_PER_PAGE, "Findings", (start, end) =>
      fill(
        list,
        findings.slice(start, end).map((finding, offset) => item(finding, start + offset)),
      ),
    );
    pages.showItem(Math.min(at, findings.length - 1));
    fill(element, h("div.bar", {}, h("h3", {}, `${number(findings.length)} to check`), pages.element), list);
  }

  return {
    element,
    draw,
    goTo,
    goToOpen: () => goTo(at),
    goToNext: () => goTo(open.answer.findings[at] === current ? at + 1 : at),
  };
}
