// Asks for what a job did not keep, and makes the job that does what it left undone.

import { addressOf } from "../address.js";
import { call, jobPath, randomKey } from "../api.js";
import { headersField, headersIn, secretInput } from "../new/secrets.js";
import { dialog } from "../ui/dialogs.js";
import { button, h } from "../ui/dom.js";
import { bound, field, form } from "../ui/forms.js";

export function retry({ id, request }) {
  const { neural, ocr, webhookUrl, spendLimit } = request;
  const json = { idempotencyKey: randomKey(), spendLimit: spendLimit && { ...spendLimit } };
  const keyFor = (name, provider, baseUrl) =>
    provider && !/UNSPECIFIED|LOCAL/.test(provider) && secretInput(name, () => `${provider} ${baseUrl}`);
  const secrets = [
    ["Provider key", keyFor("apiKey", neural?.type, neural?.baseUrl)],
    ["OCR provider key", keyFor("ocrProviderKey", ocr?.provider, ocr?.baseUrl)],
    ["Webhook secret", webhookUrl && secretInput("webhookSecret", () => webhookUrl)],
  ].filter(([, input]) => input);
  const headers = neural && headersField("headers", () => `${neural.type} ${neural.baseUrl}`);
  const limit = (label, name, step) =>
    spendLimit?.[name] !== undefined &&
    field(
      label,
      bound(h("input", { type: "number", min: 0, step, required: true }), json, `spendLimit.${name}`),
    );

  async function start() {
    for (const [, input] of secrets) json[input.name] = input.value.trim();
    if (headers) json.headers = headersIn(headers.input);
    location.hash = addressOf("jobs", (await call(jobPath(id, "/retry"), { method: "POST", json })).id);
  }

  return dialog("Retry what failed", (close) => [
    h("h2", {}, "Retry what failed"),
    h("p.muted", {}, "A new job takes over what this one finished, and pays only for the rest."),
    form(
      start,
      [
        secrets.map(([label, input]) => field(label, input)),
        limit("Spend limit in dollars", "usd", "any"),
        limit("Spend limit in tokens", "tokens", 1),
        headers && h("details", {}, h("summary", {}, "Headers"), headers.element),
      ],
      [button("Close", () => close()), h("button.primary", {}, "Retry")],
    ),
  ]);
}
