"""A line of JSON for each answer."""

import json
from pathlib import Path

from chunkchef.service.exports.entries import Entries, Entry


def write_json_lines(entries: Entries, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for entry in entries:
            # In JSON a raw line break can only be white space.
            file.write(_record(entries, entry).replace("\n", "").replace("\r", "") + "\n")


def _record(entries: Entries, entry: Entry) -> str:
    fields = {key: _encoded(value) for key, value in entries.labels(entry).items()}
    # The answer's own JSON is spliced in, so its numbers keep their digits.
    fields["answer"] = entry.content if entry.is_json else _encoded(entry.content or None)
    notes = {
        "mark": entry.mark,
        "unmerged": entry.unmerged,
        "errors": entry.errors,
        "warnings": entry.warnings,
        "review": entry.review,
    }
    fields |= {key: _encoded(value) for key, value in notes.items() if value}
    return "{" + ", ".join(f'"{key}": {value}' for key, value in fields.items()) + "}"


def _encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
