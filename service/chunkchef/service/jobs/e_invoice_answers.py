"""Makes a file's answers of its e-invoices, in place of a model's. Pure."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from chunkchef.service import answers
from chunkchef.service.answers import INCOMPLETE_KINDS, AnswerParts, ReadFile
from chunkchef.service.answers.e_invoice_comparison import PrintedInvoice
from chunkchef.service.answers.findings import state_of
from chunkchef.service.answers.values import dump, load
from chunkchef.service.documents import Excerpt, RowsById
from chunkchef.service.grounding.paths import Value, field_steps, value_at
from chunkchef.service.jobs.conclusion import Conclusion
from chunkchef.service.jobs.e_invoices import FileEInvoices
from chunkchef.service.jobs.pieces import BEGINNING_CHARS, Plan
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.service.reading.einvoice import EInvoice
from chunkchef.service.recipes import INVOICE
from chunkchef.v1 import result_pb2
from chunkchef.v1.answer_pb2 import FINDING_KIND_CHECK_FAILED, Answer, Finding
from chunkchef.v1.result_pb2 import Citation, JobResult, MergedResult, OcrResult

# A valid e-invoice may fail these checks, and no digit of it was misread. So they give only warnings.
_NOT_REQUIRED = ("quantity times price", "IBAN check digits")
_NOT_REQUIRED_TO_THE_CENT = ("lines add up", "amount due")
_NO_LINES = "the e-invoice's profile has no lines"


def with_e_invoices(
    concluded: Conclusion, plan: Plan, found: FileEInvoices, options: ResultOptions
) -> Conclusion:
    """`concluded` is the file's own. It has the model's answer only if that was needed for the lines."""
    read = ReadFile(
        OcrResult.FromString(concluded.ocr),
        [doubt.message for doubt in plan.document.doubts],
        [doubt for document in plan.documents for doubt in document.doubts],
    )
    asked = (
        None
        if found.need_no_model
        else Answer.FromString(concluded.answers[0].head + concluded.answers[0].body)
    )
    printed = _printed(read.row.file, plan) if found.are_embedded else None
    made = [_answer(xml, invoice, read, printed, asked, options) for xml, invoice in found.invoices]
    result = JobResult()
    for answer in made:
        evidence = result_pb2.Evidence(citations=answer.citations) if options.evidence else None
        if not asked:
            complete = result_pb2.JOB_LLM_STATUS_COMPLETE
            result.llm.add(
                file=answer.file, status=complete, content=answer.content, chunk_total=1, evidence=evidence
            )
        if options.merge.enabled:
            content = answer.content
            result.merged.add(file=answer.file, content=content, merged_json=content, evidence=evidence)
    return structs.replace(
        concluded,
        tally=structs.replace(concluded.tally, answers=len(made)),
        llm=concluded.llm + JobResult(llm=result.llm).SerializeToString(),
        merged=JobResult(merged=result.merged).SerializeToString(),
        answers=[answers.pack(answer, was_asked=True) for answer in made],
    )


def _printed(file: str, plan: Plan) -> PrintedInvoice:
    excerpts = [Excerpt.unpack(chunk.excerpt) for chunk in plan.chunks]
    rows = RowsById(block for excerpt in excerpts for block in excerpt.blocks)
    whole = excerpts[0] if len(excerpts) == 1 else rows.excerpt(rows.rows)
    return PrintedInvoice(file, whole, plan.document.text[:BEGINNING_CHARS])


def _answer(
    xml: str,
    invoice: EInvoice,
    read: ReadFile,
    printed: PrintedInvoice | None,
    asked: Answer | None,
    options: ResultOptions,
) -> Answer:
    value = load(invoice.content)
    findings = list(printed.differences(value, invoice.texts)) if printed else []
    taken = _fill_in(value, asked) if asked else []
    merged = MergedResult(content=dump(value), merged_json=dump(value))
    merged.evidence.citations.extend(_citations(value, xml, invoice, printed))
    answers.sign_credit_note(merged)
    answer = answers.answer_of(
        AnswerParts(file=read.row.file, files=[read], merged=merged, checks=options.checks)
    )
    answer.recipe = INVOICE
    findings = [*answer.findings, *findings]
    if asked:
        findings += _open_findings(asked, taken, findings)
        answer.usage.CopyFrom(asked.usage)
        answer.mended.CopyFrom(asked.mended)
        answer.warnings.extend(warning for warning in asked.warnings if warning not in answer.warnings)
    else:
        advice = [each for each in findings if _is_advice(each, invoice)]
        findings = [each for each in findings if each not in advice]
        answer.warnings.extend(
            [*(each.message for each in advice), *([] if invoice.has_lines else [_NO_LINES])]
        )
    answer.ClearField("findings")
    answer.findings.extend(sorted(findings, key=lambda finding: finding.kind not in INCOMPLETE_KINDS))
    answer.state = state_of(answer.content, findings)
    return answer


def _is_advice(finding: Finding, invoice: EInvoice) -> bool:
    names = _NOT_REQUIRED if invoice.has_exact_sums else _NOT_REQUIRED + _NOT_REQUIRED_TO_THE_CENT
    return finding.kind == FINDING_KIND_CHECK_FAILED and finding.check in names


def _fill_in(value: Value, asked: Answer) -> list[str]:
    """Takes from the model's answer the fields that the XML lacks, and returns their names."""
    given = load(asked.content) if asked.is_json else None
    if type(given) is not dict:
        return []
    taken = [name for name in value if value[name] in (None, []) and name in given]
    value.update({name: given[name] for name in taken})
    return taken


def _open_findings(asked: Answer, taken: Sequence[str], known: Sequence[Finding]) -> list[Finding]:
    """Of the model's answer: not those about values that the XML has replaced."""
    return [
        each
        for each in asked.findings
        if each.kind != FINDING_KIND_CHECK_FAILED
        and each not in known
        and (not each.field or field_steps(each.field)[0] in taken)
    ]


def _citations(
    value: Value, xml: str, invoice: EInvoice, printed: PrintedInvoice | None
) -> Iterator[Citation]:
    on_pages = printed.citations(value) if printed else {}
    for field, quote in invoice.quotes.items():
        is_exact = quote.text == str(value_at(value, field_steps(field)))
        yield on_pages.get(field) or Citation(
            field=field,
            match=result_pb2.EVIDENCE_MATCH_EXACT if is_exact else result_pb2.EVIDENCE_MATCH_NORMALIZED,
            file=xml,
            page=1,
            quote=quote.text,
            span=quote.span and result_pb2.TextSpan(start=quote.span[0], end=quote.span[1]),
        )
    yield from (citation for field, citation in on_pages.items() if field not in invoice.quotes)
