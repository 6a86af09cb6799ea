#!/usr/bin/env python3
"""Time each feature as a whole process beside the same check in DuckDB and Polars, and compare the answers.

usage: matrix.py BINARY DIR [WORKLOAD...]

DIR comes from generate.py, and the other inputs are derived into it. A workload is a name from workloads.py. A peer's
time leaves out Python's start and its import. Prints a Markdown table, and exits 1 if an answer differs.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from compare import measure
from workloads import WORKLOADS, Workload

ROUNDS = int(os.environ.get("ROUNDS", "3"))
PEERS = ("DuckDB", "Polars")


def prepare_peer(peer: str, workload: Workload) -> Callable[[], Sequence[int | None]]:
    if peer == "Polars":
        from polars_checks import CHECKS

        return CHECKS[workload.name]
    import duckdb

    duckdb.sql("SET enable_progress_bar = false")
    return lambda: duckdb.execute(workload.sql).fetchall()[0]


def run_peer(peer: str, name: str) -> None:
    check = prepare_peer(peer, next(workload for workload in WORKLOADS if workload.name == name))
    start = time.perf_counter()
    answers = [answer or 0 for answer in check()]
    print(json.dumps({"seconds": time.perf_counter() - start, "answers": answers}))


def compare(binary: str, workload: Workload) -> bool:
    Path("matrix.yaml").write_text(f"suite: matrix\nversion: 1\n{workload.settings}\ncases:\n{workload.cases}\n")
    commands = {"regcheck": [binary, "check", "matrix.yaml", *workload.arguments.split(), "--format", "json"]}
    commands |= {peer: [sys.executable, __file__, "--peer", peer, workload.name] for peer in PEERS}
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    ratios = {peer: median(each[peer][2]["seconds"] / each["regcheck"][0] for each in rounds) for peer in PEERS}
    best, (_, peak, report) = min(PEERS, key=lambda peer: ratios[peer]), rounds[0]["regcheck"]
    ours = [case["violations"] for case in report["cases"]]
    wrong = [peer for peer in PEERS if rounds[0][peer][2]["answers"] != ours]
    cells = [
        workload.title,
        *(f"{ratios[peer]:.2f}x" for peer in PEERS),
        f"{workload.target}x" + (", met" if ratios[best] >= workload.target else ""),
        f"{median(each['regcheck'][0] for each in rounds):.3f}",
        f"{peak:.0f}",
        f"{rounds[0][best][1]:.0f}",
    ]
    print(f"| {' | '.join(cells)} |" + (f" ANSWERS DIFFER: {wrong}" if wrong else ""), flush=True)
    return not wrong


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if sys.argv[1] == "--peer":
        run_peer(*sys.argv[2:])
        return 0
    binary, chosen = os.path.abspath(sys.argv[1]), sys.argv[3:]
    if unknown := set(chosen) - {workload.name for workload in WORKLOADS}:
        sys.exit(f"no such workload: {', '.join(sorted(unknown))}")
    os.chdir(sys.argv[2])
    # A child's peak memory starts from its parent's, so the inputs are made in another process.
    subprocess.run([sys.executable, Path(__file__).with_name("derive.py")], check=True)
    print(f"| work | {' | '.join(PEERS)} | target | seconds | MiB | faster peer's MiB |\n{'|---' * 7}|")
    agreements = [compare(binary, workload) for workload in WORKLOADS if not chosen or workload.name in chosen]
    return int(not all(agreements))


if __name__ == "__main__":
    sys.exit(main())
