"""Checks what was read from a file against an entry of a manifest, without regard to white space or case.

must_contain, must_not_contain: a string is there; is not there.
same_row, apart: some strings share a line; share none.
under: in a table, the second string is a cell's, under a head that contains the first.
"""

import tempfile
from pathlib import Path

from chunkchef.service.documents import Table
from chunkchef.service.limits import Limits
from chunkchef.service.reading import PageRanges, ReadOptions, Recognized, assemble, read
from chunkchef.service.sources import unpack


def document_at(path, name=None):
    """Read as a job reads it, but without OCR."""
    name, options = name or path.name, ReadOptions()
    first = read(path, name, options)
    parts = (
        [read(path, name, options, pages) for pages in first.ranges]
        if isinstance(first, PageRanges)
        else [first]
    )
    return assemble(parts, {need.key: Recognized() for part in parts for need in part.needs})


def documents_in(path):
    """The documents of a source: its own, and those of the files that it holds."""
    with tempfile.TemporaryDirectory() as folder:
        files = unpack(path, path.name, Path(folder), (), Limits())
        assert not [file.error for file in files if file.error]
        return [document_at(file.path, file.name) for file in files if not file.skipped]


def squeezed(text):
    return "".join(text.replace("\\|", "|").split()).casefold()


def checks(entry, documents):
    """Each expectation of the entry, as its key, its strings and whether it holds."""
    lines = [squeezed(line) for document in documents for line in document.text.split("\n")]
    whole = "".join(lines)
    blocks = (it for document in documents for it in document.blocks if entry.keys() & {"under", "cells"})
    tables = [[list(map(squeezed, row.cells)) for row in it.rows] for it in blocks if isinstance(it, Table)]
    table_rows = [row for table in tables for row in table]
    headed = {pair for header, *rows in tables for row in rows for pair in zip(header, row, strict=True)}

    def share_a_line(strings):
        wanted = list(map(squeezed, strings))
        return any(all(string in line for string in wanted) for line in lines if wanted[0] in line)

    def are_cells(strings):
        """In one row of a table, each a whole cell, in this order."""
        wanted = list(map(squeezed, strings))
        return any(all(string in cells for string in wanted) for cells in map(iter, table_rows))

    def is_under(strings):
        name, value = map(squeezed, strings)
        return any(name in head and value in cell for head, cell in headed)

    tests = {
        "must_contain": lambda string: squeezed(string) in whole,
        "must_not_contain": lambda string: squeezed(string) not in whole,
        "same_row": share_a_line,
        "cells": are_cells,
        "apart": lambda strings: not share_a_line(strings),
        "under": is_under,
    }
    return [(key, strings, holds(strings)) for key, holds in tests.items() for strings in entry.get(key, ())]


def misses(entry, documents):
    return [(key, strings) for key, strings, holds in checks(entry, documents) if not holds]
