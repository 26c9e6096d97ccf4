// The document beside the answer: a page's picture, or the text where a format has no pictures.

import { call, jobPath, send } from "./api.js";
import { alertBox, button, fill, h, pager } from "./dom.js";

const LINES_PER_PAGE = 300;
const MATCHES = {
  EVIDENCE_MATCH_EXACT: ["good", "Exact match"],
  EVIDENCE_MATCH_NORMALIZED: ["good", "Same value"],
  EVIDENCE_MATCH_NOT_FOUND: ["bad", "Not found in the document"],
};
const HINT = "Pick a value to see where it stands.";

function captionOf({ field, match, quote, page, isSkipped }) {
  const [tone, verdict] = isSkipped ? ["bad", "To check"] : (MATCHES[match] ?? ["busy", "No evidence"]);
  return [
    h(`span.pill.${tone}`, {}, verdict),
    h("span", {}, field && h("code", {}, field), quote && ` “${quote}” on page ${page}`),
  ];
}

// `readingOf(file)` gives a file's `ocr[]` row.
export function viewer(jobId, readingOf, signal) {
  const alert = alertBox();
  const tools = h("div.tools");
  const stage = h("div.stage", { tabindex: 0, role: "region", "aria-label": "Document" });
  const caption = h("p.caption", { role: "status" });
  const textTools = h("div");
  const pageLabel = h("span.muted");
  const back = button("‹", () => turn(-1), "quiet", { "aria-label": "Previous page" });
  const next = button("›", () => turn(1), "quiet", { "aria-label": "Next page" });
  const zoom = button("Zoom", toggleZoom, "quiet", { "aria-pressed": "false" });
  const asText = button("Text", toggleText, "quiet", { "aria-pressed": "false" });
  const withoutPictures = new Set();
  let [file, page, place, wantsText] = ["", 1, {}, false];
  let picture = {};
  let text = {};
  let drawing = 0;

  const pageCount = () => readingOf(file)?.pages.length ?? 0;

  function turn(step) {
    page = Math.max(1, Math.min(pageCount(), page + step));
    draw();
  }

  function toggleZoom() {
    zoom.ariaPressed = String(stage.classList.toggle("zoomed"));
    centreMark();
  }

  function toggleText() {
    wantsText = !wantsText;
    draw();
  }

  // The window itself moves as little as it can, to stay with the value just picked.
  function centreMark() {
    const mark = stage.querySelector("mark");
    if (!mark) return;
    const [box, frame] = [mark, stage].map((node) => node.getBoundingClientRect());
    const bottom = Math.min(frame.bottom, innerHeight);
    if (box.top < frame.top || box.bottom > bottom) stage.scrollTop += box.top - (frame.top + bottom) / 2;
    if (box.left < frame.left || box.right > frame.right)
      stage.scrollLeft += box.left - frame.left - frame.width / 4;
    mark.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  async function loadPicture() {
    const response = await send(jobPath(jobId, "/page"), { query: { file, page }, signal });
    const image = h("img", { src: URL.createObjectURL(await response.blob()), alt: `Page ${page}` });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    return image;
  }

  async function pictureView() {
    if (picture.file !== file || picture.page !== page) picture = { file, page, image: loadPicture() };
    const image = await picture.image;
    const box = place.page === page && place.box;
    const mark = box && h(place.isSkipped ? "mark.bad" : "mark");
    const percent = (fraction) => `${fraction * 100}%`;
    if (box)
      Object.assign(mark.style, {
        left: percent(box.x),
        top: percent(box.y),
        width: percent(box.width),
        height: percent(box.height),
      });
    return () => [h("div.sheet", {}, image, mark)];
  }

  async function textView() {
    if (text.file !== file) {
      const asked = file;
      const { ocr } = await call(jobPath(jobId, "/result"), { query: { file }, signal });
      text = { file: asked, lines: ocr[0].content.split("\n") };
    }
    const { lines } = text;
    // A span counts code points.
    let [found, start] = [-1, place.span?.start ?? -1];
    while (start >= 0 && ++found < lines.length && start > [...lines[found]].length)
      start -= [...lines[found]].length + 1;
    function drawLine(line, index) {
      if (index !== found) return `${line}\n`;
      const part = (from, to) => [...line].slice(from, to).join("");
      const end = start + place.span.end - place.span.start;
      return [part(0, start), h("mark", {}, part(start, end)), `${part(end)}\n`];
    }
    const sheet = h("pre");
    const pages = pager(lines.length, LINES_PER_PAGE, "Lines", (start, end) =>
      fill(
        sheet,
        lines.slice(start, end).map((line, offset) => drawLine(line, start + offset)),
      ),
    );
    pages.showItem(found);
    return () => [sheet, pages.element];
  }

  async function chooseView() {
    const shown = file;
    // A citation without a box can only be shown in the text.
    if (wantsText || withoutPictures.has(file) || (place.quote && !place.box)) return textView();
    try {
      return await pictureView();
    } catch (error) {
      picture = {};
      if (error.status !== 400) throw error;
      withoutPictures.add(shown);
      return textView();
    }
  }

  async function draw() {
    const turnTaken = ++drawing;
    const view = pageCount()
      ? await alert.during(chooseView)
      : () => [h("p.empty", {}, "Nothing was read from this file.")];
    if (turnTaken !== drawing) return;
    const [content, linePager] = view?.() ?? [];
    const { scrollTop, scrollLeft } = stage;
    fill(stage, content).scrollTo(scrollLeft, scrollTop);
    fill(textTools, linePager);
    const isPicture = stage.querySelector("img") !== null;
    pageLabel.textContent = isPicture ? `Page ${page} of ${pageCount()}` : "Text as read";
    back.hidden = next.hidden = !isPicture || pageCount() < 2;
    zoom.hidden = !isPicture;
    asText.hidden = withoutPictures.has(file) || !pageCount();
    asText.ariaPressed = String(wantsText);
    centreMark();
  }

  fill(tools, pageLabel, back, next, h("span.spacer"), textTools, zoom, asText);
  return {
    element: h("aside.viewer.card.flush", {}, tools, alert.element, stage, caption),
    open(wanted) {
      [file, page, place] = [wanted, 1, {}];
      fill(caption, h("span.muted", {}, HINT));
      fill(stage);
      draw();
    },
    show(picked) {
      place = picked;
      if (place.page > 0) [file, page] = [place.file || file, place.page];
      fill(caption, captionOf(place));
      draw();
    },
  };
}
