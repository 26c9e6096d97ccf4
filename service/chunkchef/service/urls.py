"""How the URLs of a request are shown. Any query may be a signature."""

import re
from urllib.parse import unquote

UPLOAD_SCHEME = "upload://"
HIDDEN = "***"
_LOGIN = re.compile(r"^([^/?#]*//)[^/?#]*@")
_QUERY_OR_FRAGMENT = re.compile(r"([?#]).+", re.DOTALL)
_PARAMETER = re.compile(r"(?<=[?&])([^&=]*)=([^&]*)")
_SECRET_NAME = re.compile(
    r"signature|token|secret|passw|credential|(api|access)[-_]?key|(auth|authorization|hmac|jwt|pwd)$|\bsig$",
    re.IGNORECASE,
)
# These may as well say which file it is, as in `key=2026/a.pdf` or `code=17`.
_DOUBTFUL_NAME = re.compile(r"(key|code|hash|md5|session|sign|_sig)$|^(h|hm|oh|s|st)$", re.IGNORECASE)
_OPAQUE = re.compile(r"[\w%+/=~-]{20,}")
_SHOWN_END_CHARS = 4


def without_secrets(url: str) -> str:
    if url.startswith(UPLOAD_SCHEME):
        return url
    return _QUERY_OR_FRAGMENT.sub(rf"\1{HIDDEN}", _without_login(url))


def has_hidden_part(url: str) -> bool:
    return f"//{HIDDEN}@" in url or url.endswith((f"?{HIDDEN}", f"#{HIDDEN}"))


def shown_name(file: str) -> str:
    """What a user calls a job's file: `upload://ID/a%20b.zip#c.pdf` is `a b.zip#c.pdf`."""
    url, mark, inside = file.partition("#")
    if url.startswith(UPLOAD_SCHEME):
        return unquote(url.split("/", 3)[-1]) + mark + inside
    if not url.lower().startswith(("http://", "https://")):
        return file
    address, question_mark, query = _without_login(url).partition("?")
    return address + _PARAMETER.sub(_shown_parameter, question_mark + query) + mark + inside


def _shown_parameter(parameter: re.Match[str]) -> str:
    """The query may be all that tells two files apart, so only its secrets go, and a long one's end stays."""
    name, value = parameter.groups()
    is_opaque = _OPAQUE.fullmatch(value)
    if not (_SECRET_NAME.search(name) or (is_opaque and _DOUBTFUL_NAME.search(name))):
        return parameter[0]
    return f"{name}={HIDDEN}{value[-_SHOWN_END_CHARS:] if is_opaque else ''}"


def last_name(url: str) -> str:
    """The end of the path, or else the host."""
    return unquote(_QUERY_OR_FRAGMENT.sub("", _without_login(url)).rstrip("/").rpartition("/")[2])


def _without_login(url: str) -> str:
    return _LOGIN.sub(rf"\1{HIDDEN}@", url)
