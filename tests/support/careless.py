"""Simulated models that slip as real ones do. They read only the message that they are sent."""

import random
import re
from dataclasses import dataclass, field

from tests.support.simulator import table_rows

_AMOUNT = re.compile(r"(\(?)\$?(-?[\d,]+(?:\.\d+)?)\)?")


def typed(cell):
    """A cell as a model gives it: a number as a number."""
    if cell is None or not (match := _AMOUNT.fullmatch(cell)) or re.match(r"0\d", cell):
        return cell
    digits = match[2].replace(",", "")
    return (float(digits) if "." in digits else int(digits)) * (-1 if match[1] else 1)


def table_records(text):
    return [{name.lower(): typed(cell) for name, cell in row.items()} for row in table_rows(text)]


def one_digit_changed(value, chance):
    text = str(value)
    digit = chance.choice(list(re.finditer(r"\d", text)))
    leads = not re.search(r"[\d.]", text[: digit.start()])
    other = chance.choice([it for it in "0123456789"[leads:] if it != digit[0]])
    return type(value)(text[: digit.start()] + other + text[digit.end() :])


@dataclass
class Careless:
    """Each share is of the records of a reply. With none set, it is faultless."""

    read: object = table_records
    skips: float = 0
    misreads: float = 0
    # Fields that it never misreads.
    reads_right: tuple = ()
    repeats: float = 0
    invents: float = 0
    # Of two neighbouring numbers.
    swaps: float = 0
    drops_sign: float = 0
    stops_after: int | None = None
    # It answers with no record when first shown a chunk that holds this text.
    skips_chunk_with: str = ""
    # It makes the same mistake in a record, or chunk, every time.
    is_stubborn: bool = False
    # What the prompt makes of a chunk's records. Asked about rows, it gives those of them that it chose.
    choose: object = None
    seed: int = 0
    key: str = "rows"
    lone: dict = field(default_factory=dict)

    def __call__(self, call):
        return self.answer(call.chunk, call.follow_up)

    def answer(self, chunk, follow_up=""):
        records = self.read(follow_up or chunk)
        if self.choose:
            chosen = self.choose(self.read(chunk))
            records = [record for record in records if record in chosen] if follow_up else chosen
        if self.skips_chunk_with and self.skips_chunk_with in chunk and (self.is_stubborn or not follow_up):
            records = []
        chance = random.Random(f"{self.seed}{chunk}{follow_up}")
        given = []
        for record in records:
            given += self._slipped(
                record, random.Random(f"{self.seed}{record}") if self.is_stubborn else chance
            )
        return {**self.lone, self.key: given[: self.stops_after]}

    def _slipped(self, right, chance):
        record = dict(right)
        numbers = [name for name, value in record.items() if type(value) in (int, float)]
        figures = [name for name, value in record.items() if re.search(r"\d", str(value))]
        figures = [name for name in figures if name not in self.reads_right]
        if chance.random() < self.skips:
            return []
        if chance.random() < self.misreads and figures:
            name = chance.choice(figures)
            record[name] = one_digit_changed(record[name], chance)
        if chance.random() < self.swaps and len(numbers) > 1:
            record[numbers[-1]], record[numbers[-2]] = record[numbers[-2]], record[numbers[-1]]
        if chance.random() < self.drops_sign:
            record |= {name: abs(record[name]) for name in numbers}
        if chance.random() < self.invents:
            return [record, {name: _invented(value, chance) for name, value in right.items()}]
        return [record] * (2 if chance.random() < self.repeats else 1)


def _invented(value, chance):
    """Like its neighbour's, with other digits."""
    if value is None:
        return None
    text = re.sub(r"\d(?=\d{0,2}(?!\d))", lambda _: chance.choice("123456789"), str(value))
    return type(value)(text)
