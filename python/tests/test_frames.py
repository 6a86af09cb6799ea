"""DataFrames, Arrow streams and lists of dicts as inputs."""

import datetime
import json
import subprocess
import sys
import threading
import uuid
from decimal import Decimal

import duckdb
import fastavro
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import regcheck

RECORDS = [{"id": n, "kind": "ab"[n % 2], "score": n / 4} for n in range(1, 6)]


def digest(report):
    return json.loads(report.to_json())["inputs"][0]["values_digest"]


def test_a_frame_is_an_output_a_baseline_and_a_source(suite):
    rules = suite(
        "- {id: a, each: kind = gold.kind}\n- {id: b, unchanged: true}", "input: {key: id}\nsources: {gold: {key: id}}"
    )
    old = pl.DataFrame(RECORDS).with_columns(score=pl.col("score").clip(upper_bound=1))
    report = regcheck.check(rules, pd.DataFrame(RECORDS), old, {"gold": RECORDS[1:]})
    assert [(case.id, case.outcome, case.violations) for case in report.cases] == [
        ("a", "failed", 1),
        ("b", "failed", 1),
    ]
    failure = report.failures[1]
    assert failure.case == failure["case"] == "b" and failure.changes["changed"] == 1 and failure.tags == []
    assert json.loads(json.dumps(failure)) == failure and not hasattr(failure, "typo")


def test_the_digest_names_the_values_and_not_their_container(suite):
    rules = suite("- {id: a, each: id > 0}")
    table = pa.Table.from_pylist(RECORDS)
    alike = [
        table,
        table.to_reader(max_chunksize=2),
        pd.DataFrame(RECORDS).astype({"id": "int32", "kind": "category"}).sort_values("kind"),
        pl.DataFrame(RECORDS),
        duckdb.from_arrow(table),
    ]
    assert len({digest(regcheck.check(rules, frame)) for frame in alike}) == 1
    other = pl.DataFrame(RECORDS).with_columns(pl.col("score").reverse())
    assert digest(regcheck.check(rules, other)) != digest(regcheck.check(rules, table))


def test_diff_and_init(tmp_path):
    old = pl.DataFrame(RECORDS)
    new = old.with_columns(pl.col("score") + 0.001, kind=pl.lit("a")).reverse()
    assert regcheck.diff(old, new, key="id", within={"score": 0.01}, except_="kind")
    assert regcheck.diff(old, new, key=["id"]).failures[0].changes["changed"] == 5
    assert regcheck.diff(old, old).verdict == "inconclusive"

    (tmp_path / "old.csv").write_text("a title\n" + old.write_csv(separator=";"))
    assert regcheck.diff(tmp_path / "old.csv", old, input={"skip_lines": 1})
    (tmp_path / "draft.yaml").write_text(regcheck.init(old))
    assert regcheck.check(tmp_path / "draft.yaml", old) and not regcheck.check(
        tmp_path / "draft.yaml", old.drop("kind")
    )


def test_pandas_as_it_is_used(suite):
    frame = pd.DataFrame(RECORDS)
    assert regcheck.diff(frame, frame.sort_values("kind"), key="id")
    assert regcheck.diff(frame, frame.set_index("id"), key="id")
    mixed = pd.DataFrame({"x": [1, "two", np.nan, np.float32(0.1)]})
    assert regcheck.check(suite("- {id: a, each: x is null or x is number}"), mixed).failures[0].violations == 1


def test_the_values_of_a_dict_keep_their_types(suite):
    record = {
        "big": 10**30 + 1,
        "price": Decimal("0.10"),
        "day": datetime.date(2031, 1, 2),
        "at": datetime.datetime(2031, 1, 2, 3, tzinfo=datetime.timezone.utc),
        "small": np.float32(0.1),
        "items": np.array([1, 2]),
        "gone": pd.NA,
    }
    conditions = [
        f"big - {10**30} = 1",
        "price = small",
        "day is date",
        "at = time('2031-01-02T04:00:00+01:00')",
        "sum(items) = 3",
        "gone is null",
    ]
    report = regcheck.check(suite(f"- {{id: a, each: {json.dumps(conditions)}}}"), [record])
    assert report, str(report)


def test_a_stream_that_breaks_off_is_the_empty_result(suite):
    def stream():
        def batches():
            yield from pa.Table.from_pylist(RECORDS).to_batches()
            raise OSError("lost the secret row")

        return pa.RecordBatchReader.from_batches(pa.Table.from_pylist(RECORDS).schema, batches())

    reason = regcheck.check(suite("- {id: a, each: id > 0}"), stream()).reason
    assert reason["code"] == "incomplete" and "lost the secret row" in reason["message"]
    reason = regcheck.check(suite("- {id: a, each: id > 0}", "input: {redact: kind}"), stream()).reason
    assert reason["code"] == "incomplete" and "secret" not in reason["message"]


def test_a_stream_that_stalls_ends_at_the_timeout(suite):
    released = threading.Event()

    def batches():
        released.wait(30)
        yield from ()

    stream = pa.RecordBatchReader.from_batches(pa.schema([("id", pa.int64())]), batches())
    assert regcheck.check(suite("- {id: a, each: id > 0}"), stream, timeout=0.2).reason["code"] == "timeout"
    released.set()


def test_nothing_judged_is_no_pass(suite):
    rules = suite("- {id: a, each: id > 0}")
    stream = pa.Table.from_pylist(RECORDS).to_reader()
    assert regcheck.check(rules, stream)
    assert regcheck.check(rules, stream).reason["code"] == "empty"
    assert regcheck.check(rules, pl.DataFrame(RECORDS).clear()).reason["code"] == "empty"
    assert regcheck.check(rules, RECORDS, pin="require").reason["code"] == "pin_missing"
    with pytest.raises(ValueError, match="no stored bytes"):
        regcheck.pin(rules, pl.DataFrame(RECORDS))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"output": 7}, "type int"),
        ({"output": None}, "not None"),
        ({"output": {"id": [1]}}, "list of dicts"),
        ({"output": pl.LazyFrame(RECORDS)}, "collect"),
        ({"output": pd.Series([1])}, "to_frame"),
        ({"output": [pl.DataFrame(RECORDS)]}, "one table"),
        ({"output": [{"id": 1}, 2]}, "item 1: it is no dict"),
        ({"output": [{"id": object()}]}, "type object"),
        ({"threads": "2"}, "threads is an int"),
        ({"run_id": 42}, "run_id is a str"),
        ({"only": 1}, "only is a str"),
        ({"sources": ["a.csv"]}, "sources is a dict"),
        ({"suite": {"cases": []}}, "path of a file"),
    ],
)
def test_a_wrong_argument_is_a_type_error(suite, arguments, says):
    with pytest.raises(TypeError, match=says):
        regcheck.check(**{"suite": suite("- {id: a, each: id > 0}"), "output": RECORDS, **arguments})


def test_frames_need_no_pyarrow(suite):
    program = f"""
import sys
sys.modules["pyarrow"] = None
import pandas, polars, regcheck
for frame in pandas.DataFrame({RECORDS}), polars.DataFrame({RECORDS}):
    assert regcheck.check({str(suite("- {id: a, each: score < 1}"))!r}, frame).failures[0].violations == 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_iceberg_is_read_the_way_that_its_refusal_says(suite, tmp_path):
    catalog = SqlCatalog("local", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("shop")
    records = pa.Table.from_pylist(RECORDS)
    table = catalog.create_table("shop.orders", records.schema)
    table.append(records)
    table.delete("id = 5")
    rules = suite("- {id: a, overall: count() = 4}")
    assert "regcheck.check(suite, table.scan())" in regcheck.check(rules, tmp_path / "shop/orders").reason["message"]
    assert regcheck.check(rules, table.scan())


def test_a_polars_frame_keeps_its_chunks(suite):
    frame = pl.concat([pl.DataFrame({"id": range(start, start + 3000)}) for start in (0, 2999)], rechunk=False)
    assert regcheck.check(suite("- {id: a, unique: id}"), frame).failures[0].examples[0]["record"] == 3001
    assert frame.n_chunks() == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([1.5, 1], [1.5, True]),
        ([datetime.date(2031, 1, 2)] * 2, [datetime.date(2031, 1, 2), datetime.datetime(2031, 1, 2, 3)]),
        ([{"a": 1}, {"a": None, "b": 2}], [{"a": 1}, {"b": 2}]),
        ([[1.5, 1]], [[1.5, True]]),
        ([pd.Timestamp(0)], [pd.Timestamp(1)]),
        ([pd.Timedelta(0)], [pd.Timedelta(1)]),
        (["a", b"b"], ["a", b"\xff"]),
        ([Decimal(1), 2], [Decimal("Infinity"), 2]),
    ],
)
def test_objects_in_pandas_are_not_made_alike(old, new):
    def frame(values):
        return pd.DataFrame({"x": pd.Series(values, dtype=object), "small": np.float32(0.1)})

    assert regcheck.diff(frame(old), frame(new)).verdict == "failed"
    assert regcheck.diff([{"x": value, "small": 0.1} for value in old], frame(old))


def test_an_index_and_a_column_of_one_name_have_to_agree():
    frame = pd.DataFrame(RECORDS)
    assert regcheck.diff(RECORDS, frame.set_index("id", drop=False))
    with pytest.raises(ValueError, match="both called 'id'"):
        regcheck.diff(RECORDS, frame.rename_axis("id"))


@pytest.mark.parametrize("ending", ["parquet", "feather"])
def test_an_index_that_pandas_only_notes_is_a_field(tmp_path, ending):
    def write(name, frame):
        options = {"row_group_size": 700} if ending == "parquet" else {"chunksize": 700}
        getattr(frame, f"to_{ending}")(tmp_path / f"{name}.{ending}", **options)
        return tmp_path / f"{name}.{ending}"

    frame = pd.DataFrame({"x": range(3000)}, index=pd.RangeIndex(9000, 1, -3, name="id"))
    assert regcheck.diff(frame.reset_index(), write("a", frame), key="id")
    shuffled = frame.sample(frac=1, random_state=1).replace({"x": {2000: 0}})
    failure = regcheck.diff(write("b", shuffled), write("a", frame), key="id").failures[0]
    assert failure.violations == 1 and failure.examples[0]["key"] == {"id": 3000}


def test_the_types_that_polars_exports_in_its_own_way():
    records = [{"none": None, "empty": [], "big": 10**30, "inner": {"none": None}}]
    assert regcheck.diff(records, pl.DataFrame(records))
    with pytest.raises(TypeError, match="to_dicts"):
        regcheck.diff(records, pl.DataFrame({"x": pl.Series([object()], dtype=pl.Object)}))


def test_a_period_is_not_read_as_its_number(suite):
    frame = pd.DataFrame({"month": pd.period_range("2031-01", periods=2, freq="M")})
    assert "pandas.period" in regcheck.check(suite("- {id: a, each: month > 0}"), frame).reason["message"]


def test_relations_of_one_duckdb_connection():
    connection = duckdb.connect()
    old, new = (connection.sql(f"SELECT range AS id FROM range({count})") for count in (5001, 5000))
    assert regcheck.diff(old, new, key="id").failures[0].changes["lost"] == 1
    with pytest.raises(TypeError, match="UHUGEINT"):
        regcheck.init(connection.sql("SELECT 1::UHUGEINT AS x"))


def test_two_arrow_files_in_one_are_refused(tmp_path):
    pl.DataFrame(RECORDS).write_ipc(tmp_path / "one.arrow")
    (tmp_path / "two.arrow").write_bytes((tmp_path / "one.arrow").read_bytes() * 2)
    assert regcheck.diff(RECORDS, tmp_path / "one.arrow")
    assert "a file of its own" in regcheck.diff(RECORDS, tmp_path / "two.arrow").reason["message"]


def test_a_uuid_in_avro_is_its_text(tmp_path):
    records = [{"id": uuid.UUID(int=2**100)}]
    schema = {
        "type": "record",
        "name": "r",
        "fields": [{"name": "id", "type": {"type": "string", "logicalType": "uuid"}}],
    }
    with open(tmp_path / "a.avro", "wb") as file:
        fastavro.writer(file, schema, records)
    assert regcheck.diff(records, tmp_path / "a.avro")
