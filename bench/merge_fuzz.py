"""Merges random lists as simulated models read them: `python -m bench.merge_fuzz [COUNT]`."""

import sys

from tests.support.merge_fuzz import fault_of

COUNT = 7_000


def main() -> int:
    count = int(sys.argv[1]) if sys.argv[1:] else COUNT
    faults = [fault for seed in range(count) if (fault := fault_of(seed))]
    print(*faults, f"{count - len(faults):,} of {count:,} merges are exact (simulated models)", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
