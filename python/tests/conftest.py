import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_the_repository(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def suite(tmp_path):
    def write(cases, settings=""):
        path = tmp_path / "suite.yaml"
        path.write_text(f"suite: s\nversion: 1\n{settings}\ncases:\n{cases}\n")
        return path

    return write


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="module")
def start_spark():
    """Starts a session on the loopback address, and stops it when the module ends."""

    def start(master, settings):
        builder = SparkSession.builder.master(master).config("spark.ui.enabled", "false")
        builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1")
        session = builder.config(map=settings).getOrCreate()
        sessions.callback(session.stop)
        return session

    with pytest.MonkeyPatch.context() as patch, ExitStack() as sessions:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        yield start


@pytest.fixture(scope="session")
def postgresql(free_port):
    """The address of a server on the loopback address. Its password is in the environment."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(shutil.which("initdb") or installed[-1]).parent
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        # The server refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text("s3cret")
        patch.setenv("PGPASSWORD", "s3cret")

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        run("initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://tester@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
