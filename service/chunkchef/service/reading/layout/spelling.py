"""What a text is, as far as its letters, digits and signs tell. No rule here knows a word of any language."""

import re
from functools import partial

CURRENCY_SIGNS = "$€£¥₹₩₽"
COLONS = (":", "：")

# "2 Mar 26", "2. März 2026" and "March 2, 2026".
_DATE = r"\d\d?[-. ]+[^\W\d]{3,9}[-., ]+(?:19|20)?\d\d|[^\W\d]{3,9}\.? \d\d?, ?(?:19|20)\d\d"
# "2025", "12/2025" and "31.12.2025".
_DAY = r"(?:\d\d?[./-]){0,2}(?:19|20)\d\d"
# An amount, count, date or time, perhaps with a currency or a short unit; or a dash in place of one.
is_value = re.compile(
    # The rest covers these first two lines, which settle plain figures and texts without any much sooner.
    r"[0-9][0-9.,/-]*[0-9]|"
    r"(?=[^\d–—]*+.)(?:"
    rf"(?:[A-Z]{{3}} |[A-Z]{{0,2}}[{CURRENCY_SIGNS}] ?|RM ?|[-+−–(△▲<>~] ?){{0,3}}"
    r"[.,]?\d(?:[\d.,'’/:\- ]*\d)?[.,\- ]{0,3}"
    rf"(?:[%‰)*{CURRENCY_SIGNS}] ?|[^\W\d]{{1,3}}[.²³]?)?\)?(?: ?%)?"
    rf"|(?:[{CURRENCY_SIGNS}] ?)?[–—](?: ?%)?|{_DATE})"
).fullmatch
# "1,200.50" and "4,20 €", but not "01.02.2025".
has_cents = re.compile(r"[^.,]*+(?:[.,]\d{3})*[.,]\d\d(?![\d.,])").match
# Also "$12" and "1,200".
has_sum = re.compile(rf"[^.,]*+(?:[.,]\d{{3}})*[.,]\d{{2,3}}(?![\d.,])|.*[{CURRENCY_SIGNS}]").match
is_count = re.compile(r"\d{1,3}").fullmatch
has_digit = re.compile(r"\d").search
without_digits = partial(re.compile(r"\d").sub, "")
has_letters = re.compile(r"[^\W\d]{2}").search
# A value that can head a column: "2025*", "1.1.2025 - 31.3.2025", "2024/25", "30-60".
is_period = re.compile(rf"{_DAY}(?:[/-]\d{{2,4}}| ?- ?{_DAY})?\**|\d{{1,3}} ?- ?\d{{1,3}}|{_DATE}").fullmatch
# Two words of a date or a time: "Mar 12", "12 MAR", "Mar 2026", "10:30 AM".
is_day_or_hour = re.compile(
    r"[^\W\d]{3} \d{1,4},?|\d\d?,? (?:[^\W\d]{3}|\d{4})|[\d:]{4,} [APap][Mm]"
).fullmatch
# The number of an article or a document, unlike "PM10" or "FY2025".
has_reference = re.compile(r"\d{5}|\b[A-Z](?![A-Z-]*(?:19|20)\d\d)(?:[A-Z-]*\d){3}").search
# "Customer: Northwind", or the label alone.
is_labelled = re.compile(r"[^\d:：]{2,40}+(?::(?: |$)|：)").match
# A house number or a postal code, beside a name.
is_address_line = re.compile(
    r"(?=\D*+\d)(?:\d{1,6}\w{0,2},? \D{4}.*|[^\d:]{4,} \d{1,6} ?\w?,?|.*\b\d{4,6}\b,? \D{3,}"
    r"|\D+,.* \d{5}(?:-\d{4})?|.*\b[A-Z]{1,2}\d\w? \d[A-Z]{2})"
).fullmatch
# Those of symbol fonts are in the private use area.
is_bullet = re.compile("[•◦▪▫■●○‣⁃·➢➤►\uf020-\uf0ff]").fullmatch
# "2.1", "(a)", "iv." or a sign.
is_list_marker = re.compile(
    r"\(?(?:\d{1,2}(?:\.\d{1,2})*\.?|\d{1,3}\)|[^\W\d][.)]|[ivx]{1,6}[.)])|[^\w\s]"
).fullmatch
is_footnote_mark = re.compile(r"(?:\(\d\) ?|[*†‡])+").fullmatch
has_ideographs = re.compile("[\u2e80-\u9fff]").search
has_right_to_left = re.compile(
    "[\u05d0-\u05f4\u0620-\u064a\u066e-\u06d3\u06fa-\u07ff\u08a0-\u08c9\ufb1d-\ufdff\ufe70-\ufefc]"
).search
