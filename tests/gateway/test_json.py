import json

import pytest
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message_factory import GetMessageClass
from hypothesis import given, settings
from hypothesis import strategies as st

from chunkchef.gateway.api_types import types_used_by
from chunkchef.gateway.decoding import decode_body
from chunkchef.gateway.encoding import CHARS_PER_PIECE, ITEMS_PER_PIECE, encode, encode_in_pieces
from chunkchef.gateway.errors import ApiError
from chunkchef.gateway.routes import TIMESTAMP, all_routes, is_map, is_optional
from chunkchef.v1.job_pb2 import Job
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from chunkchef.v1.result_pb2 import Citation, JobResult

SCALARS = {
    FieldDescriptor.TYPE_STRING: st.text(max_size=8),
    FieldDescriptor.TYPE_BOOL: st.booleans(),
    FieldDescriptor.TYPE_INT32: st.integers(-(2**31), 2**31 - 1),
    FieldDescriptor.TYPE_INT64: st.integers(-(2**63), 2**63 - 1),
    FieldDescriptor.TYPE_DOUBLE: st.floats(),
}
FINITE = SCALARS | {FieldDescriptor.TYPE_DOUBLE: st.floats(allow_nan=False, allow_infinity=False)}
REQUESTS = {route.method.input_type.name: route.method.input_type for route in all_routes()}
REPLIES = {
    used.name: used
    for used in types_used_by(*(route.method.output_type for route in all_routes()))
    if isinstance(used, Descriptor)
}


def messages(descriptor, scalars=SCALARS):
    def values(field):
        if field.enum_type:
            return st.sampled_from([value.number for value in field.enum_type.values])
        return messages(field.message_type, scalars) if field.message_type else scalars[field.type]

    fields = {
        f.name: st.lists(values(f), max_size=2) if f.is_repeated else values(f) for f in descriptor.fields
    }
    texts = st.text(max_size=8)
    fields |= {f.name: st.dictionaries(texts, texts, max_size=2) for f in descriptor.fields if is_map(f)}
    if descriptor.full_name == TIMESTAMP:
        fields = {"seconds": st.integers(0, 2**33), "nanos": st.sampled_from([0, 5_000_000, 999_999_999])}
    return st.fixed_dictionaries({}, optional=fields).map(lambda set_: GetMessageClass(descriptor)(**set_))


def with_nulls(printed, descriptor):
    """grpc-gateway writes an unset message as null, where Python's `json_format` leaves it out."""
    for field in descriptor.fields:
        if is_map(field):
            continue
        if field.json_name not in printed and not is_optional(field):
            printed[field.json_name] = None
        elif field.json_name in printed and field.message_type and field.message_type.full_name != TIMESTAMP:
            value = printed[field.json_name]
            for item in value if field.is_repeated else [value]:
                with_nulls(item, field.message_type)
    return printed


@pytest.mark.parametrize("name", REPLIES)
@settings(max_examples=20)
@given(data=st.data())
def test_replies_are_written_as_json_format_writes_them(name, data):
    message = data.draw(messages(REPLIES[name]))
    printed = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    assert json.loads(encode(message)) == with_nulls(printed, message.DESCRIPTOR)
    assert b"".join(encode_in_pieces(message)) == encode(message)


@pytest.mark.parametrize("name", REQUESTS)
@settings(max_examples=20)
@given(data=st.data(), snake_case=st.booleans(), numbers=st.booleans())
def test_requests_are_read_in_every_spelling(name, data, snake_case, numbers):
    message = data.draw(messages(REQUESTS[name], FINITE))
    text = json_format.MessageToJson(
        message, preserving_proto_field_name=snake_case, use_integers_for_enums=numbers
    )
    assert type(message)(**decode_body(text.encode(), message.DESCRIPTOR)) == message


def test_zero_values_are_written_and_64_bit_integers_are_strings():
    job = json.loads(encode(Job(usage={"input_tokens": 2**53 + 1})))
    assert (job["title"], job["status"], job["finishedAt"]) == ("", "JOB_STATUS_UNSPECIFIED", None)
    assert (job["usage"]["inputTokens"], job["usage"]["modelCalls"]) == ("9007199254740993", 0)


def test_an_optional_field_is_left_out_only_when_unset():
    unset, false = json.loads(encode(JobResult(llm=[{}, {"schema_valid": False}])))["llm"]
    assert not {"schemaValid", "consensus", "evidence"} & set(unset)
    assert false["schemaValid"] is False


def test_no_piece_holds_more_than_a_batch_of_a_long_list():
    citations = [Citation(field=f"items[{index}]") for index in range(ITEMS_PER_PIECE * 3 + 1)]
    result = JobResult(merged=[{"evidence": {"citations": citations}}])
    pieces = list(encode_in_pieces(result))
    assert b"".join(pieces) == encode(result)
    assert max(piece.count(b"items[") for piece in pieces) == ITEMS_PER_PIECE


def test_no_piece_holds_more_than_a_part_of_a_long_text():
    result = JobResult(ocr=[{"content": 'é"😀\n\\' * CHARS_PER_PIECE}])
    pieces = list(encode_in_pieces(result))
    assert b"".join(pieces) == encode(result)
    assert max(len(piece.decode()) for piece in pieces) < 2 * CHARS_PER_PIECE


@pytest.mark.parametrize(
    "body",
    [b"", b" \n", b"{}", b'{"title": null, "neural": null, "prompts": null}', b"\xef\xbb\xbf{}"],
)
def test_nothing_and_null_set_no_field(body):
    assert CreateJobRequest(**decode_body(body, CreateJobRequest.DESCRIPTOR)) == CreateJobRequest()


@pytest.mark.parametrize("number", ["300", '"300"', "300.0", "3e2"])
def test_an_integer_may_be_spelled_as_proto_json_allows(number):
    body = f'{{"neural": {{"chunkBudgetTokens": {number}}}}}'.encode()
    assert decode_body(body, CreateJobRequest.DESCRIPTOR) == {"neural": {"chunk_budget_tokens": 300}}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"title": "a",\n"prompts": [}', "not valid JSON: Expecting value: line 2 column 13"),
        (b'{"title": "\xff"}', "not valid JSON: 'utf-8' codec"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "the request body must be a JSON object"),
        (b'{"merge": {"enable": true}}', 'unknown field "merge.enable"; did you mean "enabled"?'),
        (b'{"merge": {"enabled": "true"}}', "merge.enabled must be true or false"),
        (b'{"merge": true}', "merge must be a JSON object"),
        (b'{"consensus": {"mode": "THREE"}}', 'unknown value "THREE" for consensus.mode; use one of CONS'),
        (b'{"consensus": {"mode": 9}}', "unknown value 9 for consensus.mode"),
        (b'{"consensus": {"mode": true}}', "unknown value true for consensus.mode"),
        (b'{"consensus": {"mode": {}}}', "consensus.mode must be one of"),
        (b'{"sourceUrls": "a"}', "sourceUrls must be a JSON array"),
        (b'{"sourceUrls": ["a", null]}', "sourceUrls[1] must be a string"),
        (b'{"sourceUrls": [], "source_urls": []}', '"sourceUrls" is given twice'),
        (b'{"title": "a", "title": "b"}', '"title" is given twice'),
        (b'{"title": "\\ud800"}', "title must be valid Unicode"),
        (b'{"responseSchema": {"type": "object"}}', "responseSchema must be a string"),
        (b'{"neural": {"maxOutputTokens": 2147483648}}', "neural.maxOutputTokens must be a whole number"),
        (b'{"neural": {"maxOutputTokens": 1.5}}', "neural.maxOutputTokens must be a whole number"),
        (b'{"neural": {"maxOutputTokens": NaN}}', "neural.maxOutputTokens must be a whole number"),
        (b'{"neural": {"maxOutputTokens": true}}', "neural.maxOutputTokens must be a whole number"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_body_is_refused_naming_the_cause(body, message):
    with pytest.raises(ApiError) as refusal:
        decode_body(body, CreateJobRequest.DESCRIPTOR)
    assert refusal.value.http_status == 400
    assert message in refusal.value.message


def test_a_secret_of_the_wrong_type_is_not_quoted():
    with pytest.raises(ApiError) as refusal:
        decode_body(b'{"neural": {"apiKey": ["sk-secret"]}}', CreateJobRequest.DESCRIPTOR)
    assert refusal.value.message == "neural.apiKey must be a string"
