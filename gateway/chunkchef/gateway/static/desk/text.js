// An answer that is text. One that is a table, as in CSV, is shown as that.

import { button, fill, h, pager } from "../ui/dom.js";
import { fieldsView } from "./fields.js";
import { parseJson } from "./values.js";

const LINES_PER_PAGE = 300;

// `onEdit`, if given, opens the text for correcting. It has the members of `fieldsView`.
export function textView(open, onEdit) {
  const element = h("div.fields");

  function lines() {
    const all = open.value.split("\n");
    const prose = h("div.prose", { dir: "auto" });
    const pages = pager(all.length, LINES_PER_PAGE, "Lines", (start, end) =>
      fill(prose, all.slice(start, end).join("\n")),
    );
    return [pages.element, prose];
  }

  function table() {
    const source = { answer: open.answer, value: parseJson(open.answer.records) };
    const view = fieldsView(source, { onPick: (field) => view.select(field) });
    view.draw();
    return view.element;
  }

  function draw() {
    const isTable = open.answer.records && open.value === open.answer.content;
    const edit = onEdit && open.value && h("p.end", {}, button("Correct the text", onEdit, "small"));
    fill(element, isTable ? table() : lines(), edit);
  }
  return { element, draw, repaint() {}, select: () => element.querySelector("p > button") ?? undefined };
}
