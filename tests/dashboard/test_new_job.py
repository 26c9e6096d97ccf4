"""The form that starts a job."""

import json

from playwright.sync_api import expect

from tests.support import e_invoices, inbox
from tests.support import simulator_faults as faults
from tests.support.dashboards import INVOICE, PHONE, TABLE, Dashboard, invoice_answer
from tests.support.server import Server

MIB = 1024 * 1024


def drop(page, path):
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 200, "data": dragged})


def texts(*names):
    return {f"{name}.txt": name.encode() for name in names}


def open_with_own_prompt(dashboard):
    dashboard.sign_in("#/new")
    dashboard.field("Recipe").select_option(label="My own prompt")
    dashboard.field("Prompt").fill("List the stock.")
    dashboard.choose_simulator()


def run_with_uploads_held(dashboard, *names):
    open_with_own_prompt(dashboard)
    dashboard.page.route("**/v1/jobs/upload*", lambda route: None)
    dashboard.pick(texts(*names))
    dashboard.button("Run").click()
    expect(dashboard.page.get_by_text("Starts once the files are uploaded")).to_be_visible()


def test_an_invoice_is_run_downloaded_as_the_api_exports_it_and_deleted(dashboard, page):
    dashboard.simulator.answer = invoice_answer
    dashboard.sign_in("#/new")
    page.locator("input[type=file]").set_input_files(INVOICE)
    dashboard.choose_simulator()
    dashboard.button("Run").click()
    expect(dashboard.value("items[2].price")).to_have_text("86.25")
    assert dashboard.job()["request"]["recipes"] == ["invoice"]
    assert dashboard.simulator.calls[0].key == "provider-secret"
    assert "provider-secret" not in page.evaluate(
        "JSON.stringify([localStorage, sessionStorage, history.state])"
    )
    for name, export in (("Excel", "XLSX"), ("CSV", "CSV"), ("JSONL", "JSONL")):
        assert dashboard.saved(f"Download {name}") == dashboard.export(export)

    page.set_viewport_size(PHONE)
    assert dashboard.fits_the_window()
    dashboard.button("Delete").click()
    dashboard.confirm("Delete")
    expect(page.get_by_text("No jobs here yet")).to_be_visible()


def test_an_e_invoice_needs_no_model(dashboard, page):
    dashboard.sign_in("#/new")
    dashboard.pick({"bill.xml": e_invoices.cii().encode()})
    dashboard.field("Provider").select_option(label="None, for e-invoices")
    dashboard.button("Run").click()
    expect(dashboard.value("number")).to_have_text("R-77")
    expect(page.locator(".stage")).to_contain_text("R-77")


def test_a_stack_of_several_kinds_is_split_and_each_document_opens_on_its_own_pages(dashboard, page):
    dashboard.simulator.answer = inbox.clerk
    dashboard.sign_in("#/new")
    dashboard.pick(
        {"post.pdf": inbox.pdf_of([inbox.LETTER, *inbox.invoice_pages("A-2", 2), inbox.STATEMENT])}
    )
    dashboard.choose_simulator()
    page.get_by_text("The files are of several kinds").click()
    dashboard.field("bank_statement").check()
    page.get_by_text("More options").click()
    dashboard.field("Split files into documents").select_option(label="Yes")
    dashboard.button("Run").click()
    expect(page.locator(".picker option")).to_contain_text(
        ["page 1 · Needs review", "pages 2\N{EN DASH}3, invoice", "page 4, bank_statement"]
    )
    expect(page.locator(".findings li")).to_contain_text("No recipe")
    page.locator(".picker select").select_option(index=1)
    expect(dashboard.value("number")).to_have_text("A-2")
    expect(page.get_by_alt_text("Page 2")).to_be_visible()
    expect(page.locator(".turning")).to_contain_text("of 4")


def test_a_mistake_is_said_beside_its_field_and_before_run_where_it_can_be(dashboard, page):
    open_with_own_prompt(dashboard)
    dashboard.pick({"stock.csv": TABLE})
    page.get_by_text("The JSON Schema behind them").click()
    page.get_by_text("More options").click()
    dashboard.field("JSON Schema").fill("{")
    dashboard.field("Source URLs").fill("ftp://example.com/a.pdf")
    page.keyboard.press("Tab")
    expect(dashboard.fault("JSON Schema")).to_contain_text("This is not JSON")
    expect(dashboard.fault("Source URLs")).to_contain_text("ftp://example.com/a.pdf: Write a whole address")

    dashboard.field("Source URLs").fill("")
    dashboard.field("JSON Schema").fill("")
    dashboard.field("Consensus").select_option(label="Two runs")
    page.get_by_text("More options").click()
    dashboard.button("Run").click()
    expect(dashboard.fault("Consensus")).to_have_text("This needs “JSON Schema”")
    expect(dashboard.field("Consensus")).to_be_focused()

    dashboard.field("Consensus").select_option(label="Ask once")
    dashboard.button("Run").click()
    expect(dashboard.value("rows[1].item")).to_have_text("sugar")
    assert dashboard.simulator.calls[0].prompt == "List the stock."


def test_a_file_over_20_mib_is_sent_and_one_over_the_limit_is_refused_in_its_row(dashboard, tmp_path):
    with Server(tmp_path / "server", max_file_bytes=22 * MIB) as server:
        own = Dashboard(dashboard.page.context.new_page(), server, dashboard.simulator)
        own.sign_in("#/new")
        for name, size in (("large.pdf", 21), ("huge.pdf", 23)):
            (tmp_path / name).write_bytes(bytes(size * MIB))
        own.page.locator("input[type=file]").set_input_files([tmp_path / "large.pdf", tmp_path / "huge.pdf"])
        expect(own.page.locator(".files small")).to_contain_text(["21 MB", "larger than the limit of 22 MB"])


def test_the_form_outlasts_a_reload_a_look_at_a_recipe_and_a_mistyped_key(dashboard, page):
    def expect_as_it_was():
        expect(page.locator(".files li")).to_contain_text(["stock.csv1 KB"])
        expect(dashboard.field("Prompt")).to_have_value("List the stock.")
        expect(dashboard.field("Field name")).to_have_value("rows")

    open_with_own_prompt(dashboard)
    dashboard.pick({"stock.csv": TABLE})
    dashboard.button("Add a field").click()
    page.keyboard.type("rows")
    expect_as_it_was()
    page.reload()
    expect_as_it_was()

    dashboard.field("Recipe").select_option("invoice")
    expect(dashboard.field("Prompt")).to_be_hidden()
    dashboard.link("See or change it").click()
    expect(dashboard.button("Save as my own")).to_be_visible()
    dashboard.field("Prompt").press("x")
    page.go_back()
    dashboard.field("Recipe").select_option(label="My own prompt")
    expect_as_it_was()

    dashboard.simulator.fault = faults.always(faults.bad_key())
    dashboard.button("Run").click()
    assert dashboard.job()["status"] == "JOB_STATUS_FAILED"
    page.go_back()
    expect_as_it_was()


def test_the_next_job_keeps_the_settings_but_not_the_files(dashboard, page):
    open_with_own_prompt(dashboard)
    dashboard.pick({"stock.csv": TABLE})
    dashboard.button("Run").click()
    dashboard.job()
    dashboard.link("New job").click()
    expect(dashboard.field("Prompt")).to_have_value("List the stock.")
    expect(page.locator(".files li")).to_have_count(0)


def test_a_key_and_headers_stay_with_the_address_that_they_were_typed_for(dashboard, page):
    open_with_own_prompt(dashboard)
    page.get_by_text("Tier, headers and prices").click()
    dashboard.field("Extra headers").fill("X-Team: blue")
    dashboard.field("Base URL").fill("https://elsewhere.example/v1")
    expect(dashboard.field("Provider key")).to_have_value("")
    expect(dashboard.field("Extra headers")).to_have_value("")
    dashboard.field("Base URL").fill(dashboard.simulator.base_url)
    expect(dashboard.field("Provider key")).to_have_value("provider-secret")
    dashboard.field("Provider").select_option(label="OpenAI")
    expect(dashboard.field("Provider key")).to_have_value("")


def test_the_cost_is_shown_before_and_after_and_the_options_reach_the_job(dashboard, page):
    open_with_own_prompt(dashboard)
    dashboard.pick({"stock.csv": TABLE})
    page.get_by_text("Tier, headers and prices").click()
    page.get_by_text("More options").click()
    typed = {"Input": "100", "Output": "400", "Service tier": "flex", "Extra headers": "X-Team: blue"}
    for label, text in (typed | {"Spend limit in dollars": "50"}).items():
        dashboard.field(label).fill(text)
    dashboard.field("Verifying").select_option("VERIFY_MODE_REPORT")
    dashboard.field("Copy the rows of long tables").select_option(label="Yes")
    dashboard.button("Estimate the cost").click()
    expect(page.locator(".estimate")).to_contain_text("Expected cost: $")
    assert not dashboard.simulator.calls
    dashboard.field("Title").fill("Priced")
    expect(page.locator(".estimate")).to_be_hidden()

    dashboard.button("Run").click()
    job = dashboard.job()
    expect(page.locator(".facts")).to_contain_text(f"Cost: ${job['usage']['costUsd']:.2g}")
    request, [call] = job["request"], dashboard.simulator.calls
    assert (request["spendLimit"], request["copyRows"]) == ({"usd": 50}, True)
    assert job["verifyMode"] == "VERIFY_MODE_REPORT"
    assert (call.body["service_tier"], call.headers["x-team"]) == ("flex", "blue")
    assert [each["title"] for each in dashboard.api("GET", "/v1/jobs")["jobs"]] == ["Priced"]


def test_a_dropped_folder_keeps_its_paths_without_litter_or_repeats(dashboard, page, tmp_path):
    names = ["stock/april/list.csv", "stock/march/list.csv"]
    for name in [*names, "stock/.DS_Store", "stock/Thumbs.db", "stock/~$list.xlsx"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(TABLE)
    dashboard.sign_in("#/new")
    dashboard.field("Recipe").select_option(label="Only read the text")
    drop(page, tmp_path / "stock")
    expect(page.get_by_text("2 files")).to_be_visible()
    (tmp_path / "stock" / "may.csv").write_bytes(TABLE)
    drop(page, tmp_path / "stock")
    expect(page.get_by_text("3 files")).to_be_visible()
    dashboard.button("Run").click()
    lines = map(json.loads, dashboard.download("Download JSONL").splitlines())
    assert sorted(line["file"] for line in lines) == [*names, "stock/may.csv"]


def test_only_reading_uses_the_ocr_fields_and_ends_on_the_text(dashboard, page):
    dashboard.simulator.ocr = lambda call: ["Seen by the vision model"]
    dashboard.sign_in("#/new")
    page.locator("input[type=file]").set_input_files(INVOICE)
    dashboard.field("Recipe").select_option(label="Only read the text")
    page.get_by_text("More options").click()
    dashboard.field("Extraction mode").select_option("EXTRACTION_MODE_OCR_ALWAYS")
    dashboard.field("OCR provider").select_option(label="OpenAI-compatible server")
    dashboard.field("OCR model").fill("vision")
    dashboard.field("OCR base URL").fill(dashboard.simulator.base_url)
    dashboard.field("OCR provider key").fill("ocr-secret")
    dashboard.button("Run").click()
    expect(page.locator(".answer")).to_contain_text("Seen by the vision model")
    expect(page.locator(".answer .pill")).to_have_text("Text as read")
    assert [(call.model, call.key) for call in dashboard.simulator.calls] == [("vision", "ocr-secret")]


def test_the_job_has_the_files_that_are_listed_when_the_upload_ends(dashboard, page):
    dashboard.simulator.answer = lambda call: {}
    run_with_uploads_held(dashboard, "sending", "b", "c", "d", "e", "waiting")
    for name in ("waiting", "sending"):
        dashboard.button(f"Remove {name}.txt").click()
    dashboard.pick(texts("added"))
    expect(page.get_by_text("5 files, 5 still to upload")).to_be_visible()
    assert dashboard.field("Prompt").evaluate("field => !!field.closest('[inert]')")
    page.unroute("**/v1/jobs/upload*")
    dashboard.job()
    expect(page.get_by_role("heading", level=1)).to_have_text("b.txt and 4 more")
    assert {call.chunk.strip() for call in dashboard.simulator.calls} == {"added", "b", "c", "d", "e"}


def test_leaving_the_page_during_the_upload_still_starts_the_job(dashboard, page):
    run_with_uploads_held(dashboard, "only")
    dashboard.link("Recipes").click()
    expect(page.get_by_role("heading", name="Recipes")).to_be_visible()
    page.unroute("**/v1/jobs/upload*")
    expect(page.locator(".toast")).to_contain_text("The job has started: only.txt")
    expect(page.get_by_role("heading", name="Recipes")).to_be_visible()


def test_removing_every_file_during_the_upload_starts_no_job(dashboard, page):
    run_with_uploads_held(dashboard, "only")
    dashboard.button("Remove only.txt").click()
    expect(page.get_by_text("Add at least one file.")).to_be_visible()
    assert not dashboard.api("GET", "/v1/jobs")["jobs"]
    dashboard.field("Model").click()


def test_a_key_in_a_base_url_is_not_stored(dashboard, page):
    page.goto(dashboard.url)
    script = """async (baseUrl) => {
        const { draft, rememberModel, saveDraft } = await import("/static/new/draft.js");
        draft.request = { neural: { baseUrl }, ocr: { baseUrl } };
        rememberModel(draft.request.neural);
        saveDraft();
        return JSON.stringify([localStorage, sessionStorage]);
    }"""
    for typed, kept in {
        "https://me:se@cret@llm.example.com/v1?key=secret": "https://***@llm.example.com/v1?***",
        "https://llm.example.com/@team/v1": "https://llm.example.com/@team/v1",
    }.items():
        stored = page.evaluate(script, typed)
        assert (stored.count(kept), "cret" in stored) == (3, False)
