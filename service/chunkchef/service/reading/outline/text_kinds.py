"""What the words of a line or cell say about it: whether it is prose, names a sum, or is like another."""

import re

# A line of prose has this many words, and this many for each figure in it.
MIN_PROSE_WORDS = 6
MIN_WORDS_A_FIGURE = 15
MAX_LABEL_CHARS = 120
# A longer line that ends in a full stop is a sentence. A shorter one may be "Harbor Freight Inc."
MAX_DOTTED_LABEL_CHARS = 40

_SUM_WORDS = (
    "total totals subtotal subtotals sum balance forward vat tax gst rounding summe zwischensumme gesamt "
    "gesamtbetrag gesamtsumme nettobetrag rechnungsbetrag übertrag saldo mwst ust totale totales totaal "
    "subtotaal suma soma iva tva btw solde report итого итог всего ндс остаток anfangssaldo endsaldo "
    "kontostand saldovortrag оборот обороты 합계 소계 المجموع"
)
_WORDS_BESIDE_SUMS = (
    "grand sub net gross amount due page carried brought opening closing for of incl excl sales invoice "
    "netto brutto general général geral sous ht ttc a à pagar payer к оплате по eur usd gbp previous new "
    "beginning starting ending start end on as at b f c alter neuer am vom initial final anterior atual "
    "actual inicial ancien nouveau précédent au créditeur débiteur входящий исходящий на начало конец за "
    "период периода"
)
_SUMS = frozenset(_SUM_WORDS.split())
# With one of these, a sum may stand at any page's foot or head, and more rows follow.
_RUNNING_SUM_WORDS = (
    "subtotal subtotals sub sous zwischensumme subtotaal page carried brought forward übertrag report "
    "balance saldo solde anfangssaldo saldovortrag kontostand остаток 소계"
)
_RUNNING_SUMS = frozenset(_RUNNING_SUM_WORDS.split())
_SUM_PHRASE = _SUMS | frozenset(_WORDS_BESIDE_SUMS.split())
_DUE_WORDS = frozenset(("due", "pay", "payable", "zahlen", "pagar", "payer", "оплате"))
_DUE_PHRASE = _SUM_PHRASE | _DUE_WORDS | {"to", "zu"}
_TOTAL_WORDS = frozenset(("total", "subtotal", "summe", "totale", "totaal", "итого", "всего"))
_TITLES = ({"tax", "invoice"}, {"vat", "invoice"}, {"gst", "invoice"})
_UNSPACED_SUM = re.compile("(?:期初|期末)?(?:合計|小計|合计|小计|总计|總計|余额|残高|消費税)")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]+")
_FIGURE = re.compile(r"\d\S*")
_DIGITS = re.compile(r"\d+")


def is_prose(line: str) -> bool:
    words = len(line.split())
    if not line.isascii():
        # Scripts without spaces have about two characters to a word.
        words += len(_UNSPACED.findall(line)) // 2
    if words < MIN_WORDS_A_FIGURE:
        return words >= MIN_PROSE_WORDS and not _DIGITS.search(line)
    return words >= MIN_WORDS_A_FIGURE * len(_FIGURE.findall(line))


def may_be_label(text: str) -> bool:
    most = MAX_DOTTED_LABEL_CHARS if text.endswith((".", "。")) else MAX_LABEL_CHARS
    return 0 < len(text) <= most


def may_name_sum(text: str) -> bool:
    """False of nearly all that is no sum, and much quicker than `names_sum`."""
    if (first := _WORD.search(text)) is None:
        return False
    if (word := first[0]).lower() in _SUM_PHRASE:
        return True
    # A sum's word may be a part of "期末余额", or follow a date such as "1 мая" in the next cell.
    return not word.isascii() and (text[0].isdigit() or _UNSPACED.search(word) is not None)


def names_sum(text: str) -> bool:
    """True of "Net total" and "VAT 19%", but not of "Total Care shampoo"."""
    if len(text) > MAX_LABEL_CHARS or not may_name_sum(text):
        return False
    words = _words(text)
    return words <= _SUM_PHRASE and words not in _TITLES and not _SUMS.isdisjoint(words)


def names_final_sum(text: str) -> bool:
    """True of "Total" and "VAT", but not of "Page total" or "Carried forward"."""
    return names_sum(text) and _RUNNING_SUMS.isdisjoint(_words(text))


def names_sum_of(text: str, label: str) -> bool:
    """True of "Total North" and the label "North", but not of "North carried forward"."""
    is_named = f" {label.strip('*: ')} ".casefold() in f" {text.replace(':', ' ')} ".casefold()
    return is_named and _RUNNING_SUMS.isdisjoint(_words(text) - {"subtotal"})


def may_name_total(text: str, *, ends_list: bool) -> bool:
    """True of "Net pay" and "Amount due", and of "Total deposits" at a list's end."""
    if (first := _WORD.search(text)) is None or (word := first[0].lower()) not in _DUE_PHRASE:
        return False
    words = _WORD.findall(text.lower())
    is_due = not _DUE_WORDS.isdisjoint(words) and _DUE_PHRASE.issuperset(words)
    return is_due or (ends_list and word in _TOTAL_WORDS)


def mentions_sum(text: str) -> bool:
    return not _SUMS.isdisjoint(_words(text))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower() if text.isascii() else _UNSPACED_SUM.sub(" total ", text.lower())))


def shape_of(text: str) -> str:
    """What texts of one kind share: "Unit 9" for "Unit 118" and "Unit 560 continued".

    For a text without figures it is only its style: capitals, bold, or a colon at its end.
    """
    if figure := _FIGURE.search(text):
        return _DIGITS.sub("9", text[: figure.end()].strip("*").rstrip(".,:"))
    return "A" * text.isupper() + "*" * text.startswith("*") + ":" * text.endswith(":")


def is_numbered(shape: str) -> bool:
    return "9" in shape
