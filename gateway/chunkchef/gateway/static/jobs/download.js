// Saves the API's export of a job, as it comes.

import { jobPath, send } from "../api.js";
import { h } from "../ui/dom.js";

export const FORMATS = { xlsx: "Excel", csv: "CSV", jsonl: "JSONL" };
const KEEP_URL_MILLISECONDS = 60_000;

export async function download(jobId, suffix) {
  const query = { format: `EXPORT_FORMAT_${suffix.toUpperCase()}` };
  const href = URL.createObjectURL(await (await send(jobPath(jobId, "/export"), { query })).blob());
  h("a", { href, download: `chunkchef-${jobId.slice(0, 8)}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_URL_MILLISECONDS);
}
