// What a job used and what was mended, in one line.

import { h } from "../ui/dom.js";
import { counted, number, time } from "../ui/words.js";
import { costOf, progressOf } from "./status.js";

export function mendedOf({ mended }) {
  const changes = [
    mended?.rowsAdded > 0 && `${counted(mended.rowsAdded, "row")} added`,
    mended?.valuesReplaced > 0 && `${counted(mended.valuesReplaced, "value")} replaced`,
    mended?.recordsRemoved > 0 && `${counted(mended.recordsRemoved, "record")} removed`,
  ].filter(Boolean);
  return changes.length > 0 && `Mended: ${changes.join(", ")}`;
}

export function factsOf(job) {
  const { inputTokens, outputTokens, modelCalls, followUps, ocrPages, rowsCopied } = job.usage ?? {};
  const facts = [
    time(job.createdAt),
    progressOf(job),
    job.recipes?.length > 0 && `Recipe: ${job.recipes.map(({ name }) => name).join(", ")}`,
    modelCalls > 0 && job.request?.neural && `Model: ${job.request.neural.model}`,
    modelCalls > 0 && [counted(modelCalls, "model call"), followUps > 0 && ` (${number(followUps)} to mend)`],
    inputTokens > 0 && `${number(inputTokens)} tokens in, ${number(outputTokens)} out`,
    ocrPages > 0 && counted(ocrPages, "OCR page"),
    rowsCopied > 0 && `${counted(rowsCopied, "row")} copied`,
    costOf(job) ? `Cost: ${costOf(job)}` : modelCalls > 0 && "Cost unknown",
    mendedOf(job),
  ];
  return facts.filter(Boolean).map((fact) => h("span", {}, fact));
}
