import pytest

from chunkchef.service.documents import Table, sheet_cell_of
from tests.support.formats import document_of, workbook


def rows_of(text):
    return [line.split(",") for line in text.split()]


def as_html(rows):
    return "<html><table>" + "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)


def as_csv(rows):
    return "\n".join(map(",".join, rows))


def as_xlsx(rows):
    return workbook(*([cell or None for cell in row] for row in rows))


def tables(data):
    return [block for block in document_of(data, "a.csv").blocks if isinstance(block, Table)]


def headers(data):
    return [",".join(table.header.cells) for table in tables(data)]


def numbered(count, pattern, start=0):
    return " ".join(
        pattern.format(letter=chr(65 + n % 26) * (1 + n // 26)) for n in range(start, start + count)
    )


APART = {
    "right is longer": (
        "Who,Hours,,Part,Cost Al,3,,Pipe,4.5 Bo,2,,Flux,1.5 ,,,Tape,2.5",
        ["Who,Hours", "Part,Cost"],
    ),
    "left is longer": ("Id,Who,,Part,Cost 1,Al,,Pipe,4.5 2,Bo,,Flux,1.5 3,Cy,,,", ["Id,Who", "Part,Cost"]),
    "settings": ("Part,Qty,,VAT,0.2 Pipe,3,,Terms,net Tap,2,,, Nut,4,,,", ["Part,Qty", ","]),
    "words only": ("Who,Job,,Site,Town Al,Cook,,Mill,Bern ,,,Yard,Rome", ["Who,Job", "Site,Town"]),
    "three alike": ("Day,Sum,,Day,Sum,,Day,Sum 1,2.5,,3,4.5,,5,6.5 2,1.5,,4,2.5,,6,3.5", ["Day,Sum"] * 3),
    "sums level": (
        "Income,EUR,,Costs,Net Pay,9.5,,Rent,4.5 Tips,1.5,,Food,2.5 ,,,Bus,1.5 Total,11.0,,Total,8.5",
        ["Income,EUR", "Costs,Net"],
    ),
    "below another": (
        "A,B,C,D,E 1,2,3,4,5 ,,,, Who,Hours,,Part,Cost Al,3,,Pipe,4.5 Bo,2,,Flux,1.5",
        ["A,B,C,D,E", "Who,Hours", "Part,Cost"],
    ),
    "short and level": (
        "Who,Hours,,Part,Cost " + numbered(7, "{letter},3,,P{letter},4.5"),
        ["Who,Hours", "Part,Cost"],
    ),
    "a tenth unpaired": (
        f"Who,Hours,,Part,Cost {numbered(8, '{letter},3,,P{letter},4.5')} ,,,Tape,2.5",
        ["Who,Hours", "Part,Cost"],
    ),
}
TOGETHER = {
    "figures apart": "Item,Qty,,Price,Sum Bolt,2,,1.5,3.0 Nut,1,,2.5,2.5 ,,,Total,5.5",
    "a wide text": "No,Item,,Unit,Price 1,Bolt,,box,1.5 2,Nut,,bag,2.5 ,,,Subtotal,4.0 ,,,VAT,0.8",
    "a year as a head": "Part,Qty,,Unit,2025 Pipe,3,,box,4.5 Tap,2,,box,1.5 Nut,4,,,",
    "units recur": "Item,Qty,,Unit,Price Bolt,2,,pcs,1.5 Nut,1,,pcs,2.5",
    "latest unpaid": "Invoice,Sum,,Paid,Amount A1,5.5,,2024-01-02,5.5 A2,6.5,,2024-01-09,6.5 A3,7.5,,,",
    "some unpaid": "Invoice,Sum,,Payer,Amount A1,5.5,,Al,5.5 A2,6.5,,, A3,7.5,,Bo,7.5",
    "orders and lines": "Order,Sum,,Item,Price A1,4.0,,Bolt,1.5 ,,,Nut,2.5 A2,7.0,,Pin,3.5 ,,,Rod,3.5",
    "long and level": "Who,Hours,,Part,Cost " + numbered(8, "{letter},3,,P{letter},4.5"),
    "few unpaired": f"Who,Hours,,Part,Cost {numbered(9, '{letter},3,,P{letter},4.5')} ,,,Tape,2.5",
}


@pytest.mark.parametrize("save", [as_csv, as_xlsx, as_html])
@pytest.mark.parametrize("name", APART)
def test_unrelated_tables_are_read_one_after_the_other(name, save):
    text, expected = APART[name]
    assert headers(save(rows_of(text))) == expected


@pytest.mark.parametrize("save", [as_csv, as_xlsx, as_html])
@pytest.mark.parametrize("name", TOGETHER)
def test_an_empty_column_alone_does_not_cut_a_table(name, save):
    assert headers(save(rows_of(TOGETHER[name]))) == [TOGETHER[name].split()[0].replace(",,", ",")]


def test_a_column_that_merged_cells_cover_is_not_empty():
    rows = "".join(
        f"<tr><td>{a}<td colspan=2>{b}<td>{c}<td>{d}" for a, b, c, d in rows_of("A,B,C,D x,1,y,2 v,3,w,4")
    )
    assert headers(f"<html><table>{rows}") == ["A,B,C,D"]


@pytest.mark.parametrize(("count", "tables_found"), [(13, 13), (14, 1)])
def test_very_many_empty_columns_are_not_looked_into(count, tables_found):
    rows = [["Day", "Sum", ""] * count, ["1", "2.5", ""] * count]
    assert len(tables(as_xlsx(rows))) == tables_found


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_each_cell_knows_its_address(save):
    document = document_of(save(rows_of(",,,, ,Week,,, " + APART["right is longer"][0])), "a.csv")
    cells = {
        cell: sheet_cell_of(block, row, place)
        for block in document.blocks
        for row in block.rows
        for place, cell in enumerate(row.cells)
    }
    assert [cells[text] for text in ("Week", "Who", "2", "Tape", "2.5")] == ["B2", "A3", "B5", "D6", "E6"]


def test_empty_lines_at_the_top_of_a_csv_file_count_as_rows():
    (table,) = tables("\n\nItem,Sum\nBolt,2.5")
    assert sheet_cell_of(table, table.rows[1], 1) == "B4"
