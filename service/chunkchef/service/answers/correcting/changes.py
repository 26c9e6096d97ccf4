"""Makes a person's changes in an answer's JSON."""

from chunkchef.service.answers.values import NotJsonError, dump, load
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import Path, Value, field_path, field_steps
from chunkchef.v1.answer_pb2 import Correction
from chunkchef.v1.answer_service_pb2 import Change

# The place of a key that its object lacks.
ABSENT = object()


def changed(root: Value, change: Change, name: str) -> tuple[Value, Correction]:
    """Changes `root` in place, unless all of it is replaced. `name` is what errors call the change."""
    path, action = _path_of(change.field, name), change.WhichOneof("action")
    if not action or (action == "remove" and not change.remove):
        raise InvalidInputError(f"{name}: needs value, insert or remove")
    new = ABSENT if change.remove else _value_of(getattr(change, action), f"{name}.{action}")
    correction = Correction(field=field_path(path), new_value=_text(new))
    if not path and action == "value":
        correction.old_value = _text(root)
        return new, correction
    if not path or (action == "insert" and type(path[-1]) is not int):
        raise InvalidInputError(f"{name}.field: must name a place in a list, such as items[3]")
    holder = _holder(root, path, name, creates=not change.remove)
    step: Value = path[-1]
    if action == "insert" and step <= len(holder):
        holder.insert(step, new)
    elif type(holder) is list and step >= len(holder):
        raise InvalidInputError(
            f"{name}.field: {field_path(path[:-1]) or 'the list'} has {len(holder):,} items"
        )
    elif not change.remove:
        correction.old_value = _text(holder.get(step, ABSENT) if type(holder) is dict else holder[step])
        holder[step] = new
    elif type(holder) is list or step in holder:
        correction.old_value = _text(holder.pop(step))
    else:
        raise InvalidInputError(f"{name}.field: the answer has no {correction.field}")
    return root, correction


def _path_of(field: str, name: str) -> Path:
    try:
        path = field_steps(field)
        if field_path(path) == field:
            return path
    except ValueError:
        pass
    raise InvalidInputError(f"{name}.field: is not a path such as items[3].qty")


def _value_of(text: str, name: str) -> Value:
    try:
        return load(text)
    except NotJsonError as error:
        raise InvalidInputError(f"{name}: is not JSON (text needs its quotes): {error}") from None


def _text(value: Value) -> str:
    return "" if value is ABSENT else dump(value)


def _holder(root: Value, path: Path, name: str, *, creates: bool) -> Value:
    """The object or list of the path's last step. For `vendor.name`, a null `vendor` becomes an object."""
    holder = root
    for at, step in enumerate(path):
        is_last = at == len(path) - 1
        if type(holder) is not (list if type(step) is int else dict) or (
            type(step) is int and not is_last and step >= len(holder)
        ):
            raise InvalidInputError(f"{name}.field: the answer has no {field_path(path[: at + 1])}")
        if is_last:
            break
        if creates and type(holder) is dict and holder.get(step) is None:
            holder[step] = [] if type(path[at + 1]) is int else {}
        holder = holder.get(step) if type(holder) is dict else holder[step]
    return holder
