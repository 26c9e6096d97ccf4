// Forms. A control's `name` is its field in the API, so that a refusal can be shown beside it.

import { h } from "./dom.js";
import { sentence } from "./words.js";

let fieldsMade = 0;

// `check(value)` says what is wrong with a value, as soon as the control is left.
export function field(label, control, hint, check) {
  control.id = `field-${++fieldsMade}`;
  control.setAttribute("aria-describedby", `${control.id}-hint ${control.id}-fault`);
  const note = hint && h("small", { id: `${control.id}-hint` }, hint);
  const fault = h("small.fault", { id: `${control.id}-fault`, role: "alert" });
  const faultNow = () => {
    control.setCustomValidity(check?.(control.value) || "");
    return control.validationMessage;
  };
  control.addEventListener("input", () => showFault(control, ""));
  control.addEventListener("change", () => showFault(control, control.value && faultNow()));
  control.addEventListener("check", () => showFault(control, faultNow()));
  return h("div.field", {}, h("label", { for: control.id }, label), control, note, fault);
}

function showFault(control, message) {
  control.ariaInvalid = message ? "true" : null;
  control.parentElement.querySelector(".fault").textContent = message;
}

function goTo(control) {
  for (let fold = control.closest("details"); fold; fold = fold.parentElement.closest("details"))
    fold.open = true;
  control.focus();
}

export const checkbox = (label, control, hint) =>
  h("label.check", {}, control, h("span", {}, label, hint && h("small", {}, hint)));

export const card = (title, ...content) => h("fieldset.card", {}, h("legend", {}, title), content);

export const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

const stepsOf = (path) => path.match(/\w+/g);

// Shows the value at `path` of `target`, such as `neural.model`, and writes each edit there.
export function bound(control, target, path) {
  const steps = stepsOf(path);
  const value = steps.reduce((inner, step) => inner?.[step], target);
  const last = steps.pop();
  control.name = path;
  if (control.type === "checkbox") control.checked = Boolean(value);
  else if (value || value === 0) control.value = value;
  if (control.selectedIndex < 0) control.selectedIndex = 0;
  control.addEventListener("input", () => {
    const holder = steps.reduce((inner, step) => (inner[step] ??= {}), target);
    if (control.type === "checkbox") holder[last] = control.checked;
    else if (control.type !== "number") holder[last] = control.value;
    else if (control.value === "") delete holder[last];
    else holder[last] = control.valueAsNumber;
  });
  return control;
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
      if (error.name !== "AbortError") element.textContent = sentence(error.message);
    }
  }
  return { element, during };
}

// The API's refusals start with the field: `neural.model: is required`. False if the form has no such control.
function showBesideField(element, message) {
  const [, path, problem] = message.match(/^([\w.[\]]+): ([^]*)/) ?? [];
  const controls = [...element.querySelectorAll(".field > [name]:enabled")];
  const isNamed = ({ name }) => [".", "["].some((mark) => `${path}.`.startsWith(name + mark));
  const control = controls.find(isNamed);
  if (!control) return false;
  const labelOf = (name) => element.querySelector(`.field > [name=${name}]`)?.labels[0].textContent;
  const words = problem.replace(/\b[a-z]+[A-Z]\w+/g, (name) => (labelOf(name) ? `“${labelOf(name)}”` : name));
  const lacksSubject = /^(is|must|needs|holds|has|does|cannot) /.test(words);
  showFault(control, sentence(lacksSubject ? `This ${words}` : words));
  goTo(control);
  return true;
}

// Runs one submit at a time. `onSubmit` gets the button that was pressed.
export function form(onSubmit, fields, actions) {
  const alert = alertBox();
  const attributes = { onsubmit: submit, novalidate: true };
  const element = h("form", attributes, fields, alert.element, h("div.actions", {}, actions));

  function isFilledIn(submitter) {
    const skipped = (control) => submitter?.dataset.without?.split(" ").includes(control.name);
    const controls = [...element.querySelectorAll(".field > :enabled")].filter((each) => !skipped(each));
    for (const control of controls) control.dispatchEvent(new Event("check"));
    const wrong = controls.find((control) => control.ariaInvalid);
    if (wrong) goTo(wrong);
    return !wrong;
  }

  async function submit(event) {
    event.preventDefault();
    if (element.ariaBusy === "true" || !isFilledIn(event.submitter)) return;
    element.ariaBusy = "true";
    await alert.during(async () => {
      try {
        await onSubmit(event.submitter);
      } catch (error) {
        if (!element.isConnected || !showBesideField(element, error.message)) throw error;
      }
    });
    element.ariaBusy = "false";
  }
  return element;
}
