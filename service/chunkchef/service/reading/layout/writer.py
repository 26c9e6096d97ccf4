"""Makes the document's blocks, noting where on the page each word stands."""

from collections.abc import Callable
from itertools import groupby, pairwise

from chunkchef.service.documents import Block, Heading, Paragraph, Role, Row, Table, pack_boxes
from chunkchef.service.reading.layout.columns import Cells
from chunkchef.service.reading.layout.lines import Phrase, has_cents, has_digit, has_right_to_left
from chunkchef.service.reading.layout.words import Box, Word

# Between phrases of a line that is kept whole.
WIDE_GAP = "  "


def runs_right_to_left(words: list[Word]) -> bool:
    letters = [bool(has_right_to_left(word.text)) for word in words if any(map(str.isalpha, word.text))]
    return 2 * sum(letters) >= len(letters) > 0


def _unwrapped(cell: list[Phrase]) -> str:
    """A code or a double name that was wrapped at its hyphen is whole again."""
    pieces = [cell[0].text]
    for above, phrase in pairwise(cell):
        end, start = above.words[-1], phrase.words[0]
        is_cut = (
            end.text[-1] == "-"
            and end.text[-2:-1].isalnum()
            and start.top > (end.top + end.bottom) / 2
            and start.text[0].isalnum()
            and not has_cents(end.text)
            and (has_digit(end.text + start.text) or start.text.istitle())
        )
        pieces.append(phrase.text if is_cut else f" {phrase.text}")
    return "".join(pieces)


class Writer:
    def __init__(self, words: list[Word], place: Callable[[Word], Box]) -> None:
        self.blocks: list[Block] = []
        self._place = place
        self._mixes_directions = has_right_to_left("".join([word.text for word in words])) is not None
        self.right_to_left = self._mixes_directions and runs_right_to_left(words)

    def paragraph(self, lines: list[list[Phrase]]) -> None:
        lines = [self._line_in_reading_order(line) for line in lines]
        rows = [self._row([WIDE_GAP.join([each.text for each in line])], [line], Role.TEXT) for line in lines]
        self.blocks.append(Paragraph(rows))

    def heading(self, level: int, lines: list[list[Phrase]]) -> None:
        phrases = [phrase for line in lines for phrase in self._line_in_reading_order(line)]
        text = " ".join([phrase.text for phrase in phrases])
        self.blocks.append(Heading([self._row([text], [phrases], Role.HEADING)], level))

    def table(self, header: Cells, rows: list[Cells]) -> None:
        columns = sorted({column for row in [header, *rows] for column in row}, reverse=self.right_to_left)
        made: list[Row] = []
        for row in [header, *rows]:
            cells = [row.get(column, []) for column in columns]
            if self._mixes_directions:
                cells = [list(map(self._in_reading_order, cell)) for cell in cells]
            texts = [cell[0].text if len(cell) == 1 else _unwrapped(cell) if cell else "" for cell in cells]
            made.append(self._row(texts, cells, Role.RECORD if made else Role.HEADER))
        self.blocks.append(Table(made))

    def _row(self, texts: list[str], cells: list[list[Phrase]], role: Role) -> Row:
        boxes = []
        for index, (text, cell) in enumerate(zip(texts, cells, strict=True)):
            end = 0
            for phrase in cell:
                for word in phrase.words:
                    start = text.index(word.text, end)
                    end = start + len(word.text)
                    boxes.append((index, start, end, *self._place(word)))
        return Row(texts, role, pack_boxes(boxes))

    def _line_in_reading_order(self, line: list[Phrase]) -> list[Phrase]:
        if not self._mixes_directions:
            return line
        phrases = list(map(self._in_reading_order, line))
        return phrases[::-1] if self.right_to_left else phrases

    def _in_reading_order(self, phrase: Phrase) -> Phrase:
        """Each word is in logical order already; the words are from left to right."""
        if len(phrase.words) == 1 or not has_right_to_left(phrase.text):
            return phrase
        backwards = self.right_to_left or runs_right_to_left(phrase.words)
        # Numbers and signs go with a word in Latin letters before them, and else with the text around them.
        directions: list[bool] = []
        for word in phrase.words:
            if any(map(str.isalpha, word.text)):
                directions.append(has_right_to_left(word.text) is not None)
            else:
                directions.append(directions[-1] if directions else backwards)
        runs = [
            [word for _, word in run][:: -1 if right_to_left else 1]
            for right_to_left, run in groupby(
                zip(directions, phrase.words, strict=True), lambda pair: pair[0]
            )
        ]
        words = [word for run in (runs[::-1] if backwards else runs) for word in run]
        return Phrase(words, phrase.left, phrase.right, " ".join([word.text for word in words]), False)
