// Tries a recipe on a file as it stands in the editor, saved or not. The trial is a job like any other.

import { answersView } from "../jobs/answers.js";
import { factsOf } from "../jobs/facts.js";
import { lastModel, rememberModel } from "../new/draft.js";
import { modelFields } from "../new/providers.js";
import { createJob, ended } from "../new/start.js";
import { upload } from "../new/uploads.js";
import { fill, h } from "../ui/dom.js";
import { field, form } from "../ui/forms.js";

function requestOf({ name, prompt, responseSchema, combinePrompt, dedupeBy, checks, copyRows, split }) {
  const prompts = prompt?.trim() ? [prompt] : [];
  if (!prompts.length && !responseSchema) throw new Error("Write a prompt or add a field first.");
  const title = `Trial of ${name || "a new recipe"}`;
  return { title, prompts, responseSchema, combinePrompt, merge: { dedupeBy }, checks, copyRows, split };
}

export function trialCard(recipe, signal) {
  const file = h("input", { type: "file", required: true });
  const model = modelFields({ neural: lastModel() });
  const progress = h("span.muted", { role: "status" });
  const outcome = h("div.outcome");
  let shown = new AbortController();

  async function run() {
    const request = { ...requestOf(recipe), neural: model.read() };
    rememberModel(request.neural);
    shown.abort();
    shown = new AbortController();
    fill(outcome);
    progress.textContent = "Running…";
    try {
      const sourceUrls = [await upload(file.files[0], signal)];
      const job = await ended(await createJob({ ...request, sourceUrls }), signal);
      const answers = answersView(job, { signal: AbortSignal.any([signal, shown.signal]) });
      fill(outcome, h("p.facts", {}, factsOf(job)), answers.element);
      await answers.update(job);
      outcome.scrollIntoView({ block: "start" });
    } finally {
      progress.textContent = "";
    }
  }

  const fields = [field("File", file), model.element];
  const trial = form(run, fields, [h("button.plain", {}, "Try it"), progress]);
  return { card: h("section.card.trial", {}, h("h2", {}, "Try it on a file"), trial), outcome };
}
