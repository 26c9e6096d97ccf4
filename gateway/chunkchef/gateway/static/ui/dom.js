// The one place that makes elements. Children become text nodes, so no data is ever read as markup.

import { number } from "./words.js";

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (isGiven(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (isGiven(child) && child !== "") content.append(child);
  element.replaceChildren(content);
  return element;
}

const isGiven = (value) => value !== undefined && value !== null && value !== false;

export function button(label, onclick, kind = "plain", attributes = {}) {
  return h(`button.${kind}`, { type: "button", onclick, ...attributes }, label);
}

export function select(choices, attributes = {}) {
  return h(
    "select",
    attributes,
    Object.entries(choices).map(([value, label]) => h("option", { value }, label)),
  );
}

export function table(headings, body) {
  const cells = headings.map((heading) => h("th", { scope: "col" }, heading));
  return h("div.scroller", {}, h("table", {}, h("thead", {}, h("tr", {}, cells)), body));
}

export const pill = (tone, words) => h(`span.pill.${tone}`, {}, words);

export const heading = (lead, ...actions) =>
  h("div.heading", {}, h("div.lead", {}, lead), h("div.actions", {}, actions));

// Only one page of a long list is ever in the document. `draw(start, end)` shows those items.
export function pager(count, pageSize, noun, draw) {
  let start = -1;
  const place = h("span", { "aria-live": "polite" });
  const back = button("Previous", () => showItem(start - pageSize), "quiet");
  const next = button("Next", () => showItem(start + pageSize), "quiet");
  function showItem(index) {
    const wanted = index - (index % pageSize);
    if (wanted === start || index < 0 || index >= count) return;
    start = wanted;
    const end = Math.min(count, start + pageSize);
    place.textContent = `${noun} ${number(start + 1)}–${number(end)} of ${number(count)}`;
    back.ariaDisabled = String(start === 0);
    next.ariaDisabled = String(end === count);
    draw(start, end);
  }
  showItem(0);
  return { element: count > pageSize && h("div.pager", {}, place, back, next), showItem };
}
