"""Seals secrets at rest, and makes digests that cannot be tested without the server's key."""

import hashlib
import hmac
import os
import secrets
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import delete, exists, select

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.storage.database import Database
from chunkchef.service.storage.tables import requests, secret_key_check, webhooks

_NONCE_BYTES = 12


class Sealer:
    def __init__(self, secret_key: str) -> None:
        self._cipher = AESGCM(hmac.digest(secret_key.encode(), b"seal", hashlib.sha256))
        self._digest_key = hmac.digest(secret_key.encode(), b"digest", hashlib.sha256)

    def seal(self, plain: bytes, job_id: str) -> bytes:
        """Binds the secret to its job, so it cannot be moved to another row."""
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, job_id.encode())

    def open(self, sealed: bytes, job_id: str) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], job_id.encode())
        except InvalidTag:
            raise ChunkChefError("the job was sealed with another CHUNKCHEF_SECRET_KEY") from None

    def digest(self, data: bytes) -> bytes:
        return hmac.digest(self._digest_key, data, hashlib.sha256)


async def check_secret_key(database: Database, sealer: Sealer) -> None:
    """With the wrong key, a node would fail every job that it took. A lone, idle one may change its key."""
    ours = sealer.digest(b"check")
    async with database.transaction() as transaction:
        if not database.is_shared:
            await transaction.execute(delete(secret_key_check).where(~exists(requests), ~exists(webhooks)))
        await transaction.execute(database.insert_new(secret_key_check), {"id": 1, "digest": ours})
        [row] = await transaction.execute(select(secret_key_check.c.digest))
    if row.digest != ours:
        raise ChunkChefError(
            "CHUNKCHEF_SECRET_KEY is not the key that this database was used with. Restore that key, or give "
            "up its unfinished jobs: stop all nodes and run `DELETE FROM secret_key_check` in the database"
        )


def folder_secret_key(data_dir: Path) -> str:
    """The data folder's key, made on first use. The caller holds the folder's lock."""
    path = data_dir / "secret.key"
    if not path.exists():
        # Made with mode 0600, and whole before it has its name.
        with tempfile.NamedTemporaryFile("w", dir=data_dir, delete=False) as file:
            file.write(secrets.token_urlsafe(32))
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
    return path.read_text().strip()
