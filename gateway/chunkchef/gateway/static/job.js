// A job's page: its state while it runs, and each file's answers beside the document.

import { answerView } from "./answer.js";
import { call, jobPath, listAll, pause, watch } from "./api.js";
import { alertBox, button, confirmed, counted, fill, h, number, time } from "./dom.js";
import { FORMATS, download } from "./download.js";
import { STATES, hasEnded, progressOf, reviewOf, statusPill, titleOf } from "./status.js";
import { viewer } from "./viewer.js";

const RETRY_MILLISECONDS = 2000;
const CHECK_MILLISECONDS = 100;
// While a job runs, loading its growing result takes no more than this share of the time.
const LOADING_SHARE = 0.1;

function factsOf(job) {
  const { inputTokens = 0, outputTokens = 0, modelCalls = 0, ocrPages = 0 } = job.usage ?? {};
  const facts = [
    time(job.createdAt),
    progressOf(job),
    modelCalls > 0 && counted(modelCalls, "model call"),
    inputTokens > 0 && `${number(inputTokens)} tokens in, ${number(outputTokens)} out`,
    ocrPages > 0 && counted(ocrPages, "OCR page"),
  ];
  return facts.filter(Boolean).map((fact) => h("span", {}, fact));
}

function resultView(id, signal) {
  let [answers, readings, shown] = [[], new Map(), {}];
  const alert = alertBox();
  const pages = viewer(id, (file) => readings.get(file), signal);
  const card = h("div.card.answers");
  const picker = h("select", { "aria-label": "File", onchange: () => open(answers[picker.selectedIndex]) });
  const toCheck = button("Next to check", openNextToCheck);
  const bar = h("div.actions.picker", {}, picker, toCheck);
  const element = h("div", { hidden: true }, bar, alert.element, h("div.split", {}, pages.element, card));
  const needsLook = ({ state }) => state !== "ANSWER_STATE_READY";

  function openNextToCheck() {
    open(answers.slice(picker.selectedIndex + 1).find(needsLook) ?? answers.find(needsLook));
  }

  async function open(listed) {
    shown = listed;
    picker.value = listed.id;
    pages.open(listed.file || readings.keys().next().value);
    fill(card);
    const answer = await alert.during(() => call(`v1/answers/${listed.id}`, { signal }));
    if (answer && shown === listed) fill(card, answerView(answer, pages.show));
  }

  async function update() {
    answers = await listAll(jobPath(id, "/answers"), "answers", { signal });
    const { ocr } = await call(jobPath(id, "/result"), { query: { view: "RESULT_VIEW_ANSWERS" }, signal });
    readings = new Map(ocr.map((reading) => [reading.file, reading]));
    element.hidden = answers.length === 0;
    bar.hidden = answers.length < 2;
    toCheck.hidden = !answers.some(needsLook);
    fill(
      picker,
      answers.map(({ id, name, state }) =>
        h("option", { value: id }, `${name || "All files"} · ${STATES[state][1]}`),
      ),
    );
    // Drawing an unchanged answer again would lose the reader's place in it.
    if (shown.id) picker.value = shown.id;
    else if (answers.length) open(answers[0]);
  }

  return { element, update };
}

export async function jobPage(id, signal) {
  let job = await call(jobPath(id), { signal });
  const [actionAlert, watchAlert, resultAlert] = [alertBox(), alertBox(), alertBox()];
  const result = resultView(id, signal);
  const [pills, facts, notices] = [h("div.pills", { role: "status" }), h("p.facts"), h("div")];
  const action = (label, run, kind) => button(label, () => actionAlert.during(run), kind);

  const downloads = Object.entries(FORMATS).map(([suffix, name]) =>
    action(`Download ${name}`, () => download(id, suffix)),
  );
  const cancel = action("Cancel job", async () => {
    if (await confirmed("Cancel this job? What is finished is kept.", "Cancel job"))
      await call(jobPath(id, "/cancel"), { method: "POST" });
  });
  const erase = action(
    "Delete",
    async () => {
      if (!(await confirmed("Delete this job? Its text, answers and files are erased for good.", "Delete")))
        return;
      await call(jobPath(id), { method: "DELETE" });
      location.hash = "#/";
    },
    "danger",
  );

  let loadedAt = "";
  const stageOf = () => (hasEnded(job) ? "end" : `${job.progress?.filesDone ?? 0} files`);

  function drawJob() {
    fill(pills, statusPill(job), reviewOf(job));
    fill(facts, factsOf(job));
    fill(
      notices,
      h("p.notice.bad", {}, job.error === "cancelled" ? "This job was cancelled." : job.error),
      job.webhook?.state === "WEBHOOK_STATE_FAILED" &&
        h("p.notice.warn", {}, `The webhook was not delivered: ${job.webhook.lastError}`),
    );
    cancel.hidden = hasEnded(job);
    // A download from a running job would pass for the whole result.
    for (const each of downloads) each.hidden = !hasEnded(job);
  }

  async function followJob() {
    while (!hasEnded(job) && !signal.aborted) {
      await watchAlert.during(async () => {
        for await (job of watch(id, signal)) {
          watchAlert.element.textContent = "";
          drawJob();
        }
      });
      if (!hasEnded(job)) await pause(RETRY_MILLISECONDS);
    }
  }

  async function followResult() {
    while (loadedAt !== "end" && !signal.aborted) {
      const [stage, began] = [stageOf(), performance.now()];
      if (stage !== loadedAt) {
        await resultAlert.during(async () => {
          await result.update();
          loadedAt = stage;
          drawJob();
        });
      }
      if (stage !== loadedAt) await pause(RETRY_MILLISECONDS);
      const restUntil = began + (performance.now() - began) / LOADING_SHARE;
      do await pause(CHECK_MILLISECONDS);
      while (stage === loadedAt && !hasEnded(job) && !signal.aborted && performance.now() < restUntil);
    }
  }

  drawJob();
  followJob();
  followResult();
  const heading = h(
    "div.heading",
    {},
    h("div.lead", {}, h("h1", {}, titleOf(job)), pills),
    h("div.actions", {}, downloads, cancel, erase),
  );
  return [
    heading,
    facts,
    actionAlert.element,
    watchAlert.element,
    resultAlert.element,
    notices,
    result.element,
  ];
}
