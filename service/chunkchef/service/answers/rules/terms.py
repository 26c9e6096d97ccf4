"""A rule's text as a tree of terms, with every name in it known."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from chunkchef.service.answers.rules.functions import FUNCTIONS, RuleError
from chunkchef.service.grounding.paths import Value

ANSWER = "answer"
MAX_DEPTH = 100
# With the index before the element, as in `rows.all(k, row, …)`, they take two names.
MACROS = ("all", "exists", "exists_one", "filter", "map")
_CACHED_RULES = 1_024
# By their names in cel-python's grammar.
_OPERATORS = {
    "relation_lt": "<",
    "relation_le": "<=",
    "relation_gt": ">",
    "relation_ge": ">=",
    "relation_eq": "==",
    "relation_ne": "!=",
    "relation_in": "in",
    "addition_add": "+",
    "addition_sub": "-",
    "multiplication_mul": "*",
    "multiplication_div": "/",
    "multiplication_mod": "%",
    "unary_not": "!",
    "unary_neg": "negate",
}
_FORMS = {"expr": "?", "conditionalor": "||", "conditionaland": "&&", "member_index": "select"}
_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True, slots=True)
class Term:
    # A key of `FUNCTIONS`, a macro, or a form such as "literal", "name", "select" or "&&".
    kind: str
    # As the rule spells it.
    text: str
    operands: tuple["Term", ...] = ()
    # A literal's value, a name, or the names that a macro binds.
    value: Value = None


@lru_cache(maxsize=_CACHED_RULES)
def parse(rule: str) -> Term:
    # Loading it takes a third of a second, which a job without checks must not pay.
    from celpy.celparser import CELParseError, CELParser

    try:
        tree = CELParser().parse(rule)
    except CELParseError as error:
        raise RuleError(f"syntax error at line {error.line}, column {error.column}") from None
    return _Reader(rule).term(tree, frozenset([ANSWER]), 0)


def _inner(tree: Any) -> Any:
    """The grammar wraps a term in one node for each level of precedence."""
    while tree.data not in ("literal", "ident", "list_lit", "map_lit") and len(tree.children) == 1:
        if isinstance(tree.children[0], str):
            break
        tree = tree.children[0]
    return tree


def _literal(token: Any) -> Value:
    from celpy.evaluation import celstr

    if token in _CONSTANTS:
        return _CONSTANTS[token]
    try:
        if token.type in ("STRING_LIT", "MLSTRING_LIT"):
            return celstr(token).encode().decode()
        digits = token.rstrip("uU")
        return int(digits, 16) if "0x" in digits else FUNCTIONS["double"].apply(digits)
    except (ValueError, ArithmeticError):
        raise RuleError(f"{token} is no number or text that JSON can hold") from None


class _Reader:
    def __init__(self, rule: str) -> None:
        self._rule = rule

    def term(self, tree: Any, names: frozenset[str], depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise RuleError(f"it is nested more than {MAX_DEPTH} deep")
        tree = _inner(tree)
        form, parts = str(tree.data), tree.children
        text = " ".join(self._rule[tree.meta.start_pos : tree.meta.end_pos].split())

        def made(kind: str, operands: list[Any]) -> Term:
            return Term(kind, text, tuple(self.term(each, names, depth + 1) for each in operands))

        if form == "literal":
            return Term("literal", text, value=_literal(parts[0]))
        if form == "ident":
            if parts[0] not in names:
                raise RuleError(f"unknown name {parts[0]}; a field is written answer.{parts[0]}")
            return Term("name", text, value=str(parts[0]))
        if form == "member_dot":
            key = Term("literal", "", value=str(parts[1]))
            return Term("select", text, (self.term(parts[0], names, depth + 1), key))
        if form in ("list_lit", "map_lit"):
            return made("list" if form == "list_lit" else "object", parts[0].children if parts else [])
        if form in _FORMS:
            return _without_negative_index(made(_FORMS[form], parts))
        if form in ("relation", "addition", "multiplication", "unary"):
            return _with_null_test(made(_OPERATORS[parts[0].data], [*parts[0].children, parts[1]]))
        if form not in ("ident_arg", "member_dot_arg"):
            raise RuleError(f"{text} is not supported")
        # `text.size()` is `size(text)`.
        at = int(form == "member_dot_arg")
        name, arguments = str(parts[at]), parts[:at] + (parts[-1].children if len(parts) > at + 1 else [])
        if at and name == "bind" and _inner(arguments[0]).children == ["cel"] and len(arguments) == 4:
            return self._macro(name, text, arguments[2], arguments[1:2], arguments[3], names, depth)
        if at and name in MACROS:
            # CEL's own `map` of three arguments filters, so its first two are not both names.
            if len(arguments) not in ((3,) if name in ("map", "filter") else (3, 4)):
                raise RuleError(f"write {name} as list.{name}(name, expression)")
            return self._macro(name, text, arguments[0], arguments[1:-1], arguments[-1], names, depth)
        if name != "has" and (name not in FUNCTIONS or name in _OPERATORS.values()):
            raise RuleError(f"unknown function {name}")
        if len(arguments) not in ((1,) if name == "has" else FUNCTIONS[name].arities):
            raise RuleError(f"{name} has the wrong number of arguments in {text}")
        return made(name, arguments)

    def _macro(
        self, kind: str, text: str, over: Any, bound: list[Any], body: Any, names: frozenset[str], depth: int
    ) -> Term:
        if any(_inner(each).data != "ident" for each in bound):
            raise RuleError(f"{kind} needs a plain name before its expression in {text}")
        new = tuple(str(_inner(each).children[0]) for each in bound)
        operands = self.term(over, names, depth + 1), self.term(body, names.union(new), depth + 1)
        return Term(kind, text, operands, new)


def _without_negative_index(term: Term) -> Term:
    """`rows[-1]` would be missing in every answer, and its rule always skipped."""
    if term.kind == "select" and re.fullmatch(r"- ?\d+", term.operands[1].text):
        rows = term.operands[0].text
        raise RuleError(f"{term.text} has a negative index; the last is {rows}[size({rows}) - 1]")
    return term


def _with_null_test(term: Term) -> Term:
    """`x != null` asks about the null, so it is `has(x)` and is not skipped."""
    others = tuple(each for each in term.operands if each.kind != "literal" or each.value is not None)
    if term.kind not in ("==", "!=") or len(others) != 1:
        return term
    has = Term("has", term.text, others)
    return has if term.kind == "!=" else Term("!", term.text, (has,))
