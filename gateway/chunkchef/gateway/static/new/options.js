// What most jobs leave as it is.

import { EXTRACTION_MODES } from "../settings.js";
import { h, select } from "../ui/dom.js";
import { bound, field, linesOf } from "../ui/forms.js";
import { draft } from "./draft.js";
import { checkUrl, ocrFields } from "./providers.js";
import { secretInput } from "./secrets.js";

const VERIFY_MODES = {
  VERIFY_MODE_MEND: "Check, and ask again what does not hold",
  VERIFY_MODE_REPORT: "Check, and only report",
  VERIFY_MODE_OFF: "Do not check",
};
const CONSENSUS_MODES = {
  CONSENSUS_MODE_UNSPECIFIED: "Ask once",
  CONSENSUS_MODE_TWO_RUNS: "Two runs",
  CONSENSUS_MODE_THREE_RUNS: "Three runs",
  CONSENSUS_MODE_FIVE_RUNS: "Five runs",
};

function checkUrls(text) {
  const wrong = linesOf(text).find(checkUrl);
  return wrong && `${wrong}: ${checkUrl(wrong)}`;
}

function flag(request, name) {
  const control = select({ "": "As the recipe says", true: "Yes", false: "No" }, { name });
  control.value = request[name] ?? "";
  control.addEventListener("input", () => (request[name] = control.value ? control.value === "true" : null));
  return control;
}

export function optionFields() {
  const { request } = draft;
  const edit = (control, path) => bound(control, request, path);
  const amount = (path, step) => edit(h("input", { type: "number", min: 0, step }), path);
  const urls = bound(h("textarea", { rows: 2, spellcheck: "false" }), draft, "urls");
  urls.name = "sourceUrls";
  const ocr = ocrFields(request);
  const webhook = edit(h("input", { inputmode: "url" }), "webhookUrl");
  const secret = secretInput("webhookSecret", () => webhook.value);
  webhook.addEventListener("input", () => secret.dispatchEvent(new Event("readdress")));
  const modes = { EXTRACTION_MODE_UNSPECIFIED: "The account's default", ...EXTRACTION_MODES };
  const asking = h(
    "fieldset",
    {},
    h(
      "div.columns",
      {},
      field(
        "Verifying",
        edit(select(VERIFY_MODES), "verify.mode"),
        "Matches each value against the document.",
      ),
      field(
        "Consensus",
        Object.assign(edit(select(CONSENSUS_MODES), "consensus.mode"), { name: "consensus" }),
        "Votes field by field. Needs a schema.",
      ),
    ),
    h(
      "div.columns",
      {},
      field("Split files into documents", flag(request, "split"), "For a scan that holds several invoices."),
      field(
        "Copy the rows of long tables",
        flag(request, "copyRows"),
        "Faster and cheaper, if every row is wanted.",
      ),
    ),
  );
  const element = h(
    "details.card",
    { open: Boolean(draft.urls) },
    h("summary", {}, "More options"),
    field("Title", edit(h("input"), "title")),
    field("Source URLs", urls, "One a line. The server downloads them.", checkUrls),
    asking,
    h(
      "div.columns",
      {},
      field(
        "Spend limit in dollars",
        amount("spendLimit.usd", "any"),
        "The job stops before it would pass this.",
      ),
      field("Spend limit in tokens", amount("spendLimit.tokens", 1)),
      field("Webhook URL", webhook, "Is told when the job ends.", checkUrl),
      field("Webhook secret", secret),
    ),
    field("Extraction mode", edit(select(modes), "extractionMode")),
    ocr.element,
  );

  function read() {
    const hasLimit = Object.keys(request.spendLimit ?? {}).length > 0;
    return { ocr: ocr.read(), webhookSecret: secret.value, spendLimit: hasLimit ? request.spendLimit : null };
  }
  return { element, asking, read };
}
