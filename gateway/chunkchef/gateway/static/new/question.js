// What a new job asks: a recipe, one's own prompt, or nothing. A recipe is changed on its own page.

import { addressOf } from "../address.js";
import { schemaEditor } from "../recipes/schema_editor.js";
import { fill, h, select } from "../ui/dom.js";
import { bound, checkbox, field } from "../ui/forms.js";
import { counted } from "../ui/words.js";
import { OWN_PROMPT, TEXT_ONLY, draft } from "./draft.js";

// `onChoice(asks)` is told whether a model is needed.
export function questionFields(recipes, onChoice) {
  const { request } = draft;
  const names = recipes.map(({ name }) => name);
  const choices = {
    ...Object.fromEntries(names.map((name) => [name, name])),
    [OWN_PROMPT]: "My own prompt",
    [TEXT_ONLY]: "Only read the text",
  };
  // A recipe that was deleted must be refused, not silently exchanged for another.
  choices[draft.choice] ??= `${draft.choice} (deleted)`;
  const choice = bound(select(choices), draft, "choice");
  const about = h("span");
  const prompt = bound(h("textarea", { rows: 4 }), draft, "prompt");
  Object.assign(choice, { name: "recipes" }).addEventListener("input", adapt);
  prompt.name = "prompts";
  const morePrompts = request.prompts?.slice(1) ?? [];
  const own = h(
    "fieldset",
    {},
    field(
      "Prompt",
      prompt,
      morePrompts.length > 0 &&
        `That job's ${counted(morePrompts.length, "further prompt")} will be asked too.`,
      (text) => !text.trim() && !request.responseSchema?.trim() && "Write a prompt, or add a field below.",
    ),
    schemaEditor(request),
  );
  const boxes = names.map((name) =>
    h("input", {
      type: "checkbox",
      value: name,
      checked: draft.moreRecipes.includes(name),
      oninput: noteBoxes,
    }),
  );
  const others = h(
    "details.fold",
    { open: draft.moreRecipes.length > 0 },
    h("summary", {}, "The files are of several kinds"),
    h("p.muted.aside", {}, "Each document goes to the recipe that fits it. Use these as well:"),
    h(
      "div.columns.three",
      {},
      boxes.map((box) => checkbox(box.value, box)),
    ),
  );

  function noteBoxes() {
    draft.moreRecipes = boxes.filter((box) => box.checked).map((box) => box.value);
  }

  function adapt() {
    const recipe = recipes.find(({ name }) => name === choice.value);
    own.hidden = own.disabled = choice.value !== OWN_PROMPT;
    others.hidden = !recipe;
    for (const box of boxes) box.parentElement.hidden = box.value === choice.value;
    const link = recipe && h("a", { href: addressOf("recipes", recipe.name) }, "See or change it");
    fill(about, recipe?.description, " ", link);
    onChoice(choice.value !== TEXT_ONLY);
  }

  function read() {
    const none = { recipes: [], prompts: [], responseSchema: "" };
    if (choice.value === TEXT_ONLY) return none;
    if (choice.value !== OWN_PROMPT)
      return {
        ...none,
        recipes: [...new Set([choice.value, ...draft.moreRecipes.filter((name) => names.includes(name))])],
      };
    const prompts = [prompt.value, ...morePrompts].filter((text) => text.trim());
    return { ...none, prompts, responseSchema: request.responseSchema?.trim() };
  }

  const element = [field("Recipe", choice, about), own, others];
  adapt();
  return { element, read };
}
