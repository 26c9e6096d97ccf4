// Edits `target.responseSchema` as a list of fields, with the JSON Schema behind it.

import { isRecord } from "../desk/values.js";
import { button, fill, h, select } from "../ui/dom.js";
import { bound, field } from "../ui/forms.js";
import { TYPES, hasFields, newField, rootOf, setType, textOfRoot, typeOf } from "./schema_fields.js";

const TYPE_NAMES = Object.fromEntries(Object.entries(TYPES).map(([type, [name]]) => [type, name]));

function checkJson(text) {
  try {
    if (text.trim()) JSON.parse(text);
  } catch (error) {
    return `This is not JSON. ${error.message}`;
  }
}

export function schemaEditor(target) {
  const json = bound(h("textarea.code", { rows: 14, spellcheck: "false" }), target, "responseSchema");
  const list = h("div.schema");
  const behind = h(
    "details.fold",
    {},
    h("summary", {}, "The JSON Schema behind them"),
    field("JSON Schema", json, "", checkJson),
  );
  let root;

  function write() {
    target.responseSchema = json.value = textOfRoot(root);
    list.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function row(item, siblings) {
    const name = h("input.code", { value: item.name, placeholder: "name", spellcheck: "false" });
    const isNew = !item.name;
    const type = select(
      {
        ...(!typeOf(item.schema) && { "": item.schema?.enum ? "One of a list" : "As in the schema" }),
        ...TYPE_NAMES,
      },
      { "aria-label": "Type" },
    );
    type.value = typeOf(item.schema) ?? "";
    const about = h("input", {
      value: item.schema?.description,
      placeholder: "What it is",
      "aria-label": "Description",
    });
    about.disabled = !isRecord(item.schema);
    const inner = h("div.inner", {}, hasFields(item) && rows(item));
    const checkName = (text) =>
      text.trim()
        ? siblings.some((other) => other !== item && other.name === text.trim()) &&
          "Another field has this name."
        : (!isNew || about.value) && "Give the field a name.";
    name.addEventListener("input", () => write((item.name = name.value.trim())));
    about.addEventListener("input", () => write((item.schema.description = about.value || undefined)));
    type.addEventListener("input", () => {
      if (!type.value) return;
      type.querySelector("[value='']")?.remove();
      setType(item, type.value);
      fill(inner, hasFields(item) && rows(item));
      write();
    });
    function remove() {
      siblings.splice(siblings.indexOf(item), 1);
      element.parentElement.nextElementSibling.focus();
      element.remove();
      write();
    }
    const removal = button("×", remove, "quiet", { "aria-label": "Remove field" });
    const element = h(
      "li",
      {},
      h("div.line", {}, field("Field name", name, "", checkName), type, about, removal),
      inner,
    );
    return element;
  }

  function rows(holder) {
    const items = h(
      "ul",
      {},
      holder.fields.map((item) => row(item, holder.fields)),
    );
    function add() {
      holder.fields.push(newField());
      items
        .appendChild(row(holder.fields.at(-1), holder.fields))
        .querySelector("input")
        .focus();
    }
    return [items, button(typeOf(holder.schema) === "table" ? "Add a column" : "Add a field", add, "link")];
  }

  function drawList() {
    root = rootOf(json.value);
    behind.open ||= !root;
    fill(list, root ? rows(root) : h("p.muted.aside", {}, "This schema can only be edited as text."));
  }

  json.addEventListener("input", drawList);
  drawList();
  const hint = h("p.muted.aside", {}, "With fields the answer is data. Without, it is text.");
  return h("div", { role: "group", "aria-label": "Fields" }, h("h3", {}, "Fields"), hint, list, behind);
}
