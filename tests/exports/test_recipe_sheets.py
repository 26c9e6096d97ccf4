import gc
import io
import json
import tracemalloc
from datetime import datetime
from functools import partial

import openpyxl

from chunkchef.service.exports import Entries, Entry, entry_of, write_json_lines, write_xlsx
from chunkchef.service.exports.recipe_sheets import MAX_LISTS
from chunkchef.v1 import answer_pb2 as pb
from tests.exports.test_formats import rows_of, written


def document(name, recipe, content=None, pages=(1, 1), kind=None):
    answer = pb.Answer(
        name=name,
        recipe=recipe,
        first_page=pages[0],
        last_page=pages[1],
        state=pb.ANSWER_STATE_NEEDS_REVIEW if kind else pb.ANSWER_STATE_READY,
        content=json.dumps(content) if content else "",
        is_json=bool(content),
        findings=[pb.Finding(kind=kind, message="why")] if kind else [],
    )
    return entry_of(answer, was_asked=True)


def sheets(*entries):
    book = openpyxl.load_workbook(io.BytesIO(written(write_xlsx, entries)))
    return {sheet.title: list(sheet.values) for sheet in book}


def invoice(number, *amounts):
    items = [{"amount": amount} for amount in amounts]
    return {"number": number, "date": "2026-03-01", "items": items, "charges": [], "total": sum(amounts)}


INBOX = [
    document("stack.pdf", "invoice", invoice("A", 1, 2), (1, 2)),
    document("stack.pdf", "", pages=(3, 3), kind=pb.FINDING_KIND_NO_RECIPE),
    document("bank.pdf", "bank_statement", {"transactions": [{"date": "2026-03-02", "amount": -3}]}),
    document("copy.pdf", "invoice", invoice("A", 3), kind=pb.FINDING_KIND_DUPLICATE),
    Entry(name="lost.pdf", errors=["it could not be sent"]),
]


def test_each_recipe_has_a_row_for_each_document_and_its_lists_beside_it():
    book, day = sheets(*INBOX), datetime(2026, 3, 1)
    assert list(book) == [
        *("Rows", "Files", "invoice", "invoice.items"),
        *("bank_statement", "bank_statement.transactions", "Other"),
    ]
    own = ("document", "file", "first_page", "last_page", "state")
    assert book["invoice"] == [
        (*own, "number", "date", "total", "mark", "review"),
        (1, "stack.pdf", 1, 2, "ready", "A", day, 3, None, None),
        (4, "copy.pdf", 1, 1, "needs review", "A", day, 3, "duplicate", "why"),
    ]
    assert book["invoice.items"][0] == (*own, "invoice.number", "amount", "mark")
    assert [(row[0], *row[5:]) for row in book["invoice.items"][1:]] == [
        (1, "A", 1, None),
        (1, "A", 2, None),
        (4, "A", 3, "duplicate"),
    ]
    assert book["bank_statement.transactions"][1][5:7] == (datetime(2026, 3, 2), -3)
    assert book["Other"][1:] == [
        (2, "stack.pdf", 3, 3, "needs review", "no recipe", None, "why"),
        (5, "lost.pdf", None, None, "failed", None, "it could not be sent", None),
    ]


def test_csv_and_json_lines_tell_a_files_documents_apart_and_mark_them():
    lines = [json.loads(line) for line in written(write_json_lines, INBOX).splitlines()]
    assert [(line["first_page"], line["recipe"], line.get("mark")) for line in lines[:4]] == [
        (1, "invoice", None),
        (3, None, "no recipe"),
        (1, "bank_statement", None),
        (1, "invoice", "duplicate"),
    ]
    assert [row.get("mark") for row in rows_of(*INBOX)] == [None, None, "no recipe", None, "duplicate", None]


def test_a_field_keeps_its_name_unless_the_sheet_has_such_a_column():
    book = sheets(document("a", "own", {"state": "Ohio", "mark": 1}))
    assert book["Rows"][0] == ("file", "status", "state", "mark")
    assert book["own"][0] == ("document", "file", "state", "answer.state", "answer.mark", "mark")


def test_only_real_days_outside_identifiers_are_dates():
    values = {"a": "1900-03-01", "b": "1900-02-28", "c": "2026-02-30", "order_number": "2026-03-01"}
    row = sheets(document("2026-03-01", "", values))["Rows"][1]
    assert row == ("2026-03-01", "complete", datetime(1900, 3, 1), "1900-02-28", "2026-02-30", "2026-03-01")


def test_sheets_get_names_that_excel_takes():
    lists = {name: [{"x": 1}] for name in ("a/b", "a?b", "'")}
    book = sheets(*(document("a", name, lists) for name in ("rows", "history", "x" * 64)))
    assert list(book)[2:7] == ["rows 2", "rows.a_b", "rows.a_b 2", "rows._", "history 2"]
    assert (len(book), max(map(len, book))) == (14, 31)


def test_lists_past_the_limit_are_only_in_rows():
    book = sheets(document("a", "own", {f"list{number}": [{"x": number}] for number in range(MAX_LISTS + 1)}))
    assert (len(book), len(book["Rows"])) == (3 + 20, 1 + 21)


def test_memory_does_not_grow_with_the_documents(tmp_path, request):
    # Garbage that waits for the collector would count as growth, and other tests make that wait long.
    request.addfinalizer(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(100, 1, 1)
    gc.freeze()
    request.addfinalizer(gc.unfreeze)

    def peak(count):
        entries = Entries(lambda: (document("a", "invoice", invoice(str(at), 1, 2)) for at in range(count)))
        tracemalloc.start()
        write_xlsx(entries, tmp_path / "export")
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(600) < 1.3 * peak(150)
