// Makes a job of the draft, or a dry run for its estimate.

import { call, jobPath, randomKey } from "../api.js";
import { hasEnded } from "../jobs/status.js";
import { linesOf } from "../ui/forms.js";
import { draft, saveDraft } from "./draft.js";
import { markFailed, uploaded } from "./uploads.js";

const WAIT_SECONDS = 30;
// If a reply is lost and the same is sent again, the job is not paid for twice.
const unanswered = new Map();

export async function createJob(request) {
  const text = JSON.stringify(request);
  if (!unanswered.has(text)) unanswered.set(text, randomKey());
  const job = await call("v1/jobs", {
    method: "POST",
    json: { ...request, idempotencyKey: unanswered.get(text) },
  });
  unanswered.delete(text);
  return job;
}

export async function ended(job, signal) {
  while (!hasEnded(job)) job = await call(jobPath(job.id), { query: { waitSeconds: WAIT_SECONDS }, signal });
  return job;
}

// The API numbers the sources. A person knows them by name.
function named(error, files, urls) {
  const [, place, problem] = error.message.match(/^sourceUrls\[(\d+)\]: ([^]*)/) ?? [];
  if (!place) return error;
  if (place >= files.length) return new Error(`sourceUrls: ${urls[place - files.length]} ${problem}`);
  markFailed(files[place], "The server no longer has it. Add it again.");
  return new Error(`The file ${files[place].name} must be added again.`);
}

// Gives the job, and the files that it got.
export async function startDraft(request) {
  const urls = linesOf(draft.urls);
  const files = await uploaded();
  if (files.length + urls.length === 0) throw new Error("Add at least one file.");
  const sourceUrls = [...files.map(({ url }) => url), ...urls];
  const job = await createJob({ ...request, sourceUrls }).catch((error) => {
    throw named(error, files, urls);
  });
  // Only now may the last dry run go, as an upload goes with the last job that used it. If it stays, it is listed.
  if (draft.estimateId) await call(jobPath(draft.estimateId), { method: "DELETE" }).catch(() => {});
  draft.estimateId = request.dryRun ? job.id : "";
  saveDraft();
  return { job, files };
}
