"""A PostgreSQL server of the tests' own, on loopback and in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "s3cret:of/the@ward"


@dataclass
class Server:
    port: int

    @property
    def url(self):
        return f"postgresql://loader@127.0.0.1:{self.port}/postgres"

    def connect(self):
        import psycopg

        return psycopg.connect(self.url, password=PASSWORD, autocommit=True)

    def store(self, name, frame):
        kinds = {"f": "numeric", "i": "bigint", "M": "timestamp"}
        columns = ", ".join(f'"{n}" {kinds.get(frame[n].dtype.kind, "text")}' for n in frame)
        with self.connect() as connection:
            connection.execute(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({columns})")
            with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.to_csv(index=False, header=False))


def programs():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).parent


@contextmanager
def running():
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        (Path(folder) / "password").write_text(PASSWORD)
        run(
            "initdb",
            "-N",
            "-Uloader",
            "-Ascram-sha-256",
            "--pwfile=password",
            "-EUTF8",
            "--locale=C",
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", settings)
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
