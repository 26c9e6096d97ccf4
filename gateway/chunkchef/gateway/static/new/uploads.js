// The draft's files. Each is uploaded once it is picked, and that goes on while other pages are open.

import { call } from "../api.js";
import { guardTab } from "../ui/dialogs.js";
import { sentence } from "../ui/words.js";
import { draft, saveDraft } from "./draft.js";

const UPLOADS_AT_ONCE = 4;
// The listed files that are not uploaded yet: each one's File, and a controller once it is being sent.
const pending = new Map();
// Dropped folders that are still being read.
const reading = new Set();

// Sends `change` whenever the list or one of its files changes.
export const uploads = new EventTarget();
export const isUploading = () => pending.size + reading.size > 0;

for (const item of draft.files) if (!item.url) item.fault ||= "A reload broke off its upload. Add it again.";
guardTab(isUploading);

export async function upload(file, signal) {
  const body = new FormData();
  body.append("file", file);
  return (await call("v1/jobs/upload", { method: "POST", query: { allowLarge: true }, body, signal })).url;
}

function changed() {
  for (const [item, work] of [...pending].slice(0, UPLOADS_AT_ONCE)) if (!work.sending) send(item, work);
  saveDraft();
  uploads.dispatchEvent(new Event("change"));
}

async function send(item, work) {
  work.sending = new AbortController();
  try {
    item.url = await upload(work.file, work.sending.signal);
  } catch (error) {
    item.fault = sentence(error.message);
  }
  pending.delete(item);
  changed();
}

// A file that is picked twice would be paid for twice, and booked twice. One that failed is sent again.
export async function addFiles(filesToCome) {
  reading.add(filesToCome);
  try {
    const identity = ({ name, size, lastModified }) => `${size} ${lastModified} ${name}`;
    const files = await filesToCome;
    const listed = new Map(draft.files.map((item) => [identity(item), item]));
    for (const file of files) {
      const { name, size, lastModified } = file;
      let item = listed.get(identity(file));
      if (item && !item.fault) continue;
      if (!item) draft.files.push((item = { name, size, lastModified }));
      pending.set(Object.assign(item, { url: "", fault: "" }), { file });
    }
  } finally {
    reading.delete(filesToCome);
    changed();
  }
}

export function setFiles(items) {
  const kept = new Set(items);
  for (const [item, work] of pending) {
    if (kept.has(item)) continue;
    work.sending?.abort();
    pending.delete(item);
  }
  draft.files = items;
  changed();
}

export function markFailed(item, message) {
  item.fault = sentence(message);
  changed();
}

// The list may change meanwhile, so this gives what it holds once all of that is uploaded.
export async function uploaded() {
  while (isUploading())
    await new Promise((resolve) => uploads.addEventListener("change", resolve, { once: true }));
  const failed = draft.files.find(({ fault }) => fault);
  if (failed) throw new Error(`The file ${failed.name} was not uploaded. Remove it, or add it again.`);
  return [...draft.files];
}
