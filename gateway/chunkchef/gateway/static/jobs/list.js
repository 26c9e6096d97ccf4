// The live list of jobs. Its search, filter and page are in the address.

import { addressOf, keepInAddress } from "../address.js";
import { call, pause } from "../api.js";
import { button, fill, h, heading, select, table } from "../ui/dom.js";
import { alertBox } from "../ui/forms.js";
import { sentence, time } from "../ui/words.js";
import {
  STATUSES,
  costOf,
  filesOf,
  progressOf,
  reviewOf,
  statusPill,
  titleOf,
  wasCancelled,
} from "./status.js";

const REFRESH_MILLISECONDS = 1500;
const JOBS_PER_PAGE = 50;

function row(job) {
  const note = job.waitingFor || (!wasCancelled(job) && job.error);
  return h(
    "tr",
    {},
    h(
      "td.title",
      {},
      h("a", { href: addressOf("jobs", job.id) }, titleOf(job)),
      titleOf(job) !== filesOf(job) && h("small", {}, filesOf(job)),
      note && h("small", {}, sentence(note)),
    ),
    h("td", {}, h("div.pills", {}, statusPill(job), reviewOf(job))),
    h("td.muted", {}, progressOf(job)),
    h("td.muted", {}, costOf(job)),
    h("td.muted", {}, time(job.createdAt)),
  );
}

export async function jobsPage({ query, signal }) {
  const alert = alertBox();
  const rows = h("tbody");
  const list = h(
    "div.card.flush.rows",
    { hidden: true },
    table(["Job", "Status", "Files", "Cost", "Created"], rows),
  );
  const empty = h("p.card.empty", { hidden: true });
  const search = h("input", {
    type: "search",
    value: query.query,
    placeholder: "Search titles and files",
    "aria-label": "Search jobs",
    oninput: () => turnTo([]),
  });
  const status = select(
    { "": "Any status", ...STATUSES },
    { "aria-label": "Status", onchange: () => turnTo([]) },
  );
  status.value = query.status in STATUSES ? query.status : "";
  const newer = button("Newer", () => turnTo(tokens.slice(0, -1)), "quiet", { hidden: true });
  const older = button("Older", () => turnTo([...tokens, page.nextPageToken]), "quiet", { hidden: true });
  // Of each page that was turned to.
  let tokens = query.pages?.split(" ") ?? [];
  let page = null;

  function turnTo(pageTokens) {
    tokens = pageTokens;
    keepInAddress({ query: search.value, status: status.value, pages: tokens.join(" ") });
    newer.hidden = older.hidden = true;
    page = null;
    return alert.during(refresh);
  }

  function showAll() {
    search.value = status.value = "";
    turnTo([]);
    search.focus();
  }

  function whyEmpty() {
    if (search.value.trim() || status.value || tokens.length)
      return ["No job matches. ", button("Show all jobs", showAll, "link")];
    return ["No jobs here yet. ", h("a", { href: "#/new" }, "Start one"), "."];
  }

  async function refresh() {
    const asked = tokens;
    const filter = { query: search.value, status: status.value };
    const fresh = await call("v1/jobs", {
      query: { ...filter, pageSize: JOBS_PER_PAGE, pageToken: asked.at(-1) },
      signal,
    });
    if (asked !== tokens || JSON.stringify(fresh) === JSON.stringify(page)) return;
    page = fresh;
    const focused = rows.contains(document.activeElement) && document.activeElement.hash;
    fill(rows, page.jobs.map(row));
    [...rows.querySelectorAll("a")].find((link) => link.hash === focused)?.focus({ preventScroll: true });
    list.hidden = page.jobs.length === 0;
    fill(empty, whyEmpty()).hidden = !list.hidden;
    newer.hidden = tokens.length === 0;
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
  const top = heading(
    h("h1", {}, "Jobs"),
    search,
    status,
    h("a.button.primary", { href: "#/new" }, "New job"),
  );
  return h("div.medium", {}, top, alert.element, list, empty, h("div.pager", {}, newer, older));
}
