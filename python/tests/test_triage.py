"""Rejects, slices, the history and the clock."""

import datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import regcheck

TABLE = pa.table(
    {
        "n": pa.array([1, -2, -3], pa.int16()),
        "big": pa.array([1, 2**64 - 1, None], pa.uint64()),
        "score": pa.array([0.5, 0.1, float("inf")], pa.float32()),
        "whole": [1.0, 2.0, 1e300],
        "price": pa.array([Decimal("1.10"), Decimal("2.00"), None], pa.decimal128(9, 2)),
        "code": ["1", "007", "12"],
        "flag": [True, None, None],
        "day": [datetime.date(2031, 3, day) for day in (1, 2, 3)],
        "at": pa.array([1, 2, 3], pa.timestamp("us", "UTC")),
        "items": [[], [{"sku": "a", "qty": 1}, None], None],
    }
)


@pytest.mark.parametrize("kind", ["file", "frame", "stream"])
def test_rejects_keep_their_types(suite, tmp_path, kind):
    pq.write_table(TABLE, file := tmp_path / "out.parquet")
    output = {"file": file, "frame": TABLE, "stream": TABLE.to_reader(1)}[kind]
    regcheck.check(suite("- {id: positive, each: n > 0}"), output, rejects=tmp_path / "bad.parquet")
    rejects = pq.read_table(tmp_path / "bad.parquet")
    assert rejects.drop_columns("_cases").equals(TABLE.slice(1))
    assert rejects["_cases"].to_pylist() == [["positive"]] * 2


def test_rejects_of_json_lose_no_digit(suite, tmp_path):
    (output := tmp_path / "out.jsonl").write_text(
        '{"n": 0, "x": 0.1234567890123456789012, "m": 1}\n{"n": 0, "m": "a"}\n'
    )
    regcheck.check(suite("- {id: a, each: n > 0}"), output, rejects=tmp_path / "bad.parquet")
    rows = pq.read_table(tmp_path / "bad.parquet").select(["x", "m"]).to_pylist()
    assert rows == [{"x": Decimal("0.1234567890123456789012"), "m": "1"}, {"x": None, "m": "a"}]


def test_a_stream_is_sliced_in_one_reading(suite):
    query = duckdb.sql("select range % 4 as shard, if(shard = 3, -1, 1) as n from range(300000)")
    [failure] = regcheck.check(suite("- {id: a, each: n > 0}"), query, slices="auto").failures
    assert [(one["where"], one["violations"]) for one in failure.slices] == [({"shard": 3}, 75_000)]


def test_a_history_and_a_clock(suite, tmp_path):
    cases = "- {id: fresh, each: now() - time(at) < days(1)}\n- {id: volume, overall: rows >= history.min(rows)}"
    path = suite(cases, "metrics: {rows: count()}\nhistory: {runs: 3, at_least: 2}")
    settings = {"history": tmp_path, "now": datetime.datetime(2031, 3, 4, 6, tzinfo=datetime.timezone.utc)}
    verdicts = [regcheck.check(path, [{"at": "2031-03-04"}] * rows, **settings).verdict for rows in (5, 6, 4)]
    assert verdicts == ["passed", "passed", "failed"]
    assert "5 → 6 → 4" in regcheck.history(tmp_path)
    assert "history=PATH" in regcheck.check(path, [{"at": "2031-03-04"}]).cases[1].note


@pytest.mark.parametrize("output", [TABLE, TABLE.to_reader(1)], ids=["frame", "stream"])
def test_an_audit_of_a_table(suite, tmp_path, output):
    path = suite("- {id: small, each: abs(n) < 9}")
    audit = regcheck.audit(path, output, save=tmp_path / "missed")
    assert {fault["fault"] for fault in audit.faults if fault["caught_by"]} == {
        "nulls",
        "wrong_type",
        "dropped",
        "scaled",
    }
    assert 0 < audit.score < 0.1 and "MISSED" in str(audit)
    assert all(regcheck.check(path, fault["saved"]) for fault in audit.missed if fault["field"] in ("n", "items", None))
