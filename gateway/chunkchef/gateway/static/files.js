// Choosing files, by dropping or browsing, and uploading each of them once.

import { call } from "./api.js";
import { button, counted, fill, h, number } from "./dom.js";

const UPLOADS_AT_ONCE = 4;
// What file managers and open Office documents leave in a folder.
const LITTER = /^(\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$)/i;

// A file is named by its path, which tells january/invoice.pdf from february/invoice.pdf.
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [new File([file], entry.fullPath.slice(1), { lastModified: file.lastModified })];
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return files;
    for (const child of batch) if (!LITTER.test(child.name)) files.push(...(await filesIn(child)));
  }
}

async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) =>
    item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : item.getAsFile(),
  );
  return (await Promise.all(found)).flat();
}

export function filePicker(alert, signal) {
  const chosen = [];
  // Dropped folders that are still being read.
  const reading = new Set();
  let wake = () => {};
  const list = h("ul.files");
  const count = h("p.muted.count", { role: "status" });
  const input = h("input.unseen", { type: "file", multiple: true, onchange: () => add([...input.files]) });
  const zone = h(
    "label.drop",
    {},
    input,
    h("strong", {}, "Drop files or a folder here, or browse"),
    h("small", {}, "PDFs, scans, Office files, mail and archives"),
  );

  // A file that is picked twice would be paid for twice, and booked twice.
  function add(files) {
    const identity = ({ name, size, lastModified }) => `${size} ${lastModified} ${name}`;
    const known = new Set(chosen.map(({ file }) => identity(file)));
    chosen.push(...files.filter((file) => !known.has(identity(file))).map((file) => ({ file, url: "" })));
    input.value = "";
    draw();
    wake();
  }

  function draw() {
    count.textContent = chosen.length ? counted(chosen.length, "file") : "";
    fill(
      list,
      chosen.map(({ file }, index) =>
        h(
          "li",
          {},
          h("span", {}, file.name),
          h("small", {}, `${number(Math.ceil(file.size / 1024))} KB`),
          button("Remove", () => remove(index), "quiet", { "aria-label": `Remove ${file.name}` }),
        ),
      ),
    );
  }

  function remove(index) {
    const [item] = chosen.splice(index, 1);
    item.sending?.abort();
    draw();
    input.focus();
  }

  // The whole window takes a drop: one that missed the zone would otherwise leave the page.
  function onDrag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type !== "drop" || zone.closest("[inert]")) return;
    const drop = alert.during(async () => add(await droppedFiles(event.dataTransfer)));
    reading.add(drop);
    drop.then(() => reading.delete(drop)).then(() => wake());
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag, { signal });

  async function send(item, failures) {
    const body = new FormData();
    body.append("file", item.file);
    item.sending = new AbortController();
    try {
      const either = AbortSignal.any([signal, item.sending.signal]);
      item.url = (await call("v1/jobs/upload", { method: "POST", body, signal: either })).url;
    } catch (error) {
      failures.set(item, `${item.file.name}: ${error.message}`);
    }
    item.sending = null;
    wake();
  }

  // The list may change meanwhile, so this goes by what it holds now, until all of that is uploaded.
  async function upload(report) {
    const failures = new Map();
    for (;;) {
      const failed = chosen.filter((item) => failures.has(item));
      const waiting = failed.length ? [] : chosen.filter(({ url, sending }) => !url && !sending);
      const busy = chosen.filter(({ sending }) => sending).length;
      if (!waiting.length && !busy && !reading.size) {
        signal.throwIfAborted();
        if (failed.length) throw new Error(failed.map((item) => failures.get(item)).join("\n"));
        return chosen.map(({ file, url }) => ({ name: file.name, url }));
      }
      for (const item of waiting.slice(0, UPLOADS_AT_ONCE - busy)) send(item, failures);
      const begun = chosen.filter(({ url, sending }) => url || sending).length;
      report(`Uploading ${number(begun)} of ${number(chosen.length)}…`);
      await new Promise((resolve) => (wake = resolve));
    }
  }

  return { element: [zone, list, count], upload };
}
