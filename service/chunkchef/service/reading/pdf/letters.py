"""Makes words of single letters, where the order in the file cannot be taken as it comes."""

import math
import re
import unicodedata
from enum import IntEnum
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.reading.layout import Box, Word, has_right_to_left
from chunkchef.service.reading.notation import struck
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.superscripts import is_raised, with_superscript

UNMAPPED = "\ufffd"
STRUCK = "~~"
# PDFium writes either for a hyphen at the end of a line, and leaves out the line break.
LINE_END_HYPHENS = "\x02\ufffe"
# Narrower than a space, wider than the gap between letters that do not join.
SPACE_EMS = 0.21
# Smaller type looks like a speck or a grey line.
MIN_TYPE_POINTS = 1.5

needs_cleaning = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad¨´¸ˆˇ˜ƟƩƫŌƞ\u1680\u200e\u200f\u2028-\u202e\u205f"
    "\ud800-\udfff\uf0a7\uf0a8\uf0b7\uf0d8\uf0fb-\uf0fe\ufb00-\ufdff\ufe70-\ufeff\ufffe\uffff]"
).search
_CLEANING = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), *range(0xFDD0, 0xFDF0), 0xFFFF], UNMAPPED),
    **dict.fromkeys([0x1680, 0x200E, 0x200F, *range(0x2028, 0x202F), 0x205F, 0xFEFF]),
    **dict.fromkeys(map(ord, LINE_END_HYPHENS + "\xad"), "-"),
    # Word's bullets, in the Symbol and Wingdings fonts.
    **dict.fromkeys([0xF0A7, 0xF0B7, 0xF0D8], "•"),
    # Its check boxes, in Wingdings.
    0xF0A8: "☐",
    0xF0FB: "✗",
    0xF0FC: "✓",
    0xF0FD: "☒",
    0xF0FE: "☑",
}
# What Windows' PDF printer calls the ligatures of Calibri, as in "quanƟty".
_MISNAMED_LIGATURES = {"Ɵ": "ti", "Ʃ": "tt", "ƫ": "tti", "Ō": "ft", "ƞ": "tf"}
_MISNAMED_LIGATURE = re.compile("(?<=[a-z])[ƟƩƫŌƞ]|(?<=[A-Z])[ƟƩƫŌƞ](?=[a-z])|Ɵ(?=[a-z])")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_LEFT_TO_RIGHT_RUN = re.compile(r"[$€£%]?[A-Za-zÀ-ɏ\d]+(?:[.,:/+\-@_&'٫٬]+[A-Za-zÀ-ɏ\d]+)*[$€£%]?")
_LEADING_BRACKET = re.compile(r"^[)\]]")
_TRAILING_BRACKET = re.compile(r"(?<=\w)[(\[](?=\W*$)|(?<=[%.])[(\[]$")
_MIRRORED = str.maketrans("()[]", ")(][")
# TeX prints an accent as a letter of its own, over the next.
_ACCENTS = dict(zip("`´ˆ˜¨ˇ¸", "\u0300\u0301\u0302\u0303\u0308\u030c\u0327", strict=True))
_LAM = "\u0644"


class WritingMode(IntEnum):
    LEVEL = 0
    # Upright letters, one below the other.
    VERTICAL = 1
    # Such as a watermark.
    SLANTED = 2


class Direction(Struct, frozen=True, order=True):
    """Words of one direction are laid out together."""

    writing: WritingMode
    quarters: int


UPRIGHT = Direction(WritingMode.LEVEL, 0)
# Laid out like text that runs down the page, its lines go from right to left as they should.
DOWNWARDS = Direction(WritingMode.VERTICAL, 3)


class LetterStyle(Struct, frozen=True, gc=False):
    direction: Direction
    frame: Frame
    top: float
    bottom: float
    bold: bool
    # As in `FontLook`.
    signs: dict[str, str]

    @property
    def em(self) -> float:
        return self.bottom - self.top


class Letter(Struct, frozen=True, gc=False):
    text: str
    box: Box
    style: LetterStyle
    is_struck: bool = False


def split_words(letters: list[Letter]) -> list[tuple[Direction, Word]]:
    """The words of letters that have no space between them in the file, but may on the page."""
    return _words(
        [(piece, "".join([letter.text for letter in piece])) for piece in _pieces(_accented(letters))]
    )


def _accented(letters: list[Letter]) -> list[Letter]:
    joined: list[Letter] = []
    for letter in letters:
        if joined and (mark := _ACCENTS.get(joined[-1].text)):
            left, _, right, _ = joined[-1].box
            whole = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + mark)
            if len(whole) == 1 and letter.box[0] < (left + right) / 2 < letter.box[2] and left < right:
                joined[-1] = replace(letter, text=whole)
                continue
        joined.append(letter)
    return joined


def right_to_left_words(letters: list[Letter]) -> list[tuple[Direction, Word]]:
    """The words of a line, by where its letters stand: the file's order and PDFium's repair of it vary."""
    pieces = [piece for line in _lines(letters) for piece in _pieces_by_place(_ligatures_joined(line))]
    return _marks_joined(_words([(piece, _in_logical_order(piece)) for piece in pieces]))


def overprinted_words(letters: list[Letter]) -> list[tuple[Direction, Word]]:
    """The words of a line that was printed in several passes, each with some of its letters."""
    pieces = [
        piece
        for line in _lines(letters)
        for piece in _pieces_by_place(_printed_once(_ligatures_joined(line)))
    ]
    return _marks_joined(_words([(piece, "".join([letter.text for letter in piece])) for piece in pieces]))


def _marks_joined(words: list[tuple[Direction, Word]]) -> list[tuple[Direction, Word]]:
    joined = words[:1]
    for direction, word in words[1:]:
        own, before = joined[-1]
        whole = with_superscript(before, word) if own == direction else None
        if whole and not has_right_to_left(whole.text):
            joined[-1] = direction, whole
        else:
            joined.append((direction, word))
    return joined


def _lines(letters: list[Letter]) -> list[list[Letter]]:
    lines: list[list[Letter]] = []
    for letter in sorted(letters, key=lambda letter: (letter.style.direction, letter.style.bottom)):
        style, first = letter.style, lines[-1][0].style if lines else None
        if first and first.direction == style.direction and style.bottom - first.bottom < style.em / 2:
            lines[-1].append(letter)
        else:
            lines.append([letter])
    return lines


def _printed_once(line: list[Letter]) -> list[Letter]:
    kept: list[Letter] = []
    ends: dict[str, float] = {}
    for letter in sorted(line, key=lambda letter: letter.box[0]):
        left, _, right, _ = letter.box
        if (left + right) / 2 >= ends.get(letter.text, -math.inf):
            kept.append(letter)
            ends[letter.text] = right
    return kept


def _pieces_by_place(line: list[Letter]) -> list[list[Letter]]:
    pieces: list[list[Letter]] = [[]]
    reach = 0.0
    for letter in sorted(line, key=lambda letter: letter.box[0] + letter.box[2]):
        is_space = letter.text.isspace()
        if (
            is_space
            or letter.box[0] - reach > SPACE_EMS * letter.style.em
            or (pieces[-1] and (_changes_script(pieces[-1], letter) or _looks_apart(pieces[-1][-1], letter)))
        ):
            pieces.append([])
        if not is_space:
            reach = max(reach, letter.box[2]) if pieces[-1] else letter.box[2]
            pieces[-1].append(letter)
    return [piece for piece in pieces if piece]


def _changes_script(piece: list[Letter], letter: Letter) -> bool:
    """In "שלום INV", word processors store the space after INV, so only the script parts the two."""
    before = piece[-1].text
    return (
        before.isalpha()
        and letter.text.isalpha()
        and before.isascii() != letter.text.isascii()
        and (bool(has_right_to_left(before + letter.text)))
    )


def _ligatures_joined(letters: list[Letter]) -> list[Letter]:
    joined = []
    for _, group in groupby(letters, lambda letter: letter.box):
        same = list(group)
        text = "".join([letter.text for letter in same])
        # PDFium reverses the letters of one glyph with all the rest, unless it took the glyph apart itself.
        is_reversed = has_right_to_left(text) and not (
            len(text) == 2 and text[0] == _LAM and text[1] in "اأإآ"
        )
        joined.append(replace(same[0], text=text[::-1] if is_reversed else text))
    return joined


def _in_logical_order(letters: list[Letter]) -> str:
    shown = "".join([letter.text for letter in letters])
    if not has_right_to_left(shown) and shown[0] not in ".,:;،؛" and sum(map(shown.count, "()[]")) != 1:
        text = shown
    else:
        backwards = "".join(
            [letter.text[:: 1 if has_right_to_left(letter.text) else -1] for letter in letters[::-1]]
        )
        text = _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], backwards)
    # Files disagree on whether a mirrored bracket is stored as it looks or as it is meant.
    for bracket in (_LEADING_BRACKET, _TRAILING_BRACKET):
        text = bracket.sub(lambda found: found[0].translate(_MIRRORED), text) if len(text) > 1 else text
    return text


def _pieces(letters: list[Letter]) -> list[list[Letter]]:
    pieces: list[list[Letter]] = []
    for letter in letters:
        if pieces and _follows(pieces[-1][-1], letter):
            pieces[-1].append(letter)
        else:
            pieces.append([letter])
    return pieces


def _follows(before: Letter, letter: Letter) -> bool:
    style = letter.style
    if before.style.direction != style.direction:
        return False
    if style.direction.writing is WritingMode.SLANTED:
        return True
    if _looks_apart(before, letter):
        return False
    em = max(style.em, before.style.em)
    # A footnote mark after a number must not become its last digit.
    shift = 0.15 if before.text.isdigit() and letter.text.isdigit() else 0.6
    gap = max(letter.box[0] - before.box[2], before.box[0] - letter.box[2])
    return abs(style.bottom - before.style.bottom) <= shift * em and gap < 0.6 * em


def _looks_apart(before: Letter, letter: Letter) -> bool:
    return before.is_struck != letter.is_struck or (
        before.style is not letter.style
        and (
            (before.style.em < MIN_TYPE_POINTS) != (letter.style.em < MIN_TYPE_POINTS)
            or _is_superscript(letter, before)
            or _is_superscript(before, letter)
        )
    )


def _is_superscript(mark: Letter, base: Letter) -> bool:
    return (mark.text.isalnum() or mark.text in "+-()") and is_raised(
        mark.style.top, mark.style.bottom, base.style.top, base.style.bottom
    )


def _words(pieces: list[tuple[list[Letter], str]]) -> list[tuple[Direction, Word]]:
    words = []
    for letters, raw in pieces:
        if text := _cleaned(raw):
            style = letters[0].style
            text = struck(text) if letters[0].is_struck else text
            left, right = min(letter.box[0] for letter in letters), max(letter.box[2] for letter in letters)
            words.append((style.direction, Word(text, left, style.top, right, style.bottom, style.bold)))
    return words


def _cleaned(text: str) -> str:
    if not needs_cleaning(text):
        return text
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace").translate(_CLEANING)
    text = _MISNAMED_LIGATURE.sub(lambda found: _MISNAMED_LIGATURES[found[0]], text)
    return _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text).strip()


def without_columns(words: list[Word], frame: Frame) -> tuple[list[Word], list[Word]]:
    """Parts upright words from vertical writing, which comes as single letters, each under the last."""
    runs: list[list[Word]] = []
    for word in words:
        if runs and _stands_under(word, runs[-1][-1]):
            runs[-1].append(word)
        else:
            runs.append([word])
    turned = Frame(bounds=frame.bounds, quarters=DOWNWARDS.quarters)
    level, columns = [], []
    for run in runs:
        first = run[0]
        if len(run) < 4 or first.right <= first.left:
            level += run
        else:
            box = turned.box_from(frame, (first.left, first.top, first.right, run[-1].bottom))
            columns.append(Word("".join([word.text for word in run]), *box))
    return level, columns


def _stands_under(word: Word, above: Word) -> bool:
    em = word.bottom - word.top
    return (
        len(word.text) == len(above.text) == 1
        and not (word.text.isascii() and above.text.isascii())
        and abs(word.left - above.left) < 0.7 * em
        and 0.3 * em < word.top - above.top < 1.1 * em
    )
