"""Where the model's values stand after people's corrections, and which values people set."""

from collections.abc import Iterator, Sequence

from chunkchef.service.grounding.paths import Path, field_steps
from chunkchef.v1.answer_pb2 import Correction


def standing(corrections: Sequence[Correction]) -> list[tuple[int, Correction]]:
    """With their numbers, less each that the next took back: an undo must not pass for a confirmation."""
    kept: list[tuple[int, Correction]] = []
    for number, each in enumerate(corrections):
        last = kept[-1][1] if kept and each.old_value != each.new_value else Correction()
        if kept and (last.field, last.old_value, last.new_value) == (
            each.field,
            each.new_value,
            each.old_value,
        ):
            kept.pop()
        else:
            kept.append((number, each))
    return kept


class Trail:
    """The corrections at and below one place in the content."""

    def __init__(self) -> None:
        # By the step that leads to them now.
        self._below: dict[str | int, Trail] = {}
        # In a list, in order: the index of each record inserted (1) or removed (-1).
        self._shifts: list[tuple[int, int]] = []
        self._shifted: dict[int, int | None] = {}
        # The numbers of the corrections that stand here.
        self._numbers: list[int] = []
        self._is_set = False

    @classmethod
    def of(cls, corrections: Sequence[Correction], *, with_confirmations: bool = True) -> "Trail":
        """A confirmation sets a field to the value that it has."""
        root = cls()
        for number, correction in standing(corrections):
            if with_confirmations or correction.old_value != correction.new_value:
                root._add(number, correction)
        return root

    def moved(self, path: Path) -> Path | None:
        """Where the model's value at `path` is now. None if a person set or removed it."""
        trail, steps = self, list(path)
        for at, step in enumerate(path):
            now = trail._index_now(step) if isinstance(step, int) else step
            if trail._is_set or now is None:
                return None
            steps[at] = now
            if now not in trail._below:
                return tuple(steps)
            trail = trail._below[now]
        return None if trail._is_set else tuple(steps)

    def places(self, path: Path = ()) -> Iterator[tuple[int, Path]]:
        """Each correction whose value is still there, by its number, and where that is."""
        for number in self._numbers:
            yield number, path
        for step, trail in self._below.items():
            yield from trail.places((*path, step))

    def _add(self, number: int, correction: Correction) -> None:
        path, trail = field_steps(correction.field), self
        for at, step in enumerate(path, 1):
            if (
                at == len(path)
                and isinstance(step, int)
                and not (correction.old_value and correction.new_value)
            ):
                trail._shift(step, 1 if correction.new_value else -1)
                if not correction.new_value:
                    return
            trail = trail._below.setdefault(step, Trail())
        trail._is_set = True
        if correction.old_value != correction.new_value:
            trail._below = {}
        trail._numbers = [*trail._numbers, number] if correction.new_value else []

    def _shift(self, index: int, by: int) -> None:
        self._shifts.append((index, by))
        if by < 0:
            self._below.pop(index, None)
        self._below = {
            step + by if isinstance(step, int) and step >= index else step: trail
            for step, trail in self._below.items()
        }

    def _index_now(self, first: int) -> int | None:
        if first not in self._shifted:
            now = first
            for index, by in self._shifts:
                if by < 0 and now == index:
                    self._shifted[first] = None
                    return None
                now += by * (now >= index)
            self._shifted[first] = now
        return self._shifted[first]
