// The bar under an answer, in which the picked value is corrected and a row is added.

import { button, fill, h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { fieldsOfList, jsonOf, kindAt, pickedAs, schemaAt } from "./typing.js";
import { applyChange, labelOf, pathOf, recordOf, stepsOf, textOf, valueAt } from "./values.js";

const HINT = "Pick a value to see it in the document, and press Enter to correct it.";

// `desk` has `change(change)`, `backToValue()`, `onEditing(isEditing)` and `pickInDocument()`.
export function editBar(open, schema, desk) {
  const element = h("form.edit", {
    novalidate: true,
    "aria-label": "Correct",
    onsubmit: submit,
    onkeydown,
    onfocusin,
  });
  // Each input, with its field's `steps` and `kind`, and the text that it began with.
  let entries = [];
  // The change that the entries stand for.
  let changeOf;
  // The entry that takes what is picked in the document. There is none unless the person is editing.
  let active;
  let isNewRow = false;
  // The steps to the field or to the new row's list, and the record around that when the bar took it up.
  let place;
  let recordBefore;

  const recordJson = (steps) => recordOf(steps) && JSON.stringify(valueAt(open.value, recordOf(steps)));

  function entryAt(steps, label, text) {
    const kind = open.answer.isJson ? kindAt(schema, open.value, steps) : "text";
    const isLong = !open.answer.isJson || text.includes("\n");
    const input = h(isLong ? "textarea" : "input", { dir: "auto", autocomplete: "off", rows: isLong && 6 });
    input.value = text;
    const known = kind === "boolean" ? [true, false] : (schemaAt(schema, steps)?.enum ?? []);
    const wrapper = field(label, input, "", (typed) => {
      try {
        jsonOf(kind, typed);
      } catch (error) {
        return error.message;
      }
    });
    if (known.length) {
      input.setAttribute("list", `${input.id}-known`);
      wrapper.append(
        h(
          "datalist",
          { id: `${input.id}-known` },
          known.map((value) => h("option", {}, textOf(value))),
        ),
      );
    }
    return { steps, kind, input, wrapper, text: input.value };
  }

  function setActive(entry) {
    active = entry;
    element.classList.toggle("editing", Boolean(entry));
    desk.onEditing(Boolean(entry));
  }

  function onfocusin({ target }) {
    const entry = entries.find(({ input }) => input === target);
    if (entry) setActive(entry);
  }

  function onkeydown(event) {
    if (event.key === "Escape") cancel();
    if (event.key === "ArrowUp" && event.altKey && active) desk.pickInDocument();
  }

  function cancel() {
    showField(undefined);
    desk.backToValue();
  }

  // False if what was typed cannot be saved, which the bar then says.
  function commit() {
    for (const { input } of entries) input.dispatchEvent(new Event("check"));
    const wrong = entries.find(({ input }) => input.ariaInvalid);
    wrong?.input.focus();
    if (wrong) return false;
    const change = changeOf();
    showField(undefined);
    desk.change(change);
    return true;
  }

  function submit(event) {
    event.preventDefault();
    if (entries.length) commit();
  }

  function show(fields, actions) {
    setActive(undefined);
    const pick = button("Pick in the document", desk.pickInDocument, "link", { title: "Alt+↑" });
    const whileEditing = [
      h("button.primary", {}, isNewRow ? "Add the row" : "Save"),
      button("Cancel", cancel),
      pick,
    ];
    fill(
      element,
      fields,
      h("div.actions.when-editing", {}, whileEditing),
      actions && h("div.actions.of-row", {}, actions),
    );
  }

  function removeRow(record) {
    showField(undefined);
    desk.change({ field: pathOf(record), remove: true });
  }

  function showField(path) {
    isNewRow = false;
    if (path === undefined) {
      entries = [];
      setActive(undefined);
      return fill(element, open.answer.isJson && h("p.muted", {}, HINT));
    }
    const steps = stepsOf(path);
    const [entry] = (entries = [entryAt(steps, labelOf(steps), textOf(valueAt(open.value, steps)))]);
    changeOf = () => ({ field: path, value: jsonOf(entry.kind, entry.input.value) });
    const record = recordOf(steps);
    recordBefore = recordJson((place = steps));
    show(
      entry.wrapper,
      record && [
        button(
          "Add row below",
          () => settle() && showNewRow([...record.slice(0, -1), record.at(-1) + 1]),
          "small",
        ),
        button("Remove row", () => removeRow(record), "small"),
      ],
    );
  }

  // `steps` lead to the new record's place. `printed` has the document's text for some of its fields, by path.
  function showNewRow(steps, printed = new Map()) {
    const listSteps = steps.slice(0, -1);
    const columns = fieldsOfList(schema, valueAt(open.value, listSteps), listSteps);
    isNewRow = true;
    recordBefore = recordJson((place = listSteps));
    entries = columns.map((inner) => entryAt([...steps, ...inner], inner.join(" › ") || "value", ""));
    entries.forEach(
      ({ input, kind }, at) => (input.value = pickedAs(kind, printed.get(pathOf(columns[at])) ?? "")),
    );
    changeOf = () => {
      const record = { value: {} };
      entries.forEach(({ steps: whole, kind, input }, at) => {
        const isList = [schemaAt(schema, whole)?.type].flat().includes("array");
        const value = isList && !input.value.trim() ? "[]" : jsonOf(kind, input.value);
        applyChange(record, { field: pathOf(columns[at]), value });
      });
      return { field: pathOf(steps), insert: JSON.stringify(record.value) };
    };
    show([
      h("h3", {}, `New: ${labelOf(steps)}`),
      h(
        "div.new-row",
        {},
        entries.map(({ wrapper }) => wrapper),
      ),
    ]);
    entries[0].input.focus();
  }

  // What was typed is saved before the person moves on. False if it cannot be.
  const isDirty = () => entries.some(({ input, text }) => input.value !== text);
  const settle = () => !isDirty() || commit();

  showField(undefined);
  return {
    element,
    showField,
    showNewRow,
    settle,
    isDirty,
    // Rows can move while a value is being typed, which must then not land in another record.
    dropIfMoved() {
      if (!isDirty() || recordJson(place) === recordBefore) return;
      const typed = entries.map(({ input }) => input.value).join(" · ");
      const fault = "Its row changed while you were typing.";
      open.unsaved.push({ field: pathOf(place), value: JSON.stringify(typed), fault, isAdrift: true });
      showField(undefined);
    },
    isEditing: () => Boolean(active),
    edit(typed) {
      const { input } = entries[0];
      input.focus();
      if (typed === undefined) input.select();
      else input.value = typed;
    },
    take(text, isAdded) {
      const { input, kind } = active;
      input.value = isAdded ? `${input.value} ${text}` : pickedAs(kind, text);
      input.dispatchEvent(new Event("input"));
      input.focus();
    },
    resume: () => active?.input.focus(),
  };
}
