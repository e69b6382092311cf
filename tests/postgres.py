"""A PostgreSQL server of the tests' own, on loopback."""

import importlib.util
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import free_port, require

PASSWORD = "journal-password"


class Postgres:
    def __init__(self):
        debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (debians and debians[-1])
        require(
            initdb and importlib.util.find_spec("psycopg"),
            "PostgreSQL or its extra is not installed.",
        )
        self._programs = Path(initdb).resolve().parent
        self._folder = Path(tempfile.mkdtemp())
        # The server refuses to run as root.
        self._user = {"user": "nobody", "cwd": self._folder} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(self._folder, "nobody")
        self._port = free_port()
        self._numbers = itertools.count()
        command = [
            initdb,
            "-D",
            self._folder,
            "-U",
            "swarms",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._user)
        self.start()

    def start(self):
        import psycopg

        command = [
            self._programs / "postgres",
            "-D",
            self._folder,
            "-h",
            "127.0.0.1",
            "-p",
            str(self._port),
            "-k",
            "",
        ]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._user)
        for _ in range(300):
            try:
                return psycopg.connect(self._url("postgres")).close()
            except psycopg.OperationalError:
                time.sleep(0.1)
        raise TimeoutError("PostgreSQL did not start.")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        import psycopg

        name = f"journal{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://swarms:{PASSWORD}@127.0.0.1:{self._port}/{database}"
