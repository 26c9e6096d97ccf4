"""Streams files to the server."""

import asyncio
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from chunkchef.client.connection import Connection
from chunkchef.client.errors import InputError, LimitError
from chunkchef.client.files import File, unreadable
from chunkchef.models.chunkchef.v1 import UploadResponse
from chunkchef.v1.job_service_pb2 import UploadRequest

PIECE_BYTES = 256 * 1024
UPLOADS_AT_ONCE = 8

Uploaded = UploadResponse | InputError | LimitError


async def upload(connection: Connection, file: Path | File) -> UploadResponse:
    source = await asyncio.to_thread(_repeatable, file)
    faults: list[OSError] = []
    # A name on disk need not be valid Unicode.
    name, path = (text.encode(errors="replace").decode() for text in (file.name, str(file)))

    def requests() -> Iterator[bytes]:
        try:
            with io.BytesIO(source.data) if isinstance(source, File) else source.open("rb") as stream:
                yield UploadRequest(name=name, path=path, data=stream.read(PIECE_BYTES)).SerializeToString()
                while piece := stream.read(PIECE_BYTES):
                    yield UploadRequest(data=piece).SerializeToString()
        except OSError as fault:  # Raised here, gRPC would log it and hide it from the caller.
            faults.append(fault)

    try:
        reply = await connection.send("JobService/Upload", requests)
    except (InputError, LimitError) as refusal:
        if not faults:
            raise type(refusal)(f"Cannot upload {file}: {refusal}") from None
    if faults:
        raise unreadable(file, faults[0])
    return UploadResponse.parse(reply)


async def upload_many(
    connection: Connection, files: Sequence[Path | File], on_progress: Callable[[int], None] | None
) -> list[Uploaded]:
    outcomes: dict[int, Uploaded] = {}
    waiting = enumerate(files)

    async def work() -> None:
        for index, file in waiting:
            try:
                outcomes[index] = await upload(connection, file)
            except (InputError, LimitError) as error:
                outcomes[index] = error
            if on_progress:
                on_progress(len(outcomes))

    workers = [asyncio.create_task(work()) for _ in files[:UPLOADS_AT_ONCE]]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return [outcomes[index] for index in range(len(files))]


def _repeatable(file: Path | File) -> Path | File:
    """A pipe can be read only once, and a retry must send the same bytes."""
    try:
        return file if isinstance(file, File) or file.is_file() else File(file.name, file.read_bytes())
    except OSError as error:
        raise unreadable(file, error) from None
