"""A labelled folder: `a.pdf` with `a.json`, or with `a.pages-1-2.json` for each of its documents."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from chunkchef.cli.accuracy.comparing import parsed
from chunkchef.cli.terminal import counted, say
from chunkchef.client import Client, InputError, NotFoundError
from chunkchef.client.files import URL, expand
from chunkchef.models.chunkchef import v1

# The last number tells apart documents on the same pages, as the invoices of one XML file are.
LABEL_NAME = re.compile(r"(.+?)(?:\.pages-(\d+)-(\d+)(?:\.\d+)?)?\.json", re.IGNORECASE | re.DOTALL)
SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,10}\Z")
# With a suffix and a label's pages, this stays under the 255 bytes that a name may have.
STEM_BYTES = 180


@dataclass(frozen=True)
class Label:
    path: Path
    expected: Any
    pages: range | None
    """None if it is for the whole file."""


def read_labels(folder: Path) -> dict[Path, list[Label]]:
    """The files that have labels."""
    paths = [path for path in expand(folder) if isinstance(path, Path)]
    by_name = defaultdict(list)
    by_stem = defaultdict(list)
    for path in paths:
        by_name[path.parent, path.name.casefold()].append(path)
        if not LABEL_NAME.fullmatch(path.name):
            by_stem[path.parent, path.stem.casefold()].append(path)
    labels: dict[Path, list[Label]] = defaultdict(list)
    for path in paths:
        if not (named := LABEL_NAME.fullmatch(path.name)):
            continue
        key = path.parent, named[1].casefold()
        files = by_name[key] or by_stem[key]
        files = [file for file in files if named[1] in (file.name, file.stem)] or files
        if len(files) > 1:
            raise InputError(
                f"{path} may be the label of {files[0].name} or of {files[1].name}. "
                f"Name it after the whole file, as in {files[0].name}.json."
            )
        if files:
            pages = range(int(named[2]), int(named[3]) + 1) if named[2] else None
            labels[files[0]].append(Label(path, _expected(path), pages))
    if not labels:
        raise InputError(f"No file in {folder} has a label. Put the right answer for a.pdf in a.json.")
    used = {*labels, *(label.path for each in labels.values() for label in each)}
    if unused := [path for path in paths if path not in used]:
        say(f"Left out {counted(len(unused), 'file')} with no label or no document, such as {unused[0]}.")
    return labels


def _expected(path: Path) -> Any:
    try:
        return parsed(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"The label {path} is not JSON. Mend this: {error}.") from None


def write_labels(client: Client, job_id: str, folder: Path, recipe: str | None) -> int:
    """Writes the job's approved answers with their files, and returns the exit status."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Give a new folder, which may be inside it.")
    answers = client.list_answers(client.get(job_id).id)
    if any(not it.file or it.prompt_index or it.chunk_index is not None for it in answers):
        raise InputError("Labels need one answer for each document: one prompt, merged by file.")
    by_file = defaultdict(list)
    for answer in answers:
        by_file[answer.file].append(answer)
    wanted = {it.id for it in answers if it.state == v1.AnswerState.APPROVED and recipe in (None, it.recipe)}
    if not wanted:
        of_recipe = f" of the recipe '{recipe}'" if recipe else ""
        raise InputError(f"Job {job_id} has no approved answer{of_recipe}. Approve some first.")
    files = [each for each in by_file.values() if any(it.id in wanted for it in each)]
    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    for documents, name in zip(files, file_names([each[0].name for each in files]), strict=True):
        try:
            if labels := dict(_labels_of(name, documents, wanted)):
                (folder / name).write_bytes(client.download(job_id, documents[0].file))
        except (InputError, NotFoundError) as error:
            say(f"Failed: {documents[0].name}: {error}")
            continue
        for label, content in labels.items():
            (folder / label).write_bytes(msgspec.json.format(content.encode()) + b"\n")
        written += len(labels)
    say(f"Wrote {counted(written, 'label')} to {folder}, of the job's {counted(len(answers), 'answer')}.")
    return int(written < len(wanted))


def _labels_of(name: str, documents: Sequence[v1.Answer], wanted: set[str]) -> Iterator[tuple[str, str]]:
    stem = name if LABEL_NAME.fullmatch(name) else Path(name).stem
    unlabelled = {(it.first_page, it.last_page) for it in documents if it.id not in wanted}
    seen: Counter[tuple[int, int]] = Counter()
    for answer in (it for it in documents if it.id in wanted):
        pages = answer.first_page, answer.last_page
        seen[pages] += 1
        if not answer.is_json:
            say(f"Failed: {answer.name}: the answer is not JSON, so it cannot be a label")
        elif pages in unlabelled:
            say(f"Failed: {answer.name}: approve the other documents on the same pages too")
        elif len(documents) == 1:
            yield f"{stem}.json", answer.content
        else:
            number = f".{seen[pages]}" if seen[pages] > 1 else ""
            yield f"{stem}.pages-{pages[0]}-{pages[1]}{number}.json", answer.content


def file_names(sources: Sequence[str]) -> list[str]:
    """A plain name for each, with a stem of its own: `in/jan/a.pdf` beside `in/feb/a.pdf` is `jan_a.pdf`."""
    paths = [unquote(re.sub(r"\?[^#]*", "", it)) if URL.match(it) else it for it in sources]
    steps = [re.split(r"[/\\#]", path) for path in paths]
    shared = len(os.path.commonprefix([each[:-1] for each in steps]))  # noqa: RUF071 (step by step)
    names, taken = [], set()
    for each in steps:
        path = "/".join(each[shared:])
        suffix = found[0] if (found := SUFFIX.search(path)) else ""
        words = "_".join(re.findall(r"(?:[^\W_]|-)+", path.removesuffix(suffix)))
        stem = first = words.encode()[-STEM_BYTES:].decode(errors="ignore").lstrip("-_") or "file"
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{first}-{number}"
        taken.add(stem.casefold())
        names.append(stem + suffix)
    return names
