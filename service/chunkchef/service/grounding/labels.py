"""How well a value's label, such as "Total due:", fits its field's name. A group's is `Role.LABEL`."""

import re
from collections.abc import Sequence
from functools import lru_cache

from chunkchef.service.documents import Role
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.rows import Hit, IndexedRow

LABEL_REACH_CHARS = 60
CACHED_NAMES = 1024
# A word this long also counts at the start or end of a longer one: Rechnungsdatum.
MIN_STEM_LETTERS = 5
# What a label is worth on the value's own line, as its column's name, and just above it.
BESIDE_SCORE = 3.0
COLUMN_SCORE = 2.5
ABOVE_SCORE = 1.5
# Each word of a label that the name lacks makes it fit a little less: "Total" beats "Total tax".
EXTRA_WORD_COST = 0.05
# A label this alike has every word of the name, and few others.
FULL_LIKENESS = 0.9

# Schemas are mostly in English, whatever the documents are in.
_SYNONYMS = (
    "total gross gesamt gesamtbetrag summe brutto bruttosumme endbetrag totale totaal ttc "
    "итого всего 合計 合计 总计",
    "subtotal net netto nettobetrag zwischensumme ht subtotaal neto liquido base 小計 小计",
    "amount betrag importe valor montant importo bedrag сумма 金額 金额",
    "tax vat mwst ust steuer iva tva btw gst imposto ндс налог 税額 税额",
    "date dated datum fecha data дата от 日付 日期",
    "due payable fallig zahlbar vencimiento vencimento echeance scadenza vervaldatum срок 期限",
    "number no nr num id nummer numero номер 番号 号码 编号",
    "invoice bill rechnung factura fatura facture fattura factuur счет 請求 发票",
    "order po bestellung auftrag pedido commande ordine заказ 注文 订单",
    "customer buyer client kunde kaufer cliente klant покупатель 客户",
    "supplier seller vendor lieferant verkaufer proveedor fornecedor fournisseur поставщик 供应",
    "quantity qty qte qtd qtde menge anzahl cantidad quantidade quantite quantita aantal количество кол 数量",
    "price rate preis precio preco prix prezzo prijs цена 単価 单价",
    "delivery shipping lieferung versand entrega envio livraison доставка",
    "document beleg dokument documento",
)
_MEANINGS = {word: words for line in _SYNONYMS if (words := frozenset(line.split())) for word in words}
_ENGLISH = {word: line.split()[0] for line in _SYNONYMS for word in line.split()}
# They add nothing to a label: "Invoice no." is the number, but "Customer no." is not.
_DOCUMENT_KINDS = frozenset(("invoice", "receipt", "statement"))
_IDLE_WORDS = _DOCUMENT_KINDS | {"document", "grand", "eur", "usd", "gbp"}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# The label of a value starts after the figure before it.
_EARLIER_VALUE = re.compile(r".*\d(?![\d.,]* ?%)(?=.*[^\W\d]{2})", re.DOTALL)


def label_fit(name: str, hit: Hit, rows: Sequence[IndexedRow]) -> float:
    row = hit.row
    score = BESIDE_SCORE * likeness(name, label_beside(hit))
    if row.role is not Role.HEADER:
        score = max(score, COLUMN_SCORE * likeness(name, hit.column_name))
    if row.at:
        above = rows[row.at - 1]
        label = above.cells[hit.cell] if row.names and above.names == row.names else " ".join(above.cells)
        score = max(score, ABOVE_SCORE * likeness(name, label[-LABEL_REACH_CHARS:]))
    return score


def label_beside(hit: Hit) -> str:
    """What stands before a value in its row."""
    cells = hit.row.cells
    beside = " ".join([*cells[: hit.cell], cells[hit.cell][: hit.start]])[-LABEL_REACH_CHARS:]
    earlier = _EARLIER_VALUE.match(beside)
    return beside[earlier.end() :] if earlier else beside


@lru_cache(maxsize=CACHED_NAMES)
def likeness(name: str, label: str) -> float:
    """The share of the name's words that the label has, in any language."""
    printed = [word for word in _words(label) if not word.isdigit()] + ["number"] * (
        "#" in label or "№" in label
    )
    meanings = [_MEANINGS.get(word, frozenset((word,))) for word in _words(name)]
    matched = sum(any(_has(word, meaning) for word in printed) for meaning in meanings)
    return matched / len(meanings) / (1 + EXTRA_WORD_COST * max(len(printed) - matched, 0)) if matched else 0


@lru_cache(maxsize=CACHED_NAMES)
def is_label_of(name: str, label: str) -> bool:
    """Whether the two say the same and no more, in any language: `invoice_date` and "Rechnungsdatum"."""
    own, printed = english_words(name), english_words(label)
    are_of_one_document = len((own | printed) & _DOCUMENT_KINDS) <= 1
    return are_of_one_document and _gist(own) == _gist(printed) != set()


def english_words(text: str) -> set[str]:
    words = [*_words(text), *["number"] * ("#" in text or "№" in text)]
    return {_ENGLISH.get(part, part) for word in words if not word.isdigit() for part in _parts_of(word)}


def _parts_of(word: str) -> tuple[str, ...]:
    """Both words of "Rechnungsnummer", if both are known."""
    for at in range(1, len(word)) if word not in _ENGLISH else ():
        for first in (word[:at], word[:at].removesuffix("s")):
            if len(first) >= MIN_STEM_LETTERS and first in _ENGLISH and word[at:] in _ENGLISH:
                return first, word[at:]
    return (word,)


def _gist(words: set[str]) -> set[str]:
    """A bare "Invoice" stands before the number, and "Invoice amount" before the total."""
    gist = words - _IDLE_WORDS
    if not words.isdisjoint(_DOCUMENT_KINDS) and gist <= {"amount"}:
        return {"total" if gist else "number"}
    return gist - {"amount"} if gist & {"total", "subtotal"} else gist


def _has(word: str, meaning: frozenset[str]) -> bool:
    if word in _MEANINGS or word in meaning:
        return word in meaning
    return any(
        len(stem) >= MIN_STEM_LETTERS and (word.startswith(stem) or word.endswith(stem)) for stem in meaning
    )


def _words(text: str) -> list[str]:
    return words_of(_CAMEL_HUMP.sub(" ", text))
