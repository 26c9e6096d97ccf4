// How a job's state is put in words, in the list and on its own page.

import { h, pill } from "../ui/dom.js";
import { counted, dollars, number } from "../ui/words.js";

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
export const wasCancelled = (job) => job.error === "cancelled";

// A job that asked no model has nothing to verify.
export const isUnverified = ({ verifyMode, usage }) =>
  verifyMode === "VERIFY_MODE_OFF" || (verifyMode === "VERIFY_MODE_UNSPECIFIED" && usage?.modelCalls > 0);

export function filesOf({ firstSource, sourceCount }) {
  return sourceCount > 1 ? `${firstSource} and ${number(sourceCount - 1)} more` : firstSource;
}

export const titleOf = (job) => job.title.trim() || filesOf(job) || `Job ${job.id.slice(0, 8)}`;

export function statusPill(job) {
  if (wasCancelled(job)) return pill("calm", "Cancelled");
  if (job.waitingFor) return pill("warn", "Waiting for the provider");
  if (job.estimate && job.status === "JOB_STATUS_COMPLETE") return pill("calm", "Estimate");
  return pill(END_TONES[job.status] ?? "busy", STATUSES[job.status]);
}

export function progressOf(job) {
  const {
    filesDone = 0,
    filesTotal = 0,
    filesFailed = 0,
    callsDone = 0,
    callsTotal = 0,
  } = job.progress ?? {};
  const failed = filesFailed > 0 && [", ", h("span.bad.toned", {}, `${number(filesFailed)} failed`)];
  if (hasEnded(job)) return [counted(filesTotal, "file"), !wasCancelled(job) && failed];
  const bar = h("progress", {
    max: filesTotal + callsTotal || 1,
    value: filesDone + callsDone,
    "aria-label": "Progress",
  });
  return [bar, ` ${number(filesDone)} of ${counted(filesTotal, "file")}`, failed];
}

export function reviewOf(job) {
  const count = job.review?.answersToReview;
  return [
    count > 0 && pill("warn", `${number(count)} to review`),
    isUnverified(job) && pill("calm", "Not verified"),
  ];
}

// An unknown cost is not shown as nothing spent.
export const costOf = ({ usage }) => usage?.costUsd !== undefined && dollars(usage.costUsd);

export function estimateOf({ modelCalls, inputTokens, outputTokens, ocrPages, costUsd }) {
  const range = ({ low, high }, write = number) =>
    write(low) === write(high) ? write(low) : `${write(low)} to ${write(high)}`;
  const amounts = [
    [modelCalls, "model call"],
    [inputTokens, "input token"],
    [outputTokens, "output token"],
    [ocrPages, "OCR page"],
  ].filter(([count]) => count?.high > 0);
  return h(
    "p.notice.busy.estimate",
    {},
    h("strong", {}, costUsd ? `Expected cost: ${range(costUsd, dollars)}` : "The model's price is not known"),
    amounts.map(([count, noun]) => `${range(count)} ${noun}${count.high > 1 ? "s" : ""}`).join(" · "),
  );
}
