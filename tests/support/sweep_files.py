"""The ways in which the sweep's papers are written."""

import csv
import io
import json
from functools import partial

from tests.support.texts import pipe_table


def _text(cell):
    return "" if cell is None else f"{cell:.2f}" if type(cell) is float else str(cell)


def _lines(values):
    return [f"{label}: {_text(value)}" for label, value in values.items()]


def _grid(paper):
    rows = [*map(list, paper.head.items()), [], paper.titles]
    for group, own in paper.groups.items():
        rows += [[group]] * bool(group) + own
    return rows + [[label, *[None] * (len(paper.titles) - 2), it] for label, it in paper.foot.items()]


def _csv(paper):
    csv.writer(saved := io.StringIO()).writerows([*map(_text, row)] for row in _grid(paper))
    return saved.getvalue()


def _xlsx(paper):
    import openpyxl

    book = openpyxl.Workbook()
    for row in _grid(paper):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def _docx(paper):
    import docx

    document = docx.Document()
    for line in _lines(paper.head):
        document.add_paragraph(line)
    for group, rows in paper.groups.items():
        if group:
            document.add_heading(group)
        table = document.add_table(0, len(paper.titles))
        for row in [paper.titles, *rows]:
            for cell, value in zip(table.add_row().cells, row, strict=True):
                cell.text = _text(value)
    for line in _lines(paper.foot):
        document.add_paragraph(line)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def _markdown(paper, rows_of=lambda cells: [cells]):
    parts = _lines(paper.head)
    for group, rows in paper.groups.items():
        titles, *rows = [row for cells in (paper.titles, *rows) for row in rows_of([*map(_text, cells)])]
        parts += [f"## {group}"] * bool(group) + [pipe_table(titles, rows)]
    return "\n\n".join(parts + _lines(paper.foot))


def _figures_below(cells):
    """As where a description takes two lines, and the amounts stand on the last."""
    is_header = "Description" in cells
    return [cells] if is_header else [[*cells[:2], "", "", ""], ["", "", *cells[2:]]]


def _stacked(cells):
    """Two values to a column, under two rows of titles."""
    return [cells[::2], [*cells[1::2], ""]]


def _cards(paper):
    """Each record is a table of labels and values."""
    parts = _lines(paper.head)
    for group, rows in paper.groups.items():
        cards = (zip(paper.titles, map(_text, row), strict=True) for row in rows)
        parts += [f"## {group}"] * bool(group) + [pipe_table(("", ""), card) for card in cards]
    return "\n\n".join(parts + _lines(paper.foot))


def _sections(titles, cells):
    """Each record has its description for a heading."""
    fields = dict(zip(titles, cells, strict=True))
    heading = f"### {fields.pop('Description')}\n"
    return [heading, *(f"- **{title}:** {cell}" for title, cell in fields.items() if cell)]


def _pairs_in_a_line(titles, cells):
    return ["- " + ", ".join(_form_lines(titles, cells))]


def _sentence(titles, cells):
    if "Qty" in titles:
        name, note, qty, price, amount = cells
        name += f" ({note})" * bool(note)
        return [f"We sent you {qty} of the {name} at {price} each, which comes to {amount} in all."]
    day, name, debit, credit, balance = cells
    return [f"On {day} we booked {credit or '-' + debit} for {name}, which left {balance} in the account."]


def _fixed_width(paper):
    parts = ["\n".join(_lines(paper.head))]
    for group, rows in paper.groups.items():
        lines = ("{:<16}{:<16}{:>10}{:>10}{:>12}".format(*map(_text, it)) for it in [paper.titles, *rows])
        parts += [group] * bool(group) + ["\n".join(lines)]
    return "\n\n".join([*parts, "\n".join(_lines(paper.foot))])


def _in_lines(lines_of, gap):
    """Each record takes the lines that `lines_of` makes of its titles and cells."""

    def write(paper):
        parts = ["\n".join(_lines(paper.head))]
        for group, rows in paper.groups.items():
            records = ("\n".join(lines_of(paper.titles, [*map(_text, row)])) for row in rows)
            parts += [group] * bool(group) + [gap.join(records)]
        return "\n\n".join([*parts, "\n".join(_lines(paper.foot))])

    return write


def _till_lines(titles, cells):
    if "Qty" in titles:
        name, note, qty, price, amount = cells
        return filter(None, [name, note, f"{qty} x {price}", amount])
    day, name, debit, credit, balance = cells
    return [f"{day} {name}", f"{credit or '-' + debit} Balance {balance}"]


def _shop_lines(titles, cells):
    """Most records are one line, and some have a second."""
    if "Qty" in titles:
        name, note, qty, price, amount = cells
        return filter(
            None,
            [f"{name} {amount}" if qty == "1" else name, qty != "1" and f"{qty} x {price} {amount}", note],
        )
    day, name, debit, credit, balance = cells
    return [
        f"{day} {name} {credit or '-' + debit} {balance}",
        *["Card payment", f"Ref {len(name)}-77"][: len(name) % 3],
    ]


def _single_line(titles, cells):
    signs = ["-" * (title == "Debit") for title in titles]
    return [" ".join(sign + cell for sign, cell in zip(signs, cells, strict=True) if cell)]


def _form_lines(titles, cells):
    return [f"{title}: {cell}" for title, cell in zip(titles, cells, strict=True) if cell]


def _keyed(pairs):
    return {label.lower().replace(" ", "_"): value for label, value in pairs if value is not None}


def _xml(paper):
    def elements(pairs):
        return "".join(f"<{key}>{_text(value)}</{key}>" for key, value in _keyed(pairs).items())

    lines = ["<paper>", elements(paper.head.items())]
    for group, rows in paper.groups.items():
        entries = [f"<line>{elements(zip(paper.titles, it, strict=True))}</line>" for it in rows]
        lines += [f'<lines region="{group}">' if group else "<lines>", *entries, "</lines>"]
    return "\n".join([*lines, elements(paper.foot.items()), "</paper>"])


def _json(paper):
    groups = [
        {"region": group, "lines": [_keyed(zip(paper.titles, it, strict=True)) for it in rows]}
        for group, rows in paper.groups.items()
    ]
    body = {"regions": groups} if groups[0]["region"] else {"lines": groups[0]["lines"]}
    return json.dumps(_keyed(paper.head.items()) | body | _keyed(paper.foot.items()), indent=1)


# Each record is one row.
FORMATS = {
    "csv": _csv,
    "xlsx": _xlsx,
    "docx": _docx,
    "md": _markdown,
    "txt": _fixed_width,
    "xml": _xml,
    "json": _json,
}
# Records take several lines or rows, or have no columns.
LAYOUTS = {
    "till.txt": _in_lines(_till_lines, "\n"),
    "shop.txt": _in_lines(_shop_lines, "\n"),
    "line.txt": _in_lines(_single_line, "\n"),
    "form.txt": _in_lines(_form_lines, "\n\n"),
    "wrapped.md": partial(_markdown, rows_of=_figures_below),
    "stacked.md": partial(_markdown, rows_of=_stacked),
    "cards.md": _cards,
    "sections.md": _in_lines(_sections, "\n\n"),
    "pairs.md": _in_lines(_pairs_in_a_line, "\n"),
    "sentences.txt": _in_lines(_sentence, "\n"),
}
