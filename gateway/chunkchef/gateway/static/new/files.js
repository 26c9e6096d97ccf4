// Choosing files, by dropping or browsing, and the list of them.

import { button, fill, h } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { counted, number, size } from "../ui/words.js";
import { draft } from "./draft.js";
import { addFiles, setFiles, uploads } from "./uploads.js";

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

export function filePicker(signal) {
  const alert = alertBox();
  const list = h("ul.files");
  const count = h("p.muted.count", { role: "status" });
  const input = h("input.unseen", { type: "file", multiple: true, onchange: addPicked });
  const zone = h(
    "label.drop",
    {},
    input,
    h("strong", {}, "Drop files or a folder here, or browse"),
    h("small", {}, "PDFs, scans, Office files, mail and archives"),
  );
  // A row is made once, so that it keeps the focus while other files arrive.
  const rows = new Map();

  function addPicked() {
    addFiles([...input.files]);
    input.value = "";
  }

  function rowOf(item) {
    function remove() {
      setFiles(draft.files.filter((other) => other !== item));
      input.focus();
    }
    const removal = button("Remove", remove, "quiet", { "aria-label": `Remove ${item.name}` });
    return list.appendChild(h("li", {}, h("span", {}, item.name), h("small"), removal));
  }

  function draw() {
    const listed = new Set(draft.files);
    for (const [item, row] of rows) if (!listed.has(item) && rows.delete(item)) row.remove();
    for (const item of listed) {
      if (!rows.has(item)) rows.set(item, rowOf(item));
      const note = rows.get(item).children[1];
      const words = item.fault || (item.url ? size(item.size) : "Uploading…");
      if (note.textContent !== words) fill(note, words).className = item.fault ? "fault" : "";
    }
    const left = draft.files.filter(({ url, fault }) => !url && !fault).length;
    fill(
      count,
      listed.size > 0 && counted(listed.size, "file"),
      left > 0 && `, ${number(left)} still to upload`,
    );
  }

  // The whole window takes a drop: one that missed the zone would otherwise leave the page.
  function onDrag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") alert.during(() => addFiles(droppedFiles(event.dataTransfer)));
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag, { signal });
  uploads.addEventListener("change", draw, { signal });
  draw();
  return [zone, list, count, alert.element];
}
