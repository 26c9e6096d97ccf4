// The form that starts a job.

import { addressOf, keepInAddress } from "../address.js";
import { call, jobPath, listAll } from "../api.js";
import { estimateOf, titleOf } from "../jobs/status.js";
import { toast } from "../ui/dialogs.js";
import { button, fill, h, heading } from "../ui/dom.js";
import { card, form } from "../ui/forms.js";
import { sentence } from "../ui/words.js";
import { draft, draftLike, rememberModel, resetDraft, saveDraft } from "./draft.js";
import { filePicker } from "./files.js";
import { optionFields } from "./options.js";
import { modelFields } from "./providers.js";
import { questionFields } from "./question.js";
import { ended, startDraft } from "./start.js";
import { isUploading, setFiles, uploads } from "./uploads.js";

const ONLY_FOR_ASKING = {
  neural: null,
  consensus: null,
  combinePrompt: "",
  split: null,
  copyRows: null,
  checks: null,
};
// Run was pressed, and the job waits for its files. The page may have been left and opened again since.
let isStarting = false;

async function prepareDraft({ like, recipe }, signal) {
  if (like) {
    const job = await call(jobPath(like), { signal });
    draftLike(job, titleOf(job));
  }
  if (recipe) Object.assign(draft, { choice: recipe, moreRecipes: [] });
  // Back from the job that was started here.
  if (history.state?.sent && draft.files.length === 0) Object.assign(draft, history.state.sent);
  keepInAddress({});
  saveDraft();
}

function originNote() {
  function startAfresh() {
    resetDraft();
    dispatchEvent(new Event("hashchange"));
  }
  const note = `All settings are those of “${draft.origin}”, also any that this form does not show. Keys and headers are not kept. `;
  return draft.origin && h("p.notice.busy", {}, note, button("Start afresh", startAfresh, "link"));
}

export async function newJobPage({ query, signal }) {
  const [recipes] = await Promise.all([
    listAll("v1/recipes", "recipes", { signal }),
    prepareDraft(query, signal),
  ]);
  const model = modelFields(draft.request);
  const modelCard = card("Model", model.element);
  const options = optionFields();
  const question = questionFields(recipes, (asks) => {
    for (const part of [modelCard, options.asking]) part.hidden = part.disabled = !asks;
  });
  const lockable = [card("Question", question.element), modelCard, options.element];
  const progress = h("span.muted", { role: "status" });
  const estimate = h("div", { role: "status" });
  // Counts edits, as an estimate holds only for the form that it was made from.
  let edits = 0;

  function requestNow() {
    const asking = modelCard.disabled ? ONLY_FOR_ASKING : { neural: model.read() };
    rememberModel(asking.neural);
    const parts = Object.entries({ ...draft.request, ...question.read(), ...options.read(), ...asking });
    return structuredClone(Object.fromEntries(parts.filter(([, value]) => value !== null)));
  }

  async function run() {
    const { job, files } = await startDraft(requestNow());
    const address = addressOf("jobs", job.id);
    if (!signal.aborted) history.replaceState({ sent: { files, urls: draft.urls } }, "");
    // The next job keeps the settings. With the same files it would be paid for twice.
    draft.urls = draft.request.title = "";
    setFiles(draft.files.filter((item) => !files.includes(item)));
    if (signal.aborted) toast("good", "The job has started: ", h("a", { href: address }, titleOf(job)));
    else location.hash = address;
  }

  async function findEstimate() {
    const { job } = await startDraft({ ...requestNow(), dryRun: true, webhookUrl: "", webhookSecret: "" });
    const editsBefore = edits;
    progress.textContent = "Reading the files…";
    const done = await ended(job, signal);
    if (done.status === "JOB_STATUS_FAILED") throw new Error(done.error);
    const lacking =
      done.status === "JOB_STATUS_PARTIAL" && "Some files could not be read, and are not counted.";
    if (edits === editsBefore) fill(estimate, estimateOf(done.estimate), h("p.notice.warn", {}, lacking));
  }

  // What the form shows is what runs. So only the files can change during their upload.
  async function submit(pressed) {
    if (isStarting) throw new Error("This job starts by itself once its files are uploaded.");
    isStarting = true;
    for (const part of lockable) part.inert = true;
    progress.textContent = isUploading()
      ? "Starts once the files are uploaded, also if you go to another page."
      : "";
    try {
      await (pressed?.value === "estimate" ? findEstimate() : run());
    } catch (error) {
      if (signal.aborted && error.name !== "AbortError")
        toast(
          "bad",
          `The job did not start. ${sentence(error.message)} `,
          h("a", { href: "#/new" }, "Open it"),
        );
      throw error;
    } finally {
      isStarting = false;
      for (const part of lockable) part.inert = false;
      progress.textContent = "";
    }
  }

  function noteEdit() {
    edits++;
    fill(estimate);
    saveDraft();
  }

  const keys = "neural.apiKey ocr.providerKey";
  const runForm = form(
    submit,
    [card("Files", filePicker(signal)), lockable, estimate],
    [
      h("button.primary", {}, "Run"),
      h("button.plain", { value: "estimate", "data-without": keys }, "Estimate the cost"),
      progress,
    ],
  );
  runForm.addEventListener("input", noteEdit);
  uploads.addEventListener("change", noteEdit, { signal });
  return h("div.narrow", {}, heading(h("h1", {}, "New job")), originNote(), runForm);
}
