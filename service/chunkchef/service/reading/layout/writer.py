"""Writes Markdown, noting where in it each word went."""

from itertools import groupby, pairwise

from chunkchef.service.reading.markdown import pipe_table

from chunkchef.service.reading.layout.columns import Cells
from chunkchef.service.reading.layout.lines import Phrase, has_cents, has_digit, has_right_to_left
from chunkchef.service.reading.layout.words import Word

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
    def __init__(self, words: list[Word]) -> None:
        self._blocks: list[str] = []
        self._size = 0
        # The start and end of each word in the text.
        self.places: list[tuple[int, int, Word]] = []
        self._mixes_directions = has_right_to_left("".join([word.text for word in words])) is not None
        self.right_to_left = self._mixes_directions and runs_right_to_left(words)

    @property
    def text(self) -> str:
        return "\n\n".join(self._blocks)

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    def paragraph(self, lines: list[list[Phrase]]) -> None:
        if self._mixes_directions:
            lines = [self._line_in_reading_order(line) for line in lines]
        text = "\n".join([WIDE_GAP.join([phrase.text for phrase in line]) for line in lines])
        self._add(text, [phrase for line in lines for phrase in line], 0)

    def heading(self, level: int, lines: list[list[Phrase]]) -> None:
        phrases = [phrase for line in lines for phrase in self._line_in_reading_order(line)]
        self._add(f"{'#' * level} {' '.join([phrase.text for phrase in phrases])}", phrases, level)

    def table(self, rows: list[Cells], has_header: bool) -> None:
        columns = sorted({column for row in rows for column in row}, reverse=self.right_to_left)
        texts, phrases = [], []
        for row in rows:
            cells = []
            for column in columns:
                if (cell := row.get(column)) is None:
                    cells.append("")
                    continue
                if self._mixes_directions:
                    cell = list(map(self._in_reading_order, cell))
                cells.append(cell[0].text if len(cell) == 1 else _unwrapped(cell))
                phrases += cell
            texts.append(cells)
        self._add_table(pipe_table(texts, has_header=has_header), phrases)

    def _add(self, text: str, phrases: list[Phrase], position: int) -> None:
        for phrase in phrases:
            for word in phrase.words:
                start = text.index(word.text, position)
                position = start + len(word.text)
                self.places.append((self._size + start, self._size + position, word))
        self._close(text)

    def _add_table(self, text: str, phrases: list[Phrase]) -> None:
        rule_start = text.index("\n")
        rule_end = text.find("\n", rule_start + 1)
        position, size, places = 0, self._size, self.places
        for phrase in phrases:
            for word in phrase.words:
                written = word.text.replace("|", "\\|")
                start = text.index(written, position)
                if rule_start < start < rule_end:
                    start = text.index(written, rule_end)
                position = start + len(written)
                places.append((size + start, size + position, word))
        self._close(text)

    def _close(self, text: str) -> None:
        self._blocks.append(text)
        self._size += len(text) + 2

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
