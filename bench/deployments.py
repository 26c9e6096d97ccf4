"""What the durability benchmarks share: a fresh deployment on each database, and their report."""

from collections.abc import Iterator, Mapping
from tempfile import TemporaryDirectory

from tests.support.backends import S3, Deployment, Postgres


def each_deployment(*, sqlite: bool = True) -> Iterator[tuple[str, Deployment]]:
    if sqlite:
        with TemporaryDirectory() as folder, Deployment(folder) as deployment:
            yield "SQLite", deployment
    with (
        TemporaryDirectory() as folder,
        Postgres() as postgres,
        S3() as s3,
        Deployment(folder, postgres, s3) as deployment,
    ):
        yield "PostgreSQL", deployment


def report(title: str, figures: Mapping[str, object]) -> None:
    print(f"{title}: " + "; ".join(f"{name}: {value}" for name, value in figures.items()), flush=True)
