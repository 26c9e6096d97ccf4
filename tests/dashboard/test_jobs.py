"""The list of jobs, and what can be done with a job."""

import csv
import io
from email.message import EmailMessage

from playwright.sync_api import expect

from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.dashboards import TABLE
from tests.support.simulator import table_rows

BROKEN = b"%PDF-1.7 and no more"


def test_the_list_keeps_its_search_filter_and_page_on_back(dashboard, page):
    upload = {"file": {"name": "stock.csv", "mimeType": "text/plain", "buffer": TABLE}}
    url = dashboard.api("POST", "/v1/jobs/upload", multipart=upload)["url"]
    dashboard.create_job({"broken.pdf": BROKEN}, title="Oldest stock")
    for number in range(50):
        dashboard.api("POST", "/v1/jobs", data={"sourceUrls": [url], "title": f"Stock {number}"})
    dashboard.sign_in()
    titles = page.locator("tbody a")
    expect(titles).to_have_count(50)
    dashboard.button("Older").click()
    dashboard.link("Oldest stock").click()
    expect(dashboard.button("Delete")).to_be_visible()
    page.go_back()
    expect(titles).to_have_text(["Oldest stock"])
    dashboard.button("Newer").click()
    expect(titles.first).to_have_text("Stock 49")

    dashboard.field("Search jobs").fill("BROKEN")
    expect(titles).to_have_text(["Oldest stock"])
    dashboard.field("Status").select_option("JOB_STATUS_COMPLETE")
    expect(page.get_by_text("No job matches.")).to_be_visible()
    page.reload()
    expect(dashboard.field("Search jobs")).to_have_value("BROKEN")
    dashboard.button("Show all jobs").click()
    expect(titles).to_have_count(50)


def test_a_row_names_its_files_counts_those_that_failed_and_says_if_it_was_not_verified(dashboard, page):
    dashboard.create_job({"good.csv": TABLE, "broken.pdf": BROKEN}, title="  ")
    dashboard.create_job({"unchecked.csv": TABLE}, verify="OFF")
    dashboard.sign_in()
    unchecked, partial = page.locator("tbody tr").first, page.locator("tbody tr").last
    expect(partial.get_by_role("link")).to_have_text("good.csv and 1 more")
    expect(partial).to_contain_text("2 files, 1 failed")
    expect(partial).not_to_contain_text("Not verified")
    expect(unchecked).to_contain_text("Not verified")
    dashboard.link("unchecked.csv").click()
    expect(page.locator(".answer .pill")).to_have_text("Not verified")


def test_a_job_says_that_it_waits_for_its_provider_and_once_cancelled_is_no_failure(dashboard, page):
    dashboard.simulator.fault, dashboard.simulator.latency = faults.first(1, faults.unavailable()), 600
    dashboard.sign_in()
    expect(page.get_by_text("No jobs here yet")).to_be_visible()
    dashboard.create_job({"stock.csv": TABLE}, title="Slow job", wait=False)
    expect(page.locator("tbody tr")).to_contain_text("Waiting for the provider")
    dashboard.link("Slow job").click()
    expect(page.locator(".notice.warn")).to_contain_text("The server is overloaded")
    dashboard.button("Cancel job").click()
    dashboard.confirm("Cancel job")
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()
    dashboard.link("Jobs").click()
    expect(page.locator("tbody .pill").first).to_have_text("Cancelled")
    expect(page.locator("tbody .bad")).to_have_count(0)


def test_a_refused_file_shows_one_error_and_a_retry_pays_for_it_alone(dashboard, page):
    simulator = dashboard.simulator
    simulator.fault = lambda call: faults.refusal() if "milk" in call.chunk else None
    files = {"dry.csv": TABLE, "wet.csv": b"item,qty\nmilk,5\n"}
    dashboard.sign_in(dashboard.create_job(files, neural={"apiKey": "first"}, merge={"enabled": True}))
    expect(page.locator(".findings li")).to_have_count(1)
    expect(page.locator(".notice.bad:visible")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("merge")

    simulator.fault, simulator.calls = None, []
    dashboard.button("Retry what failed").click()
    dashboard.confirm("Retry")
    expect(dashboard.fault("Provider key")).to_contain_text("give it again")
    dashboard.field("Provider key").fill("second")
    page.keyboard.press("Enter")
    expect(page.locator(".picker option")).to_have_text(["1. dry.csv · Ready", "2. wet.csv · Ready"])
    assert [(call.key, "milk" in call.chunk) for call in simulator.calls] == [("second", True)]


def test_a_job_that_met_its_spend_limit_goes_on_with_a_higher_one(dashboard, page):
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}, spendLimit={"tokens": 1}))
    dashboard.button("Retry what failed").click()
    dashboard.field("Spend limit in tokens").fill("1000000")
    dashboard.confirm("Retry")
    expect(dashboard.value("rows[0].item")).to_have_text("flour")


def test_running_again_on_other_files_keeps_every_setting(dashboard, page):
    settings = {"prompts": ["First.", "Second."], "include": ["*.csv"], "responseSchema": jobs.ROWS_SCHEMA}
    dashboard.sign_in(dashboard.create_job({"old.csv": TABLE}, budget=300, title="March", **settings))
    before = dashboard.job()["request"]
    dashboard.link("Run again on other files").click()
    dashboard.pick({"new.csv": TABLE})
    dashboard.button("Run").click()
    after = dashboard.job()["request"]
    assert {name for name in after if after[name] != before[name]} == {
        "sourceUrls",
        "title",
        "idempotencyKey",
    }


def test_files_of_one_name_are_told_apart_and_the_open_one_outlasts_a_reload(dashboard, page):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.com", "Stock"
    mail.add_attachment(b"item,qty\nrice,9\n", maintype="text", subtype="csv", filename="stock.csv")
    box = jobs.zip_of({"jan/stock.csv": TABLE, "feb/stock.csv": "item,qty\nmilk,5\n"})
    dashboard.sign_in(dashboard.create_job({"box.zip": box, "one.eml": bytes(mail)}))
    names = {"box.zip#jan/stock.csv", "box.zip#feb/stock.csv", "one.eml#stock.csv"}
    assert names <= {row["file"] for row in csv.DictReader(io.StringIO(dashboard.download("Download CSV")))}
    for name in names:
        expect(page.locator(".picker option", has_text=name)).to_have_count(1)
    last = page.locator(".picker option", has_text="one.eml#stock.csv").get_attribute("value")
    page.locator(".picker select").select_option(last)
    page.reload()
    expect(dashboard.value("rows[0].item")).to_have_text("rice")


def test_what_was_mended_is_said(dashboard, page):
    def skips_a_row_at_first(call):
        rows = table_rows(call.chunk)
        return {"rows": rows[3:4] if call.follow_up else rows[:3] + rows[4:]}

    dashboard.simulator.answer = skips_a_row_at_first
    dashboard.sign_in(dashboard.create_job({"a.csv": jobs.table(8).encode()}, verify="MEND"))
    expect(page.locator(".facts")).to_contain_text("Mended: 1 row added")
    expect(dashboard.value("rows[3].id")).to_have_text("row-3")
