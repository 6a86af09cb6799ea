"""The workloads of matrix.py as Polars' expert would write them. Each gives its violations, one for each case."""

from collections.abc import Callable
from typing import Any

import polars as pl
from polars import col

from peers import ID_PATTERN, STATUSES, TOKENS, TYPES

KINDS = {"VARCHAR": pl.String, "BIGINT": pl.Int64, "DOUBLE": pl.Float64}
FLAT = {name: KINDS[sql] for name, sql in TYPES.items()}
USED = {"score": pl.Float64, "status": pl.String}
ITEMS = {"items": pl.List(pl.Struct({"amount": pl.Float64}))}
VECTORS: dict[str, Any] = {"id": pl.String, "v": pl.List(pl.Float64)}
STEPS = ["ok>ok", "ok>skipped", "skipped>ok"]


def csv(path: str) -> pl.LazyFrame:
    return pl.scan_csv(path, schema=FLAT)


def count(frame: pl.LazyFrame, *broken: pl.Expr) -> list[int]:
    sums = [condition.sum().alias(str(number)) for number, condition in enumerate(broken)]
    return list(frame.select(sums).collect(engine="streaming").row(0))


def rules(frame: pl.LazyFrame) -> list[int]:
    return count(frame, ~col("score").is_between(0, 1), col("status") == "error")


def elements(frame: pl.LazyFrame) -> list[int]:
    return count(frame.select("items").explode("items"), col("items").struct.field("amount") >= 2000)


def grouped(key: str) -> list[int]:
    return count(csv("flat.csv").group_by(key).agg(col("score").mean()), col("score") >= 0.9)


def changed(new: pl.LazyFrame) -> list[int]:
    differs = [col(name).ne_missing(col(f"{name}_right")) for name in FLAT]
    return count(new.join(csv("flat.csv"), on="id", how="full"), pl.any_horizontal(differs))


def long_answers() -> list[int]:
    frame = pl.scan_ndjson("answers.jsonl", schema={"answer": pl.String, "tokens": pl.Int64})
    return count(frame, (col("answer").str.len_chars() >= 2500) | (col("tokens") <= 5))


def wide() -> list[int]:
    frame = pl.scan_csv("wide.csv", schema={f"c{number}": pl.Int64 for number in range(200)})
    return count(frame, col("c7") + col("c150") >= 1900)


def transitions() -> list[int]:
    events = pl.scan_csv("events.csv", schema={"job": pl.Int64, "t": pl.String, "status": pl.String})
    step = col("status").shift() + ">" + col("status")
    is_first = col("job").ne_missing(col("job").shift())
    is_allowed = pl.when(is_first).then(col("status").is_in(["ok", "skipped"])).otherwise(step.is_in(STEPS))
    return count(events.sort("job", "t"), ~is_allowed)


def lookup() -> list[int]:
    gold = pl.scan_csv("gold.csv", schema={"id": pl.String, "label": pl.String})
    return count(csv("flat.csv").join(gold, on="id", how="left"), col("label").ne_missing(col("label_right")))


def filtered() -> list[int]:
    is_large = pl.element().struct.field("amount") > 2000
    return count(pl.scan_ndjson("items.jsonl", schema=ITEMS), col("items").list.eval(is_large).list.any())


def schema() -> list[int]:
    holds = pl.all_horizontal(
        col("id").str.contains(ID_PATTERN),
        col("customer_id") >= 1,
        col("ts").str.len_chars() >= 20,
        col("status").is_in(STATUSES),
        col("score").is_between(0, 1),
        col("model") == "risk-v7",
        col(TOKENS) >= 0,
        col("label", "price", "qty", "total", "latency_ms", "note").is_not_null(),
    )
    nested: dict[str, Any] = {name: kind for name, kind in FLAT.items() if name not in TOKENS}
    nested["usage"] = pl.Struct(dict.fromkeys(TOKENS, pl.Int64))
    return count(pl.scan_ndjson("run.jsonl", schema=nested).unnest("usage"), ~holds.fill_null(False))


def violations() -> list[int]:
    broken = csv("flat.csv").with_row_index("record", 1).filter(col("qty") >= 0)
    labels = {"case": pl.lit("a"), "expected": pl.lit("qty < 0"), "file": pl.lit("flat.csv")}
    lines = broken.select("record", key=pl.struct("id"), observed=pl.struct("qty"), **labels).collect()
    lines.write_ndjson("violations.jsonl")
    return [len(lines)]


def embeddings() -> list[int]:
    new, old = (pl.scan_ndjson(path, schema=VECTORS) for path in ("noisy.jsonl", "vectors.jsonl"))
    gaps = (col("v") - col("v_right")).list
    return count(new.join(old, on="id", how="full"), (gaps.max() > 1e-5) | (gaps.min() < -1e-5))


def shuffled() -> list[int]:
    new = pl.scan_parquet("changed.parquet")
    pairs = new.join(pl.scan_parquet("baseline-shuffled.parquet"), on="id", how="full")
    names = new.collect_schema().names()
    return count(pairs, pl.any_horizontal(col(name).ne_missing(col(f"{name}_right")) for name in names))


def cosine() -> list[int]:
    new, old = (pl.scan_parquet(path) for path in ("drifted.parquet", "vectors.parquet"))

    def dot(left: str, right: str) -> pl.Expr:
        return (col(left) * col(right)).list.sum()

    similarity = dot("v", "v_right") / (dot("v", "v") * dot("v_right", "v_right")).sqrt()
    return count(new.join(old, on="id"), similarity < 0.99)


def sums() -> list[int]:
    totals = pl.scan_parquet("run.parquet").group_by("customer_id").agg(col("total").cast(pl.Decimal(18, 2)).sum())
    return count(totals, col("total") >= 5000.005)


CHECKS: dict[str, Callable[[], list[int]]] = {
    "answers": long_answers,
    "wide": wide,
    "quoted": lambda: rules(csv("quoted.csv")),
    "array": lambda: rules(pl.read_json("array.json", schema=USED).lazy()),
    "gzip": lambda: rules(csv("flat.csv.gz")),
    "zstd": lambda: rules(pl.scan_ndjson("flat.jsonl.zst", schema=USED)),
    "parts": lambda: rules(csv("parts/*/*.csv")),
    "small": lambda: rules(csv("small.csv")),
    "nested": lambda: elements(pl.scan_parquet("items.parquet")),
    "few-groups": lambda: grouped("qty"),
    "many-groups": lambda: grouped("id"),
    "median": lambda: count(csv("flat.csv"), col("score").median() >= 0.2),
    "transitions": transitions,
    "lookup": lookup,
    "for": lambda: elements(pl.scan_ndjson("items.jsonl", schema=ITEMS)),
    "filter": filtered,
    "schema": schema,
    "cases": lambda: count(csv("flat.csv"), *(col("latency_ms") >= 500 + number for number in range(500))),
    "failing": lambda: count(csv("flat.csv"), col("qty") >= 0),
    "violations": violations,
    "changed": lambda: changed(csv("changed.csv")),
    "shuffled": shuffled,
    "cosine": cosine,
    "sums": sums,
    "formats": lambda: changed(pl.read_json("array.json", schema=FLAT).lazy()),
    "embeddings": embeddings,
}
