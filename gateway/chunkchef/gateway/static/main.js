// Shows the page that the address names. A page gets its `id` and `query`, and a `signal` that fires when it is left.

import { currentAddress } from "./address.js";
import { queuePage, reviewPage } from "./desk/queue.js";
import { jobsPage } from "./jobs/list.js";
import { jobPage } from "./jobs/page.js";
import { newJobPage } from "./new/page.js";
import { recipePage } from "./recipes/editor.js";
import { recipesPage } from "./recipes/list.js";
import { session } from "./session.js";
import { settingsPage } from "./settings.js";
import { signInPage } from "./sign_in.js";
import { fill, h } from "./ui/dom.js";
import { alertBox } from "./ui/forms.js";

// Each section's page without an id, and with one.
const PAGES = {
  jobs: [jobsPage, jobPage],
  review: [queuePage, reviewPage],
  new: [newJobPage],
  recipes: [recipesPage, recipePage],
  settings: [settingsPage],
};

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let leaving = new AbortController();

async function pageAt(signal) {
  const { section, id, query } = currentAddress();
  for (const link of nav.querySelectorAll("a"))
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  const page = session.key() ? PAGES[section]?.[id ? 1 : 0] : signInPage;
  if (!page) throw new Error("There is no such page.");
  return page({ id, query, signal });
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  nav.hidden = !session.key();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(main, h("p.muted.loading", {}, "Loading…"));
  const alert = alertBox();
  const page = await alert.during(() => pageAt(signal));
  if (signal.aborted) return;
  fill(main, page ?? alert.element);
  document.title = [main.querySelector("h1")?.textContent, "ChunkChef"].filter(Boolean).join(" · ");
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

document.querySelector("#sign-out").addEventListener("click", session.signOut);
addEventListener("signedin", show);
addEventListener("hashchange", show);
show();
