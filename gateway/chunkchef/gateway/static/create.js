// The form that starts a job.

import { call, listAll } from "./api.js";
import { alertBox, field, form, h, select } from "./dom.js";
import { filePicker } from "./files.js";
import { providerFields } from "./providers.js";
import { EXTRACTION_MODES } from "./settings.js";

const OWN_PROMPT = ":own";
const TEXT_ONLY = ":text";
const FIRST_RECIPE = "invoice";
const CONSENSUS_MODES = {
  CONSENSUS_MODE_UNSPECIFIED: "Ask once",
  CONSENSUS_MODE_TWO_RUNS: "Two runs",
  CONSENSUS_MODE_THREE_RUNS: "Three runs",
  CONSENSUS_MODE_FIVE_RUNS: "Five runs",
};

const card = (title, ...content) => h("fieldset.card", {}, h("legend", {}, title), content);

function questionFields(recipes, onChange) {
  const names = Object.keys(recipes).map((name) => [name, name[0].toUpperCase() + name.slice(1)]);
  const choices = {
    ...Object.fromEntries(names),
    [OWN_PROMPT]: "My own prompt",
    [TEXT_ONLY]: "Only read the text",
  };
  const recipe = select(choices, { onchange: adopt });
  const prompt = h("textarea", { rows: 8, required: true, oninput: keepEdit });
  const schema = h("textarea.code", { rows: 8, spellcheck: "false", oninput: keepEdit });
  const texts = h("fieldset.columns", {}, field("Prompt", prompt), field("JSON Schema (optional)", schema));
  let own = { prompt: "", responseSchema: "" };

  // An edited recipe becomes one's own prompt, which is still there after a look at another recipe.
  function keepEdit() {
    own = { prompt: prompt.value, responseSchema: schema.value };
    recipe.value = OWN_PROMPT;
  }

  function adopt() {
    ({ prompt: prompt.value, responseSchema: schema.value } = recipes[recipe.value] ?? own);
    texts.hidden = texts.disabled = recipe.value === TEXT_ONLY;
    onChange(!texts.hidden);
  }

  if (FIRST_RECIPE in recipes) recipe.value = FIRST_RECIPE;
  adopt();
  function read() {
    if (texts.hidden) return null;
    if (recipe.value in recipes) return { recipes: [recipe.value] };
    return { prompts: [prompt.value], responseSchema: schema.value.trim() };
  }
  return { element: [field("Recipe", recipe), texts], read };
}

function defaultTitle(names) {
  return names.length > 1 ? `${names[0]} and ${names.length - 1} more` : names[0];
}

export async function newJobPage(signal) {
  const recipes = Object.fromEntries(
    (await listAll("v1/recipes", "recipes", { signal })).map((recipe) => [recipe.name, recipe]),
  );
  const dropAlert = alertBox();
  const files = filePicker(dropAlert, signal);
  const urls = h("textarea", { rows: 2, spellcheck: "false" });
  const title = h("input");
  const consensus = select(CONSENSUS_MODES);
  const mode = select({ EXTRACTION_MODE_UNSPECIFIED: "The account's default", ...EXTRACTION_MODES });
  const model = providerFields("");
  const ocr = providerFields("OCR", "Built-in engine");
  const modelCard = card("Model", model.element);
  const question = questionFields(recipes, (asks) => (modelCard.hidden = modelCard.disabled = !asks));
  const progress = h("span.muted", { role: "status" });
  const idempotencyKeys = new Map();

  function askingOptions() {
    const asked = question.read();
    if (!asked) return {};
    const { provider, key, ...rest } = model.read();
    return {
      ...asked,
      neural: { type: provider, apiKey: key, ...rest },
      evidence: { enabled: true },
      consensus: { mode: consensus.value },
    };
  }

  function readingOptions() {
    const { key, ...rest } = ocr.read() ?? {};
    return { extractionMode: mode.value, ocr: rest.provider ? { providerKey: key, ...rest } : null };
  }

  // What the form shows is what runs. So only the files can change during their upload, and then nothing.
  async function run() {
    const lock = (cards, isLocked) => cards.forEach((each) => (each.inert = isLocked));
    try {
      lock(otherCards, true);
      const uploads = await files.upload((text) => (progress.textContent = text));
      lock([filesCard], true);
      await create(uploads);
    } finally {
      lock([filesCard, ...otherCards], false);
      progress.textContent = "";
    }
  }

  async function create(uploads) {
    const typed = urls.value
      .split("\n")
      .map((url) => url.trim())
      .filter(Boolean)
      .map((url) => ({ url, name: url.split("?")[0].split("/").at(-1) }));
    const sources = [...uploads, ...typed];
    if (sources.length === 0) throw new Error("Add at least one file.");
    const request = {
      title: title.value || defaultTitle(sources.map(({ name }) => name)),
      ...askingOptions(),
      ...readingOptions(),
      sourceUrls: sources.map(({ url }) => url),
    };
    // If the reply is lost and Run is pressed again, the job is not paid for twice.
    const text = JSON.stringify(request);
    if (!idempotencyKeys.has(text))
      idempotencyKeys.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const json = { ...request, idempotencyKey: idempotencyKeys.get(text) };
    location.hash = `#/jobs/${(await call("v1/jobs", { method: "POST", json, signal })).id}`;
  }

  const more = h(
    "details.card",
    {},
    h("summary", {}, "More options"),
    field("Title", title),
    field("Source URLs", urls, "One a line. The server downloads them."),
    h(
      "div.columns",
      {},
      field("Consensus", consensus, "Votes field by field. Needs a schema."),
      field("Extraction mode", mode),
    ),
    ocr.element,
  );
  const filesCard = card("Files", files.element, dropAlert.element);
  const otherCards = [card("Question", question.element), modelCard, more];
  const runForm = form(run, [filesCard, otherCards], [h("button.primary", {}, "Run"), progress]);
  // A browser cannot point at a wrong field that is folded away.
  more.addEventListener("invalid", () => (more.open = true), true);
  return h("div.narrow", {}, h("div.heading", {}, h("h1", {}, "New job")), runForm);
}
