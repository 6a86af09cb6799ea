#!/usr/bin/env python3
"""Time each feature as a whole process beside the same check in DuckDB, and hold the answers against each other.

usage: matrix.py BINARY DIR [WORKLOAD...]

DIR comes from generate.py, and the other inputs are derived into it. DuckDB's time leaves out Python's start and its
import. Prints a Markdown table, and exits 1 if an answer differs.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from compare import measure
from workloads import WORKLOADS, Workload

ROUNDS = int(os.environ.get("ROUNDS", "3"))


def run_peer(sql: str) -> None:
    import duckdb

    duckdb.sql("SET enable_progress_bar = false")
    start = time.perf_counter()
    answers = duckdb.execute(sql).fetchall()[0]
    print(json.dumps({"seconds": time.perf_counter() - start, "answers": answers}))


def compare(binary: str, workload: Workload) -> bool:
    Path("matrix.yaml").write_text(f"suite: matrix\nversion: 1\n{workload.settings}\ncases:\n{workload.cases}\n")
    ours = [binary, "check", "matrix.yaml", *workload.arguments.split(), "--format", "json"]
    rounds = [(measure(ours), measure([sys.executable, __file__, "--peer", workload.sql])) for _ in range(ROUNDS)]
    ratio = median(peer[2]["seconds"] / own[0] for own, peer in rounds)
    own, peer = rounds[0]
    agrees = [case["violations"] for case in own[2]["cases"]] == [answer or 0 for answer in peer[2]["answers"]]
    figures = (
        f"{ratio:.2f}x | {workload.target}x | {median(own[0] for own, _ in rounds):.3f} | {own[1]:.0f} | {peer[1]:.0f}"
    )
    print(f"| {workload.name} | {figures} |" + ("" if agrees else " ANSWERS DIFFER"), flush=True)
    return agrees


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if sys.argv[1] == "--peer":
        run_peer(sys.argv[2])
        return 0
    binary, chosen = os.path.abspath(sys.argv[1]), sys.argv[3:]
    os.chdir(sys.argv[2])
    # A child's peak memory starts from its parent's, so the inputs are made in another process.
    subprocess.run([sys.executable, Path(__file__).with_name("derive.py")], check=True)
    print("| work | against DuckDB | target | seconds | MiB | DuckDB's MiB |\n|---|---|---|---|---|---|")
    workloads = [workload for workload in WORKLOADS if not chosen or any(part in workload.name for part in chosen)]
    agreements = [compare(binary, workload) for workload in workloads]
    return int(not all(agreements))


if __name__ == "__main__":
    sys.exit(main())
