"""A program's values as the changes that Correct takes."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal

from chunkchef.client.errors import InputError
from chunkchef.models.chunkchef import v1

Changes = Mapping[str, object] | Sequence[v1.Change]


def changes_of(changes: Changes) -> list[v1.Change]:
    if not isinstance(changes, Mapping):
        return list(changes)
    return [v1.Change(field=field, value=_json_text(value)) for field, value in changes.items()]


def _json_text(value: object) -> str:
    """Unlike `json.dumps`, it keeps a Decimal's digits."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{json.dumps(str(key))}:{_json_text(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_json_text, value)) + "]"
    if isinstance(value, Decimal):
        return str(value)
    try:
        return json.dumps(value.isoformat() if isinstance(value, date) else value)
    except TypeError:
        raise InputError(
            f"A {type(value).__name__} is not JSON. Give a dict, list, text or number."
        ) from None
