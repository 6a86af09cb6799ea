#!/usr/bin/env python3
"""Derive the inputs of matrix.py from those of generate.py, in the current folder."""

import json
import random
from pathlib import Path

import duckdb

RUN = "(FROM 'run.parquet' LIMIT 1000000)"
WIDE = ", ".join(f"(latency_ms * {column} + qty) % 1000 AS c{column}" for column in range(200))
ITEMS = "[{'sku': n, 'amount': price * n} FOR n IN range(1, qty % 5 + 2)]"
VECTOR = "[round(sin(latency_ms * n + score), 6) FOR n IN range(256)]"
SINGLES = "[sin(latency_ms * n + score)::FLOAT FOR n IN range(384)]"
DRIFTED = "[(x + if(hash(id) % 1000 = 0, 1, 0.001))::FLOAT FOR x IN v]"
QUERIES = {
    "flat.csv": (f"FROM {RUN}", ""),
    "flat.csv.gz": (f"FROM {RUN}", ""),
    "flat.jsonl.zst": (f"FROM {RUN}", "(FORMAT json)"),
    "small.csv": (f"FROM {RUN} LIMIT 1000", ""),
    "changed.csv": (f"SELECT * REPLACE (qty + 1 AS qty) FROM {RUN}", ""),
    "quoted.csv": (f"FROM {RUN}", "(FORCE_QUOTE *)"),
    "wide.csv": (f"SELECT {WIDE} FROM {RUN} LIMIT 200000", ""),
    "array.json": (f"FROM {RUN}", "(ARRAY true)"),
    "parts": (f"SELECT *, hash(id) % 2000 AS part FROM {RUN} ORDER BY part", "(FORMAT csv, PARTITION_BY part)"),
    "items.jsonl": (f"SELECT id, total, {ITEMS} AS items FROM {RUN}", ""),
    "items.parquet": (f"SELECT id, total, {ITEMS} AS items FROM {RUN}", ""),
    "gold.csv": (f"SELECT id, label FROM {RUN} WHERE qty > 1", ""),
    "events.csv": (f"SELECT hash(id) % 200000 AS job, id AS t, status FROM {RUN}", ""),
    "vectors.jsonl": (f"SELECT id, {VECTOR} AS v FROM {RUN} LIMIT 30000", ""),
    "changed.parquet": ("SELECT * REPLACE (score / 3 AS score) FROM 'run.parquet'", ""),
    "vectors.parquet": (f"SELECT id, {SINGLES} AS v FROM {RUN} LIMIT 100000", "(ROW_GROUP_SIZE 10000)"),
    "drifted.parquet": (f"SELECT id, {DRIFTED} AS v FROM 'vectors.parquet'", "(ROW_GROUP_SIZE 10000)"),
    "noisy.jsonl": ("SELECT id, [round(x + 1e-6, 6) FOR x IN v] AS v FROM 'vectors.jsonl'", ""),
}


def write_answers(path: Path) -> None:
    """Long answers with escapes, an optional member, members in any order and Python's spacing."""
    rng, words = random.Random(1), ["the", "model", 'said "so"', "line\n", "café", "because", "therefore", "result"]
    answers = [" ".join(rng.choices(words, [9, 9, 1, 1, 1, 9, 9, 9], k=rng.randint(50, 400))) for _ in range(500)]
    with path.open("w") as out:
        for number in range(150_000):
            members = [
                ("id", number),
                ("answer", rng.choice(answers)),
                ("tokens", rng.randint(1, 999)),
                ("cached", True),
            ]
            print(json.dumps(dict(rng.sample(members[: rng.randint(3, 4)], k=3) + members[:3])), file=out)


if __name__ == "__main__":
    duckdb.sql("SET enable_progress_bar = false")
    for name, (query, options) in QUERIES.items():
        if not Path(name).exists():
            duckdb.sql(f"COPY ({query}) TO '{name}' {options}")
    if not Path("answers.jsonl").exists():
        write_answers(Path("answers.jsonl"))
