#!/usr/bin/env python3
"""Times a model gate against pandas with scikit-learn and against DuckDB, and `columns` on wider and wider tables.

    models.py REGCHECK FOLDER

It writes 2,000,000 predictions of two releases into FOLDER, unless they are there. Each program is a process of its
own, and the peers' times leave out their imports. Their metrics must agree with regcheck's to 1e-9.
"""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROWS = 2_000_000
ROUNDS = int(os.environ.get("ROUNDS", "3"))
CELLS = 8_000_000

GATE = """
suite: gate
version: 1
input: {key: id}
metrics:
  auc: auc(truth, score)
  log_loss: log_loss(truth, score)
  f1: f1(truth, label)
cases:
  - id: holds
    overall:
      - auc >= baseline.auc within 0.005
      - log_loss <= baseline.log_loss within 0.005
      - f1 >= baseline.f1 within 0.005
  - id: no-real-drop-in-any-slice
    by: slice
    overall: ci_high(if(label = truth, 1, 0) - if(baseline.label = truth, 1, 0)) >= 0
"""

WIDE = """
suite: wide
version: 1
cases:
  - {id: sane, columns: 'f_*', each: it is null or it between -9 and 9}
  - {id: steady, columns: 'f_*', overall: 'mean(coalesce(it, null)) between -1 and 1'}
"""

Result = dict[str, Any]


def generate(folder: Path) -> None:
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(16)
    truth = (rng.random(ROWS) < 0.3).astype(int)
    logit = rng.normal(2 * truth - 1.5, 1.2)
    shared = {"id": np.arange(ROWS), "slice": np.char.add("s", rng.integers(0, 40, ROWS).astype(str)), "truth": truth}
    for side in "old", "new":
        score = 1 / (1 + np.exp(-logit - rng.normal(0, 0.2, ROWS)))
        frame = pl.DataFrame({**shared, "label": (score > 0.5).astype(int), "score": score})
        frame.write_csv(folder / f"{side}.csv")
        frame.write_parquet(folder / f"{side}.parquet")

    for width in 200, 2_000, 20_000:
        values = rng.normal(size=(CELLS // width, width)).round(3)
        values[rng.random(values.shape) < 0.01] = np.nan
        frame = pl.DataFrame(values, schema=[f"f_{number}" for number in range(width)]).fill_nan(None)
        frame.write_csv(folder / f"wide-{width}.csv")
        frame.write_parquet(folder / f"wide-{width}.parquet")


def with_pandas(new_path: str, old_path: str) -> Result:
    import pandas as pd
    from scipy import stats
    from sklearn import metrics

    start = time.perf_counter()
    read = pd.read_parquet if new_path.endswith(".parquet") else lambda path: pd.read_csv(path, engine="pyarrow")
    new, old = read(new_path), read(old_path)
    values = [
        {
            "auc": metrics.roc_auc_score(side.truth, side.score),
            "log_loss": metrics.log_loss(side.truth, side.score),
            "f1": metrics.f1_score(side.truth, side.label, average="macro"),
        }
        for side in (new, old)
    ]
    pairs = new.merge(old[["id", "label"]], on="id", how="outer", suffixes=("", "_old"), validate="1:1")
    gain = (pairs.label == pairs.truth).astype(int) - (pairs.label_old == pairs.truth)
    slices = gain.groupby(pairs.slice).agg(["mean", "sem", "count"])
    high = slices["mean"] + stats.t.ppf(0.975, slices["count"] - 1) * slices["sem"]
    return {"seconds": time.perf_counter() - start, "metrics": values, "drops": int((high < 0).sum())}


def with_duckdb(new_path: str, old_path: str) -> Result:
    """SQL has no Student's quantile, so the normal one stands in for it."""
    import duckdb

    start = time.perf_counter()
    database = duckdb.connect()
    # A CSV file is parsed once, and Parquet is read in place.
    kind = "VIEW" if new_path.endswith(".parquet") else "TABLE"
    values = []
    for side, path in ("new", new_path), ("old", old_path):
        database.sql(f"CREATE {kind} {side} AS FROM '{path}'")
        [(auc,)] = database.sql(f"""
            SELECT sum(positives * (below - negatives / 2)) / (sum(positives) * sum(negatives))
            FROM (SELECT *, sum(negatives) OVER (ORDER BY score ROWS UNBOUNDED PRECEDING) AS below
                  FROM (SELECT score, sum(truth) AS positives, sum(1 - truth) AS negatives FROM {side} GROUP BY score))
        """).fetchall()
        [(log_loss, f1)] = database.sql(f"""
            SELECT avg(-ln(if(truth = 1, score, 1 - score))),
                sum(truth * label) / sum(truth + label) + sum((1 - truth) * (1 - label)) / sum(2 - truth - label)
            FROM {side}
        """).fetchall()
        values.append({"auc": auc, "log_loss": log_loss, "f1": f1})
    drops = database.sql("""
        SELECT slice FROM (SELECT new.slice, (new.label = new.truth)::INT - (old.label = new.truth)::INT AS gain
                           FROM new FULL JOIN old USING (id))
        GROUP BY slice HAVING avg(gain) + 1.959964 * stddev(gain) / sqrt(count(*)) < 0
    """).fetchall()
    return {"seconds": time.perf_counter() - start, "metrics": values, "drops": len(drops)}


def run(command: list[Any]) -> Result:
    """What the command prints, with its time and its peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert process.stdout is not None
    printed = process.stdout.read()
    _, _, usage = os.wait4(process.pid, 0)
    return {"seconds": time.perf_counter() - start, "mib": usage.ru_maxrss / 1024, **json.loads(printed)}


def fastest(commands: dict[str, list[Any]]) -> dict[str, Result]:
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    return {name: min((one[name] for one in rounds), key=lambda result: result["seconds"]) for name in commands}


def time_gate(regcheck: str, folder: Path, ending: str) -> None:
    new, old = folder / f"new.{ending}", folder / f"old.{ending}"
    commands: dict[str, list[Any]] = {peer: [sys.executable, __file__, peer, new, old] for peer in PEERS}
    commands["regcheck"] = [regcheck, "check", folder / "gate.yaml", new, "--baseline", old, "--format", "json"]
    results = fastest(commands)
    ours = results.pop("regcheck")
    line = f"gate {ending:8} {ours['seconds']:.2f} s {ours['mib']:4.0f} MiB"
    for name, peer in results.items():
        for own, theirs in zip((ours["metrics"], ours["baseline_metrics"]), peer["metrics"]):
            assert all(math.isclose(own[metric], theirs[metric], rel_tol=1e-9) for metric in own), (own, theirs)
        assert peer["drops"] == ours["cases"][1]["violations"]
        line += f"   {name} {peer['seconds']:.2f} s {peer['mib']:4.0f} MiB {peer['seconds'] / ours['seconds']:.2f}x"
    print(line)


def time_columns(regcheck: str, folder: Path, ending: str) -> None:
    command = [regcheck, "check", folder / "wide.yaml", "--format", "json"]
    results = fastest({str(width): [*command, folder / f"wide-{width}.{ending}"] for width in (200, 2_000, 20_000)})
    assert all(result["verdict"] == "passed" for result in results.values())
    times = (f"{width} columns {result['seconds']:.2f} s {result['mib']:.0f} MiB" for width, result in results.items())
    print(f"{CELLS:,} cells {ending:8}", "   ".join(times))


PEERS = {"pandas": with_pandas, "duckdb": with_duckdb}


def main(first: str, *rest: str) -> None:
    if first in PEERS:
        print(json.dumps(PEERS[first](*rest)))
        return
    folder = Path(rest[0])
    if first == "generate":
        generate(folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "wide-20000.parquet").exists():
        # A child starts with its parent's peak memory, so this process has to stay small.
        subprocess.run([sys.executable, __file__, "generate", folder], check=True)
    (folder / "gate.yaml").write_text(GATE)
    (folder / "wide.yaml").write_text(WIDE)
    for ending in "csv", "parquet":
        time_gate(first, folder, ending)
    for ending in "csv", "parquet":
        time_columns(first, folder, ending)


if __name__ == "__main__":
    main(*sys.argv[1:])
