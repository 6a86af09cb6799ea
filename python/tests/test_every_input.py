"""The same records give the same counts from every kind of input, whoever wrote them."""

import datetime
import random
import sqlite3
from contextlib import closing

import adbc_driver_postgresql.dbapi
import duckdb
import fastavro
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest
from deltalake import write_deltalake

import regcheck

SCHEMA = pa.schema({"id": pa.int64(), "kind": pa.string(), "note": pa.string(), "x": pa.float64(), "day": pa.date32()})
AVRO_TYPES = ["long", "string", "string", "double", {"type": "int", "logicalType": "date"}]
NOTES = ["plain", 'say "hi", twice', "two\nlines", "東京", "back\\slash", None]
CASES = """
- {id: range, each: x between 0 and 0.9}
- {id: text, each: len(note) < 9, when: kind != 'c'}
- {id: day, each: day < '2031-01-20'}
- {id: unique, unique: x, by: kind}
- {id: sums, overall: sum(x) < 100, by: kind}
- {id: joined, each: id in known.values(id)}
- {id: same, unchanged: true}"""


def records(seed, count):
    rng = random.Random(seed)
    return [
        {
            "id": n,
            "kind": rng.choice("abc"),
            "note": rng.choice(NOTES),
            "x": rng.choice([None, round(rng.random(), 2), round(rng.random(), 12)]),
            "day": datetime.date(2031, 1, rng.randint(1, 28)),
        }
        for n in range(count)
    ]


def every_input(rows, folder, postgresql):
    """Each kind of input, as a function that gives it anew."""
    folder.mkdir()
    table = pa.Table.from_pylist(rows, SCHEMA)
    frame = pl.from_arrow(table)
    frame.write_csv(folder / "t.csv")
    frame.write_ndjson(folder / "t.jsonl")
    frame.write_parquet(folder / "t.parquet")
    frame.write_ipc_stream(folder / "t.arrows")
    pyarrow.feather.write_feather(table, folder / "t.arrow", chunksize=700)
    table.to_pandas().to_excel(folder / "t.xlsx", index=False)
    with (folder / "t.avro").open("wb") as out:
        fields = [{"name": name, "type": ["null", kind]} for name, kind in zip(SCHEMA.names, AVRO_TYPES)]
        fastavro.writer(out, {"type": "record", "name": "t", "fields": fields}, rows, codec="deflate")
    write_deltalake(folder / "delta", table, partition_by=["kind"])
    with duckdb.connect(folder / "duck.db") as connection:
        connection.from_arrow(table).create("t")
    with closing(sqlite3.connect(folder / "lite.db")) as connection:
        table.to_pandas().astype({"day": str}).to_sql("t", connection, index=False)
    with adbc_driver_postgresql.dbapi.connect(postgresql, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(folder.name, table, mode="replace")

    places = [*folder.glob("t.*"), folder / "delta"]
    addresses = [f"duckdb:{folder}/duck.db#t", f"sqlite:{folder}/lite.db#t", f"{postgresql}#{folder.name}"]
    inputs = {str(given): (lambda given=given: given) for given in [*places, *addresses]}
    inputs.update(dicts=lambda: list(rows), polars=frame.clone, pandas=table.to_pandas, pyarrow=lambda: table.slice(0))
    inputs.update(
        stream=lambda: table.to_reader(max_chunksize=300), relation=lambda: duckdb.connect().from_arrow(table)
    )
    return inputs


def counts(report):
    assert report.cases, str(report)
    return [(case.id, case.outcome, case.examined, case.violations) for case in report.cases]


@pytest.mark.parametrize(("seed", "count"), [(1, 30), (2, 2500)])
def test_every_kind_of_input_gives_the_same_counts(seed, count, suite, tmp_path, postgresql):
    rules = suite(CASES, "input: {key: id, nullable: x}\nsources: {known: }")
    new = records(seed, count)
    old = [other if other["id"] % 7 == 0 else own for own, other in zip(new[:-2], records(-seed - 9, count))]
    expected = counts(regcheck.check(rules, new, old, {"known": list(old)}))
    assert all(violations > 0 for name, _, _, violations in expected if name != "sums" and count > 100)

    outputs = every_input(new, tmp_path / "new", postgresql)
    baselines = list(every_input(old, tmp_path / "old", postgresql).values())
    for number, (name, output) in enumerate(outputs.items()):
        for baseline in baselines[number], baselines[number - seed]:
            assert counts(regcheck.check(rules, output(), baseline(), {"known": baseline()})) == expected, name


def write_with_every_tool(table, folder, spark):
    pandas = table.to_pandas()
    pandas.to_csv(folder / "pandas.csv", index=False)
    pandas.to_json(folder / "pandas.jsonl", orient="records", lines=True, date_format="iso", double_precision=15)
    pandas.to_parquet(folder / "pandas.parquet")
    pandas.to_feather(folder / "pandas.feather")
    pandas.to_excel(folder / "pandas.xlsx", index=False)
    polars = pl.from_arrow(table)
    polars.write_csv(folder / "polars.csv")
    polars.write_ndjson(folder / "polars.jsonl")
    polars.write_parquet(folder / "polars.parquet")
    polars.write_ipc(folder / "polars.arrow")
    polars.write_avro(folder / "polars.avro", name="t")
    for ending in "csv", "jsonl", "parquet":
        duckdb.from_arrow(table).query("t", f"COPY t TO '{folder}/duckdb.{ending}'")
    writer = spark.createDataFrame(table).write
    writer.parquet(str(folder / "spark-parquet"))
    writer.json(str(folder / "spark-json"), ignoreNullFields=False)
    writer.csv(str(folder / "spark-csv"), header=True)


def test_one_table_is_unchanged_whoever_writes_it(tmp_path, start_spark):
    table = pa.Table.from_pylist(records(3, 40), SCHEMA)
    write_with_every_tool(table, tmp_path, start_spark("local[1]", {}))
    for path in sorted(tmp_path.iterdir()):
        report = regcheck.diff(table, path, key="id")
        if path.name == "spark-csv":
            assert "escape: backslash" in report.reason["message"]
            report = regcheck.diff(table, path, key="id", input={"escape": "backslash"})
        assert report, f"{path.name}: {report}"
