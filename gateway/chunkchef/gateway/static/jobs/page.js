// A job's page: its state while it runs, what can be done with it, and its answers.

import { addressOf, keepInAddress } from "../address.js";
import { call, jobPath, pause, watch } from "../api.js";
import { confirmed } from "../ui/dialogs.js";
import { button, fill, h, heading } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { sentence } from "../ui/words.js";
import { answersView } from "./answers.js";
import { FORMATS, download } from "./download.js";
import { factsOf } from "./facts.js";
import { retry } from "./retry.js";
import { estimateOf, hasEnded, reviewOf, statusPill, titleOf, wasCancelled } from "./status.js";

const RETRY_MILLISECONDS = 2000;
const CHECK_MILLISECONDS = 100;
// While a job runs, loading its growing list of answers takes no more than this share of the time.
const LOADING_SHARE = 0.1;

function noticesOf(job, hasAnswers) {
  const notice = (tone, text) => text && h(`p.notice.${tone}`, {}, text);
  return [
    // A failed job's error is that of one of its answers, which says it below.
    wasCancelled(job)
      ? notice("calm", "This job was cancelled. What was finished is kept.")
      : (!hasAnswers || job.status === "JOB_STATUS_PARTIAL") && notice("bad", sentence(job.error)),
    notice("warn", job.waitingFor && `${sentence(job.waitingFor)} The job keeps trying.`),
    job.webhook?.state === "WEBHOOK_STATE_FAILED" &&
      notice("warn", `The webhook was not delivered: ${job.webhook.lastError}`),
    job.estimate && estimateOf(job.estimate),
  ];
}

export async function jobPage({ id, query, signal }) {
  let job = await call(jobPath(id), { signal });
  const [actionAlert, watchAlert, answersAlert] = [alertBox(), alertBox(), alertBox()];
  const answers = answersView(job, {
    signal,
    firstId: query.answer,
    onOpen: (answer) => keepInAddress({ answer }, id),
    onChange: () => watchAlert.during(reloadJob),
  });
  const [pills, facts, notices] = [h("div.pills", { role: "status" }), h("p.facts"), h("div")];
  const action = (label, run, kind, attributes) =>
    button(label, () => actionAlert.during(run), kind, attributes);

  async function save(suffix) {
    await answers.saved();
    await download(id, suffix);
  }

  async function cancelJob() {
    if (await confirmed("Cancel this job? What is finished is kept.", "Cancel job"))
      await call(jobPath(id, "/cancel"), { method: "POST" });
  }

  async function erase() {
    if (!(await confirmed("Delete this job? Its text, answers and files are erased for good.", "Delete")))
      return;
    await call(jobPath(id), { method: "DELETE" });
    location.hash = "#/jobs";
  }

  const downloads = h(
    "div.joined",
    {},
    h("span", { "aria-hidden": "true" }, "Download"),
    Object.entries(FORMATS).map(([suffix, name]) =>
      action(name, () => save(suffix), "plain", { "aria-label": `Download ${name}` }),
    ),
  );
  const retrying = action("Retry what failed", () => retry(job));
  const again = h("a.button", { href: addressOf("new", "", { like: id }) }, "Run again on other files");
  const cancel = action("Cancel job", cancelJob);

  let loadedAt = "";
  const stageOf = () => (hasEnded(job) ? "end" : `${job.progress?.filesDone ?? 0} files`);

  function drawJob() {
    fill(pills, statusPill(job), reviewOf(job));
    fill(facts, factsOf(job));
    fill(notices, noticesOf(job, loadedAt !== "end" || answers.count() > 0));
    cancel.hidden = hasEnded(job);
    // A download from a running job would pass for the whole result.
    downloads.hidden = !hasEnded(job) || Boolean(job.estimate);
    again.hidden = !job.request || !hasEnded(job);
    retrying.hidden = again.hidden || downloads.hidden || job.status === "JOB_STATUS_COMPLETE";
  }

  async function reloadJob() {
    job = await call(jobPath(id), { signal });
    drawJob();
  }

  async function followJob() {
    while (!hasEnded(job) && !signal.aborted) {
      await watchAlert.during(async () => {
        for await (const newer of watch(id, signal)) {
          job = { ...newer, request: job.request, recipes: job.recipes };
          watchAlert.element.textContent = "";
          drawJob();
        }
      });
      if (!hasEnded(job)) await pause(RETRY_MILLISECONDS);
    }
  }

  async function followAnswers() {
    while (loadedAt !== "end" && !signal.aborted) {
      const [stage, began] = [stageOf(), performance.now()];
      if (stage !== loadedAt) {
        await answersAlert.during(async () => {
          await answers.update(job);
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
  followAnswers();
  const actions = [downloads, retrying, again, cancel, action("Delete", erase, "danger")];
  const alerts = [actionAlert, watchAlert, answersAlert].map(({ element }) => element);
  return h(
    "div.whole",
    {},
    heading([h("h1", {}, titleOf(job)), pills], actions),
    facts,
    alerts,
    notices,
    answers.element,
  );
}
