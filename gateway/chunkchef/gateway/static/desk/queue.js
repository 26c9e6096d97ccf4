// The account's answers that need a look, oldest first, and the desk that goes through them.

import { addressOf } from "../address.js";
import { call, jobPath } from "../api.js";
import { titleOf } from "../jobs/status.js";
import { toast } from "../ui/dialogs.js";
import { button, h, heading, table } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { counted, number } from "../ui/words.js";
import { desk } from "./desk.js";
import { loadAnswer } from "./open_answer.js";
import { kindOf, nameOf, statePill } from "./states.js";

const queueFrom = (pageToken, signal) =>
  call("v1/answers", { query: { toReview: true, omitContent: true, pageToken }, signal });

function row(answer) {
  const kinds = Map.groupBy(answer.findings, (finding) => kindOf(finding)[1]);
  const counts = [...kinds].map(([kind, { length }]) => (length > 1 ? `${kind} ×${number(length)}` : kind));
  return h(
    "tr",
    {},
    h("td.title", {}, h("a", { href: addressOf("review", answer.id) }, nameOf(answer))),
    h("td", {}, statePill(answer)),
    h("td", {}, counts.join(", ")),
    h("td.muted", {}, answer.recipe),
  );
}

export async function queuePage({ signal }) {
  const alert = alertBox();
  const rows = h("tbody");
  const count = h("span.muted");
  const more = button("Show more", () => alert.during(() => load(page.nextPageToken)), "quiet");
  let page;

  async function load(pageToken) {
    page = await queueFrom(pageToken, signal);
    rows.append(...page.answers.map(row));
    count.textContent = `${page.nextPageToken && "More than "}${counted(rows.rows.length, "answer")}`;
    more.hidden = !page.nextPageToken;
  }

  await load();
  const title = h("h1", {}, "Review");
  if (page.answers.length === 0)
    return h(
      "div.medium",
      {},
      heading(title),
      h("p.card.empty", {}, "Nothing to review. Every answer is ready or approved."),
    );
  const start = h(
    "a.button.primary",
    { href: addressOf("review", page.answers[0].id), autofocus: true },
    "Start reviewing",
  );
  const list = h("div.card.flush.rows", {}, table(["Document", "State", "Findings", "Recipe"], rows));
  return h("div.medium", {}, heading([title, count], start), alert.element, list, h("div.pager", {}, more));
}

// The id of the answer that follows in the queue. After the last comes the first.
async function idAfter(id, signal) {
  const ids = [];
  let pageToken;
  do {
    const page = await queueFrom(pageToken, signal);
    ids.push(...page.answers.map((answer) => answer.id));
    pageToken = page.nextPageToken;
  } while (pageToken && !ids.slice(0, -1).includes(id));
  return ids[ids.indexOf(id) + 1] ?? ids.find((other) => other !== id);
}

export async function reviewPage({ id, signal }) {
  // Asked now, while this answer still has its place in the queue.
  const following = idAfter(id, signal).catch(() => {});
  const answer = await loadAnswer(id, signal);
  const job = await call(jobPath(answer.jobId), { signal });
  const goOn = async () => (location.hash = addressOf("review", await following));
  const view = desk(answer, job, {
    signal,
    onApproved: () => goOn(toast("good", "Approved: ", h("a", { href: inJob }, nameOf(answer)))),
  });
  const inJob = addressOf("jobs", job.id, { answer: id });
  const lead = [
    h("h1", {}, nameOf(answer)),
    h(
      "span.muted",
      {},
      "in ",
      h("a", { href: inJob }, titleOf(job) === answer.name ? "its job" : titleOf(job)),
    ),
  ];
  const keys = [
    ["Alt+N", "next finding"],
    ["Enter", "its value, then edit"],
    ["Ctrl+Enter", "approve"],
  ];
  const help = h(
    "small.keys-help",
    {},
    keys.map(([key, effect]) => [h("kbd", {}, key), ` ${effect} `]),
  );
  setTimeout(() => view.begin(true));
  return h("div.whole", {}, heading(lead, help, button("Skip", goOn)), view.element);
}
