"""Has a model write a new recipe."""

import json
from pathlib import Path
from string import Template

from chunkchef.client.errors import InputError
from chunkchef.client.files import read_text
from chunkchef.client.schemas import strict_schema
from chunkchef.models.chunkchef.v1 import Recipe

SHAPES = {
    "json": "The answer to your prompt must be one JSON object. Write its JSON Schema too: an object at the "
    "top, snake_case names, on every object all properties required and additionalProperties false, and "
    'every single value nullable, as in "type": ["string", "null"]. Identifiers are strings. Use no $ref.',
    "csv": "The answer to your prompt must be CSV with no code fence: a header line that your prompt spells "
    "out, then one line per record, with commas between cells and double quotes around a cell that holds a "
    "comma, a quote or a line break. A part with no records gives the header alone. There is no schema.",
    "markdown": "The answer to your prompt must be Markdown with no code fence. Records go in one pipe table "
    "whose header your prompt spells out, so that the parts' tables can be joined. A part with no records "
    "gives the header alone. There is no schema.",
}
DRAFT_SCHEMA = {
    "type": "object",
    "properties": {"prompt": {"type": "string"}, "schema": {"type": ["string", "null"]}},
    "required": ["prompt", "schema"],
    "additionalProperties": False,
}


def drafting_prompt(shape: str, example: Recipe) -> str:
    """The prompt whose document is a description, and whose answer is a new recipe."""
    return Template(read_text(Path(__file__).with_name("drafting.md")).strip()).substitute(
        shape=SHAPES[shape], example_prompt=example.prompt, example_schema=example.response_schema
    )


def usable_schema(drafted: str) -> str:
    """The drafted schema in the strict subset. Raises ValueError, with the cause, if it is no schema."""
    from jsonschema import Draft202012Validator, SchemaError

    schema = json.loads(drafted or "null")
    if not isinstance(schema, dict):
        raise ValueError("it is not a JSON object")
    try:
        Draft202012Validator.check_schema(schema)
        return json.dumps(strict_schema(schema), indent=2, ensure_ascii=False)
    except SchemaError as error:
        raise ValueError(error.message) from None
    except (InputError, AttributeError, RecursionError) as error:
        raise ValueError(str(error)) from None
