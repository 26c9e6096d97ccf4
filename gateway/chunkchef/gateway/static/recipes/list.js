// The built-in recipes and the account's own.

import { addressOf } from "../address.js";
import { listAll } from "../api.js";
import { h, heading, pill, table } from "../ui/dom.js";
import { NEW_RECIPE } from "./editor.js";

function row({ name, description, builtIn, version }) {
  const use = { href: addressOf("new", "", { recipe: name }), "aria-label": `Use ${name}` };
  return h(
    "tr",
    {},
    h("td.title.wide", {}, h("a", { href: addressOf("recipes", name) }, name), h("small", {}, description)),
    h("td.muted", {}, builtIn ? pill("calm", "Built in") : `Version ${version}`),
    h("td.end", {}, h("a.button", use, "Use")),
  );
}

export async function recipesPage({ signal }) {
  const recipes = await listAll("v1/recipes", "recipes", { signal });
  const add = h("a.button.primary", { href: addressOf("recipes", NEW_RECIPE) }, "New recipe");
  const list = table(["Recipe", "Version", h("span.unseen", {}, "Action")], h("tbody", {}, recipes.map(row)));
  return h("div.medium", {}, heading(h("h1", {}, "Recipes"), add), h("div.card.flush.rows", {}, list));
}
