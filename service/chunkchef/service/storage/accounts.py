"""Accounts and their API keys. A key is random, so a plain hash is enough to store."""

import hashlib
import secrets
import time
import uuid
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, delete, exc, insert, select, update

from chunkchef.service.errors import InvalidInputError, NotFoundError
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.events import Events, Topic
from chunkchef.service.storage.tables import accounts, api_keys, now
from chunkchef.v1.account_service_pb2 import Account, ApiKey
from chunkchef.v1.options_pb2 import EXTRACTION_MODE_HYBRID

_KEY_PREFIX = "cck_"
_SHOWN_CHARS = 10
_MAX_NAME_CHARS = 200
# Revoking clears the cache on every node; this bounds the damage if that notice is lost.
_CACHE_SECONDS = 5
_OWNER_OF_KEY = select(api_keys.c.account_id, api_keys.c.name, api_keys.c.prefix).where(
    api_keys.c.digest == bindparam("digest")
)
_LOCK = (
    select(accounts)
    .where(accounts.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(accounts.c.id)
    .with_for_update(key_share=True)
)


class KeyOwner(NamedTuple):
    account_id: str
    # The key's prefix if it has no name.
    key_name: str


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _check_name(name: str, *, required: bool) -> None:
    if required and not name.strip():
        raise InvalidInputError("name: an account needs a name")
    if len(name) > _MAX_NAME_CHARS or not name.isprintable():
        raise InvalidInputError(f"name: must be at most {_MAX_NAME_CHARS} printable characters")


def _key_message(row: Row[Any]) -> ApiKey:
    key = ApiKey(id=row.id, name=row.name, prefix=row.prefix)
    key.created_at.FromMicroseconds(row.created_at)
    return key


async def lock_accounts(transaction: Transaction, ids: set[str]) -> dict[str, Row[Any]]:
    """Puts an account's Creates and Deletes in order, on all nodes."""
    return {row.id: row for row in await transaction.execute(_LOCK, {"ids": list(ids)})}


class Accounts:
    def __init__(self, database: Database, events: Events) -> None:
        self._database = database
        self._events = events
        self._owners: dict[bytes, tuple[KeyOwner, float]] = {}
        events.on_revoked = self._forget_keys

    def _forget_keys(self) -> None:
        # A new dict, so a look-up that began before the revoking fills only the old one.
        self._owners = {}

    async def owner_of(self, key: str) -> KeyOwner | None:
        digest, owners = _digest(key), self._owners
        owner, expires = owners.get(digest, (None, 0.0))
        if time.monotonic() < expires:
            return owner
        rows = await self._database.read(_OWNER_OF_KEY, {"digest": digest})
        if not rows:
            return None
        owner = KeyOwner(rows[0].account_id, rows[0].name or rows[0].prefix)
        owners[digest] = (owner, time.monotonic() + _CACHE_SECONDS)
        return owner

    async def ensure(self, name: str) -> str:
        _check_name(name, required=True)
        new = {"id": str(uuid.uuid4()), "extraction_mode": EXTRACTION_MODE_HYBRID, "retention_days": 0}
        await self._database.write(self._database.insert_new(accounts), {**new, "name": name})
        [row] = await self._database.read(select(accounts.c.id).where(accounts.c.name == name))
        return str(row.id)

    async def get(self, account_id: str) -> Account:
        [row] = await self._database.read(select(accounts).where(accounts.c.id == account_id))
        return Account(**row._asdict())

    async def change(self, account_id: str, changes: dict[str, Any]) -> Account:
        if "name" in changes:
            _check_name(changes["name"], required=True)
        if changes:
            try:
                await self._database.write(
                    update(accounts).where(accounts.c.id == account_id).values(changes)
                )
            except exc.IntegrityError:
                raise InvalidInputError("name: another account has this name") from None
        return await self.get(account_id)

    async def keys(self, account_id: str) -> list[ApiKey]:
        query = select(api_keys).where(api_keys.c.account_id == account_id).order_by(api_keys.c.created_at)
        return [_key_message(row) for row in await self._database.read(query)]

    async def create_key(self, account_id: str, name: str) -> ApiKey:
        _check_name(name, required=False)
        secret = _KEY_PREFIX + secrets.token_hex(24)
        statement = insert(api_keys).values(
            id=str(uuid.uuid4()),
            account_id=account_id,
            digest=_digest(secret),
            name=name,
            prefix=secret[:_SHOWN_CHARS],
            created_at=now(),
        )
        [row] = await self._database.write(statement.returning(api_keys))
        key = _key_message(row)
        key.key = secret
        return key

    async def revoke_key(self, account_id: str, key_id: str) -> None:
        statement = delete(api_keys).where(api_keys.c.id == key_id, api_keys.c.account_id == account_id)
        async with self._database.transaction() as transaction:
            if not await transaction.execute(statement.returning(api_keys.c.id)):
                raise NotFoundError("no such key")
            await self._events.announce(transaction, Topic.REVOKED)
        self._forget_keys()
