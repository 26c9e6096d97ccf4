"""How much of a scarce thing each account may hold, when a holder may keep it for long."""

from collections import Counter


class AccountShares:
    """Half is for whoever comes first. Of the rest, an account gets more only while as much stays free for
    each of the others that hold some.

    So accounts that never give anything back leave a half, a quarter, a sixth, an eighth and so on free.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.free = capacity
        self._held: Counter[str] = Counter()

    @property
    def holders(self) -> int:
        return len(self._held)

    @property
    def is_crowded(self) -> bool:
        return not self._is_half_free_after(1)

    def holds_any(self, account: str) -> bool:
        return account in self._held

    def allows(self, account: str, amount: int = 1) -> bool:
        if not self.holds_any(account):
            # Half of what is free, rounded up, so that the last worker is used too.
            return 2 * amount <= self.free + 1
        others = max(1, self.holders - 1)
        return (
            self._is_half_free_after(amount) or (self._held[account] + amount) * others <= self.free - amount
        )

    def take(self, account: str, amount: int = 1) -> None:
        self.free -= amount
        self._held[account] += amount

    def give_back(self, account: str, amount: int = 1) -> None:
        self.take(account, -amount)
        if not self._held[account]:
            del self._held[account]

    def _is_half_free_after(self, amount: int) -> bool:
        return 2 * (self.free - amount) >= self.capacity
