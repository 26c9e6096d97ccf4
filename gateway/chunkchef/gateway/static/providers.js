// The fields that name a provider, its model and its key.

import { field, h, select } from "./dom.js";

const PREFIX = "NEURAL_CLIENT_TYPE_";
const PROVIDERS = {
  OPENAI: "OpenAI",
  ANTHROPIC: "Anthropic",
  GEMINI: "Gemini",
  MISTRAL: "Mistral",
  GROK: "Grok",
  DEEPSEEK: "DeepSeek",
  XIAOMI: "Xiaomi",
  OPENROUTER: "OpenRouter",
  OPENAI_COMPATIBLE: "OpenAI-compatible server",
  LOCAL: "Local model",
};

// Keys stay in memory and each under its own provider, so that one is never sent to another.
const typedKeys = new Map();

// `lead` starts each label; `none` names the choice of no provider, if there is one.
export function providerFields(lead, none) {
  const storageItem = `chunkchef.${lead || "model"}`;
  const label = (text) => (lead ? `${lead} ${text}` : text[0].toUpperCase() + text.slice(1));
  const last = JSON.parse(localStorage.getItem(storageItem)) ?? {};
  const provider = select(none ? { "": none, ...PROVIDERS } : PROVIDERS, { onchange: adapt });
  const model = h("input", { spellcheck: "false", required: !none, value: last.model });
  const key = h("input", {
    type: "password",
    // With "off", a password manager would still fill in the key that signs in to ChunkChef.
    autocomplete: "new-password",
    oninput: () => typedKeys.set(provider.value, key.value),
  });
  const baseUrl = h("input", {
    type: "url",
    required: true,
    placeholder: "https://llm.example.com/v1",
    value: last.baseUrl,
  });
  const element = h(
    "div.columns",
    {},
    field(label("provider"), provider),
    field(label("model"), model),
    field(label("provider key"), key, "Sealed on the server, and erased when the job ends."),
    field(label("base URL"), baseUrl),
  );

  function adapt() {
    const offer = (input, isOffered) => (input.parentElement.hidden = input.disabled = !isOffered);
    offer(model, provider.value);
    offer(key, provider.value && provider.value !== "LOCAL");
    offer(baseUrl, provider.value === "OPENAI_COMPATIBLE");
    key.required = provider.value !== "OPENAI_COMPATIBLE";
    key.value = typedKeys.get(provider.value) ?? "";
  }

  function read() {
    const text = (input) => (input.disabled ? "" : input.value.trim());
    const choice = { provider: provider.value, model: text(model), baseUrl: text(baseUrl) };
    localStorage.setItem(storageItem, JSON.stringify(choice));
    return provider.value ? { ...choice, provider: PREFIX + provider.value, key: text(key) } : null;
  }

  provider.value = last.provider ?? provider.value;
  adapt();
  return { element, read };
}
