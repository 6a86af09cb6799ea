import socket
from pathlib import Path

import pytest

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
