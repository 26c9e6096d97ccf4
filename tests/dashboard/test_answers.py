"""How an answer, its findings and its document are shown."""

import itertools
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import docx
import pypdfium2
import pytest
from playwright.sync_api import expect

from tests.support import formats, jobs
from tests.support import simulator_faults as faults
from tests.support.dashboards import INVOICE, TABLE, Dashboard, invoice_answer
from tests.support.server import Server
from tests.support.simulator import table_rows

MARKUP = "<img src=x onerror=alert(1)>"
ALIKE = [
    ["item", "price", "qty"],
    ["oven", "$250.00", "50"],
    ["tray", "1500.00", "500"],
    ["tray", "1500.00", "500"],
]


def printed_under_highlight(page):
    sheet, mark = (page.locator(part).bounding_box() for part in (".sheet img", ".sheet mark"))
    with pypdfium2.PdfDocument(INVOICE) as pdf:
        scale, height = pdf[0].get_width() / sheet["width"], pdf[0].get_height()
        left, top = (mark["x"] - sheet["x"]) * scale, height - (mark["y"] - sheet["y"]) * scale
        bounds = (left, top - mark["height"] * scale, left + mark["width"] * scale, top)
        return " ".join(pdf[0].get_textpage().get_text_bounded(*bounds).split())


def word_file(rows):
    document = docx.Document()
    document.add_paragraph("🍳 Order of 50 and 500")
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return formats.saved(document)


def test_a_value_is_marked_on_its_page_and_one_not_found_marks_its_row(dashboard, page):
    def misreads(call):
        answer = invoice_answer(call)
        answer["items"][1]["price"] = 27.5
        return answer

    dashboard.simulator.answer = misreads
    dashboard.sign_in(dashboard.create_job({"invoice.pdf": INVOICE.read_bytes()}, recipes=["invoice"]))
    expect(page.locator(".findings li", has_text="Not found")).to_contain_text("items › row 2 › price")
    page.locator(".findings li", has_text="Not found").locator(".head").press("Enter")
    expect(dashboard.value("items[1].price")).to_be_focused()
    expect(page.locator(".findings li", has_text="Check failed")).not_to_contain_text("items[1]")
    dashboard.value("items[2].price").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".caption")).to_contain_text("items › row 3 › amount")
    assert printed_under_highlight(page) == "345.00"
    dashboard.value("items[1].price").click()
    expect(page.locator(".caption")).to_contain_text("Not found")
    assert printed_under_highlight(page) == "Oak cutting board 10 22.50 225.00"


@pytest.mark.parametrize("name", ["order.docx", "order.xlsx"])
def test_the_mark_is_on_the_citations_own_cell(dashboard, page, name):
    data = word_file(ALIKE) if name.endswith("docx") else formats.workbook(*ALIKE)
    dashboard.sign_in(dashboard.create_job({name: data}))
    for row, last_but in ((0, 2), (2, 0), (1, 1)):
        dashboard.value(f"rows[{row}].qty").click()
        cell = page.locator(".stage tbody tr").nth(-1 - last_but).locator("td").last
        expect(cell.locator("mark")).to_have_text(ALIKE[row + 1][2])
        expect(page.locator(".stage mark")).to_have_count(1)
    if name.endswith("xlsx"):
        expect(page.locator(".grid thead th")).to_have_text(["", "A", "B", "C"])
        expect(page.locator(".caption")).to_contain_text("in cell C3")


def test_a_forms_record_shows_its_lines_and_each_value_can_be_picked(dashboard, page):
    records = [{"item": f"🍳 pan {at}", "qty": at + 50} for at in range(3)]
    texts = [f"Item: {it['item']}\nQty: {it['qty']}" for it in records]
    dashboard.simulator.answer = lambda _: {"rows": records}
    dashboard.sign_in(dashboard.create_job({"order.txt": "\n\n".join(texts).encode()}))
    dashboard.value("rows[1].qty").click()
    expect(page.locator(".stage mark")).to_have_text(["51"])
    assert page.locator(".stage .code").all_inner_texts() == texts
    dashboard.value("rows[1].qty").dblclick()
    page.locator(".stage [data-text='52']").click()
    dashboard.button("Save").click()
    expect(page.get_by_text("1 correction")).to_be_visible()
    assert json.loads(dashboard.answers()[0]["content"])["rows"][1]["qty"] == 52


def test_a_long_document_has_a_page_jump_and_no_old_page_stays_while_the_next_loads(dashboard, page):
    dashboard.simulator.answer = lambda call: {"first": "A-1", "last": "A-40"}
    pdf = jobs.pdf_of(*(f"Reference A-{number} is printed here" for number in range(1, 41)))
    dashboard.sign_in(dashboard.create_job({"long.pdf": pdf}))
    dashboard.value("first").click()
    expect(page.locator(".sheet mark")).to_be_visible()
    page.route("**/page?*", lambda route: None)
    dashboard.value("last").click()
    expect(dashboard.field("Page")).to_have_value("40")
    expect(page.locator(".stage :is(img, mark)")).to_have_count(0)
    page.unroute("**/page?*")
    expect(page.get_by_alt_text("Page 40")).to_be_visible()
    dashboard.field("Page").fill("23")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("Page 23")).to_be_visible()
    expect(page.locator(".sheet mark")).to_have_count(0)


def test_a_conflict_says_what_was_kept_and_opens_each_value_in_its_own_file(dashboard, page):
    dashboard.simulator.answer = lambda call: {"total": int(call.chunk.split()[-1])}
    dashboard.simulator.fault = lambda call: faults.refusal() if "secret" in call.chunk else None
    files = {
        "a.pdf": jobs.pdf_of("Total 1440"),
        "b.pdf": jobs.pdf_of("Terms", "Total 21960"),
        "c.txt": b"secret",
    }
    dashboard.sign_in(dashboard.create_job(files, merge={"enabled": True, "scope": "MERGE_SCOPE_JOB"}))
    expect(page.locator(".findings li")).to_contain_text(
        ["c.txt", "1440 (kept, page 1)Keep or 21960 (page 2)Use"]
    )
    dashboard.button("21960").click()
    expect(page.get_by_alt_text("Page 2")).to_be_visible()
    expect(page.locator(".viewer .file")).to_have_text("b.pdf")
    expect(page.locator(".sheet mark")).to_be_visible()
    dashboard.button("Use 21960").click()
    expect(page.locator(".findings li")).to_have_count(1)
    assert json.loads(dashboard.answers()[0]["content"]) == {"total": 21960}


def test_two_readings_of_a_row_read_as_their_values_and_taking_one_leaves_one_row(dashboard, page):
    amounts = itertools.cycle([63.75, 73.75])
    dashboard.simulator.answer = lambda call: {
        "rows": [
            {"item": "flour", "unit": "kg", "sum": 2.5},
            {"item": "salt", "unit": "g", "sum": next(amounts)},
        ]
    }
    voting = {"responseSchema": jobs.ROWS_SCHEMA, "consensus": {"mode": "CONSENSUS_MODE_TWO_RUNS"}}
    files = {"a.csv": b"item,unit,sum\nflour,kg,2.5\nsalt,g,73.75\n"}
    dashboard.sign_in(dashboard.create_job(files, verify="OFF", **voting))
    finding = page.locator(".findings li")
    expect(finding).to_contain_text("rows › row 2")
    assert sorted(finding.locator(".choice b").all_inner_texts()) == ["63.75", "73.75"]
    dashboard.button("Use 73.75").click()
    expect(finding).to_be_hidden()
    assert [row["sum"] for row in json.loads(dashboard.answers()[0]["content"])["rows"]] == [2.5, 73.75]


@pytest.mark.parametrize(
    "reply",
    [
        'Here you are:\n```json\n[{"item": "flour", "qty": 2}, {"item": "salt", "qty": 4}]\n```\nEnjoy!',
        "item,qty\nflour,2\nsalt,4",
        "| item | qty |\n|---|---|\n| flour | 2 |\n| salt | 4 |",
    ],
)
def test_records_are_a_table_however_the_model_wrote_them(dashboard, page, reply):
    dashboard.simulator.answer = lambda call: reply
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}))
    expect(page.locator(".records td")).to_have_text(["flour", "2", "salt", "4"])


def test_users_text_stays_text_and_numbers_keep_their_digits(dashboard, page):
    answer = {MARKUP: MARKUP, "a.b": -5, "id": 12345678901234567890}
    dashboard.simulator.answer = lambda call: json.dumps(answer)
    dashboard.sign_in(dashboard.create_job({f"{MARKUP}.txt": f"{MARKUP} -5".encode()}, title=MARKUP))
    expect(dashboard.value(MARKUP)).to_have_text(MARKUP)
    expect(dashboard.value("id")).to_have_text("12345678901234567890")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    dashboard.value('["a.b"]').click()
    expect(page.locator(".stage mark")).to_have_text("-5")
    assert page.locator("main img").count() == 0


def test_a_job_of_the_first_version_shows_its_text(dashboard, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "service" / "data_folders" / "1.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    facts = json.loads((tmp_path / "facts.json").read_text())
    # The folder's unfinished job would call a provider and a webhook that are not there.
    with closing(sqlite3.connect(tmp_path / "data" / "chunkchef.db")) as database, database:
        database.executescript(
            "UPDATE jobs SET cancelled = 1 WHERE finished_at IS NULL; DELETE FROM webhooks"
        )
    with Server(tmp_path, key=facts["key"]) as server:
        old = Dashboard(dashboard.page.context.new_page(), server, dashboard.simulator)
        old.key = facts["key"]
        answer = server.answers_of(facts["finished"]["job"]["id"])[0]
        old.sign_in(f"#/jobs/{answer.job_id}?answer={answer.id}")
        old.value("rows[1].amount").click()
        expect(old.page.locator(".caption")).to_contain_text("7.50")
        expect(old.page.locator(".stage")).to_contain_text("| row-1 | 7.50 |")
    assert old.faults == []


def test_a_wide_table_says_that_it_has_more_columns(dashboard, page):
    rows = [{f"a long column name {column}": f"{row}-{column}" for column in range(9)} for row in range(3)]
    dashboard.sign_in(dashboard.create_job({"wide.csv": jobs.csv_of(rows).encode()}))
    last, more = page.locator(".records thead th").last, dashboard.button("More columns →")
    expect(more).to_be_visible()
    expect(last).not_to_be_in_viewport()
    page.locator(".records").evaluate("table => table.scrollTo(table.scrollWidth, 0)")
    expect(last).to_be_in_viewport()
    expect(more).to_be_hidden()


def test_10000_records_are_scrolled_searched_and_corrected_with_few_in_the_page(dashboard, page):
    wrong = {"id": "row-8765", "amount": "99999.99"}
    dashboard.simulator.answer = lambda call: {
        "rows": [wrong if row["id"] == wrong["id"] else row for row in table_rows(call.chunk)]
    }
    dashboard.sign_in(dashboard.create_job({"parts.csv": jobs.table(10_000).encode()}))
    expect(page.locator(".findings li")).to_contain_text("rows › row 8,766 › amount")
    expect(page.locator(".stage .marked")).to_contain_text("row-8765")
    expect(page.locator(".place")).to_contain_text("10,000 rows · showing 8,7")
    dashboard.value("rows[8765].id").click()
    page.keyboard.press("End")
    expect(dashboard.value("rows[9999].id")).to_be_focused()
    expect(page.locator(".records thead")).to_be_in_viewport()
    assert page.locator(".answer *").count() < 500

    page.get_by_label("Search rows").fill("99999")
    expect(page.locator(".records tbody th")).to_have_text(["8,766"])
    dashboard.value("rows[8765].amount").click()
    page.keyboard.type("355.50\n")
    expect(page.locator(".answer .tools .pill")).to_have_text("Ready")
    assert json.loads(dashboard.answers()[0]["content"])["rows"] == jobs.records(10_000)
