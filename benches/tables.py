#!/usr/bin/env python3
"""Time the reference rules on a frame, a Delta table and queries, each beside what it is measured against.

usage: tables.py DIR [POSTGRESQL_URL]

It needs the regcheck package. DIR comes from generate.py, and the other inputs are derived into it. With a URL, the
records are also written to the table regcheck_bench of that database. Prints a Markdown table.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import adbc_driver_duckdb.dbapi
import adbc_driver_postgresql.dbapi
import adbc_driver_sqlite.dbapi
import polars as pl
from deltalake import DeltaTable, write_deltalake

import regcheck
from peers import polars_rules_of

ROUNDS = int(os.environ.get("ROUNDS", "5"))
TABLE = "regcheck_bench"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(title: str, suite: Path, output: Any, other_title: str, other: Callable[[], object]) -> None:
    def own() -> None:
        assert regcheck.check(suite, output).verdict == "failed"

    rounds = [(seconds(own), seconds(other)) for _ in range(ROUNDS)]
    ratio = median(ours / theirs for ours, theirs in rounds)
    print(f"| {title} | {median(ours for ours, _ in rounds):.2f} | {other_title} | {ratio:.2f}x |", flush=True)


def status_mib(name: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


def store(connect: Callable[[], Any], frame: pl.DataFrame) -> None:
    with connect() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(TABLE, frame.to_arrow(), mode="replace")
        connection.commit()


def fetch(connect: Callable[[], Any]) -> None:
    with connect() as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {TABLE}")
        for _ in cursor.fetch_record_batch():
            pass


def main() -> None:
    data = Path(sys.argv[1])
    suite = data / "flat-rules.yaml"
    suite.write_text(Path(__file__).with_name("rules.yaml").read_text().replace("usage.", ""))
    frame = pl.read_parquet(data / "run.parquet")
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = status_mib("VmRSS")
    regcheck.check(suite, frame)
    print(f"Beyond the frame: {status_mib('VmHWM') - before:.0f} MiB\n")

    print(f"| input | seconds | measured against | its share of that time |\n{'|---' * 4}|")
    compare("A Polars frame", suite, frame, "The same checks in Polars", lambda: polars_rules_of(frame.lazy()))

    write_deltalake(data / "delta", frame.to_arrow(), mode="overwrite")
    plain = data / "delta-plain"
    plain.mkdir(exist_ok=True)
    for number, file in enumerate(DeltaTable(data / "delta").file_uris()):
        (plain / f"{number}.parquet").write_bytes(Path(file).read_bytes())
    compare("A Delta table", suite, data / "delta", "Its files as Parquet", partial(regcheck.check, suite, plain))

    databases = {
        "DuckDB": (f"duckdb:{data}/run.duckdb", partial(adbc_driver_duckdb.dbapi.connect, f"{data}/run.duckdb")),
        "SQLite": (f"sqlite:{data}/run.sqlite", partial(adbc_driver_sqlite.dbapi.connect, f"{data}/run.sqlite")),
    }
    for url in sys.argv[2:]:
        databases["PostgreSQL"] = (url, partial(adbc_driver_postgresql.dbapi.connect, url))
    for name, (address, connect) in databases.items():
        store(connect, frame)
        compare(f"A {name} table", suite, f"{address}#{TABLE}", "Fetching it over ADBC", partial(fetch, connect))


if __name__ == "__main__":
    main()
