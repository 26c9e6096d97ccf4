// A job's answers: a picker, and the desk for the one that is open.

import { jobPath, listAll } from "../api.js";
import { desk } from "../desk/desk.js";
import { loadAnswer } from "../desk/open_answer.js";
import { nameOf, needsLook, stateOf } from "../desk/states.js";
import { button, fill, h } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { hasEnded } from "./status.js";

// `onOpen(id)` is told which answer is open, and `onChange()` that one was corrected or approved.
export function answersView(firstJob, { signal, firstId, onOpen, onChange }) {
  let job = firstJob;
  let [answers, openId, view, closing] = [[], firstId, undefined, new AbortController()];
  const alert = alertBox();
  const place = h("div.place-for-desk");
  const picker = h("select", { "aria-label": "Answer", onchange: () => open(picker.value) });
  const next = button("Next to review", () => openNext());
  const only = h("span.muted");
  const element = h("div.answers", {}, h("div.actions.picker", {}, picker, only, next), alert.element, place);

  function nextToReview() {
    const at = answers.findIndex(({ id }) => id === openId);
    return [...answers.slice(at + 1), ...answers.slice(0, at)].find(needsLook);
  }

  const openNext = () => nextToReview() && open(nextToReview().id, true);

  function drawPicker() {
    const ofFile = Map.groupBy(answers, ({ file, promptIndex }) => `${promptIndex} ${file}`);
    const name = (answer) => nameOf(answer, ofFile.get(`${answer.promptIndex} ${answer.file}`).length > 1);
    const option = (answer, at) =>
      h("option", { value: answer.id }, `${at + 1}. ${name(answer)} · ${stateOf(answer)}`);
    fill(picker, answers.map(option)).value = openId;
    picker.hidden = answers.length < 2;
    // The page's title names the file of most jobs that have only one.
    only.hidden = answers.length !== 1 || answers[0].name === (job.title.trim() || job.firstSource);
    fill(only, answers.length === 1 && name(answers[0]));
    next.hidden = !nextToReview();
  }

  function onSaved(answer) {
    answers = answers.map((listed) => (listed.id === answer.id ? answer : listed));
    drawPicker();
    if (!signal.aborted) onChange?.();
  }

  async function open(id, movesFocus) {
    closing.abort();
    closing = new AbortController();
    const whileOpen = AbortSignal.any([signal, closing.signal]);
    const last = view;
    [openId, view] = [id, undefined];
    drawPicker();
    onOpen?.(id);
    fill(place, h("p.muted.loading", {}, "Loading…"));
    await last?.saved();
    const answer = await alert.during(() => loadAnswer(id, whileOpen));
    if (whileOpen.aborted) return;
    view = answer && desk(answer, job, { signal: whileOpen, onSaved, onApproved: openNext });
    fill(place, view?.element);
    view?.begin(Boolean(movesFocus));
  }

  let isFinal = false;
  async function update(newer) {
    answers = await listAll(jobPath(job.id, "/answers"), "answers", {
      query: { omitContent: true, pageSize: 1000 },
      signal,
    });
    job = newer;
    drawPicker();
    const wanted = answers.find(({ id }) => id === openId) ?? answers.find(needsLook) ?? answers[0];
    // An open answer is drawn again only when the job's end lets it be corrected.
    if (wanted && (!view || (hasEnded(job) && !isFinal))) await open(wanted.id);
    isFinal = hasEnded(job);
  }

  drawPicker();
  return { element, update, count: () => answers.length, saved: () => view?.saved() };
}
