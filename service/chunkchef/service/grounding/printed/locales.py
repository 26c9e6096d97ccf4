"""Month names and currency signs, from Babel's locale data, which is loaded only as far as needed."""

from contextlib import suppress
from functools import cache, lru_cache

from chunkchef.service.grounding.printed.words import squeeze

LANGUAGES = (
    *("en", "de", "es", "pt", "fr", "ru", "it", "nl", "pl", "uk", "cs", "tr"),
    *("sv", "da", "nb", "fi", "ro", "hu", "el", "id", "ar", "de_AT"),
)
CACHED_WORDS = 4096
# Signs in daily use that the locale data does not list.
_COMMON_SIGNS = {
    "RUB": ("руб", "р."),
    "CNY": ("元", "RMB", "￥"),
    "JPY": ("円",),
    "KRW": ("원",),
    "INR": ("Rs",),
}


@lru_cache(maxsize=CACHED_WORDS)
def month_of(word: str) -> int:
    """The month that `word` names or abbreviates, from 1; or 0."""
    folded = squeeze(word)
    return next((month for language in LANGUAGES if (month := _months(language).get(folded))), 0)


@cache
def _months(language: str) -> dict[str, int]:
    from babel import Locale

    names = {
        squeeze(name.split()[-1]): month
        for context in Locale.parse(language).months.values()
        for width in ("wide", "abbreviated")
        for month, name in context[width].items()
    }
    # People shorten months as they like.
    return {name[:size]: month for name, month in names.items() for size in (len("Sep"), len("Sept"))} | names


@lru_cache(maxsize=CACHED_WORDS)
def signs_of(currency: str) -> tuple[str, ...]:
    """What documents print for an ISO 4217 code, abroad and at home; nothing if it is no such code."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_territory_currencies

    # A code begins with its country's, unless several share it, as they do EUR.
    english, country = Locale("en"), currency[:2]
    if currency not in english.currency_symbols and currency not in get_territory_currencies(country):
        return ()
    signs = [english.currency_symbols.get(currency), english.currencies.get(currency)]
    with suppress(UnknownLocaleError):
        signs.append(Locale.parse(f"und_{country}").currency_symbols.get(currency))
    signs += _COMMON_SIGNS.get(currency, ())
    return tuple(dict.fromkeys(sign for sign in signs if sign and sign != currency))


def are_different_currencies(first: str, second: str) -> bool:
    """Each is a sign or three capitals. `$` may be any dollar; capitals that are no code say nothing."""
    spellings = [{name, *signs_of(name)} for name in (first, second)]
    if first.isalpha() and second.isalpha():
        return first != second and all(len(each) > 1 for each in spellings)
    if any(name.isalpha() and not signs_of(name) for name in (first, second)):
        return False
    return not {name[-1] for name in spellings[0] if not name.isalpha()} & {name[-1] for name in spellings[1]}


@cache
def codes_of(sign: str) -> tuple[str, ...]:
    """The codes that a lone currency sign stands for in English."""
    from babel import Locale

    return tuple(code for code, symbol in Locale("en").currency_symbols.items() if symbol == sign)
