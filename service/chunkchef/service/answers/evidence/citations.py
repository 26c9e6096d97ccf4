"""From an answer and its sources to the evidence that the API gives."""

from collections.abc import Sequence

from chunkchef.service.answers.evidence.alignment import align
from chunkchef.service.answers.evidence.columns import drop_copies, place_in_rows
from chunkchef.service.answers.evidence.fields import place_field
from chunkchef.service.answers.evidence.index import Index
from chunkchef.service.answers.evidence.labels import likeness
from chunkchef.service.answers.evidence.markup import readable
from chunkchef.service.answers.evidence.records import Answer, Claim
from chunkchef.service.answers.evidence.rows import Row
from chunkchef.service.answers.evidence.sheets import Edges, Sheet, Source, enclosing
from chunkchef.service.answers.evidence.skipped import collapsed_rows, skipped_rows
from chunkchef.service.answers.evidence.surroundings import Surroundings
from chunkchef.service.answers.evidence.transposed import place_in_columns
from chunkchef.service.answers.unwrapping import parse
from chunkchef.service.answers.values import NotJsonError
from chunkchef.v1 import result_pb2

BOX_STEPS = 10_000


def cite(content: str, sources: Sequence[Source], dedupe_by: Sequence[str] = ()) -> result_pb2.Evidence:
    """Empty for an answer that is not JSON. Rows that were collapsed by `dedupe_by` are not skipped ones."""
    evidence = result_pb2.Evidence()
    try:
        answer = Answer(parse(content).value)
    except NotJsonError:
        return evidence
    index = Index([Sheet(source) for source in sources], answer.claims)
    lists = answer.record_lists()
    for records in lists:
        align(records, index)
        if not place_in_columns(records, index):
            place_in_rows(records, index)
            Surroundings(records, index).place()
            drop_copies(records)
    cited = {hit.row.index for claim in answer.claims for hit in claim.hits}
    for claim in answer.lone_claims:
        place_field(claim, index, cited)
    # A row such as "Shipping" is accounted for by a field of that name, but not by an equal total.
    named = [claim for claim in answer.lone_claims if claim.hits]
    cited.update(claim.hits[0].row.index for claim in named if _is_named_in_row(claim))
    cited.update(collapsed_rows(lists, dedupe_by, index))
    for claim in answer.claims:
        _add_citation(evidence, claim)
    for row in skipped_rows(index.rows, lists, cited):
        _add_uncited_row(evidence, row)
    return evidence


def _is_named_in_row(claim: Claim) -> bool:
    return likeness(claim.name, claim.hits[0].row.printed.text) > 0


def _add_citation(evidence: result_pb2.Evidence, claim: Claim) -> None:
    if not claim.hits:
        # A blank string claims nothing, so there is no verdict on it.
        verdict = (
            result_pb2.EVIDENCE_MATCH_NOT_FOUND
            if claim.wanted.text
            else result_pb2.EVIDENCE_MATCH_UNSPECIFIED
        )
        evidence.citations.add(field=claim.field, match=verdict)
        return
    first = claim.hits[0]
    row, quote = first.row, first.text
    page, edges = row.sheet.locate(row.start + first.start, row.start + first.end)
    if len(claim.hits) > 1:
        places = [row.sheet.locate(hit.row.start + hit.start, hit.row.start + hit.end) for hit in claim.hits]
        edges = enclosing([box for number, box in places if box and number == page])
        quote = " ".join(hit.text for hit in claim.hits)
    is_exact = quote == claim.wanted.text or (quote := readable(quote)) == claim.wanted.text
    citation = evidence.citations.add(
        field=claim.field,
        match=result_pb2.EVIDENCE_MATCH_EXACT if is_exact else result_pb2.EVIDENCE_MATCH_NORMALIZED,
        file=row.sheet.file,
        page=page,
        quote=quote,
    )
    if edges:
        _fill(citation.box, edges)


def _add_uncited_row(evidence: result_pb2.Evidence, row: Row) -> None:
    text = row.printed.text
    page, edges = row.sheet.locate(row.start, row.start + len(text))
    if row.table and row.table.names is None:
        text = " ".join(row.sheet.raw[row.start - 1 : row.start + len(text) + 1].split())
    elif row.table:
        text = f"| {' | '.join(' '.join(cell.split()) for cell in row.cells())} |"
    uncited = evidence.uncited_rows.add(file=row.sheet.file, page=page, text=readable(text).strip())
    if edges:
        _fill(uncited.box, edges)


def _fill(box: result_pb2.Box, edges: Edges) -> None:
    """In steps of a ten-thousandth of the page, which keeps the JSON short."""
    left, top, right, bottom = edges
    box.x, box.y = round(left * BOX_STEPS) / BOX_STEPS, round(top * BOX_STEPS) / BOX_STEPS
    box.width, box.height = (
        round((right - left) * BOX_STEPS) / BOX_STEPS,
        round((bottom - top) * BOX_STEPS) / BOX_STEPS,
    )
