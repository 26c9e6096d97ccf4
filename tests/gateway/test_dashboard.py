import csv
import io
import itertools
import json
from pathlib import Path

import pypdfium2
import pytest
from playwright.sync_api import expect

from tests.support import invoices, simulator_faults
from tests.support.dashboards import Dashboard, chromium
from tests.support.simulator import Simulator, table_rows

INVOICE = Path(__file__).resolve().parents[2] / "examples" / "invoice.pdf"
TABLE = b"item,qty\nflour,2\nsugar,3\nsalt,4\n"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def dashboard(browser, server):
    with Simulator() as simulator, browser.new_context() as context:
        opened = Dashboard(context.new_page(), server, simulator)
        yield opened
    assert opened.faults == []


def invoice_answer(call):
    items = [
        {"name": name, "qty": int(qty), "price": float(price), "amount": float(amount)}
        for name, qty, price, amount in (row.values() for row in table_rows(call.chunk))
    ]
    supplier = {"name": "Copperleaf Kitchen Supply Ltd", "tax_id": None}
    head = {"doc_type": "invoice", "number": "INV-2026-0142", "date": "2026-03-12", "supplier": supplier}
    return invoices.invoice_answer(**head, items=items, net=1035, tax=207, total=1242, currency="EUR")


def choose_simulator(dashboard):
    dashboard.page.get_by_label("Provider", exact=True).select_option("OPENAI_COMPATIBLE")
    dashboard.page.get_by_label("Model", exact=True).fill("simulated")
    dashboard.page.get_by_label("Provider key", exact=True).fill("provider-secret")
    dashboard.page.get_by_label("Base URL", exact=True).fill(dashboard.simulator.base_url)


def drop(page, path):
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 200, "data": dragged})


def printed_under_highlight(page):
    sheet, mark = (page.locator(part).bounding_box() for part in (".sheet img", ".sheet mark"))
    with pypdfium2.PdfDocument(INVOICE) as pdf:
        scale, height = pdf[0].get_width() / sheet["width"], pdf[0].get_height()
        left, top = (mark["x"] - sheet["x"]) * scale, height - (mark["y"] - sheet["y"]) * scale
        bounds = (left, top - mark["height"] * scale, left + mark["width"] * scale, top)
        return pdf[0].get_textpage().get_text_bounded(*bounds).strip()


def test_an_invoice_is_run_checked_downloaded_and_deleted(dashboard):
    page = dashboard.page
    dashboard.simulator.answer = invoice_answer
    dashboard.sign_in("#/new")
    page.locator("input[type=file]").set_input_files(INVOICE)
    choose_simulator(dashboard)
    dashboard.button("Run").click()

    dashboard.value("items[2].price").click()
    assert printed_under_highlight(page) == "86.25"
    page.keyboard.press("ArrowRight")
    expect(page.locator(".caption")).to_contain_text("items[2].amount")
    assert printed_under_highlight(page) == "345.00"
    assert dashboard.simulator.calls[0].key == "provider-secret"
    assert "provider-secret" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    for name, export in (("Excel", "XLSX"), ("CSV", "CSV"), ("JSONL", "JSONL")):
        assert dashboard.saved(f"Download {name}") == dashboard.export(export)
    rows = list(csv.DictReader(io.StringIO(dashboard.download("Download CSV"))))
    assert [(row["file"], row["number"], row["items.qty"]) for row in rows] == [
        ("invoice.pdf", "INV-2026-0142", qty) for qty in ("6", "10", "4", "12")
    ]

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    dashboard.button("Delete").click()
    dashboard.confirm("Delete")
    expect(page.get_by_text("No jobs here yet")).to_be_visible()


def test_a_refused_job_shows_why_and_runs_once_it_is_put_right(dashboard, tmp_path):
    page = dashboard.page
    dashboard.sign_in("#/new")
    choose_simulator(dashboard)
    (tmp_path / "march").mkdir()
    (tmp_path / "march" / "stock.csv").write_bytes(TABLE)
    drop(page, tmp_path / "march" / "stock.csv")
    page.get_by_label("Recipe").select_option(label="My own prompt")
    page.get_by_label("Prompt", exact=True).fill("List the stock.")
    page.get_by_label("JSON Schema").fill("{")
    dashboard.button("Run").click()
    expect(page.get_by_role("alert")).to_contain_text("responseSchema")

    page.get_by_label("JSON Schema").fill("")
    dashboard.button("Run").click()
    dashboard.value("rows[1].item").click()
    expect(page.locator(".stage pre mark")).to_have_text("sugar")
    assert dashboard.simulator.calls[0].prompt == "List the stock."


def test_a_dropped_folder_keeps_its_paths_without_litter_or_repeats(dashboard, tmp_path):
    page = dashboard.page
    names = ["stock/april/list.csv", "stock/march/list.csv"]
    for name in [*names, "stock/.DS_Store", "stock/Thumbs.db", "stock/~$list.xlsx"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(TABLE)
    dashboard.sign_in("#/new")
    choose_simulator(dashboard)
    drop(page, tmp_path / "stock")
    expect(page.get_by_text("2 files")).to_be_visible()
    (tmp_path / "stock" / "may.csv").write_bytes(TABLE)
    drop(page, tmp_path / "stock")
    expect(page.get_by_text("3 files")).to_be_visible()
    page.get_by_label("Recipe").select_option(label="Only read the text")
    dashboard.button("Run").click()
    lines = map(json.loads, dashboard.download("Download JSONL").splitlines())
    assert sorted(line["file"] for line in lines) == [*names, "stock/may.csv"]


def test_the_ocr_fields_send_pages_to_their_provider(dashboard):
    page = dashboard.page
    dashboard.simulator.ocr = lambda call: ["Seen by the vision model"]
    dashboard.sign_in("#/new")
    page.locator("input[type=file]").set_input_files(INVOICE)
    page.get_by_label("Recipe").select_option(label="Only read the text")
    page.get_by_text("More options").click()
    page.get_by_label("Extraction mode").select_option("EXTRACTION_MODE_OCR_ALWAYS")
    page.get_by_label("OCR provider", exact=True).select_option("OPENAI_COMPATIBLE")
    page.get_by_label("OCR model").fill("vision")
    page.get_by_label("OCR provider key").fill("ocr-secret")
    page.get_by_label("OCR base URL").fill(dashboard.simulator.base_url)
    dashboard.button("Run").click()
    dashboard.button("Text").click()
    expect(page.locator(".stage")).to_contain_text("Seen by the vision model")
    assert [(call.model, call.key) for call in dashboard.simulator.calls] == [("vision", "ocr-secret")]


def test_a_merge_over_the_job_shows_each_value_in_its_own_file(dashboard):
    def answer(call):
        rows = table_rows(call.chunk)
        return {"first": rows[0]["item"], "rows": rows}

    dashboard.simulator.answer = answer
    dashboard.simulator.fault = lambda call: simulator_faults.refusal() if "secret" in call.chunk else None
    files = {"dry.csv": TABLE, "wet.csv": b"item,qty\nmilk,5\noil,6\n", "refused.txt": b"secret"}
    dashboard.sign_in(dashboard.create_job(files, merge={"enabled": True, "scope": "MERGE_SCOPE_JOB"}))
    page = dashboard.page
    expect(page.locator(".findings li")).to_contain_text(["refused.txt", '"flour" or "milk"'])
    dashboard.value("rows[3].item").click()
    expect(page.locator(".stage mark")).to_have_text("milk")


def test_the_list_turns_to_older_jobs_and_filters_by_status(dashboard):
    page = dashboard.page
    upload = {"file": {"name": "stock.csv", "mimeType": "text/plain", "buffer": TABLE}}
    url = dashboard.api("POST", "/v1/jobs/upload", multipart=upload)["url"]
    dashboard.create_job({"broken.pdf": b"%PDF-1.7 and no more"}, title="Oldest")
    for number in range(50):
        dashboard.api("POST", "/v1/jobs", data={"sourceUrls": [url], "title": f"Stock {number}"})
    dashboard.sign_in()
    titles = page.locator("tbody a")
    expect(titles).to_have_count(50)
    dashboard.button("Older").click()
    expect(titles).to_have_text(["Oldest"])
    expect(dashboard.button("Older")).to_be_hidden()
    dashboard.button("Newer").click()
    expect(titles.first).to_have_text("Stock 49")
    page.get_by_label("Status").select_option("JOB_STATUS_FAILED")
    expect(titles).to_have_text(["Oldest"])


def test_users_text_stays_text(dashboard):
    answer = {MARKUP: MARKUP, "=key": "=1+1", "note": '@a,"b"\nc', "a.b": -5, "id": 12345678901234567890}
    dashboard.simulator.answer = lambda call: json.dumps(answer)
    dashboard.sign_in(dashboard.create_job({"=name.txt": f"{MARKUP} -5".encode()}, title=MARKUP))
    page = dashboard.page
    expect(dashboard.value(MARKUP)).to_have_text(MARKUP)
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    dashboard.value('["a.b"]').click()
    expect(page.locator(".stage mark")).to_have_text("-5")
    assert page.locator("main img").count() == 0


def test_invented_values_skipped_rows_and_disagreements_stand_out(dashboard):
    units = itertools.cycle(["flour", "flour", "salt"])
    rows = [{"item": "flour", "qty": 2}, {"item": "sugar", "qty": 77}]
    dashboard.simulator.answer = lambda call: {"first": next(units), "rows": rows}
    consensus = {"responseSchema": '{"type": "object"}', "consensus": {"mode": "CONSENSUS_MODE_THREE_RUNS"}}
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}, **consensus))
    findings = dashboard.page.locator(".findings li")
    expect(findings).to_contain_text(['"flour" or "salt"', "rows[1].qty", "salt"])
    expect(dashboard.page.locator(".flagged")).to_have_text(["flour", "77"])


def test_5000_rows_are_paged_and_a_finding_turns_to_its_row(dashboard):
    def answer(call):
        rows = table_rows(call.chunk)
        wrong = {"item": "part-4321", "qty": "99999"}
        return {"first": rows[0]["item"], "rows": [wrong if r["item"] == wrong["item"] else r for r in rows]}

    dashboard.simulator.answer = answer
    lines = "".join(f"part-{index},{index % 90 + 1}\n" for index in range(5000))
    dashboard.sign_in(dashboard.create_job({"parts.csv": f"item,qty\n{lines}".encode()}))
    page = dashboard.page
    expect(page.get_by_text("Rows 1–100 of 5,000")).to_be_visible()
    expect(page.locator(".findings li", has_text="Conflict")).to_contain_text("part-0")
    page.locator(".findings li", has_text="Not found").get_by_role("button").click()
    expect(dashboard.value("rows[4321].qty")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".stage mark")).to_have_text("part-4321")
    assert page.locator("main *").count() < 1000
    assert len(dashboard.download("Download CSV").splitlines()) == 5001


def test_failed_files_are_named_on_the_page_and_in_the_csv(dashboard):
    dashboard.simulator.fault = lambda call: simulator_faults.refusal() if "secret" in call.chunk else None
    files = {"good.csv": TABLE, "broken.pdf": b"%PDF-1.7 and no more", "refused.txt": b"secret"}
    dashboard.sign_in(dashboard.create_job(files))
    expect(dashboard.page.locator("option")).to_have_text(
        ["good.csv · Ready", "broken.pdf · Failed", "refused.txt · Failed"]
    )
    dashboard.page.get_by_label("File", exact=True).select_option(index=0)
    dashboard.button("Next to check").click()
    expect(dashboard.page.locator(".findings li")).to_contain_text("PDF")
    rows = csv.DictReader(io.StringIO(dashboard.download("Download CSV")))
    assert {row["file"]: bool(row["errors"]) for row in rows} == {name: name != "good.csv" for name in files}


def test_the_list_is_live_and_a_running_job_can_be_cancelled(dashboard):
    page = dashboard.page
    dashboard.simulator.latency = 600
    dashboard.sign_in()
    expect(page.get_by_text("No jobs here yet")).to_be_visible()
    dashboard.create_job({"stock.csv": TABLE}, title="Slow job")
    expect(page.locator("tbody tr")).to_contain_text("Asking")
    page.get_by_role("link", name="Slow job").click()
    dashboard.button("Cancel job").click()
    dashboard.confirm("Cancel job")
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()


def test_settings_change_the_account_and_its_keys(dashboard):
    page = dashboard.page
    dashboard.sign_in("#/settings")
    page.get_by_label("Extraction mode").select_option("EXTRACTION_MODE_OCR_ALWAYS")
    page.get_by_label("Retention in days").fill("30")
    dashboard.button("Save").click()
    dashboard.confirm("Erase them")
    expect(page.get_by_text("Saved")).to_be_visible()

    page.get_by_label("Name of a key to create").fill("billing")
    dashboard.button("Create key").click()
    dashboard.key = page.get_by_label("New key").input_value()
    account = dashboard.api("GET", "/v1/account")
    assert (account["extractionMode"], account["retentionDays"]) == ("EXTRACTION_MODE_OCR_ALWAYS", 30)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".keys .scroller").evaluate("table => table.scrollWidth <= table.clientWidth")
    page.locator("tr", has_text="Signed in").get_by_role("button").click()
    dashboard.confirm("Revoke")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert [key["name"] for key in dashboard.api("GET", "/v1/account/keys")["keys"]] == ["billing"]


def test_a_stale_settings_page_saves_only_what_was_edited(dashboard):
    page, days = dashboard.page, dashboard.page.get_by_label("Retention in days")
    dashboard.api("PATCH", "/v1/account", data={"retentionDays": 7})
    dashboard.sign_in("#/settings")
    expect(days).to_have_value("7")
    dashboard.api("PATCH", "/v1/account", data={"retentionDays": 365})
    page.get_by_label("Extraction mode").select_option("EXTRACTION_MODE_OCR_ALWAYS")
    dashboard.button("Save").click()
    expect(days).to_have_value("365")

    # Longer than the page shows, but shorter than the account has now.
    dashboard.api(
        "PATCH", "/v1/account", data={"retentionDays": 0, "extractionMode": "EXTRACTION_MODE_HYBRID"}
    )
    days.fill("400")
    dashboard.button("Save").click()
    dashboard.confirm("Erase them")
    expect(page.get_by_text("Saved")).to_be_visible()
    account = dashboard.api("GET", "/v1/account")
    assert (account["extractionMode"], account["retentionDays"]) == ("EXTRACTION_MODE_HYBRID", 400)


def pick(page, *names):
    files = [{"name": f"{name}.txt", "mimeType": "text/plain", "buffer": name.encode()} for name in names]
    page.locator("input[type=file]").set_input_files(files)


def start_with_uploads_held(dashboard, *names):
    dashboard.sign_in("#/new")
    dashboard.page.route("**/v1/jobs/upload", lambda route: None)
    pick(dashboard.page, *names)
    choose_simulator(dashboard)
    dashboard.button("Run").click()
    expect(dashboard.page.get_by_text("Uploading")).to_be_visible()


def test_the_job_has_the_files_that_are_listed_when_the_upload_ends(dashboard):
    page = dashboard.page
    dashboard.simulator.answer = lambda call: {}
    start_with_uploads_held(dashboard, "sending", "b", "c", "d", "e", "waiting")
    for name in ("waiting", "sending"):
        dashboard.button(f"Remove {name}.txt").click()
    pick(page, "added")
    expect(page.get_by_text("Uploading 4 of 5")).to_be_visible()
    assert page.get_by_label("Prompt").evaluate("field => !!field.closest('[inert]')")
    page.unroute("**/v1/jobs/upload")

    page.wait_for_url("**/#/jobs/*")
    job = dashboard.api("GET", f"/v1/jobs/{page.url.rpartition('/')[2]}?waitSeconds=60")
    assert job["title"] == "b.txt and 4 more"
    assert {call.chunk.strip() for call in dashboard.simulator.calls} == {"added", "b", "c", "d", "e"}


def test_removing_every_file_during_the_upload_starts_no_job(dashboard):
    start_with_uploads_held(dashboard, "only")
    dashboard.button("Remove only.txt").click()
    expect(dashboard.page.get_by_text("Add at least one file.")).to_be_visible()
    assert not dashboard.api("GET", "/v1/jobs")["jobs"]
    dashboard.page.get_by_label("Model", exact=True).click()


def test_a_wrong_key_does_not_sign_in_and_the_policy_is_strict(dashboard):
    page = dashboard.page
    policy = page.goto(dashboard.url).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("key")
    expect(page.get_by_role("navigation")).to_be_hidden()
