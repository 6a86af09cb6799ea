#!/usr/bin/env python3
"""The reference checks, written by hand for each peer as its expert would: one query, types given.

usage: peers.py duckdb|polars rules RUN
       peers.py duckdb|polars baseline RUN BASELINE

Prints one JSON object: the answers, and the seconds of work after the library was imported.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

TYPES = {
    "id": "VARCHAR", "customer_id": "BIGINT", "ts": "VARCHAR", "status": "VARCHAR", "label": "VARCHAR",
    "score": "DOUBLE", "price": "DOUBLE", "qty": "BIGINT", "total": "DOUBLE", "latency_ms": "BIGINT",
    "input_tokens": "BIGINT", "output_tokens": "BIGINT", "note": "VARCHAR", "model": "VARCHAR",
    "error_code": "VARCHAR",
}  # fmt: skip
TOKENS = ["input_tokens", "output_tokens"]
EXACT = [name for name in TYPES if name not in ("id", "score", "latency_ms")]
ID_PATTERN = "^req-[0-9]{9}$"
STATUSES = ["ok", "error", "skipped"]


def duckdb_scan(path: str) -> str:
    kind = Path(path).suffix
    if kind == ".parquet":
        return f"read_parquet('{path}')"
    if kind == ".csv":
        return f"read_csv('{path}', header=true, auto_detect=false, quote='\"', escape='\"', columns={TYPES})"
    columns = {name: sql for name, sql in TYPES.items() if name not in TOKENS}
    columns["usage"] = "STRUCT(input_tokens BIGINT, output_tokens BIGINT)"
    return f"(SELECT * EXCLUDE usage, usage.* FROM read_ndjson('{path}', columns={columns}))"


def duckdb_row(sql: str) -> dict[str, Any]:
    result: Any = duckdb.sql(sql)
    return dict(zip(result.columns, result.fetchall()[0]))


def duckdb_rules(run: str) -> dict[str, Any]:
    return duckdb_row(f"""
        SELECT count(*) AS records,
               count_if(customer_id IS NULL OR label IS NULL) AS required,
               count_if(NOT regexp_matches(id, '{ID_PATTERN}')) AS id_format,
               count(*) - count(DISTINCT id) AS id_unique,
               count_if(status NOT IN {tuple(STATUSES)}) AS status_known,
               count_if(score NOT BETWEEN 0 AND 1) AS score_range,
               count_if(status = 'error' AND error_code IS NULL) AS error_has_code,
               count_if(abs(total - price * qty) > 0.005) AS total_adds_up,
               count_if(output_tokens > 1000) AS output_tokens,
               avg(score) AS mean_score,
               quantile_cont(latency_ms, 0.99) AS p99_latency
        FROM {duckdb_scan(run)}""")


def duckdb_baseline(run: str, baseline: str) -> dict[str, Any]:
    differs = " OR ".join(f"a.{name} IS DISTINCT FROM b.{name}" for name in EXACT)
    return duckdb_row(f"""
        SELECT count_if(a.id IS NULL) AS missing, count_if(b.id IS NULL) AS extra,
               count_if(a.id = b.id AND ({differs} OR abs(a.score - b.score) > 1e-6)) AS changed
        FROM {duckdb_scan(run)} a FULL JOIN {duckdb_scan(baseline)} b ON a.id = b.id""")


def polars_scan(path: str) -> "pl.LazyFrame":
    kind = Path(path).suffix
    if kind == ".parquet":
        return pl.scan_parquet(path)
    schema: dict[str, Any] = {
        name: {"VARCHAR": pl.String, "BIGINT": pl.Int64, "DOUBLE": pl.Float64}[sql] for name, sql in TYPES.items()
    }
    if kind == ".csv":
        return pl.scan_csv(path, schema=schema)
    schema["usage"] = pl.Struct({name: schema.pop(name) for name in TOKENS})
    return pl.scan_ndjson(path, schema=schema).unnest("usage")


def polars_rules(run: str) -> dict[str, Any]:
    return polars_rules_of(polars_scan(run))


def polars_rules_of(frame: Any) -> dict[str, Any]:
    import polars as pl  # tables.py calls this too.

    col = pl.col
    return frame.select(
        records=pl.len(),
        required=(col("customer_id").is_null() | col("label").is_null()).sum(),
        id_format=(~col("id").str.contains(ID_PATTERN)).sum(),
        id_unique=pl.len() - col("id").n_unique(),
        status_known=(~col("status").is_in(STATUSES)).sum(),
        score_range=(~col("score").is_between(0, 1)).sum(),
        error_has_code=((col("status") == "error") & col("error_code").is_null()).sum(),
        total_adds_up=((col("total") - col("price") * col("qty")).abs() > 0.005).sum(),
        output_tokens=(col("output_tokens") > 1000).sum(),
        mean_score=col("score").mean(),
        p99_latency=col("latency_ms").quantile(0.99, "linear"),
    ).collect(engine="streaming").row(0, named=True)  # fmt: skip


def polars_baseline(run: str, baseline: str) -> dict[str, Any]:
    col = pl.col
    differs = pl.any_horizontal(
        (col("score") - col("score_right")).abs() > 1e-6,
        *(col(name).ne_missing(col(f"{name}_right")) for name in EXACT),
    )
    return polars_scan(run).join(polars_scan(baseline), on="id", how="full").select(
        missing=col("id").is_null().sum(),
        extra=col("id_right").is_null().sum(),
        changed=((col("id") == col("id_right")) & differs).sum(),
    ).collect(engine="streaming").row(0, named=True)  # fmt: skip


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    peer, job, *files = sys.argv[1:]
    if peer == "duckdb":
        import duckdb

        duckdb.sql("SET enable_progress_bar = false")
    else:
        import polars as pl
    start = time.perf_counter()
    answers = globals()[f"{peer}_{job}"](*files)
    print(json.dumps({"seconds": round(time.perf_counter() - start, 3), "answers": answers}))
