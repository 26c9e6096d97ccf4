"""Makes one answer of the answers that the chunks gave to one prompt."""

from collections.abc import Sequence

from chunkchef.service.answers.parts import Part, Version
from chunkchef.service.answers.schemas import schema_errors
from chunkchef.service.answers.texts import join_texts
from chunkchef.service.answers.uniting import Union, misfits
from chunkchef.service.answers.unwrapping import Parsed, parse
from chunkchef.service.answers.values import NotJsonError, dump, storable
from chunkchef.service.grounding.paths import CONTAINERS
from chunkchef.v1 import options_pb2, result_pb2

# Where no schema asks for JSON, an answer that says more than this, and more than its JSON, is a text.
MAX_REMARK_CHARACTERS = 200


def merge(parts: Sequence[Part], options: options_pb2.MergeOptions, schema: str) -> result_pb2.MergedResult:
    """`parts` are in the order of files and chunks. `schema` may be empty."""
    result = result_pb2.MergedResult()
    parsed = _parse_all(parts, schema)
    answers = [Version(parsed[id(part)].value, part) for part in parts if id(part) in parsed]
    unfit = {id(part) for part in misfits(answers)}
    answers = [answer for answer in answers if id(answer.part) not in unfit]
    if answers:
        if len(answers) == 1 and not options.dedupe_by:
            value, part = answers[0]
            result.merged_json = parsed[id(part)].text
            result.disagreements.extend(part.disagreements)
        else:
            value = Union(answers, options, result).value
            result.merged_json = dump(value)
        missing = [part for part in parts if id(part) not in parsed or id(part) in unfit]
        raw = [storable(part.content) for part in missing if part.content]
        result.content = "\n\n".join([result.merged_json, *raw])
        if schema:
            result.schema_errors.extend(schema_errors(value, schema, whole=True))
            result.schema_valid = not result.schema_errors
    else:
        answered = [part for part in parts if part.content is not None]
        result.content = storable(join_texts(answered, result))
        missing = [part for part in parts if part.content is None or schema or unfit]
        if schema and answered:
            result.schema_valid = False
            result.schema_errors.append("no answer is JSON that could be merged")
    result.merge_incomplete = bool(missing)
    for part in missing:
        result.incomplete_chunks.add(file=part.file, chunk_index=part.chunk_index)
    return result


def _parse_all(parts: Sequence[Part], schema: str) -> dict[int, Parsed]:
    """The JSON answers, by the `id` of their parts."""
    parsed = {}
    has_text = False
    for part in parts:
        if part.content is None:
            continue
        try:
            answer = parse(part.content)
        except NotJsonError:
            has_text = True
            continue
        if schema or len(answer.remarks) <= max(MAX_REMARK_CHARACTERS, len(answer.text)):
            parsed[id(part)] = answer
        else:
            has_text = True
    # Among texts, an answer such as 2024 is one more text.
    if has_text and not schema and all(type(answer.value) not in CONTAINERS for answer in parsed.values()):
        return {}
    return parsed
