// How a job's state is put in words, in the list and on its own page.

import { counted, h, number } from "./dom.js";

export const STATUSES = {
  JOB_STATUS_NEW: "Waiting",
  JOB_STATUS_FILE_PROCESSING: "Fetching",
  JOB_STATUS_OCR: "Reading",
  JOB_STATUS_LLM: "Asking",
  JOB_STATUS_COMPLETE: "Complete",
  JOB_STATUS_PARTIAL: "Partial",
  JOB_STATUS_FAILED: "Failed",
};
const END_TONES = { JOB_STATUS_COMPLETE: "good", JOB_STATUS_PARTIAL: "warn", JOB_STATUS_FAILED: "bad" };

export const hasEnded = (job) => job.status in END_TONES;
export const titleOf = (job) => job.title || `Job ${job.id.slice(0, 8)}`;
export const statusPill = (job) =>
  h(`span.pill.${END_TONES[job.status] ?? "busy"}`, {}, STATUSES[job.status]);

export function progressOf(job) {
  const { filesDone = 0, filesTotal = 0, callsDone = 0, callsTotal = 0 } = job.progress ?? {};
  if (hasEnded(job)) return counted(filesTotal, "file");
  const bar = h("progress", {
    max: filesTotal + callsTotal || 1,
    value: filesDone + callsDone,
    "aria-label": "Progress",
  });
  return [bar, ` ${number(filesDone)} of ${counted(filesTotal, "file")}`];
}

export function reviewOf(job) {
  const count = job.review?.answersToReview;
  return count > 0 && h("span.pill.warn", {}, `${counted(count, "answer")} to review`);
}

export const STATES = {
  ANSWER_STATE_READY: ["good", "Ready"],
  ANSWER_STATE_NEEDS_REVIEW: ["warn", "Needs review"],
  ANSWER_STATE_INCOMPLETE: ["bad", "Incomplete"],
  ANSWER_STATE_FAILED: ["bad", "Failed"],
};

export function statePill({ state }) {
  const [tone, words] = STATES[state];
  return h(`span.pill.${tone}`, {}, words);
}
