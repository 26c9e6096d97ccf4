"""From a local model's name to a GGUF file on this machine."""

import fcntl
import mmap
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from chunkchef.service.providers.errors import ProviderError

_REPOSITORY = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<variant>[\w.-]+))?")
_USUAL_VARIANTS = ("Q4_K_M", "Q8_0")
# Picture encoders, and the pieces of a model that is too large for one file.
_NOT_A_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}")
_GGUF_MAGIC = b"GGUF"
# The end of the key, the code for a 32-bit number, and the number.
_CONTEXT_LENGTH = re.compile(rb"\.context_length\x04\0\0\0(.{4})", re.DOTALL)


def gguf_file(model: str, models_dir: Path) -> Path:
    """`model` is a GGUF file, or OWNER/REPOSITORY[:VARIANT] on the Hub, which is fetched once."""
    hub_name = _REPOSITORY.fullmatch(model)
    if not hub_name or (model.lower().endswith(".gguf") and not hub_name["variant"]):
        return _own_file(Path(model).expanduser())
    target = models_dir / f"{re.sub('[/:]', '--', model)}.gguf"
    if not target.exists():
        models_dir.mkdir(parents=True, exist_ok=True)
        with target.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                _fetch(hub_name["repository"], hub_name["variant"], target)
    return target


def context_tokens(path: Path) -> int:
    """The window that the model was trained for. The gguf package takes seconds to read as much."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if found := _CONTEXT_LENGTH.search(data):
            return int.from_bytes(found[1], "little")
    raise ProviderError(f"{path.name} is damaged or is not a language model")


def _own_file(path: Path) -> Path:
    if not path.is_file():
        raise ProviderError("it is neither a GGUF file on this machine nor a Hub name like OWNER/REPOSITORY")
    with path.open("rb") as file:
        if file.read(len(_GGUF_MAGIC)) != _GGUF_MAGIC:
            raise ProviderError("the file is not in the GGUF format")
    return path


def _fetch(repository: str, variant: str | None, target: Path) -> None:
    """The target appears whole or not at all. An interrupted run leaves downloads that the next one uses."""
    from huggingface_hub import hf_hub_download, list_repo_files

    from chunkchef.service.providers.local import conversion

    workshop = target.with_suffix(".partial")

    def download(name: str) -> Path:
        return Path(hf_hub_download(repository, name, local_dir=workshop))

    names = list_repo_files(repository)
    if name := chosen_gguf(names, variant):
        made = download(name)
    else:
        tensor_names = [name for name in names if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name)]
        if not tensor_names or not set(conversion.NEEDED_FILES) <= set(names):
            raise ProviderError(
                "the repository has neither a GGUF file nor safetensors with a tokenizer.json"
            )
        for name in {*conversion.NEEDED_FILES, conversion.TEMPLATE_FILE} & set(names):
            download(name)
        made = workshop / "converted.gguf"
        # `map` is lazy, so a model that cannot be converted is refused before its weights are fetched.
        conversion.convert(workshop, map(download, tensor_names), made)
    with made.open("rb") as file:
        os.fsync(file.fileno())
    made.replace(target)
    shutil.rmtree(workshop)


def chosen_gguf(names: Sequence[str], variant: str | None) -> str | None:
    """The repository's GGUF file of that variant, or of a usual one. None if it has no GGUF files."""
    files = [name for name in names if name.lower().endswith(".gguf") and not _NOT_A_MODEL.search(name)]
    if not variant and len(files) <= 1:
        return files[0] if files else None
    for wanted in [variant.lower().removesuffix(".gguf")] if variant else _USUAL_VARIANTS:
        ending = re.compile(rf"(?:^|[-._/]){re.escape(wanted)}\.gguf$", re.IGNORECASE)
        if matches := list(filter(ending.search, files)):
            return min(matches, key=len)
    raise ProviderError(f"name one of its GGUF files after a colon: {', '.join(files) or 'it has none'}")
