// A job's page: its state while it runs, and each file's answers beside the document.

import { answerView } from "./answer.js";
import { call, jobPath, pause, send, watch } from "./api.js";
import { alertBox, button, confirmed, counted, fill, h, number, pagedList, time } from "./dom.js";
import { csvOf, save } from "./download.js";
import { entriesOf, errorsOf, findingCount } from "./entries.js";
import { hasEnded, progressOf, reviewOf, statusPill, titleOf } from "./status.js";
import { viewer } from "./viewer.js";

const RETRY_MILLISECONDS = 2000;
const CHECK_MILLISECONDS = 100;
// While a job runs, loading its growing result takes no more than this share of the time.
const LOADING_SHARE = 0.1;
const ANSWERS_PER_PAGE = 10;
const PROBLEMS_PER_PAGE = 5;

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

function entryLabel(entry) {
  const notes = [
    errorsOf(entry).length && counted(errorsOf(entry).length, "error"),
    findingCount(entry) && `${number(findingCount(entry))} to check`,
  ];
  return [entry.name, ...notes.filter(Boolean)].join(" · ");
}

function resultView(id, signal) {
  let entries = [];
  let readings = new Map();
  let shown = {};
  const pages = viewer(id, (file) => readings.get(file), signal);
  const answers = h("div.card.answers");
  const picker = h("select", { "aria-label": "File", onchange: () => open(entries[picker.selectedIndex]) });
  const toCheck = button("Next to check", openNextToCheck);
  const bar = h("div.actions.picker", {}, picker, toCheck);
  const element = h("div", { hidden: true }, bar, h("div.split", {}, pages.element, answers));
  const needsLook = (entry) => entry.problems.some(({ tone }) => tone !== "busy") || findingCount(entry) > 0;

  function openNextToCheck() {
    const after = picker.selectedIndex + 1;
    open(entries.slice(after).find(needsLook) ?? entries.find(needsLook));
  }

  function open(entry) {
    shown = entry;
    picker.value = entry.file;
    pages.open(entry.file || readings.keys().next().value);
    fill(
      answers,
      pagedList("div", entry.problems, PROBLEMS_PER_PAGE, "Problems", ({ tone, text }) =>
        h(`p.notice.${tone}`, {}, text),
      ),
      pagedList("div", entry.answers, ANSWERS_PER_PAGE, "Answers", (answer) =>
        answerView(answer, pages.show),
      ),
      entry.answers.length === 0 && h("p.muted", {}, "There is no answer for this file."),
    );
  }

  function update(result) {
    entries = entriesOf(result);
    readings = new Map(result.ocr.map((reading) => [reading.file, reading]));
    element.hidden = entries.length === 0;
    bar.hidden = entries.length < 2;
    toCheck.hidden = !entries.some(needsLook);
    fill(
      picker,
      entries.map((entry) => h("option", { value: entry.file }, entryLabel(entry))),
    );
    // Drawing an unchanged entry again would lose the reader's place in it.
    const wanted = entries.find(({ file }) => file === shown.file) ?? entries[0];
    if (JSON.stringify(wanted) === JSON.stringify(shown)) picker.value = shown.file;
    else if (wanted) open(wanted);
  }

  return { element, update, entries: () => entries };
}

export async function jobPage(id, signal) {
  let job = await call(jobPath(id), { signal });
  const [actionAlert, watchAlert, resultAlert] = [alertBox(), alertBox(), alertBox()];
  const result = resultView(id, signal);
  const [pills, facts, notices] = [h("div.pills", { role: "status" }), h("p.facts"), h("div")];
  const action = (label, run, kind) => button(label, () => actionAlert.during(run), kind);
  const fileName = (suffix) => `chunkchef-${id.slice(0, 8)}.${suffix}`;

  const json = action("Download JSON", async () =>
    save(await (await send(jobPath(id, "/result"))).blob(), fileName("json")),
  );
  const csv = action("Download CSV", () => save(csvOf(result.entries()), fileName("csv")));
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
    const failedFiles = result.entries().filter((entry) => entry.file && errorsOf(entry).length);
    const named = failedFiles
      .slice(0, PROBLEMS_PER_PAGE)
      .map(({ name }) => name)
      .join(", ");
    fill(pills, statusPill(job), reviewOf(job));
    fill(facts, factsOf(job));
    fill(
      notices,
      h("p.notice.bad", {}, job.error === "cancelled" ? "This job was cancelled." : job.error),
      result.entries().length > 1 &&
        failedFiles.length > 0 &&
        h(
          "p.notice.bad",
          {},
          `Errors in ${counted(failedFiles.length, "file")}: ${named}${failedFiles.length > PROBLEMS_PER_PAGE ? ", …" : ""}`,
        ),
      job.webhook?.state === "WEBHOOK_STATE_FAILED" &&
        h("p.notice.warn", {}, `The webhook was not delivered: ${job.webhook.lastError}`),
    );
    cancel.hidden = hasEnded(job);
    // A download from a running job would pass for the whole result.
    json.hidden = loadedAt !== "end";
    csv.hidden = json.hidden || !result.entries().some(({ answers }) => answers.length);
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
          result.update(
            await call(jobPath(id, "/result"), { query: { view: "RESULT_VIEW_ANSWERS" }, signal }),
          );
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
    h("div.actions", {}, json, csv, cancel, erase),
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
