// Makes or changes a recipe. Edits that are not saved stay with the tab.

import { addressOf } from "../address.js";
import { call, recipePath } from "../api.js";
import { confirmed, toast } from "../ui/dialogs.js";
import { button, fill, h, heading, pill } from "../ui/dom.js";
import { alertBox, bound, card, checkbox, field, form } from "../ui/forms.js";
import { schemaEditor } from "./schema_editor.js";
import { trialCard } from "./trial.js";

// No recipe can have this name.
export const NEW_RECIPE = "~new";

const reload = () => dispatchEvent(new Event("hashchange"));
const checkName = (name) => !/^[\w-]{1,64}$/.test(name) && "Use up to 64 letters, digits, _ and -.";

function checksEditor(recipe) {
  const list = h("div");
  function row(_, index) {
    const edit = (name, tag) => bound(h(tag, { required: true }), recipe, `checks[${index}].${name}`);
    const removal = button("×", () => change(recipe.checks.toSpliced(index, 1)), "quiet", {
      "aria-label": "Remove check",
    });
    return h(
      "div.rule",
      {},
      field("Check", edit("name", "input")),
      field("Rule", edit("rule", "textarea.code")),
      removal,
    );
  }
  function change(checks) {
    recipe.checks = checks;
    fill(list, checks.map(row)).dispatchEvent(new Event("input", { bubbles: true }));
    (list.lastElementChild?.querySelector("input") ?? add).focus();
  }
  const add = button("Add a check", () => change([...(recipe.checks ?? []), {}]), "link");
  const example = h("code", {}, "near(sum(answer.items.map(i, i.amount)), answer.net)");
  const hint = h("p.muted.aside", {}, "A rule that does not hold is a finding. For example: ", example);
  return [h("h3", {}, "Checks"), hint, fill(list, recipe.checks?.map(row)), add];
}

function moreFields(recipe) {
  const tick = (name) => bound(h("input", { type: "checkbox" }), recipe, name);
  const dedupe = h("input", { name: "dedupeBy", value: recipe.dedupeBy?.join(", ") });
  dedupe.addEventListener("input", () => {
    recipe.dedupeBy = dedupe.value
      .split(",")
      .map((name) => name.trim())
      .filter(Boolean);
  });
  return h(
    "details.card",
    {},
    h("summary", {}, "Checks and more"),
    checkbox("Split files into documents", tick("split"), "For a scan that holds several invoices."),
    checkbox("Copy the rows of long tables", tick("copyRows"), "Faster and cheaper, if every row is wanted."),
    field(
      "Fields that identify a record",
      dedupe,
      "With commas between. Records that are equal in these become one.",
    ),
    field(
      "Combining prompt",
      bound(h("textarea", { rows: 3 }), recipe, "combinePrompt"),
      "Without fields: makes one answer of those to the parts of a long document.",
    ),
    checksEditor(recipe),
  );
}

export async function recipePage({ id, signal }) {
  const stored = id === NEW_RECIPE ? { name: "", version: 0 } : await call(recipePath(id), { signal });
  const isOwn = id !== NEW_RECIPE && !stored.builtIn;
  const item = `chunkchef.recipe.${id}`;
  const unsaved = JSON.parse(sessionStorage.getItem(item));
  const recipe = unsaved ?? { ...stored, name: stored.builtIn ? `my-${id}` : stored.name };
  const alert = alertBox();
  const note = h("span.muted", { hidden: !unsaved }, "Not saved yet. ", button("Discard", discard, "link"));

  function discard() {
    sessionStorage.removeItem(item);
    reload();
  }

  // A PUT replaces whatever is there, so that must be what this page began with.
  async function mayReplace() {
    const there = await call(recipePath(recipe.name)).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (!there || there.builtIn || (isOwn && there.version === recipe.version)) return true;
    const why = isOwn ? "was changed by someone else meanwhile" : "exists already";
    return confirmed(`The recipe ${recipe.name} ${why}. Replace it?`, "Replace");
  }

  async function save() {
    if (!(await mayReplace())) return;
    const saved = await call(recipePath(recipe.name), { method: "PUT", json: recipe });
    sessionStorage.removeItem(item);
    toast("good", `Saved ${saved.name}, version ${saved.version}.`);
    if (isOwn) reload();
    else location.hash = addressOf("recipes", saved.name);
  }

  async function erase() {
    if (!(await confirmed(`Delete the recipe ${id}? Jobs that used it keep their answers.`, "Delete")))
      return;
    await call(recipePath(id), { method: "DELETE" });
    sessionStorage.removeItem(item);
    location.hash = "#/recipes";
  }

  const edit = (tag, name, attributes) => bound(h(tag, attributes), recipe, name);
  const editor = form(
    save,
    [
      card(
        "Recipe",
        field("Name", edit("input", "name", { readonly: isOwn, spellcheck: "false" }), "", checkName),
        field(
          "Which documents it is for",
          edit("input", "description"),
          "Among several recipes, this decides which one a document gets.",
        ),
        field("Prompt", edit("textarea", "prompt", { rows: 6 }), "May stay empty if there are fields."),
        schemaEditor(recipe),
      ),
      moreFields(recipe),
    ],
    [h("button.primary", {}, stored.builtIn ? "Save as my own" : "Save"), note],
  );
  editor.addEventListener("input", () => {
    sessionStorage.setItem(item, JSON.stringify(recipe));
    note.hidden = false;
  });
  const version = stored.builtIn ? "Built in" : isOwn && `Version ${stored.version}`;
  const top = heading(
    [h("h1", {}, stored.name || "New recipe"), version && pill("calm", version)],
    stored.name && h("a.button", { href: addressOf("new", "", { recipe: id }) }, "Use in a job"),
    isOwn && button("Delete", () => alert.during(erase), "danger"),
  );
  const trial = trialCard(recipe, signal);
  return [h("div.narrow", {}, top, alert.element, editor, trial.card), trial.outcome];
}
