// The one place that makes elements. Children become text nodes, so no data is ever read as markup.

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

let fieldsMade = 0;

export function field(label, control, hint) {
  control.id = `field-${++fieldsMade}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const note = hint && h("small", { id: `${control.id}-hint` }, hint);
  return h("div.field", {}, h("label", { for: control.id }, label), control, note);
}

export function table(headings, body) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  return h("div.scroller", {}, h("table", {}, head, body));
}

// A place for errors. `during` runs an action and shows its failure here.
export function alertBox() {
  const element = h("p.notice.bad", { role: "alert" });
  async function during(action) {
    try {
      const outcome = await action();
      element.textContent = "";
      return outcome;
    } catch (error) {
      if (error.name !== "AbortError") element.textContent = error.message;
    }
  }
  return { element, during };
}

// A form that runs one submit at a time and shows its failure above its buttons.
export function form(onSubmit, fields, actions) {
  const alert = alertBox();
  const element = h("form", { onsubmit: submit }, fields, alert.element, h("div.actions", {}, actions));
  async function submit(event) {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    await alert.during(onSubmit);
    element.ariaBusy = "false";
  }
  return element;
}

export function confirmed(question, verb) {
  return new Promise((resolve) => {
    const dialog = h(
      "dialog",
      { "aria-label": question },
      h("p", {}, question),
      h(
        "div.actions",
        {},
        button("Keep", () => dialog.close()),
        button(verb, () => dialog.close("yes"), "danger"),
      ),
    );
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}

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

export function pagedList(tag, items, pageSize, noun, drawItem) {
  const list = h(tag);
  const pages = pager(items.length, pageSize, noun, (start, end) =>
    fill(list, items.slice(start, end).map(drawItem)),
  );
  return [list, pages.element];
}

export const number = (value) => Number(value).toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
export const time = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
