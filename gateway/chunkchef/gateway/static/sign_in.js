// The page that asks for the API key.

import { call } from "./api.js";
import { session } from "./session.js";
import { h } from "./ui/dom.js";
import { field, form } from "./ui/forms.js";

const LOST =
  "You were signed out, because the server no longer takes your key. It has probably been revoked.";

export function signInPage() {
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
  }
  session.askOtherTabs();
  const hint = ["Make one on the server with ", h("code", {}, "chunkchef keys create --account NAME")];
  return h(
    "section.card.sign-in",
    {},
    h("h1", {}, "Sign in"),
    session.wasLost() && h("p.notice.warn", {}, LOST),
    form(signIn, field("API key", key, hint), h("button.primary", {}, "Sign in")),
  );
}
