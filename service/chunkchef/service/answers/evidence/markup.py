"""Every format as lines, with table rows between pipes. As long as the text itself, so offsets hold."""

import html
import json
import re
from collections import Counter

from msgspec import Struct

from chunkchef.service.documents import TextFormat

# Pads what came out shorter than its source, and is passed over by the matcher.
FILLER = "\0"
# Stands for a pipe that parts no cells.
PLAIN_PIPE = "\x01"

_HTML_START = re.compile(r"<(?:table|br)\b", re.IGNORECASE)
_HTML_TABLE = re.compile(r"<table\b.*?(?:</table>|\Z)|<br ?/?>", re.IGNORECASE | re.DOTALL)
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<[!?][^<>]*>"
    r"""|<(?P<closing>/?)(?P<name>[^\W\d][^\s<>/]*+)(?P<attributes>(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+)>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_COLUMN_SPAN = re.compile(r"colspan=[\"']?(\d)", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};")
_BLOCK_TAG = re.compile(r"p|div|li|dt|br|h[1-6]|caption|ul|ol|section|article|pre|blockquote")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{},]')
_JSON_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]')
_FLAT = str.maketrans("\n\r\t|", f"   {PLAIN_PIPE}")


class View(Struct, frozen=True, kw_only=True):
    text: str
    # Records of XML or JSON: by the offset of each one's line, the list that it is in.
    records: dict[int, str] = {}


def view_of(text: str, text_format: TextFormat) -> View:
    if text_format is TextFormat.XML:
        return _xml_view(text)
    if text_format is TextFormat.HTML:
        return View(text=_html_lines(text))
    if text_format is TextFormat.TEXT:
        return _json_view(text) if _JSON_START.match(text) else View(text=text)
    text = text.replace("\\|", FILLER + PLAIN_PIPE)
    if _HTML_START.search(text):
        text = _HTML_TABLE.sub(_html_in_markdown, text)
    return View(text=text)


def readable(text: str) -> str:
    return text.replace(FILLER, "").replace(PLAIN_PIPE, "|")


def _html_in_markdown(match: re.Match[str]) -> str:
    return _html_lines(match[0]) if match[0][1] in "tT" else " " * len(match[0])


def _html_lines(text: str) -> str:
    parts: list[str] = []
    at = skipped_columns = 0
    in_row = False
    for tag in _TAG.finditer(text):
        parts.append(_decoded(text[at : tag.start()]))
        name, mark = (tag["name"] or "").lower(), ""
        if name in ("td", "th") and not tag["closing"]:
            mark = " |" + "|" * skipped_columns
            span = _COLUMN_SPAN.search(tag["attributes"])
            skipped_columns = int(span[1]) - 1 if span else 0
        elif name in ("tr", "table"):
            mark = (" |" + "|" * skipped_columns if in_row else "") + ("\n" if name == "tr" else "\n\n")
            in_row, skipped_columns = name == "tr" and not tag["closing"], 0
            mark = mark if in_row or name == "table" else mark.rstrip("\n")
        elif not in_row and _BLOCK_TAG.fullmatch(name):
            mark = "\n"
        parts.append(mark[-len(tag[0]) :].ljust(len(tag[0])))
        at = tag.end()
    return "".join([*parts, _decoded(text[at:])])


def _decoded(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]).ljust(len(entity[0]), FILLER), text)
    return text.translate(_FLAT)


class _Branch(Struct):
    """An element or object that holds others."""

    path: str
    start: int
    end: int = 0
    has_fields: bool = False


def _xml_view(text: str) -> View:
    parts: list[str] = []
    branches: list[_Branch] = []
    lists: set[str] = set()
    stack: list[tuple[_Branch, Counter[str]]] = [(_Branch("", 0), Counter())]
    at = 0
    for tag in _TAG.finditer(text):
        parts += [_decoded(text[at : tag.start()]), _xml_tag(tag)]
        at = tag.end()
        is_empty = (tag["attributes"] or "").endswith("/")
        if tag["name"] and not tag["closing"]:
            stack[-1][0].has_fields = True
            path = f"{stack[-1][0].path.rpartition('/')[2]}/{tag['name']}"
            stack.append((_Branch(path, tag.start(), has_fields="=" in tag["attributes"]), Counter()))
        if (tag["closing"] or is_empty) and len(stack) > 1:
            branch, _ = stack.pop()
            if branch.has_fields:
                branch.end = at
                branches.append(branch)
                siblings = stack[-1][1]
                siblings[branch.path] += 1
                if siblings[branch.path] > 1:
                    lists.add(branch.path)
    lines = "".join([*parts, _decoded(text[at:])])
    return _with_records(lines, [branch for branch in branches if branch.path in lists])


def _xml_tag(tag: re.Match[str]) -> str:
    """An opening tag starts a line, and leaves only the values of its attributes."""
    if tag["data"] is not None:
        return (" " * len("<![CDATA[") + tag["data"].translate(_FLAT)).ljust(len(tag[0]))
    shown = "\n" if tag["name"] and not tag["closing"] else ""
    if shown and "=" in tag["attributes"]:
        for attribute in _ATTRIBUTE.finditer(tag[0]):
            if not attribute[1].startswith(("xmlns", "xsi:")):
                value = attribute.lastindex or 0
                shown = shown.ljust(attribute.start(value)) + _decoded(attribute[value])
    return shown.ljust(len(tag[0]))


def _json_view(text: str) -> View:
    parts: list[str] = []
    branches: list[_Branch] = []
    # An array has no branch, only the key that it stands under.
    stack: list[_Branch | str] = [""]
    at, key = 0, ""
    for token in _JSON_TOKEN.finditer(text):
        mark = token[0]
        shown = "\n" if len(mark) == 1 else _JSON_ESCAPE.sub(_unescaped, mark).translate(_FLAT)
        parts += [text[at : token.start()].translate(_FLAT), shown]
        at = token.end()
        if mark == "{":
            outer = stack[-1]
            stack.append(_Branch(f"{len(stack)}{outer}" if isinstance(outer, str) else "", token.start()))
        elif mark == "[":
            stack.append(key)
        elif mark in "]}" and len(stack) > 1:
            if isinstance(branch := stack.pop(), _Branch) and branch.path:
                branch.end = at
                branches.append(branch)
        elif mark != ",":
            key = mark
    paths = Counter(branch.path for branch in branches)
    lines = "".join([*parts, text[at:]])
    return _with_records(lines, [branch for branch in branches if paths[branch.path] > 1])


def _unescaped(escape: re.Match[str]) -> str:
    plain: str = json.loads(f'"{escape[0]}"').encode(errors="replace").decode()
    return plain.ljust(len(escape[0]), FILLER)


def _with_records(lines: str, branches: list[_Branch]) -> View:
    """Puts each of the innermost branches, which come in the order of their ends, on one line."""
    parts: list[str] = []
    records: dict[int, str] = {}
    at = 0
    for branch in branches:
        if branch.start >= at:
            inside = lines[branch.start + 1 : branch.end - 1].replace("\n", "|")
            parts += [lines[at : branch.start], f"\n{inside}\n"]
            records[branch.start + 1] = branch.path
            at = branch.end
    return View(text="".join([*parts, lines[at:]]), records=records)
