"""A throwaway PostgreSQL server on loopback.

`python3 -m tests.support.cluster COMMAND...` runs a command with TEST_POSTGRES_URL set to one.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path


def binaries():
    """The folder of initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Cluster:
    def __init__(self, tls=False, hasty=False):
        """With `tls`, it signs its own `certificate`, which is for the name localhost.

        A `hasty` one syncs nothing and hashes its password cheaply, which spares each test's CPU.
        """
        self._tls = tls
        self._hasty = hasty
        self._user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._password = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://onelane:{self._password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="onelane-postgres-"))
        (self.folder / "password").write_text(self._password)
        if self._user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self._user)
        method = "md5" if self._hasty else "scram-sha-256"
        account = ("--username=onelane", "--pwfile=password", f"--auth={method}")
        self._run("initdb", *account, "--encoding=UTF8", "--locale=C", "--no-sync")
        self.certificate = self.folder / "data/server.crt"
        if self._tls:
            self._sign()
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories='' -c ssl={self._tls}"
        if self._hasty:
            options += " -c fsync=off -c full_page_writes=off -c autovacuum=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def _sign(self):
        key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout server.key"
        name = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        command = f"openssl req -x509 {key} {name} -out server.crt".split()
        where = self.certificate.parent
        subprocess.run(command, cwd=where, user=self._user, capture_output=True, check=True)

    def _run(self, program, *arguments):
        command = [binaries() / program, "--pgdata=data", *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self._user, stdout=subprocess.DEVNULL, check=True
        )


if __name__ == "__main__":
    if binaries() is None:
        sys.exit("PostgreSQL's server is not installed: initdb was not found.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Cluster(hasty=True) as cluster:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_POSTGRES_URL": cluster.url}))
