"""A PostgreSQL cluster of one's own, on loopback, from the installed binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path


def _find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb") or (debian and debian[-1])
    return Path(found).resolve().parent if found else None


BINARIES = _find_binaries()
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Cluster:
    """`with Cluster() as cluster: cluster.url`. It keeps its port across restarts."""

    def __init__(self, fsync=False):
        self._fsync = fsync

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="flowc-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to be root
        if self._user:
            shutil.chown(self._folder, self._user)
        # Bound but not listening: it refuses connections, and keeps the port ours.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        port = self._reservation.getsockname()[1]
        self.url = f"postgresql://flowc@127.0.0.1:{port}/postgres"
        self._run("initdb", "-U", "flowc", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        with open(self._folder / "data/postgresql.conf", "a") as settings:
            settings.write(
                f"port = {port}\nlisten_addresses = '127.0.0.1'\n"
                f"unix_socket_directories = ''\nfsync = {self._fsync}\n"
            )
        self.start()
        return self

    def __exit__(self, *exception):
        if (self._folder / "data/postmaster.pid").exists():
            self.crash()
        self._reservation.close()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", "log")

    @contextmanager
    def bouncer(self):
        """The URL of a PgBouncer in transaction mode, with few connections to share."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        ours = self._reservation.getsockname()[1]
        (self._folder / "bouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={ours} user=flowc\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
        )
        command = [PGBOUNCER, "--quiet", "bouncer.ini"]
        with subprocess.Popen(command, cwd=self._folder, user=self._user) as process:
            try:
                while True:
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.02)
                yield f"postgresql://flowc@127.0.0.1:{port}/postgres"
            finally:
                process.kill()

    def crash(self):
        """Stops it with no checkpoint, so that it has to recover when it starts."""
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def _run(self, program, *arguments):
        done = subprocess.run(
            [BINARIES / program, "-D", "data", *arguments],
            cwd=self._folder,
            user=self._user,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def own_schema(url):
    """A URL for the same database, whose tables go in a schema that is dropped afterwards."""
    import psycopg

    name = f"flowc_test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    try:
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{name}"
    finally:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"DROP SCHEMA {name} CASCADE")
