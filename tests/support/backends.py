"""A real PostgreSQL and a real S3-protocol server of our own, and deployments on either database."""

import asyncio
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.support.programs import need_program
from tests.support.server import Server, eventually, free_port


def _postgres_programs():
    # Debian keeps the server's programs off the PATH.
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return Path(need_program("initdb", os.pathsep.join(folders))).resolve().parent


class Postgres:
    def __enter__(self):
        self._programs = _postgres_programs()
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="chunkchef-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self._run("initdb", "--auth=trust", "--username=chunkchef", "--encoding=UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "-l", self.folder / "log", "-o", options)

    def stop(self):
        """As a crash would: no checkpoint, and every connection is cut."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def url(self, name):
        return f"postgresql://chunkchef@127.0.0.1:{self.port}/{name}"

    def query(self, name, sql):
        import asyncpg

        async def fetch():
            connection = await asyncpg.connect(self.url(name))
            try:
                return [tuple(row) for row in await connection.fetch(sql)]
            finally:
                await connection.close()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, fetch()).result()


class PgBouncer:
    """In front of all the databases of a `Postgres`, with its own defaults but for the pooling mode."""

    def __init__(self, postgres, pool_mode):
        self._postgres, self._pool_mode = postgres, pool_mode

    def __enter__(self):
        program = need_program("pgbouncer", os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        self.port = free_port()
        users, settings = (self._postgres.folder / f"pgbouncer{self.port}.{kind}" for kind in ("txt", "ini"))
        users.write_text('"chunkchef" ""\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {users}\npool_mode = {self._pool_mode}\n"
        )
        self._process = subprocess.Popen([program, "-q", settings], user=self._postgres.user)
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def url(self, name):
        return f"postgresql://chunkchef@127.0.0.1:{self.port}/{name}"


class S3:
    def __enter__(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(self._answers, 120)
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
        }
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(OSError):
            return self.request("GET", "")

    def request(self, method, path):
        with urllib.request.urlopen(urllib.request.Request(f"{self.url}/{path}", method=method)) as reply:
            return reply.read().decode()


class Deployment(ExitStack):
    """SQLite and a folder, or with `postgres` and `s3` a cluster. Stops its nodes when it is closed."""

    def __init__(self, folder, postgres=None, s3=None, **settings):
        super().__init__()
        self.folder, self.postgres, self._s3, self._settings = Path(folder), postgres, s3, settings
        self.nodes = []
        self.name = f"test{uuid.uuid4().hex}"
        if postgres:
            postgres.query("postgres", f"CREATE DATABASE {self.name}")
            s3.request("PUT", self.name)
            self._settings |= {
                "database_url": postgres.url(self.name),
                "storage_url": f"s3://{self.name}/files",
                "secret_key": uuid.uuid4().hex,
            }

    def start(self, count=1, command="service", **settings):
        """Starts the nodes all at once."""
        environment = self._s3.environment if self.postgres else {}
        nodes = [
            Server(
                self.folder / f"node{len(self.nodes) + at}", command, environment, **self._settings | settings
            )
            for at in range(count)
        ]
        for node in nodes:
            node.launch()
            self.callback(node.kill)
        self.nodes += [self.enter_context(node) for node in nodes]
        return nodes

    def query(self, sql):
        if self.postgres:
            return self.postgres.query(self.name, sql)
        with (
            closing(sqlite3.connect(self.nodes[0].data_dir / "chunkchef.db", timeout=30)) as connection,
            connection,
        ):
            return connection.execute(sql).fetchall()

    def stored_files(self):
        if self.postgres:
            return [
                part.partition("</Key>")[0] for part in self._s3.request("GET", self.name).split("<Key>")[1:]
            ]
        return [str(path) for path in (self.nodes[0].data_dir / "files").rglob("*") if path.is_file()]

    def everything_kept(self):
        """All that the nodes keep on disk, logs included, and on PostgreSQL every row."""
        kept = []
        for path in self.folder.rglob("*"):
            with suppress(IsADirectoryError, FileNotFoundError):
                kept.append(path.read_bytes())
        if self.postgres:
            for (table,) in self.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
                cells = [cell for row in self.query(f"SELECT * FROM {table}") for cell in row]
                kept += [cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells]
        return b"\n".join(kept)
