// The document beside an answer: a page's picture, or its rows where the format has no pictures.

import { button, fill, h, pill } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { blocksView } from "./blocks.js";
import { pageSource } from "./pages.js";
import { moveAmongPickable } from "./picking.js";
import { pictureView } from "./picture.js";

// `upload://ID/a%20b.zip#c.pdf` is `a b.zip#c.pdf`.
const fileName = (file) => file.replace(/^upload:\/\/[^/]+\/([^#]*)/, (_, name) => decodeURIComponent(name));

// While a value is being edited, `onTake(text, isAdded)` gets what is picked here, and `onLeave()` an Escape.
export function viewer(answer, { signal, onTake, onLeave }) {
  const source = pageSource(answer.jobId, signal);
  const alert = alertBox();
  const stage = h("div.stage", { tabindex: 0, role: "region", "aria-label": "Document", onclick, onkeydown });
  const caption = h("p.caption", { role: "status" });
  const jump = h("input", {
    type: "number",
    min: 1,
    "aria-label": "Page",
    onchange: () => turnTo(jump.valueAsNumber),
  });
  const count = h("span.muted");
  const back = button("‹", () => turnTo(page - 1), "quiet", { "aria-label": "Previous page" });
  const next = button("›", () => turnTo(page + 1), "quiet", { "aria-label": "Next page" });
  const turning = h("div.turning", {}, back, jump, count, next);
  const name = h("span.muted.file");
  const zoom = button("Zoom", toggleZoom, "quiet", { "aria-pressed": "false", hidden: true });
  const asText = button("Text", toggleText, "quiet", { "aria-pressed": "false", hidden: true });
  let [file, page, pageCount] = [answer.file, answer.firstPage || 1, 0];
  let [place, firstRow, wantsText, isPicking] = [{}, undefined, false, false];
  let [drawing, drawn] = [0, Promise.resolve()];
  // The file and page that the stage shows.
  let onStage = "";

  function turnTo(wanted) {
    page = Math.max(1, Math.min(pageCount || page, Math.round(wanted) || page));
    firstRow = undefined;
    redraw();
  }

  function toggleZoom() {
    zoom.ariaPressed = String(stage.classList.toggle("zoomed"));
    centreMark();
  }

  function toggleText() {
    asText.ariaPressed = String((wantsText = !wantsText));
    redraw();
  }

  function centreMark() {
    const mark = stage.querySelector("mark, .marked");
    if (!mark) return;
    const [box, frame] = [mark, stage].map((node) => node.getBoundingClientRect());
    const margin = frame.height / 6;
    if (box.top < frame.top + margin || box.bottom > frame.bottom - margin)
      stage.scrollTop += box.top - (frame.top + frame.bottom) / 2;
    if (box.width < frame.width && (box.left < frame.left || box.right > frame.right))
      stage.scrollLeft += box.left - frame.left - frame.width / 4;
  }

  function onclick({ target, shiftKey }) {
    const picked = isPicking && target.closest("[data-text]");
    if (picked) onTake(picked.dataset.text, shiftKey);
  }

  function onkeydown(event) {
    if (!isPicking) return;
    if (event.key === "Escape") onLeave();
    else if (event.key === "Enter" && event.target.matches("[data-text]")) onclick(event);
    else if (!moveAmongPickable(stage, event)) return;
    event.preventDefault();
  }

  async function contentNow() {
    const marked = place.file === file && place.page === page ? place : {};
    // A place without a box can only be shown in the text.
    const asPicture = !wantsText && !(marked.span && !marked.box);
    const [picture, pages] = await Promise.all([
      asPicture && source.picture(file, page),
      pageCount || source.pageCount(file),
    ]);
    pageCount = pages;
    if (picture) {
      return [
        pictureView(picture, marked, isPicking && (await source.allRows(file, page).catch(() => []))),
        true,
      ];
    }
    const rows = await source.rows(file, page, { firstRow, around: marked.span?.start });
    return [blocksView(rows, marked, (row) => redraw((firstRow = row))), false];
  }

  async function draw() {
    const turn = ++drawing;
    const wanted = `${page} ${firstRow} ${file}`;
    jump.value = page;
    // An old page with its highlight must not pass for the new one.
    if (wanted !== onStage) fill(stage, h("p.empty.loading", {}, "Loading…"));
    const isUnread = answer.file && !answer.lastPage;
    const nothing = h(
      "p.empty",
      {},
      isUnread ? "Nothing was read from this file." : "Pick a value to see its file.",
    );
    const [content, isPicture] = !file || isUnread ? [nothing] : ((await alert.during(contentNow)) ?? []);
    if (turn !== drawing) return;
    onStage = wanted;
    const { scrollTop, scrollLeft } = stage;
    fill(stage, content).scrollTo(scrollLeft, scrollTop);
    fill(count, `of ${pageCount}`);
    turning.hidden = !(pageCount > 1);
    const what = isPicture ? "Page 1 of 1" : "Text as read";
    fill(name, answer.file ? pageCount === 1 && what : fileName(file));
    zoom.hidden = !isPicture;
    asText.hidden = !isPicture && !wantsText;
    centreMark();
  }

  const redraw = () => (drawn = draw());

  function unmark() {
    for (const mark of stage.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
    for (const marked of stage.querySelectorAll(".marked")) marked.classList.remove("marked");
  }

  turning.hidden = true;
  redraw();
  return {
    element: h(
      "aside.viewer.card.flush",
      {},
      h("div.tools", {}, turning, name, h("span.spacer"), zoom, asText),
      alert.element,
      stage,
      caption,
    ),
    showWaiting() {
      unmark();
      fill(caption, h("span.muted.loading", {}, "Finding its place…"));
    },
    show(picked) {
      unmark();
      place = { ...picked, file: picked.file || file };
      if (place.page > 0 && place.file !== file) pageCount = 0;
      if (place.page > 0) [file, page, firstRow] = [place.file, place.page, undefined];
      const where = place.cell ? `in cell ${place.cell}` : place.page > 0 && `on page ${place.page}`;
      const words = [
        place.label,
        place.quote && `“${place.quote}”`,
        place.isRow && place.label && "· its row",
        where,
      ];
      fill(caption, pill(place.tone, place.verdict), h("span", {}, words.filter(Boolean).join(" ")));
      redraw();
    },
    setPicking(wanted) {
      if (wanted === isPicking) return;
      stage.classList.toggle("picking", (isPicking = wanted));
      if (wanted && stage.querySelector("img")) redraw();
    },
    async focus() {
      await drawn;
      moveAmongPickable(stage, {});
    },
  };
}
