"""Every limit on a request or a job. Each is also a setting, such as CHUNKCHEF_MAX_PAGES."""

from dataclasses import dataclass

from chunkchef.service.errors import LimitError

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_file_bytes: int = 200 * MIB
    max_job_files: int = 1_000
    max_job_bytes: int = 2 * GIB
    max_archive_depth: int = 5
    max_pages: int = 5_000
    max_pixels: int = 200_000_000
    max_prompts: int = 16
    max_prompt_bytes: int = 64 * KIB
    max_schema_bytes: int = 128 * KIB
    max_schema_depth: int = 64
    max_schema_nodes: int = 10_000
    max_dedupe_names: int = 32
    max_job_calls: int = 20_000
    max_unfinished_jobs: int = 10_000

    def passed(self, limit: str, what: str) -> LimitError:
        """The error for `what`, such as "too many pages", having passed the field named `limit`."""
        return LimitError(f"{what}: the limit is {getattr(self, limit):,} (CHUNKCHEF_{limit.upper()})")

    def check(self, limit: str, amount: int, what: str) -> None:
        if amount > getattr(self, limit):
            raise self.passed(limit, what)
