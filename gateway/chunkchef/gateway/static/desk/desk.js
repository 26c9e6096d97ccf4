// One answer beside its document, to be checked, corrected and approved.

import { hasEnded, isUnverified } from "../jobs/status.js";
import { guardTab, toast } from "../ui/dialogs.js";
import { button, fill, h, pill } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { viewer } from "../viewer/viewer.js";
import { editBar } from "./edit_bar.js";
import { fieldsView } from "./fields.js";
import { findingsView } from "./findings.js";
import { leftOutRow } from "./left_out_row.js";
import { footnotes, unsavedNotes } from "./notes.js";
import { OpenAnswer } from "./open_answer.js";
import { placeBeside, placeOfCitation, placeOfField, placeOfFinding } from "./places.js";
import { needsLook, statePill } from "./states.js";
import { textView } from "./text.js";
import { labelOf, parseJson, pathOf, stepsOf, valueAt } from "./values.js";

function schemaOf(job, answer) {
  const text = (job.recipes?.find(({ name }) => name === answer.recipe) ?? job.request)?.responseSchema;
  return text ? parseJson(text) : undefined;
}

function verdictOf(answer, job) {
  const onlyReads = job.request && job.verifyMode === "VERIFY_MODE_UNSPECIFIED";
  if (answer.state !== "ANSWER_STATE_READY") return statePill(answer);
  if (onlyReads) return pill("good", "Text as read");
  return answer.isJson && !isUnverified(job) ? statePill(answer) : pill("calm", "Not verified");
}

// `onSaved(answer)` is told of each stored change, and `onApproved()` should go on to the next answer.
export function desk(answer, job, { signal, onSaved, onApproved }) {
  const open = new OpenAnswer(answer, signal);
  const canEdit = hasEnded(job);
  const alert = alertBox();
  const pages = viewer(answer, {
    signal,
    onTake: (...taken) => bar.take(...taken),
    onLeave: () => bar.resume(),
  });
  const bar = editBar(open, schemaOf(job, answer), {
    change,
    backToValue,
    onEditing: pages.setPicking,
    pickInDocument: pages.focus,
  });
  const findings = findingsView(open, {
    canEdit,
    show: showFinding,
    focusValue: () => selected !== undefined && !bar.isDirty() && backToValue(),
    showPlace: (citation) => showPlace(placeOfCitation(citation)),
    correct: (finding) => showFinding(finding) && bar.edit(),
    addRow: (finding) =>
      showFinding(finding) && alert.during(async () => bar.showNewRow(...(await leftOutRow(open, finding)))),
    change(changes) {
      if (bar.settle() && !open.areFindingsStale) for (const made of changes) change(made, true);
    },
  });
  const values = answer.isJson
    ? fieldsView(open, { onPick: pick, onAdd: canEdit && ((steps) => bar.settle() && bar.showNewRow(steps)) })
    : textView(open, canEdit && editText);
  const [verdict, unsaved, notes] = [h("div.pills", { role: "status" }), h("div"), h("div")];
  const undoing = button("Undo", undo, "quiet", { title: "Ctrl+Z" });
  // The second click of a double click would approve the answer that follows.
  const approving = button("Approve", (click) => click.detail > 1 || approve(), "primary", {
    title: "Ctrl+Enter",
    hidden: !canEdit,
  });
  let selected;
  // Whether the selected value was reached through a finding, so that the next one follows its correction.
  let isAtFinding = false;
  let placesAsked = 0;
  let lastEtag = answer.etag;

  // `place` may be a promise. Only the last one asked for is shown.
  async function showPlace(place) {
    const turn = ++placesAsked;
    if (place.then) pages.showWaiting();
    const found = await Promise.resolve(place).catch((error) => ({
      tone: "bad",
      verdict: "No place",
      label: error.message,
    }));
    if (turn === placesAsked && !signal.aborted) pages.show(found);
  }

  function select(field) {
    const target = answer.isJson ? values.select(field) : undefined;
    selected = target?.dataset.field;
    if (canEdit) bar.showField(selected);
    return target;
  }

  function pick(field) {
    if (field === selected && canEdit) return bar.edit();
    if (!bar.settle()) return;
    isAtFinding = false;
    select(field)?.focus();
    showPlace(placeOfField(open, field));
  }

  function showFinding(finding) {
    if (!bar.settle()) return false;
    isAtFinding = true;
    select(finding.field || undefined);
    showPlace(
      finding.page > 0 || selected === undefined
        ? placeOfFinding(finding)
        : placeBeside(open, finding, selected),
    );
    return true;
  }

  function editText() {
    bar.showField("");
    bar.edit();
  }

  function backToValue() {
    (select(selected) ?? values.select() ?? approving).focus();
  }

  // After a removal the record that took its place is selected, or else the last one.
  function selectAfter({ field, remove }) {
    const steps = stepsOf(field);
    if (remove && valueAt(open.value, steps) === undefined && steps.at(-1) > 0) steps.push(steps.pop() - 1);
    selected = pathOf(steps);
    backToValue();
  }

  async function change(made, settlesFinding = isAtFinding) {
    open.change(made);
    selectAfter(made);
    if (made.remove) toast("good", `Removed ${labelOf(stepsOf(made.field))}. Undo brings it back.`);
    const [focused, at] = [document.activeElement, selected];
    await open.saved();
    if (selected !== at || bar.isEditing() || document.activeElement !== focused || open.unsaved.length)
      return;
    if (settlesFinding && findings.goToOpen()) return;
    if (settlesFinding) approving.focus();
    if (selected !== undefined) showPlace(placeOfField(open, selected));
  }

  function undo() {
    const undone = bar.settle() && open.undo();
    if (undone) selectAfter(undone);
  }

  async function approve() {
    if (approving.ariaDisabled === "true" || !canEdit || !bar.settle()) return;
    approving.ariaDisabled = "true";
    await alert.during(async () => {
      if (open.isSaving || open.answer.state !== "ANSWER_STATE_APPROVED") await open.approve();
      body.focus();
      if (!signal.aborted) await onApproved?.();
    });
    approving.ariaDisabled = null;
  }

  function onkeydown(event) {
    const { key, target, altKey } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    const editsValue = canEdit && target.matches(".value") && answer.isJson && !isCommand && !altKey;
    // A key that is held down must not approve the answers that follow.
    if (isCommand && key === "Enter") event.repeat || approve();
    else if (isCommand && key === "z" && !target.matches("input, textarea")) undo();
    else if (altKey && event.code === "KeyN") findings.goToNext();
    else if (editsValue && (["Enter", "F2"].includes(key) || /^\S$/u.test(key))) {
      if (target.dataset.field !== selected) pick(target.dataset.field);
      bar.edit(key.length === 1 ? key : undefined);
    } else return;
    event.preventDefault();
  }

  function drawState() {
    const saving = open.isSaving
      ? "Saving…"
      : open.answer.corrections.length > 0 && !open.unsaved.length && "Saved";
    fill(verdict, verdictOf(open.answer, job), saving && h("small", {}, saving));
    fill(
      unsaved,
      unsavedNotes(open, (made) => change(made, false)),
    );
    fill(notes, footnotes(open.answer, notes.querySelector("details")?.open));
    undoing.hidden = !open.canUndo;
    approving.hidden = !canEdit || open.answer.state === "ANSWER_STATE_APPROVED";
    approving.className = needsLook(open.answer) || open.canUndo ? "primary" : "plain";
    findings.draw();
    if (open.answer.etag !== lastEtag) onSaved?.(open.answer);
    lastEtag = open.answer.etag;
  }

  function drawAll() {
    const hadFocus = values.element.contains(document.activeElement);
    values.draw();
    // What is being typed stays. Anything else in the bar may be out of date.
    bar.dropIfMoved();
    if (!bar.isDirty()) select(selected);
    drawState();
    if (hadFocus) backToValue();
  }

  open.addEventListener("values", values.repaint);
  open.addEventListener("values", drawState);
  open.addEventListener("shape", drawAll);
  addEventListener(
    "keydown",
    (event) => !event.target.closest("dialog, form:not(.edit)") && onkeydown(event),
    { signal },
  );
  guardTab(bar.isDirty, signal);
  signal.addEventListener(
    "abort",
    () => bar.settle() || toast("bad", `What you last typed in ${answer.name} was not saved.`),
  );

  const body = h(
    "div.body",
    { tabindex: -1 },
    alert.element,
    unsaved,
    findings.element,
    values.element,
    notes,
  );
  const pane = h(
    "section.card.flush.answer",
    { "aria-label": "Answer" },
    h("div.tools", {}, verdict, h("span.spacer"), undoing, approving),
    body,
    canEdit && bar.element,
  );
  drawAll();
  if (answer.isJson) open.citations().catch(() => {});
  return {
    element: h("div.split", {}, pages.element, pane),
    // Once it is in the document: goes to the first finding.
    begin: (movesFocus) => findings.goTo(0, movesFocus) || (movesFocus && approving.focus()),
    saved() {
      bar.settle();
      return open.saved();
    },
  };
}
