"""Correcting and approving answers."""

import io
import json

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support import jobs
from tests.support.dashboards import DESKTOP, INVOICE, PHONE, TABLE, invoice_answer
from tests.support.simulator import table_rows

MOST_TABS = 80
COLUMNS = {"item": {"type": "string"}, "qty": {"type": "integer", "maximum": 1000}}
ROWS = {"type": "array", "items": {"type": "object", "properties": COLUMNS, "required": [*COLUMNS]}}
STOCK = {"responseSchema": json.dumps({"type": "object", "properties": {"rows": ROWS}})}
SHELF = [{"item": f"part-{number}", "qty": 11 * number} for number in range(1, 9)]


def stock_answer(call):
    return {"rows": [{"item": row["item"], "qty": int(row["qty"])} for row in table_rows(call.chunk)]}


def tab_to(target):
    expect(target).to_be_attached()
    for _ in range(MOST_TABS):
        if target.evaluate("element => element === document.activeElement"):
            return
        target.page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def press(target):
    expect(target).to_be_visible()
    tab_to(target)
    target.page.keyboard.press("Enter")


def saved_rows(dashboard):
    expect(dashboard.page.locator(".answer .tools")).to_contain_text("Saved")
    return [tuple(row.values()) for row in json.loads(dashboard.answers()[0]["content"])["rows"]]


def open_stock(dashboard):
    dashboard.simulator.answer = stock_answer
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}, **STOCK))
    expect(dashboard.value("rows[0].qty")).to_be_visible()


def correct_as_another(dashboard, *changes):
    [answer] = dashboard.answers()
    dashboard.api(
        "POST", f"/v1/answers/{answer['id']}/correct", data={"etag": answer["etag"], "changes": changes}
    )


@pytest.mark.parametrize("window", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_batch_goes_from_upload_to_a_corrected_workbook_by_keyboard(dashboard, page, window):
    def careless(call):
        rows = stock_answer(call)["rows"]
        if "flour" in call.chunk:
            return {"rows": [rows[0], rows[1] | {"qty": 8}, rows[2], {"item": "saffron", "qty": 77}]}
        return {"rows": rows[:4] + rows[5:]} if "part-1" in call.chunk else {"rows": rows}

    dashboard.simulator.answer = careless
    dashboard.api("PUT", "/v1/recipes/stock", data=STOCK)
    page.set_viewport_size(window)
    keys = page.keyboard
    dashboard.sign_in()
    press(page.get_by_role("navigation").get_by_text("New job"))
    shelf = jobs.csv_of([{name: str(value) for name, value in row.items()} for row in SHELF]).encode()
    tab_to(page.locator("input[type=file]"))
    dashboard.pick({"dry.csv": TABLE, "shelf.csv": shelf, "wet.csv": b"item,qty\nmilk,5\n"})
    typed = {
        "Recipe": "Stock",
        "Provider": "OpenAI-c",
        "Model": "simulated",
        "Base URL": dashboard.simulator.base_url,
    }
    for label, text in typed.items():
        tab_to(dashboard.field(label))
        keys.type(text)
    press(page.get_by_text("More options"))
    tab_to(dashboard.field("Verifying"))
    keys.press("ArrowDown")
    press(dashboard.button("Run"))
    job_id = dashboard.job()["id"]
    expect(page.get_by_text("2 to review")).to_be_visible()

    press(dashboard.link("Review"))
    expect(page.locator("tbody a")).to_have_text(["dry.csv", "shelf.csv"])
    keys.press("Enter")
    findings = page.locator(".findings li")
    expect(findings.first.locator(".head")).to_be_focused()
    expect(page.locator(".stage .marked")).to_contain_text("sugar")
    press(findings.first.get_by_role("button", name="Correct"))
    keys.press("Alt+ArrowUp")
    expect(page.locator(".stage td:focus")).to_be_visible()
    keys.press("ArrowRight")
    keys.press("Enter")
    expect(dashboard.field("rows › row 2 › qty")).to_have_value("3")
    keys.press("Enter")
    expect(findings.first).to_contain_text("row 4")
    expect(findings.first.locator(".head")).to_be_focused()
    assert dashboard.fits_the_window()
    press(dashboard.button("Remove row"))
    expect(dashboard.button("Approve")).to_be_focused()
    keys.press("Enter")

    expect(page.get_by_role("heading", level=1)).to_have_text("shelf.csv")
    press(dashboard.button("Add this row"))
    expect(dashboard.field("qty")).to_have_value("55")
    assert dashboard.fits_the_window()
    keys.press("Enter")
    keys.press("Control+Enter")
    expect(page.get_by_text("Nothing to review.")).to_be_visible()

    press(dashboard.link("Jobs"))
    press(page.locator("tbody a"))
    with page.expect_download() as download:
        press(dashboard.button("Download Excel"))
    header, *rows = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))["Rows"].values
    right = [("flour", 2), ("sugar", 3), ("salt", 4), *(tuple(row.values()) for row in SHELF), ("milk", 5)]
    assert [(row[header.index("rows.item")], row[header.index("rows.qty")]) for row in rows] == right
    states = [answer["state"] for answer in dashboard.api("GET", f"/v1/jobs/{job_id}/answers")["answers"]]
    assert states == ["ANSWER_STATE_APPROVED", "ANSWER_STATE_APPROVED", "ANSWER_STATE_READY"]


def test_a_value_is_clicked_on_the_page_and_shift_adds_a_word(dashboard, page):
    dashboard.simulator.answer = lambda call: invoice_answer(call) | {"total": 1742}
    dashboard.sign_in(dashboard.create_job({"invoice.pdf": INVOICE.read_bytes()}, recipes=["invoice"]))
    printed = page.locator(".sheet").get_by_role
    dashboard.value("supplier.name").dblclick()
    printed("button", name="Harbour").click()
    printed("button", name="Light").click(modifiers=["Shift"])
    dashboard.value("total").dblclick()
    printed("button", name="1242.00").first.click()
    dashboard.button("Save").click()
    expect(page.get_by_text("2 corrections")).to_be_visible()
    content = dashboard.answers()[0]["content"]
    assert json.loads(content)["supplier"]["name"] == "Harbour Light"
    assert "1242.00" in content


def test_what_a_field_cannot_take_is_said_and_never_saved(dashboard, page):
    open_stock(dashboard)
    dashboard.value("rows[0].qty").click()
    page.keyboard.type("many\n")
    expect(dashboard.fault("rows › row 1 › qty")).to_contain_text("Write a number")
    dashboard.value("rows[1].qty").click()
    dashboard.field("rows › row 1 › qty").fill("5000")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".answer .notice", has_text="Not saved: rows › row 1 › qty, 5000")).to_contain_text(
        "1000"
    )
    expect(dashboard.value("rows[0].qty")).to_have_text("2")
    [answer] = dashboard.answers()
    assert (answer["state"], answer["corrections"]) == ("ANSWER_STATE_READY", [])


def test_a_change_that_did_not_arrive_can_be_sent_again_and_undone(dashboard, page):
    open_stock(dashboard)
    page.route("**/correct", lambda route: route.abort())
    dashboard.value("rows[0].qty").click()
    page.keyboard.type("9\n")
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    page.unroute("**/correct")
    dashboard.button("Save mine").click()
    dashboard.value("rows[1].qty").click()
    dashboard.button("Remove row").click()
    assert saved_rows(dashboard) == [("flour", 9), ("salt", 4)]
    page.keyboard.press("Control+z")
    assert saved_rows(dashboard) == [("flour", 9), ("sugar", 3), ("salt", 4)]


def test_two_people_correcting_one_answer_lose_nothing(dashboard, page):
    open_stock(dashboard)
    correct_as_another(dashboard, {"field": "rows[0]", "remove": True})
    dashboard.value("rows[1].qty").click()
    page.keyboard.type("30\n")
    assert saved_rows(dashboard) == [("sugar", 30), ("salt", 4)]
    expect(page.locator(".records td")).to_have_text(["sugar", "30", "salt", "4"])

    correct_as_another(dashboard, {"field": "rows[1].qty", "value": "41"})
    dashboard.value("rows[1].qty").dblclick()
    page.keyboard.type("42\n")
    expect(page.get_by_text("Someone else has changed it meanwhile.")).to_be_visible()
    expect(dashboard.value("rows[1].qty")).to_have_text("41")
    dashboard.button("Save mine").click()
    assert saved_rows(dashboard) == [("sugar", 30), ("salt", 42)]

    correct_as_another(dashboard, {"field": "rows[0].item", "value": '"honey"'})
    dashboard.button("Approve").click()
    expect(page.get_by_text("Look at it again before you approve it.")).to_be_visible()
    expect(dashboard.value("rows[0].item")).to_have_text("honey")
    dashboard.button("Approve").click()
    expect(page.locator(".answer .pill")).to_have_text("Approved")


def test_what_is_being_typed_does_not_land_in_a_row_that_has_moved_there(dashboard, page):
    open_stock(dashboard)
    correct_as_another(dashboard, {"field": "rows[0]", "remove": True})
    page.route("**/correct", lambda route: None)
    dashboard.value("rows[2].qty").click()
    page.keyboard.type("40\n")
    page.keyboard.press("ArrowUp")
    page.keyboard.type("30")
    page.unroute("**/correct")
    expect(page.get_by_text("Not saved: rows › row 2 › qty, 30.")).to_be_visible()
    dashboard.button("Discard").click()
    assert saved_rows(dashboard) == [("sugar", 3), ("salt", 40)]


def test_a_row_being_typed_does_not_land_in_a_record_that_has_moved_there(dashboard, page):
    dashboard.simulator.answer = lambda call: {
        "shelves": [{"rows": [it]} for it in stock_answer(call)["rows"]]
    }
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}))
    dashboard.value("shelves[2].rows[0].qty").click()
    correct_as_another(dashboard, {"field": "shelves[0]", "remove": True})
    page.route("**/correct", lambda route: None)
    page.keyboard.type("40\n")
    dashboard.value("shelves[1].rows[0].qty").click()
    dashboard.button("Add row below").click()
    page.keyboard.type("rice")
    page.unroute("**/correct")
    expect(page.get_by_text("Not saved: shelves › row 2 › rows, rice")).to_be_visible()
    expect(dashboard.button("Add the row")).to_have_count(0)


def test_a_change_is_not_made_or_offered_again_where_another_record_may_stand(dashboard, page):
    def qty(row):
        return {"field": f"rows[{row}].qty", "value": "9"}

    def add(item):
        return {"field": "rows[3]", "insert": f'{{"item":"{item}","qty":1}}'}

    def set_rows(items):
        return {"field": "rows", "value": json.dumps([{"item": item, "qty": 1} for item in items])}

    remove, rename = {"field": "rows[0]", "remove": True}, {"field": "rows[0].item", "value": '"x"'}
    # Each: the steps, the rows that are stored in the end, and for each unsaved change whether it is offered.
    cases = [
        ([{"theirs": set_rows("cba")}, {"mine": [qty(0)]}], "c1 b1 a1", [False]),
        ([{"theirs": rename}, {"mine": [remove, qty(0)]}], "x1 b1 c1", [True, False]),
        ([{"mine": [qty(1), remove], "fails": True}], "b1 c1", [False]),
        ([{"mine": [qty(1)], "fails": True}, {"theirs": remove}, {"mine": [qty(2)]}], "b1 c9", [False]),
        ([{"mine": [qty(1)], "fails": True}, {"mine": [remove, qty(1)]}], "b1 c9", [False]),
        ([{"mine": [qty(1)], "fails": True}, {"mine": [qty(1)]}], "a1 b9 c1", []),
        ([{"mine": [add("d")], "fails": True}, {"mine": [add("e")]}], "a1 b1 c1 e1", [False]),
    ]
    script = """async ([id, steps]) => {
        const { answerPath, call } = await import("/static/api.js");
        const { OpenAnswer, loadAnswer } = await import("/static/desk/open_answer.js");
        const { unsavedNotes } = await import("/static/desk/notes.js");
        const send = window.fetch;
        let open;
        for (const { theirs, mine, fails } of steps) {
            if (theirs) {
                const json = { etag: (await loadAnswer(id)).etag, changes: [theirs] };
                await call(answerPath(id, "/correct"), { method: "POST", json });
            }
            open ??= new OpenAnswer(await loadAnswer(id), new AbortController().signal);
            if (fails) window.fetch = () => (window.fetch = send) && Promise.reject(new Error());
            for (const change of mine ?? []) open.change(change);
            await open.saved();
        }
        const { rows } = JSON.parse((await loadAnswer(id)).content);
        const offered = unsavedNotes(open).map((note) => note.textContent.includes("Save mine"));
        return [rows.map(({ item, qty }) => item + qty).join(" "), offered];
    }"""
    open_stock(dashboard)
    answer_id = dashboard.answers()[0]["id"]
    ends = [page.evaluate(script, [answer_id, [{"theirs": set_rows("abc")}, *case[0]]]) for case in cases]
    assert ends == [[rows, offered] for _, rows, offered in cases]


def test_a_row_whose_reply_was_lost_is_not_added_twice(dashboard, page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    open_stock(dashboard)
    page.route("**/correct", lose_the_reply, times=1)
    dashboard.button("Add a row to rows").click()
    dashboard.field("item").fill("rice")
    dashboard.field("qty").fill("7")
    dashboard.button("Add the row").click()
    dashboard.button("Save mine").click()
    assert saved_rows(dashboard) == [("flour", 2), ("sugar", 3), ("salt", 4), ("rice", 7)]


def test_a_double_click_approves_one_answer_and_opens_the_next(dashboard, page):
    dashboard.simulator.answer = lambda call: {
        "rows": [*stock_answer(call)["rows"], {"item": "x", "qty": 77}]
    }
    dashboard.sign_in(dashboard.create_job({"a.csv": TABLE, "b.csv": TABLE + b"rice,6\n"}))
    dashboard.button("Approve").click()
    expect(dashboard.value("rows[3].item")).to_have_text("rice")
    dashboard.button("Approve").dispatch_event("click", {"detail": 2})
    dashboard.value("rows[3].item").click()
    expect(page.locator(".stage mark")).to_have_text("rice")
    states = [answer["state"] for answer in dashboard.answers()]
    assert states == ["ANSWER_STATE_APPROVED", "ANSWER_STATE_NEEDS_REVIEW"]


def test_findings_are_gone_through_by_key_also_in_records_that_hold_lists(dashboard, page):
    def by_shelf(call):
        rows = table_rows(call.chunk)
        rows[3]["amount"], rows[27]["amount"] = "21.55", "189.55"
        return {"shelves": [{"rows": rows[at : at + 2]} for at in range(0, len(rows), 2)]}

    dashboard.simulator.answer = by_shelf
    dashboard.sign_in(dashboard.create_job({"shelves.csv": jobs.table(30).encode()}))
    expect(dashboard.value("shelves[1].rows[1].amount")).to_have_attribute("aria-current", "true")
    page.keyboard.press("Alt+n")
    page.keyboard.press("Enter")
    expect(dashboard.value("shelves[13].rows[1].amount")).to_be_focused()
    page.keyboard.type("189.50\n")
    expect(page.locator(".findings li", has_text="Not found")).to_have_count(1)
    assert json.loads(dashboard.answers()[0]["content"])["shelves"][13]["rows"][1] == jobs.records(30)[27]
    dashboard.button("It is right").click()
    expect(page.locator(".findings li", has_text="Not found")).to_have_count(0)


def test_a_finding_is_back_when_its_correction_is_undone(dashboard, page):
    dashboard.simulator.answer = lambda call: {
        "rows": [*stock_answer(call)["rows"][:2], {"item": "salt", "qty": 9}]
    }
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}))
    state = page.locator(".answer .tools .pill")
    dashboard.button("Correct").click()
    page.keyboard.type("4\n")
    expect(state).to_have_text("Ready")
    dashboard.button("Remove row").click()
    for _ in range(2):
        dashboard.button("Undo").click()
    assert saved_rows(dashboard)[2] == ("salt", 9)
    expect(state).to_have_text("Needs review")
    expect(page.locator(".findings li", has_text="Not found")).to_contain_text("row 3")


def test_a_text_answer_is_corrected_as_text(dashboard, page):
    dashboard.simulator.answer = lambda call: "A list of tools."
    dashboard.sign_in(dashboard.create_job({"stock.csv": TABLE}))
    dashboard.button("Correct the text").click()
    page.keyboard.type("A list\nof groceries.")
    dashboard.button("Save").click()
    expect(page.get_by_text("1 correction")).to_be_visible()
    assert dashboard.answers()[0]["content"] == "A list\nof groceries."


def test_a_printed_number_is_taken_only_where_it_can_mean_one_thing(dashboard, page):
    cases = {
        "1.234,50 €": "1234.50",
        "$1,234.50": "1234.50",
        "EUR 1 234,5": "1234.5",
        "1'234.50": "1234.50",
        "12,34,567": "1234567",
        "1.234.567": "1234567",
        "(12.00)": "-12.00",
        "12,00-": "-12.00",
        "0,125": "0.125",
        "007": "7",
        "-.5": "-0.5",
        "1,234": None,
        "1.234": None,
        "1,2,3": None,
        "12 of 30": None,
        "12.03.2026": None,
    }
    page.goto(dashboard.url)
    script = """async (texts) => {
        const { jsonOf, pickedAs } = await import("/static/desk/typing.js");
        return texts.map((text) => {
            try { return jsonOf("number", pickedAs("number", text)); } catch { return null; }
        });
    }"""
    assert dict(zip(cases, page.evaluate(script, [*cases]), strict=True)) == cases
