"""What a prompt says it wants, where an answer alone cannot tell a choice from a slip."""

import re

_COUNTS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNT = rf"(\d{{1,6}}|{'|'.join(_COUNTS)})"
_FEW = re.compile(rf"(?i)\b(?:first|last|top|bottom) {_COUNT}\b|\b{_COUNT} (?:\w{{3,}}est|most|least)\b")
_MONTH = "jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec"

BOUNDS = re.compile(
    r"(?i)(?:\b(?:over|above|under|below|than|least|most|exceed\w*|up to) |[<>]=? ?)\W?\d"
    r"|\b(?:but|except|without) the \w{3,}est\b"
)
PERIOD = re.compile(rf"(?i)\b(?:after|before|since|until|between) (?:the )?(?:\d|{_MONTH})")
REWORDS = re.compile(
    r"(?i)translat|übersetz|tradu[cizt]|vertaal|перев[ео]|normali[sz]|summari[sz]|categor|classif|spelling|typo|expand"
    r"|\b(?:engl[ia]|ingl[eéê]s|anglais|german|deutsch|french|spanish|italian|dutch|portuguese)"
)
SUMS = re.compile(
    r"(?i)\b(?:sum|somm|total|add up|gesamt)[\w ]{0,30} (?:for each|for every|per|by|je|pro|p[ao]r) "
    r"|\bhow much[\w ]{0,30} (?:each|every|per) "
)
UNSIGNED = re.compile(r"(?i)positive|absolute|unsigned|without (?:\w+ )?(?:sign|minus)")


def counts_asked_for(prompt: str) -> set[int]:
    """20 for "the first 20 rows", and 3 for "the three largest"."""
    words = (match[match.lastindex or 0].lower() for match in _FEW.finditer(prompt))
    return {int(word) if word.isdigit() else _COUNTS.index(word) + 1 for word in words}
