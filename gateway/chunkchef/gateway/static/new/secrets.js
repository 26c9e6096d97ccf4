// Inputs for secrets. These stay in memory, each under the address it was typed for, so none is sent to another.

import { h } from "../ui/dom.js";
import { field, linesOf } from "../ui/forms.js";

const HEADER = /^([\w!#$%&'*+.^`|~-]+):\s*(.+)$/;
const typed = new Map();

// The control shows the secret of `address()` again on the event `readdress`.
function remembering(control, address) {
  const slot = () => `${control.localName} ${address()}`;
  const show = () => (control.value = typed.get(slot()) ?? "");
  control.addEventListener("input", () => typed.set(slot(), control.value));
  control.addEventListener("readdress", show);
  show();
  return control;
}

// With autocomplete "off", a password manager would still fill in the key that signs in to ChunkChef.
export const secretInput = (name, address) =>
  remembering(h("input", { name, type: "password", autocomplete: "new-password" }), address);

export function headersField(name, address) {
  const input = remembering(h("textarea.code", { name, rows: 2, spellcheck: "false" }), address);
  const check = (text) => linesOf(text).some((line) => !HEADER.test(line)) && "Write each as Name: value.";
  return {
    input,
    element: field("Extra headers", input, "Name: value, one a line. Secret, like the key.", check),
  };
}

export const headersIn = ({ value }) =>
  Object.fromEntries(linesOf(value).map((line) => line.match(HEADER).slice(1)));
