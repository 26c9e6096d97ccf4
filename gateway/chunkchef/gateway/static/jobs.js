// The live list of jobs.

import { call, pause } from "./api.js";
import { alertBox, button, fill, h, select, table, time } from "./dom.js";
import { STATUSES, progressOf, reviewOf, statusPill, titleOf } from "./status.js";

const REFRESH_MILLISECONDS = 1500;
const JOBS_PER_PAGE = 50;

function row(job) {
  return h(
    "tr",
    {},
    h(
      "td.title",
      {},
      h("a", { href: `#/jobs/${job.id}` }, titleOf(job)),
      job.error && h("small", {}, job.error),
    ),
    h("td", {}, statusPill(job)),
    h("td.muted", {}, progressOf(job)),
    h("td", {}, h("div.pills", {}, reviewOf(job))),
    h("td.muted", {}, time(job.createdAt)),
  );
}

export async function jobsPage(signal) {
  const alert = alertBox();
  const rows = h("tbody");
  const list = h(
    "div.card.flush.jobs",
    { hidden: true },
    table(["Job", "Status", "Progress", "To check", "Created"], rows),
  );
  const empty = h(
    "p.card.empty",
    { hidden: true },
    "No jobs here yet. ",
    h("a", { href: "#/new" }, "Start one"),
    ".",
  );
  const status = select(
    { "": "Any status", ...STATUSES },
    { "aria-label": "Status", onchange: () => turnTo([""]) },
  );
  const newer = button("Newer", () => turnTo(tokens.slice(0, -1)), "quiet", { hidden: true });
  const older = button("Older", () => turnTo([...tokens, page.nextPageToken]), "quiet", { hidden: true });
  let tokens = [""];
  let page = null;

  function turnTo(pageTokens) {
    tokens = pageTokens;
    newer.hidden = older.hidden = true;
    page = null;
    return alert.during(refresh);
  }

  async function refresh() {
    const asked = tokens;
    const query = { status: status.value, pageSize: JOBS_PER_PAGE, pageToken: asked.at(-1) };
    const fresh = await call("v1/jobs", { query, signal });
    if (asked !== tokens || JSON.stringify(fresh) === JSON.stringify(page)) return;
    page = fresh;
    const focused = rows.contains(document.activeElement) && document.activeElement.hash;
    fill(rows, page.jobs.map(row));
    [...rows.querySelectorAll("a")].find((link) => link.hash === focused)?.focus({ preventScroll: true });
    list.hidden = page.jobs.length === 0;
    empty.hidden = !list.hidden;
    newer.hidden = tokens.length === 1;
    older.hidden = !page.nextPageToken;
  }

  async function keepFresh() {
    while (!signal.aborted) {
      await pause(REFRESH_MILLISECONDS);
      if (!document.hidden) await alert.during(refresh);
    }
  }

  await alert.during(refresh);
  keepFresh();
  const actions = h("div.actions", {}, status, h("a.button.primary", { href: "#/new" }, "New job"));
  const heading = h("div.heading", {}, h("h1", {}, "Jobs"), actions);
  return h("div.medium", {}, heading, alert.element, list, empty, h("div.pager", {}, newer, older));
}
