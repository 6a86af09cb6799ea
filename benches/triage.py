#!/usr/bin/env python3
"""Times `--slices auto` and `audit` against the plain rules, and `--rejects` against DuckDB exporting the same rows.

Usage: triage.py REGCHECK DATA, where DATA is the folder that generate.py filled.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import duckdb

ROUNDS = 3
FORMATS = ("jsonl", "csv", "parquet")
CONDITIONS = {"1 in 50": "mod(latency_ms, 50) != 0", "all": "score < -1"}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(first: Callable[[], object], second: Callable[[], object]) -> str:
    rounds = [(seconds(first), seconds(second)) for _ in range(ROUNDS)]
    return f"{median(two / one for one, two in rounds):.2f}x ({median(one for one, _ in rounds):.2f} s)"


def check(*arguments: object) -> Callable[[], object]:
    def run() -> None:
        done = subprocess.run([sys.argv[1], "check", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr

    return run


def audit(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run([sys.argv[1], "audit", *map(str, arguments)], capture_output=True, check=True)


def time_slices(output: Path, folder: Path) -> None:
    rules = (Path(__file__).parent / "rules.yaml").read_text()
    suite = folder / "rules.yaml"
    suite.write_text(rules if output.suffix == ".jsonl" else rules.replace("usage.", ""))
    ratio = side_by_side(check(suite, output), check(suite, output, "--slices", "auto"))
    print(f"{output.name}: --slices auto takes {ratio} of the plain time", flush=True)
    # An audit needs an output that passes, and the reference data has faults.
    suite.write_text(re.sub(r"(each|unique):", r"allow: 1%, \1:", suite.read_text()))
    print(f"{output.name}: an audit takes {side_by_side(check(suite, output), audit(suite, output))} of a check")


def time_rejects(output: Path, folder: Path, share: str) -> None:
    suite = folder / "one.yaml"
    suite.write_text(f"suite: s\nversion: 1\ncases:\n- id: a\n  each: {CONDITIONS[share]}\n")
    rows = f"select *, ['a'] as _cases from '{output}' where not coalesce({CONDITIONS[share]}, false)"
    query = f"copy ({rows}) to '{folder / ('peer' + output.suffix)}'"
    ours = check(suite, output, "--rejects", folder / f"rejects{output.suffix}")
    print(f"{output.name}, {share}: --rejects is {side_by_side(ours, lambda: duckdb.connect().execute(query))} DuckDB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for ending in FORMATS:
            output = Path(sys.argv[2]) / f"run.{ending}"
            time_slices(output, Path(folder))
            for share in CONDITIONS:
                time_rejects(output, Path(folder), share)


if __name__ == "__main__":
    main()
