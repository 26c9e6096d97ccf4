// The account's defaults and its API keys.

import { call } from "./api.js";
import { session } from "./session.js";
import { confirmed } from "./ui/dialogs.js";
import { button, fill, h, heading, pill, select, table } from "./ui/dom.js";
import { alertBox, field, form } from "./ui/forms.js";
import { time } from "./ui/words.js";

export const EXTRACTION_MODES = {
  EXTRACTION_MODE_HYBRID: "Hybrid: OCR only where needed",
  EXTRACTION_MODE_OCR_ALWAYS: "OCR on every page",
};

function defaultsCard(account) {
  const mode = select(EXTRACTION_MODES);
  const days = h("input", { name: "retentionDays", type: "number", min: 0, required: true });
  const saved = h("span.muted", { role: "status" });
  const read = () => ({ extractionMode: mode.value, retentionDays: days.valueAsNumber });
  let shown;

  function show({ extractionMode, retentionDays }) {
    if (extractionMode in EXTRACTION_MODES) mode.value = extractionMode;
    days.value = retentionDays;
    shown = read();
  }
  show(account);

  // The account may have changed since this page was opened. So only what was edited here is sent, and
  // whether it erases jobs is judged against the account as it is now.
  async function save() {
    const edits = Object.fromEntries(Object.entries(read()).filter(([name, value]) => value !== shown[name]));
    if (edits.retentionDays > 0) {
      const now = await call("v1/account");
      const erasesMore = edits.retentionDays < (now.retentionDays || Infinity);
      const question = `Jobs that ended more than ${edits.retentionDays} days ago will be erased for good.`;
      if (erasesMore && !(await confirmed(question, "Erase them"))) return;
    }
    show(await call("v1/account", { method: "PATCH", json: edits }));
    saved.textContent = "Saved";
  }

  const fields = h(
    "div.columns",
    { oninput: () => (saved.textContent = "") },
    field("Extraction mode", mode, "For jobs that choose none."),
    field("Retention in days", days, "Counted from a job's end. 0 keeps jobs until you delete them."),
  );
  return h(
    "section.card",
    {},
    h("h2", {}, "Defaults"),
    form(save, fields, [h("button.primary", {}, "Save"), saved]),
  );
}

async function keysCard(signal) {
  const alert = alertBox();
  const rows = h("tbody");
  const name = h("input", { required: true });
  const secret = h("div");

  async function refresh() {
    const { keys } = await call("v1/account/keys", { signal });
    fill(
      rows,
      keys.map((key) =>
        h(
          "tr",
          {},
          h("td", {}, key.name || "Unnamed", " ", isInUse(key) && pill("busy", "Signed in")),
          h("td", {}, h("code", {}, `${key.prefix}…`)),
          h("td.muted", {}, time(key.createdAt)),
          h(
            "td.end",
            {},
            button("Revoke", () => alert.during(() => revoke(key)), "quiet", {
              "aria-label": `Revoke ${key.name || key.prefix}`,
            }),
          ),
        ),
      ),
    );
  }

  const isInUse = (key) => session.key().startsWith(key.prefix);

  async function revoke(key) {
    // Another key may have been revoked since the list was drawn.
    const { keys } = await call("v1/account/keys");
    const effect =
      keys.length === 1
        ? "It is the account's last key: nobody can sign in or call the API until a new one is made on the server."
        : isInUse(key)
          ? "You are signed in with it, and will be signed out."
          : "It stops working at once.";
    if (!(await confirmed(`Revoke the key ${key.name || key.prefix}? ${effect}`, "Revoke"))) return;
    await call(`v1/account/keys/${encodeURIComponent(key.id)}`, { method: "DELETE" });
    fill(secret);
    await refresh();
    name.focus();
  }

  async function create() {
    const made = await call("v1/account/keys", { method: "POST", json: { name: name.value } });
    const shown = h("input.code", { readonly: true, value: made.key });
    fill(secret, h("div.notice.good", {}, field("New key", shown, "Copy it now: it is not shown again.")));
    shown.focus();
    shown.select();
    name.value = "";
    await refresh();
  }

  await refresh();
  return h(
    "section.card.keys",
    {},
    h("h2", {}, "API keys"),
    table(["Name", "Key", "Created", h("span.unseen", {}, "Action")], rows),
    alert.element,
    secret,
    form(create, field("Name of a key to create", name), h("button.plain", {}, "Create key")),
  );
}

export async function settingsPage({ signal }) {
  const [account, keys] = await Promise.all([call("v1/account", { signal }), keysCard(signal)]);
  const top = heading(h("h1", {}, "Settings"), h("span.muted", {}, `Account: ${account.name}`));
  return h("div.narrow", {}, top, defaultsCard(account), keys);
}
