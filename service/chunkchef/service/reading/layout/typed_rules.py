"""Words to rules: a row of dots or dashes is a drawn line to the eye, and no text."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import groupby, zip_longest

from msgspec.structs import replace

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.spelling import has_sum
from chunkchef.service.reading.layout.words import Box, Word

_SIGNS = frozenset("-_=*")
_ENOUGH = f"{{{tol.MIN_TYPED_RULE_CHARACTERS},}}"
_DOTS = re.compile("([.·…]{2,}|…)")
# With the corners and crossings of boxes.
_DASHES = "-_=*~+─━═—–┌┬┐├┼┤└┴┘"
_is_dashes = re.compile(f"[|│]?[{_DASHES}]{_ENOUGH}[{_DASHES}|│]*").fullmatch
_BAR, _BAR_OR_TEXT = re.compile("[|│]"), re.compile("[|│]|[^|│ ]+")
_may_have_leaders = re.compile("[.·…~] ?[.·…~]").search
_may_have_rules = re.compile(
    f"[-_=*~─━═—–.·…](?:…|(?: ?[-_=*~+─━═—–.·]){{{tol.MIN_TYPED_RULE_CHARACTERS - 2}}})"
).search


def words_to_typed_rules(words: list[Word]) -> tuple[list[Word], list[Box]]:
    """The words that are text, and the rules that the others draw.

    Leaders are no text. Dashes beside text are: they mark an empty cell, a blank or a masked number.
    """
    joined = " ".join([word.text for word in words])
    if not _may_have_rules(joined):
        return words, []
    words, drawn = _without_leaders(words) if _may_have_leaders(joined) else (words, [])
    text: list[Word] = []
    dashes: list[Word] = []
    for sign, group in groupby(words, lambda word: word.text if word.text in _SIGNS else ""):
        run = list(group)
        # They may be typed with spaces between them.
        is_spaced = sign and len(run) >= tol.MIN_TYPED_RULE_CHARACTERS
        for word in run:
            (dashes if is_spaced or _is_dashes(word.text) else text).append(word)
    text, lines = _without_lines_of_dashes(text, dashes) if dashes else (text, [])
    text, walls = _without_bars(text) if lines and _BAR.search(joined) else (text, [])
    # Dots and underscores sit on the baseline, in the lower half of their box.
    levels = [(word, (word.middle + word.bottom) / 2) for word in drawn + lines]
    return text, [(word.left, y, word.right, y) for word, y in levels] + walls


def _without_leaders(words: list[Word]) -> tuple[list[Word], list[Word]]:
    """The text, and the dots that lead from one text to another or make a line."""
    cut = [_cut_at_dots(word) if _DOTS.search(word.text) else [word] for word in words]
    pieces = [piece for own in cut for piece in own]
    # Each run of dots, which may be typed with spaces between them, and the word after it.
    runs: list[tuple[list[Word], Word | None]] = []
    run: list[Word] = []
    for piece, after in zip_longest(pieces, pieces[1:]):
        if _is_dots(piece):
            run.append(piece)
            if not (after and _is_dots(after)) or _are_cells(piece, after):
                runs.append((run, after))
                run = []
    long = [run[-1] for run, after in runs if _is_leader(run, after)]
    drawn = [
        dots
        for run, after in runs
        if _is_leader(run, after) or any(_end_alike(run[-1], each) for each in long)
        for dots in run
    ]
    gone, text = set(drawn), list[Word]()
    for word, own in zip(words, cut, strict=True):
        text += [word] if gone.isdisjoint(own) else [piece for piece in own if piece not in gone]
    return text, drawn


def _is_dots(word: Word) -> bool:
    """In the fonts of some tax programs a tilde is a leader's dots. One alone means "about"."""
    return word.text != "~" and not word.text.strip(".·…~")


def _are_cells(dots: Word, after: Word) -> bool:
    """A table may say with ".." in one cell after another that it has no figure."""
    return dots.text == after.text != "." and abs(after.left - dots.right) > tol.BLANK_LINE_EMS * dots.em


def _is_leader(run: list[Word], after: Word | None) -> bool:
    """Four dots may be an ellipsis and a full stop, or mask a number, but not before an amount."""
    count = sum(len(dots.text.replace("…", "...")) for dots in run)
    leads_to_amount = after is not None and after.left > run[-1].left and has_sum(after.text) is not None
    return count + leads_to_amount >= tol.MIN_TYPED_RULE_CHARACTERS


def _end_alike(dots: Word, leader: Word) -> bool:
    """A long label leaves room for few dots, but they end where those of the lines nearby do."""
    is_near = abs(dots.top - leader.top) < 2 * tol.NEIGHBOUR_LINES * leader.em
    return is_near and abs(dots.right - leader.right) < leader.em


def _without_lines_of_dashes(text: list[Word], dashes: list[Word]) -> tuple[list[Word], list[Word]]:
    """The text, and the dashes that have a line to themselves, with the short runs under narrow heads."""
    short = [word for word in text if not word.text.strip(_DASHES)]
    text = [word for word in text if word.text.strip(_DASHES)]
    of_text, of_dashes = (sorted({(word.top + word.bottom) / 2 for word in own}) for own in (text, dashes))
    lines: list[Word] = []
    for word in dashes + short:
        is_drawn = _is_level(word, of_dashes) and not _is_level(word, of_text)
        (lines if is_drawn else text).append(word)
    return text, lines


def _is_level(word: Word, middles: list[float]) -> bool:
    reach = tol.SAME_LINE_EMS * word.em
    return bisect_left(middles, word.middle - reach) < bisect_right(middles, word.middle + reach)


def _without_bars(words: list[Word]) -> tuple[list[Word], list[Box]]:
    """The text, and the upright rules that bars draw where they stand under each other."""
    cut = [_cut_at_bars(word) if _BAR.search(word.text) else [word] for word in words]
    bars = [piece for pieces in cut for piece in pieces if _BAR.match(piece.text)]
    places = Counter([round(bar.left) for bar in bars])
    if not tol.nearly_all(sum(count for count in places.values() if count > 1), len(bars)):
        return words, []
    text = [piece for pieces in cut for piece in pieces if not _BAR.match(piece.text)]
    middles = [(bar, (bar.left + bar.right) / 2) for bar in bars]
    return text, [(x, bar.top, x, bar.bottom) for bar, x in middles]


def _cut_at_bars(word: Word) -> list[Word]:
    """Bars stand under each other only in a face whose letters are equally wide."""
    pitch = (word.right - word.left) / len(word.text)
    return [
        replace(
            word, text=piece[0], left=word.left + pitch * piece.start(), right=word.left + pitch * piece.end()
        )
        for piece in _BAR_OR_TEXT.finditer(word.text)
    ]


def _cut_at_dots(word: Word) -> list[Word]:
    """ "Total......12.00" in three. A letter is taken to be half an em wide, and the dots fill the rest."""
    texts = [text for text in map(str.strip, _DOTS.split(word.text)) if text]
    width = word.right - word.left
    letter = max(word.em / 2, width / len(word.text)) if len(texts) > 1 else 0
    widths = [0.0 if _DOTS.match(text) else letter * len(text) for text in texts]
    scale = min(1.0, max(width - word.em, width / 2) / (sum(widths) or 1))
    dots = (width - scale * sum(widths)) / (widths.count(0) or 1)
    pieces, left = [], word.left
    for text, own in zip(texts, widths, strict=True):
        pieces.append(replace(word, text=text, left=left, right=left + (scale * own if own else dots)))
        left = pieces[-1].right
    return pieces
