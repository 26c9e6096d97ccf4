"""How quickly the dashboard opens, scrolls, searches and corrects a long answer: `python -m bench.dashboard`.

The model is simulated. Each step is timed by the clock, and by the processor time of the page's main thread.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.support import jobs
from tests.support.dashboards import DESKTOP, Dashboard, chromium
from tests.support.server import Server
from tests.support.simulator import Simulator, table_rows
from tests.support.simulator_wire import Call

ROUNDS = 5
# Playwright's own waits look again only after pauses that grow to half a second.
SHOWS = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"


def typed_rows(call: Call) -> object:
    return {"rows": [row | {"qty": int(row["qty"])} for row in table_rows(call.chunk)]}


def measure(dashboard: Dashboard, count: int) -> dict[str, list[tuple[float, float]]]:
    page, timings = dashboard.page, defaultdict(list)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_seconds() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

    @contextmanager
    def until(step: str, selector: str, text: str = "") -> Iterator[None]:
        busy, began = busy_seconds(), time.perf_counter()
        yield
        page.wait_for_function(SHOWS, arg=[selector, text])
        timings[step].append((time.perf_counter() - began, busy_seconds() - busy))

    rows = [
        row | {"name": f"Part {at}", "qty": str(at % 90 + 1)} for at, row in enumerate(jobs.records(count))
    ]
    address = dashboard.create_job({"parts.csv": jobs.csv_of(rows).encode()})
    dashboard.sign_in()
    for turn in range(ROUNDS):
        with until("Open", ".records .value"):
            page.evaluate("address => { location.hash = address }", address)
        with until("Mark the first value picked", ".stage mark"):
            dashboard.value("rows[0].id").click()
        with until("Scroll to the middle", f'[data-field="rows[{count // 2}].id"]'):
            page.evaluate(
                "{ const rows = document.querySelector('.records'); rows.scrollTop = rows.scrollHeight / 2 }"
            )
        page.get_by_label("Search rows").focus()
        with until("Search", ".place", "1 of"):
            page.keyboard.insert_text(f"row-{count - 1}")
        dashboard.value(f"rows[{count - 1}].qty").click()
        page.keyboard.type(f"70{turn}")
        with until("Show a correction", ".value[aria-current]", f"70{turn}"):
            page.keyboard.press("Enter")
        with until("Store it, in the background", ".answer .tools", "Saved"):
            pass
        dashboard.link("Jobs").click()
        expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    count = parser.parse_args().records
    with (
        TemporaryDirectory() as folder,
        Server(folder) as server,
        chromium() as browser,
        Simulator(answer=typed_rows) as simulator,
    ):
        page = browser.new_page(viewport=DESKTOP, bypass_csp=True)
        timings = measure(Dashboard(page, server, simulator), count)
    print("| Step | Clock | The page's processor time |\n|---|---|---|")
    for step, times in timings.items():
        clock, busy = (f"{median(column) * 1000:,.0f} ms" for column in zip(*times, strict=True))
        print(f"| {step} | {clock} | {busy} |")


if __name__ == "__main__":
    main()
