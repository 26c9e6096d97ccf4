// Shows the page that the address names. A page's `signal` fires when it is left.

import { call, session } from "./api.js";
import { newJobPage } from "./create.js";
import { alertBox, field, fill, form, h } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { settingsPage } from "./settings.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let leaving = new AbortController();

function signInPage() {
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    autofocus: true,
  });
  async function signIn() {
    const typed = key.value.trim();
    if (/[^!-~]/.test(typed))
      throw new Error("That is not an API key: it holds spaces or unusual characters.");
    await call("v1/account", { key: typed });
    session.begin(typed);
    await show();
  }
  const hint = ["Make one on the server with ", h("code", {}, "chunkchef keys create --account NAME")];
  return h(
    "section.card.sign-in",
    {},
    h("h1", {}, "Sign in"),
    form(signIn, field("API key", key, hint), h("button.primary", {}, "Sign in")),
  );
}

function pageFor(address) {
  const [, name, id] = address.split("/");
  if (!session.key()) return signInPage;
  if (name === "jobs" && id) return (signal) => jobPage(id, signal);
  return name === "new" ? newJobPage : name === "settings" ? settingsPage : jobsPage;
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const address = location.hash || "#/";
  nav.hidden = !session.key();
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === address ? "page" : null;
  fill(main, h("p.muted", {}, "Loading…"));
  const alert = alertBox();
  const page = await alert.during(() => pageFor(address)(signal));
  if (signal.aborted) return;
  fill(main, page ?? alert.element);
  document.title = [main.querySelector("h1")?.textContent, "ChunkChef"].filter(Boolean).join(" · ");
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

document.querySelector("#sign-out").addEventListener("click", session.end);
// Loading afresh also forgets the provider keys that were typed.
addEventListener("signedout", () => location.reload());
addEventListener("hashchange", show);
show();
