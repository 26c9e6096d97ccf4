// The fields that name a provider, its model and its key.

import { h, select } from "../ui/dom.js";
import { bound, field } from "../ui/forms.js";
import { capital } from "../ui/words.js";
import { headersField, headersIn, secretInput } from "./secrets.js";

const PROVIDERS = {
  NEURAL_CLIENT_TYPE_OPENAI: "OpenAI",
  NEURAL_CLIENT_TYPE_ANTHROPIC: "Anthropic",
  NEURAL_CLIENT_TYPE_GEMINI: "Gemini",
  NEURAL_CLIENT_TYPE_MISTRAL: "Mistral",
  NEURAL_CLIENT_TYPE_GROK: "Grok",
  NEURAL_CLIENT_TYPE_DEEPSEEK: "DeepSeek",
  NEURAL_CLIENT_TYPE_XIAOMI: "Xiaomi",
  NEURAL_CLIENT_TYPE_OPENROUTER: "OpenRouter",
  NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE: "OpenAI-compatible server",
  NEURAL_CLIENT_TYPE_LOCAL: "Local model",
};
const MODEL = {
  part: "neural",
  lead: "",
  provider: "type",
  key: "apiKey",
  choices: { ...PROVIDERS, "": "None, for e-invoices" },
};
const OCR = {
  part: "ocr",
  lead: "OCR ",
  provider: "provider",
  key: "providerKey",
  choices: { "": "Built-in engine", ...PROVIDERS },
};

// An earlier job shows `***` for the secret parts of a URL.
export function checkUrl(url) {
  if (url.includes("***")) return "The part shown as *** was not kept. Type it again.";
  return (
    url &&
    !(/^https?:\/\/\S+$/i.test(url) && URL.canParse(url)) &&
    "Write a whole address, starting with https://."
  );
}

function providerFields(request, names) {
  const label = (text) => capital(names.lead + text);
  const edit = (control, name) => bound(control, request, `${names.part}.${name}`);
  const provider = edit(select(names.choices), names.provider);
  const model = edit(h("input", { spellcheck: "false", required: names === MODEL }), "model");
  const baseUrl = edit(
    h("input", { inputmode: "url", placeholder: "https://llm.example.com/v1" }),
    "baseUrl",
  );
  const address = () => `${provider.value} ${baseUrl.value.trim()}`;
  const key = secretInput(`${names.part}.${names.key}`, address);
  const secrets = [key];
  const element = h(
    "div.columns",
    {},
    field(label("provider"), provider),
    field(label("model"), model),
    field(label("base URL"), baseUrl, "", (url) => checkUrl(url.trim())),
    field(label("provider key"), key, "Sealed on the server, and erased when the job ends."),
  );

  function adapt() {
    const offer = (input, isOffered) => (input.parentElement.hidden = input.disabled = !isOffered);
    baseUrl.required = provider.value.endsWith("COMPATIBLE");
    key.required = !baseUrl.required;
    offer(model, provider.value);
    offer(key, provider.value && !provider.value.endsWith("LOCAL"));
    offer(baseUrl, baseUrl.required || baseUrl.value);
  }

  baseUrl.addEventListener("input", () =>
    secrets.forEach((each) => each.dispatchEvent(new Event("readdress"))),
  );
  provider.addEventListener("input", () => {
    baseUrl.value = "";
    baseUrl.dispatchEvent(new Event("input"));
    adapt();
  });
  adapt();

  function read() {
    const text = (input) => (input.disabled ? "" : input.value.trim());
    const chosen = { [names.provider]: provider.value, model: text(model), baseUrl: text(baseUrl) };
    return provider.value ? { ...request[names.part], ...chosen, [names.key]: text(key) } : null;
  }
  return { element, read, address, secrets };
}

export const ocrFields = (request) => providerFields(request, OCR);

export function modelFields(request) {
  const fields = providerFields(request, MODEL);
  const headers = headersField("neural.headers", fields.address);
  fields.secrets.push(headers.input);
  const edit = (name, attributes) => bound(h("input", attributes), request, `neural.${name}`);
  const price = (label, name) =>
    field(label, edit(`prices.${name}`, { type: "number", min: 0, step: "any" }));
  const more = h(
    "details.fold",
    {},
    h("summary", {}, "Tier, headers and prices"),
    h(
      "div.columns",
      {},
      field("Service tier", edit("serviceTier"), "Such as flex, which is slower and cheaper."),
      field("Reasoning effort", edit("reasoningEffort"), "Such as none, low or high."),
    ),
    headers.element,
    h("p.muted.aside", {}, "For a model whose price is not known, in dollars a million tokens:"),
    h(
      "div.columns.three",
      {},
      price("Input", "input"),
      price("Cached input", "cachedInput"),
      price("Output", "output"),
    ),
  );
  function read() {
    const chosen = fields.read();
    if (!chosen) return null;
    const neural = { ...chosen, headers: headersIn(headers.input) };
    if (Object.keys(neural.prices ?? {}).length === 0) delete neural.prices;
    return neural;
  }
  return { element: [fields.element, more], read };
}
