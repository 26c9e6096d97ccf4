"""Works a term out. A null or missing field is None, and so is whatever depends on one."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from chunkchef.service.answers.rules.functions import FUNCTIONS, RuleError, compiled, number, truth
from chunkchef.service.answers.rules.terms import ANSWER, MACROS, Term
from chunkchef.service.grounding.paths import CONTAINERS, Value

Names = dict[str, Value]

_CHARS_PER_STEP = 16
_SHOWN_CHARS = 80
# Each character costs a step if the pattern is this large. Larger ones are mostly Unicode classes, and quick.
_LARGE_PATTERN = 2_000


def shown(value: Value) -> str:
    """For a message."""
    if type(value) in CONTAINERS:
        return f"{'a list' if type(value) is list else 'an object'} of {len(value)}"
    if type(value) is str:
        return f'"{value[:_SHOWN_CHARS]}{"…" * (len(value) > _SHOWN_CHARS)}"'
    if type(value) in (datetime, timedelta):
        return str(value)
    return "null" if value is None else format(value, "f") if type(value) is Decimal else str(value).lower()


class Evaluation:
    """Of one rule on one answer. Each term, and each element that a function looks at, costs a step."""

    def __init__(self, answer: Value, steps: int) -> None:
        self.root: Names = {ANSWER: answer}
        self._steps_left = steps

    def value(self, term: Term, names: Names) -> Value:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise RuleError("it takes too many steps")
        if form := _FORMS.get(term.kind):
            try:
                return form(self, term, names)
            except TypeError:
                raise RuleError(f"{term.text} meets a value of the wrong type") from None
        arguments = [self.value(operand, names) for operand in term.operands]
        for argument in arguments:
            if argument is None:
                return None
            if term.kind != "size":
                self._pay_for(argument)
        try:
            if term.kind == "matches":
                size = min(compiled(arguments[1]).programsize, _LARGE_PATTERN)
                self._pay(len(arguments[0]) * size // _LARGE_PATTERN)
            return FUNCTIONS[term.kind].apply(*arguments)
        except (TypeError, ValueError, ArithmeticError):
            raise RuleError(f"{term.text} has no value for {' and '.join(map(shown, arguments))}") from None

    def each(self, term: Term, names: Names, over: Value) -> Iterator[tuple[Value, Names]]:
        """For each element of a macro's list or key of its object: the index or key, and the names."""
        if type(over) not in CONTAINERS:
            raise TypeError
        *index_name, name = term.value
        inner = dict(names)
        for step, element in over.items() if type(over) is dict else enumerate(over):
            inner[name] = step if type(over) is dict and not index_name else element
            if index_name:
                inner[index_name[0]] = step
            yield step, inner

    def _pay_for(self, value: Value) -> None:
        """`[x, x]` doubles a list in one step, so functions pay for all that they may look at or make."""
        if type(value) is str:
            self._pay(len(value) // _CHARS_PER_STEP)
        elif type(value) in CONTAINERS:
            self._pay(len(value))
            for element in value.values() if type(value) is dict else value:
                self._pay_for(element)

    def _pay(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise RuleError("it takes too many steps")

    def _select(self, term: Term, names: Names) -> Value:
        holder, step = self.value(term.operands[0], names), self.value(term.operands[1], names)
        if holder is None or step is None:
            return None
        if type(holder) is dict:
            return holder.get(step)
        if type(holder) is not list or number(step) != number(step).to_integral_value():
            raise TypeError
        return holder[int(step)] if 0 <= step < len(holder) else None

    def _choose(self, term: Term, names: Names) -> Value:
        condition = self.value(term.operands[0], names)
        return None if condition is None else self.value(term.operands[1 if truth(condition) else 2], names)

    def _connect(self, term: Term, names: Names) -> bool | None:
        return _decided((self.value(operand, names) for operand in term.operands), by=term.kind == "||")

    def _object(self, term: Term, names: Names) -> Value:
        values = [self.value(operand, names) for operand in term.operands]
        return dict(zip(values[::2], values[1::2], strict=True))

    def _bind(self, term: Term, names: Names) -> Value:
        return self.value(term.operands[1], names | {term.value[0]: self.value(term.operands[0], names)})

    def _macro(self, term: Term, names: Names) -> Value:
        if (over := self.value(term.operands[0], names)) is None:
            return None
        results = (self.value(term.operands[1], inner) for _, inner in self.each(term, names, over))
        if term.kind in ("all", "exists"):
            return _decided(results, by=term.kind == "exists")
        listed = list(results)
        if term.kind == "map":
            return listed
        if None in listed:
            return None
        kept = [element for element, result in zip(over, listed, strict=True) if truth(result)]
        return kept if term.kind == "filter" else len(kept) == 1


def _decided(results: Iterable[Value], *, by: bool) -> bool | None:
    """One true decides `||` and `exists`, and one false `&&` and `all`, whatever nulls the others meet."""
    otherwise: bool | None = not by
    for result in results:
        if result is None:
            otherwise = None
        elif truth(result) is by:
            return by
    return otherwise


_FORMS: dict[str, Callable[[Evaluation, Term, Names], Value]] = {
    "literal": lambda _, term, names: term.value,
    "name": lambda _, term, names: names[term.value],
    "has": lambda evaluation, term, names: evaluation.value(term.operands[0], names) is not None,
    "list": lambda evaluation, term, names: [evaluation.value(each, names) for each in term.operands],
    "object": Evaluation._object,
    "select": Evaluation._select,
    "?": Evaluation._choose,
    "&&": Evaluation._connect,
    "||": Evaluation._connect,
    "bind": Evaluation._bind,
    **dict.fromkeys(MACROS, Evaluation._macro),
}
