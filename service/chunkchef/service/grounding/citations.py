"""From groundings to the evidence that the API gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from chunkchef.service.documents import Spot, box_of, page_of, sheet_cell_of, span_of
from chunkchef.service.documents.places import Edges, enclosing
from chunkchef.service.documents.serializer import lines_of
from chunkchef.service.grounding.answer_grounding import Grounding
from chunkchef.service.grounding.left_out import rows_left_out, taken_rows
from chunkchef.service.grounding.paths import Path, dotted_path
from chunkchef.service.grounding.records import Claim
from chunkchef.service.grounding.rows import IndexedRow
from chunkchef.v1.answer_pb2 import Finding
from chunkchef.v1.result_pb2 import (
    EVIDENCE_MATCH_EXACT,
    EVIDENCE_MATCH_NORMALIZED,
    EVIDENCE_MATCH_NOT_FOUND,
    Box,
    Citation,
    Evidence,
    UncitedRow,
)

BOX_STEPS = 10_000

_Pointer = TypeVar("_Pointer", Finding, UncitedRow)


def evidence_of(grounding: Grounding, file: str) -> Evidence:
    evidence = Evidence()
    evidence.CopyFrom(_citations(grounding, file))
    _add_uncited_rows(evidence, [grounding], file)
    return evidence


def merged_evidence(
    groundings: Sequence[tuple[str, Grounding]], moves: Iterable[tuple[Path, int, Path]]
) -> Evidence:
    """`groundings` are each chunk's, with its file, in order.

    A move is a path of the merged answer, the index of the grounding that all of it came from,
    and its path there. Moves come in the merged answer's order.
    """

    @cache
    def scalars_of(chunk: int) -> dict[str, range]:
        return {claim.field: range(at, at + 1) for at, claim in enumerate(groundings[chunk][1].answer.claims)}

    evidence = Evidence()
    merged = evidence.citations
    for merged_path, chunk, path in moves:
        file, grounding = groundings[chunk]
        answer, old, new = grounding.answer, dotted_path(path), dotted_path(merged_path)
        moved = answer.ranges[old] if old in answer.ranges else scalars_of(chunk).get(old, range(0))
        citations = _citations(grounding, file).citations
        for at in moved:
            citation = merged.add()
            citation.CopyFrom(citations[at])
            citation.field = (new + answer.claims[at].field[len(old) :]).removeprefix(".")
    by_file = defaultdict(list)
    for file, grounding in groundings:
        by_file[file].append(grounding)
    for file, of_file in by_file.items():
        _add_uncited_rows(evidence, of_file, file)
    return evidence


def _add_uncited_rows(evidence: Evidence, groundings: Sequence[Grounding], file: str) -> None:
    cited = {row.row.id for grounding in groundings for row in grounding.cited_rows}
    taken = taken_rows(record for grounding in groundings for record in grounding.answer.records.values())
    for row in rows_left_out([grounding.own_rows for grounding in groundings], cited, taken):
        point_at(evidence.uncited_rows.add(text=text_of(row)), file, row.spot())


def _citations(grounding: Grounding, file: str) -> Evidence:
    if file not in grounding.citations:
        grounding.citations[file] = evidence = Evidence()
        add = evidence.citations.add
        for claim in grounding.answer.claims:
            _describe_claim(add(), claim, file)
    return grounding.citations[file]


def _describe_claim(citation: Citation, claim: Claim, file: str) -> None:
    citation.field = claim.field.removeprefix(".")
    if not (hits := claim.hits):
        if claim.key:
            citation.match = EVIDENCE_MATCH_NOT_FOUND
        return
    first = hits[0]
    block, row, quote = first.row.block, first.row.row, first.text
    start, end = span_of(block, row, first.cell, first.start, first.end)
    for piece in hits[1:]:
        quote += " " + piece.text
        _, end = span_of(piece.row.block, piece.row.row, piece.cell, piece.start, piece.end)
    citation.match = EVIDENCE_MATCH_EXACT if quote == str(claim.value).strip() else EVIDENCE_MATCH_NORMALIZED
    citation.file = file
    citation.page = page_of(row, first.cell, first.start)
    citation.quote = quote
    span = citation.span
    span.start, span.end = start, end
    if row.sheet_row:
        citation.cell = sheet_cell_of(block, row, first.cell)
    if row.boxes:
        on_page = [hit for hit in hits if hit.row.row.page == row.page]
        _enclose(citation.box, [box_of(hit.row.row, hit.cell, hit.start, hit.end) for hit in on_page])


def text_of(row: IndexedRow) -> str:
    line = lines_of([replace(row.block, rows=[row.block.rows[0], row.row])])[1]
    return " ".join(line.split()) if row.row.verbatim else line.strip()


def point_at(message: _Pointer, file: str, spot: Spot) -> _Pointer:
    """Gives a finding or an uncited row its place."""
    message.file, message.page, message.cell = file, spot.page, spot.cell
    if spot.box:
        _enclose(message.box, [spot.box])
    if spot.span:
        message.span.start, message.span.end = spot.span
    return message


def box_from(edges: Edges) -> Box:
    _enclose(box := Box(), [edges])
    return box


def _enclose(box: Box, parts: list[Edges | None]) -> None:
    """In steps of a ten-thousandth of the page, which keeps the JSON short. With no part it stays unset."""
    if edges := enclosing([part for part in parts if part]):
        left, top, right, bottom = edges
        box.x, box.y = round(left * BOX_STEPS) / BOX_STEPS, round(top * BOX_STEPS) / BOX_STEPS
        box.width = round((right - left) * BOX_STEPS) / BOX_STEPS
        box.height = round((bottom - top) * BOX_STEPS) / BOX_STEPS
