"""Lines and rows to the document's blocks, in which each word keeps its box."""

from collections.abc import Callable
from statistics import median_low

from chunkchef.service.documents import Block, Heading, Paragraph, Role, Row, Table, pack_boxes
from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.directions import in_reading_order, runs_right_to_left
from chunkchef.service.reading.layout.grids import Cells
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.spelling import has_cents, has_digit, has_letters, has_right_to_left
from chunkchef.service.reading.layout.words import Word

# Between the phrases of a line that is kept whole.
WIDE_GAP = "  "
# Gives a word the box that it has on the upright page, where that is not the one it is laid out by.
OnPage = Callable[[Word], Word]
_JOINTS = {Role.TEXT: WIDE_GAP, Role.HEADING: " "}


class PageBlocks:
    """The blocks of one page so far."""

    def __init__(self, words: list[Word], size: tuple[float, float], on_page: OnPage | None) -> None:
        self.blocks: list[Block] = []
        self._size, self._on_page = size, on_page
        text = "".join([word.text for word in words])
        self._mixes_directions = not text.isascii() and has_right_to_left(text) is not None
        self.right_to_left = self._mixes_directions and runs_right_to_left(words)
        sample = words[:: len(words) // tol.SAMPLE_ROWS**2 + 1]
        self._usual_em = median_low([word.bottom - word.top for word in sample])
        self._is_mostly_bold = tol.most(sum([word.bold for word in sample]), len(sample))

    def add_text(self, lines: list[Line]) -> None:
        """As headings and paragraphs."""
        start = 0
        for end in range(1, len(lines) + 1):
            if end == len(lines) or _parts_blocks(lines[end - 1], lines[end]):
                block, start = lines[start:end], end
                if level := self._heading_level(block):
                    phrases = [phrase for line in block for phrase in self._phrases_of(line)]
                    self.blocks.append(Heading([self._row([phrases], Role.HEADING)], level))
                else:
                    self.add_paragraph(block)

    def add_paragraph(self, lines: list[Line]) -> None:
        self.blocks.append(Paragraph([self._row([self._phrases_of(line)], Role.TEXT) for line in lines]))

    def add_table(self, header: Cells, rows: list[Cells]) -> None:
        columns = sorted(set(header).union(*rows), reverse=self.right_to_left)
        made: list[Row] = []
        for row in [header, *rows]:
            cells = [row.get(column, []) for column in columns]
            if self._mixes_directions:
                cells = [[in_reading_order(phrase, self.right_to_left) for phrase in cell] for cell in cells]
            made.append(self._row(cells, Role.RECORD if made else Role.HEADER))
        self.blocks.append(Table(made))

    def _phrases_of(self, line: Line) -> list[Phrase]:
        if not self._mixes_directions:
            return line.phrases
        phrases = [in_reading_order(phrase, self.right_to_left) for phrase in line.phrases]
        return phrases[::-1] if self.right_to_left else phrases

    def _row(self, cells: list[list[Phrase]], role: Role) -> Row:
        texts, boxes, on_page, (width, height) = [], [], self._on_page, self._size
        for index, cell in enumerate(cells):
            text, before = "", None
            for phrase in cell:
                if before:
                    text += _JOINTS.get(role) or _joint(before, phrase)
                start, before = len(text), phrase
                for word in map(on_page, phrase.words) if on_page else phrase.words:
                    end, left, right = start + len(word.text), word.left / width, word.right / width
                    boxes.append((index, start, end, left, word.top / height, right, word.bottom / height))
                    start = end + 1
                text += phrase.text
            texts.append(text)
        return Row(texts, role, pack_boxes(boxes))

    def _heading_level(self, block: list[Line]) -> int:
        """0 for a paragraph. Large type may take two lines, and bold type one."""
        first = block[0]
        size = first.em / self._usual_em
        is_large = size >= tol.HEADING_SIZE
        is_bolder = first.bold and not self._is_mostly_bold and size > 1 - 2 * tol.EXACT_EMS
        if not (is_large or is_bolder) or len(block) > 1 + is_large:
            return 0
        phrases = [phrase for line in block for phrase in line.phrases]
        text = " ".join([phrase.text for phrase in phrases])
        is_one_text = len(phrases) - (not has_letters(phrases[0].text)) <= len(block)
        if (
            not is_one_text
            or len(text) > tol.MAX_HEADING_CHARACTERS
            or not has_letters(text)
            or phrases[-1].is_value
        ):
            return 0
        return 1 if size >= tol.TITLE_SIZE else 2 if is_large else 3


def _joint(before: Phrase, phrase: Phrase) -> str:
    """What stands between two phrases of a cell. A code or a name that was wrapped at its hyphen is whole."""
    end, start = before.words[-1], phrase.words[0]
    if start.top < end.middle:
        return " "
    is_cut = (
        end.text[-1] == "-"
        and end.text[-2:-1].isalnum()
        and start.text[0].isalnum()
        and not has_cents(end.text)
        and (has_digit(end.text + start.text) or start.text.istitle())
    )
    return "" if is_cut else "\n"


def _parts_blocks(above: Line, line: Line) -> bool:
    gap, sizes = line.gap, max(above.em, line.em) / min(above.em, line.em)
    if above.bold and line.bold and sizes > 1 + 2 * tol.EXACT_EMS:
        return True
    return (
        gap > tol.WRAP_GAP_EMS + tol.TIGHTER_EMS
        or sizes > tol.HEADING_SIZE
        or (above.bold != line.bold and gap > tol.SET_OFF_EMS)
    )
