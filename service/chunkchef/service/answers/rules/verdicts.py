"""Whether rules compile, and the findings of those that an answer breaks: where, and with what figures."""

from collections.abc import Iterator, Sequence

from chunkchef.service.answers.rules.evaluation import Evaluation, Names, shown
from chunkchef.service.answers.rules.functions import RuleError
from chunkchef.service.answers.rules.terms import ANSWER, MACROS, Term, parse
from chunkchef.service.answers.values import load
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, field_path
from chunkchef.v1.answer_pb2 import FINDING_KIND_CHECK_FAILED, Finding
from chunkchef.v1.recipe_pb2 import Check

# Enough to go through an answer many times, but not once for each record of a long one.
BASE_STEPS = 200_000
STEPS_PER_CHAR = 3
_NEVER_TRUE_OR_FALSE = ("+", "-", "*", "/", "%", "negate", "sum", "size", "map", "filter", "list", "object")


def check_rules(rules: Sequence[str]) -> None:
    for index, rule in enumerate(rules):
        try:
            term = parse(rule)
            if term.kind in _NEVER_TRUE_OR_FALSE or (term.kind == "literal" and type(term.value) is not bool):
                raise RuleError("it must give true or false")
        except RuleError as error:
            raise InvalidInputError(f"checks[{index}].rule: does not compile: {error}") from None


def failed_checks(checks: Sequence[Check], json_text: str) -> Iterator[Finding]:
    """`json_text` is empty for an answer in plain text. A rule that cannot be worked out has not passed."""
    answer = load(json_text) if checks and json_text else None
    steps = BASE_STEPS + STEPS_PER_CHAR * len(json_text)
    for check in checks:
        try:
            if not json_text:
                raise RuleError("the answer is not JSON")
            term, evaluation = parse(check.rule), Evaluation(answer, steps)
            result = evaluation.value(term, evaluation.root)
            if result is None or result is True:
                continue
            if result is not False:
                raise RuleError(f"it gives {shown(result)}, not true or false")
            failure = _Failure(Evaluation(answer, steps * _Failure.PASSES), term)
            field, outcome = failure.field, failure.message
        except RuleError as error:
            field, outcome = "", f"could not be worked out: {error}"
        except RecursionError:
            field, outcome = "", "could not be worked out: it makes a value that is nested too deep"
        message = f'the check "{check.name or check.rule}" {outcome}'
        yield Finding(kind=FINDING_KIND_CHECK_FAILED, field=field, message=message, check=check.name)


class _Failure:
    """Follows a false rule down to the comparison that is false."""

    # Each level on the way down is worked out again.
    PASSES = 8

    def __init__(self, evaluation: Evaluation, term: Term) -> None:
        self._evaluation = evaluation
        self._element: Path | None = None
        self._fields: list[Path] = []
        self._figures: dict[str, str] = {}
        self._follow(term, evaluation.root)
        self.field = field_path(self._element or next(iter(self._fields), ()))
        place = f" at {self.field}" if self._element else ""
        figures = ", ".join(f"{text} is {value}" for text, value in self._figures.items())
        self.message = f"fails{place}: {figures}" if figures else f"fails{place}"

    def _follow(self, term: Term, names: Names) -> None:
        value, operands = self._evaluation.value, term.operands
        if term.kind == "&&":
            self._follow(next((it for it in operands if value(it, names) is False), operands[1]), names)
        elif term.kind == "?":
            self._follow(operands[1 if value(operands[0], names) else 2], names)
        elif term.kind == "bind":
            self._follow(operands[1], names | {term.value[0]: value(operands[0], names)})
        elif term.kind == "all":
            over = value(operands[0], names)
            for step, inner in self._evaluation.each(term, names, over):
                if value(operands[1], inner) is False:
                    self._element = self._place(over, step) or self._element
                    self._follow(operands[1], inner)
                    break
        elif term.kind in ("||", "!"):
            for operand in operands:
                self._follow(operand, names)
        elif term.kind not in MACROS:
            for operand in (term,) if term.kind in ("select", "name") else operands:
                self._note(operand, names)

    def _note(self, term: Term, names: Names) -> None:
        value = self._evaluation.value
        if term.kind not in ("literal", "list", "object"):
            self._figures[term.text] = shown(value(term, names))
        if term.kind == "select" and (path := self._place(*(value(it, names) for it in term.operands))):
            self._fields.append(path)

    def _place(self, holder: Value, step: Value) -> Path | None:
        """Of `holder[step]` in the answer. A record is known by itself too, as `filter` makes a new list."""
        answer = self._evaluation.root[ANSWER]
        if type(holder) not in CONTAINERS or step is None:
            return None
        step = str(step) if type(holder) is dict else int(step)
        if (path := _path_to(answer, holder)) is not None:
            return (*path, step)
        is_record = type(holder) is list and 0 <= step < len(holder) and type(holder[step]) in CONTAINERS
        return _path_to(answer, holder[step]) if is_record else None


def _path_to(value: Value, wanted: Value) -> Path | None:
    if value is wanted:
        return ()
    if type(value) not in CONTAINERS:
        return None
    for step, item in value.items() if type(value) is dict else enumerate(value):
        if type(item) in CONTAINERS and (path := _path_to(item, wanted)) is not None:
            return (step, *path)
    return None
