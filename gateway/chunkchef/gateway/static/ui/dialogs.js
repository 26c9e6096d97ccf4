// What is shown above a page: dialogs, and short notes.

import { button, h } from "./dom.js";

const TOAST_MILLISECONDS = 6000;

// `contentOf(close)` gives the content. Resolves with what `close` is given, or with nothing after Escape.
export function dialog(label, contentOf) {
  return new Promise((resolve) => {
    const element = h("dialog", { "aria-label": label, onclose: () => close() });
    function close(outcome) {
      element.close();
      element.remove();
      resolve(outcome);
    }
    document.body.append(element);
    element.append(...contentOf(close));
    element.showModal();
  });
}

export const confirmed = (question, verb) =>
  dialog(question, (close) => [
    h("p", {}, question),
    h(
      "div.actions",
      {},
      button("Keep", () => close(false)),
      button(verb, () => close(true), "danger"),
    ),
  ]);

// Bad news stays until it is dismissed.
export function toast(tone, ...content) {
  const dismiss = button("×", () => note.remove(), "quiet", { "aria-label": "Dismiss" });
  const note = h(`p.toast.${tone}`, {}, h("span", {}, content), dismiss);
  const notes = document.querySelector(".toasts");
  for (const old of notes.querySelectorAll(".good")) old.remove();
  notes.append(note);
  if (tone === "good") setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

// Has the browser ask before the tab is closed or reloaded, while `hasWork()`.
export function guardTab(hasWork, signal) {
  addEventListener("beforeunload", (event) => hasWork() && event.preventDefault(), { signal });
}
