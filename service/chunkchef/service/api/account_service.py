"""AccountService. The protos document each method."""

from google.protobuf.empty_pb2 import Empty

from chunkchef.service.api.checks import checked_id, require
from chunkchef.service.storage.accounts import Accounts
from chunkchef.v1 import account_service_pb2 as pb
from chunkchef.v1.options_pb2 import EXTRACTION_MODE_HYBRID

_MAX_RETENTION_DAYS = 36_500


class AccountService:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts

    async def GetAccount(self, account_id: str, _request: pb.GetAccountRequest) -> pb.Account:
        return await self._accounts.get(account_id)

    async def UpdateAccount(self, account_id: str, request: pb.UpdateAccountRequest) -> pb.Account:
        changes = {field.name: value for field, value in request.ListFields()}
        require(changes.pop("id", account_id) == account_id, "id", "cannot be changed")
        days = request.retention_days
        require(
            0 <= days <= _MAX_RETENTION_DAYS, "retentionDays", f"must be from 0 to {_MAX_RETENTION_DAYS:,}"
        )
        if request.HasField("extraction_mode"):
            changes["extraction_mode"] = request.extraction_mode or EXTRACTION_MODE_HYBRID
        return await self._accounts.change(account_id, changes)

    async def ListKeys(self, account_id: str, _request: pb.ListKeysRequest) -> pb.ListKeysResponse:
        return pb.ListKeysResponse(keys=await self._accounts.keys(account_id))

    async def CreateKey(self, account_id: str, request: pb.CreateKeyRequest) -> pb.ApiKey:
        return await self._accounts.create_key(account_id, request.name)

    async def RevokeKey(self, account_id: str, request: pb.RevokeKeyRequest) -> Empty:
        await self._accounts.revoke_key(account_id, checked_id(request.id, "key"))
        return Empty()
