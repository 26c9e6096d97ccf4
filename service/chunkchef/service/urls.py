"""How the URLs of a request are shown. Any query may be a signature, so it counts as a secret."""

import re
from urllib.parse import unquote

UPLOAD_SCHEME = "upload://"
HIDDEN = "***"
_LOGIN = re.compile(r"^([^/?#]*//)[^/?#]*@")
_QUERY_OR_FRAGMENT = re.compile(r"([?#]).+", re.DOTALL)


def without_secrets(url: str) -> str:
    if url.startswith(UPLOAD_SCHEME):
        return url
    return _QUERY_OR_FRAGMENT.sub(rf"\1{HIDDEN}", _without_login(url))


def has_hidden_part(url: str) -> bool:
    return f"//{HIDDEN}@" in url or url.endswith((f"?{HIDDEN}", f"#{HIDDEN}"))


def shown_name(file: str) -> str:
    """What a user calls a job's file: `upload://ID/a%20b.zip#c.pdf` is `a b.zip#c.pdf`."""
    if not file.startswith(UPLOAD_SCHEME):
        return _without_login(file)
    url, mark, inside = file.partition("#")
    return unquote(url.split("/", 3)[-1]) + mark + inside


def last_name(url: str) -> str:
    """The end of the path, or else the host."""
    return unquote(_QUERY_OR_FRAGMENT.sub("", _without_login(url)).rstrip("/").rpartition("/")[2])


def _without_login(url: str) -> str:
    return _LOGIN.sub(rf"\1{HIDDEN}@", url)
