#!/usr/bin/env python3
"""Time the reference workloads on more records, and on one thread beside two.

usage: scaling.py BINARY SMALL LARGE [WORKLOAD...]

SMALL and LARGE come from generate.py, LARGE with ten times the records. Prints a Markdown table.
"""

import sys
from pathlib import Path
from statistics import median

from compare import ROUNDS, WORKLOADS, measure, own_command


def scale(binary: str, small: Path, large: Path, workload: str) -> None:
    with own_command(binary, small, workload) as few, own_command(binary, large, workload) as many:
        commands = [[*few, "--threads=2"], [*many, "--threads=2"], [*many, "--threads=1"]]
        rounds = [[measure(command) for command in commands] for _ in range(ROUNDS)]
    growth = median(two[0] / tenth[0] for tenth, two, _ in rounds)
    speedup = median(one[0] / two[0] for _, two, one in rounds)
    print(f"| `{workload}` | {growth:.1f}x | {speedup:.2f}x | {rounds[0][1][1]:.0f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    print("| workload | time for ten times the records | two threads against one | MiB |\n|---|---|---|---|")
    for name in sys.argv[4:] or WORKLOADS:
        scale(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), name)
