// The job that is being put together. It outlasts the page and a reload, and never holds a secret.

const DRAFT_ITEM = "chunkchef.draft";
const MODEL_ITEM = "chunkchef.neural";
export const OWN_PROMPT = ":own";
export const TEXT_ONLY = ":text";

// A base URL may hold a key, before its host or in its query.
const withoutKeys = (name, value) =>
  name === "baseUrl" ? value?.replace(/\?.+/, "?***").replace(/\/\/[^/]*@/, "//***@") : value;

export const lastModel = () => JSON.parse(localStorage.getItem(MODEL_ITEM)) ?? {};

export function rememberModel(neural) {
  if (!neural) return;
  const { type, model, baseUrl, prices } = neural;
  localStorage.setItem(MODEL_ITEM, JSON.stringify({ type, model, baseUrl, prices }, withoutKeys));
}

// `request` is a Create request, less what `choice`, `moreRecipes`, `prompt`, `files` and `urls` say.
const blank = () => ({
  choice: "invoice",
  moreRecipes: [],
  prompt: "",
  urls: "",
  files: [],
  request: { neural: lastModel() },
  // The title of the job that `request` is from.
  origin: "",
  // The dry run that gave the last estimate.
  estimateId: "",
});

export const draft = JSON.parse(sessionStorage.getItem(DRAFT_ITEM)) ?? blank();

export const saveDraft = () => sessionStorage.setItem(DRAFT_ITEM, JSON.stringify(draft, withoutKeys));

export function resetDraft(parts = {}) {
  Object.assign(draft, blank(), { files: draft.files, estimateId: draft.estimateId }, parts);
  saveDraft();
}

export function draftLike(job, origin) {
  const { recipes, prompts } = job.request;
  const ofThatRun = { sourceUrls: [], title: "", idempotencyKey: "", reuseJobId: "", dryRun: false };
  resetDraft({
    choice: recipes[0] ?? (prompts.length || job.request.responseSchema ? OWN_PROMPT : TEXT_ONLY),
    moreRecipes: recipes.slice(1),
    prompt: prompts[0] ?? draft.prompt,
    request: { ...job.request, ...ofThatRun, neural: job.request.neural ?? lastModel() },
    origin,
  });
}
