"""What a follow-up says."""

from collections.abc import Iterable, Mapping, Sequence

from chunkchef.service.documents import Excerpt, Role, RowsById

_ROWS = (
    "Now do the task again for only the rows below, which are copied from the text above. Use the same JSON "
    "form and copy each value exactly. Give no record for any other row, and none for a row that the task "
    "does not call for: an empty list is a valid answer."
)
_FIELDS = (
    "Read the text above again for the fields below. Use the same JSON form and copy each value exactly as "
    "printed, or give null if it is not printed."
)
_CONFLICTS = (
    "The text above is one part of a document, and another part gave another value for the fields below. "
    "Give the value that the task calls for in the whole document, in the same JSON form. If the parts are "
    "separate documents, keep the value of the text above."
)
_NO_RECORDS = "Leave all lists empty."


def about_rows_and_fields(excerpt: Excerpt, rows: Iterable[int], fields: Sequence[str]) -> str:
    """`fields` are dotted paths. The rows come last, so that nothing of ours is taken for one."""
    shown = rows_as_shown(excerpt, rows)
    parts = []
    if fields:
        paths = "\n".join(f"- {field.removeprefix('.')}" for field in fields)
        parts += [_FIELDS if shown else f"{_FIELDS} {_NO_RECORDS}", paths]
    if shown:
        parts += [_ROWS, shown]
    return "\n\n".join(parts)


def about_conflicts(places: Mapping[str, Sequence[str]]) -> str:
    """`places` has, for each dotted path, the text around each of its printed values."""
    parts = [f"{_CONFLICTS} {_NO_RECORDS}"]
    for field, texts in places.items():
        parts.append(f"- {field.removeprefix('.')}")
        parts += [f"{'Or here' if at else 'It may be here'}:\n{text}" for at, text in enumerate(texts)]
    return "\n\n".join(parts)


def rows_as_shown(excerpt: Excerpt, ids: Iterable[int]) -> str:
    """The rows with their wrapped rests, under their labels and header."""
    index = RowsById(excerpt.blocks)
    shown = set(ids)
    for id_ in list(shown):
        # A page's foot and the next one's head may stand between a row and its rest.
        while (rest := index.rows.get(id_ := id_ + 1)) and rest.role in (Role.FRAGMENT, Role.FURNITURE):
            if rest.role is Role.FRAGMENT:
                shown.add(id_)
    return index.excerpt(shown).text() if shown else ""
