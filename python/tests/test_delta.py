"""Delta tables as `deltalake` writes them, held against what it reads back."""

import datetime
import json
import struct
import uuid
import zlib
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake

import regcheck


def orders(ids):
    return pa.Table.from_pylist(
        [
            {
                "id": n,
                "region": [None, "e u/%", "007"][n % 3],
                "day": datetime.date(2031, 1, 1 + n % 2),
                "amount": Decimal(n % 90 + 10) / 100,
                "at": datetime.datetime(2031, 1, 1, n % 24, tzinfo=datetime.timezone.utc),
                "customer": {"name": f"c{n}", "tags": [{"weight": n / 2}]},
            }
            for n in ids
        ]
    )


def assert_same(path, version=None):
    table = DeltaTable(path, version=version)
    expected = pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t"))
    report = regcheck.diff(expected, path if version is None else f"{path}@{version}", key="id")
    assert report, str(report)
    assert json.loads(report.to_json())["inputs"][0]["version"] == table.version()


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_every_version_of_a_table_with_a_history(tmp_path, mapping):
    settings = {"delta.columnMapping.mode": mapping}
    write_deltalake(tmp_path, orders(range(20)), partition_by=["region", "day"], configuration=settings)
    write_deltalake(tmp_path, orders(range(20, 40)), mode="append")
    DeltaTable(tmp_path).delete("id % 5 = 0")
    DeltaTable(tmp_path).create_checkpoint()
    DeltaTable(tmp_path).update({"amount": "amount * 2"}, predicate="id > 30")
    for version in range(4):
        assert_same(tmp_path, version)

    for commit in range(2):
        (tmp_path / f"_delta_log/{commit:020}.json").unlink()
    assert_same(tmp_path)
    assert regcheck.diff(tmp_path, f"{tmp_path}@0").verdict == "not_evaluated"


def test_a_column_that_was_added_is_null_in_older_files(tmp_path, suite):
    table = tmp_path / "t"
    write_deltalake(table, orders(range(3)))
    write_deltalake(table, orders([3]).append_column("late", [[True]]), mode="append", schema_mode="merge")
    assert_same(table)
    assert regcheck.check(suite("- {id: a, each: late is not null}"), table).failures[0].violations == 3


def z85(data):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(digits[word // 85**place % 85] for word in words for place in range(4, -1, -1))


def delete_by_vector(table, rows):
    """Commits a deletion vector for the table's one file, as the protocol lays it out, and returns its path."""
    container = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *rows)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + container
    name = uuid.uuid4()
    path = table / f"deletion_vector_{name}.bin"
    path.write_bytes(b"\x01" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))

    first = map(json.loads, (table / f"_delta_log/{0:020}.json").read_text().splitlines())
    [add] = [action["add"] for action in first if "add" in action]
    vector = {"storageType": "u", "pathOrInlineDv": z85(name.bytes), "offset": 1, "sizeInBytes": len(bitmap)}
    actions = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": {**add, "deletionVector": {**vector, "cardinality": len(rows)}}},
    ]
    (table / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return path


def test_deletion_vectors_are_applied(tmp_path, suite):
    table = tmp_path / "t"
    settings = {"delta.enableDeletionVectors": "true"}
    write_deltalake(
        table, orders(range(3000)), configuration=settings, writer_properties=WriterProperties(max_row_group_size=700)
    )
    deleted = [0, 5, *range(690, 1410), 2999]
    vector = delete_by_vector(table, deleted)
    assert_same(table)
    assert regcheck.diff(f"{table}@0", table, key="id").failures[0].changes["lost"] == len(deleted)

    live = sorted(set(range(3000)) - set(deleted))
    pq.write_table(orders(live), tmp_path / "same.parquet")
    assert regcheck.diff(tmp_path / "same.parquet", table)
    pq.write_table(orders([*live[:0:-1], 3001]), tmp_path / "other.parquet")
    changes = regcheck.diff(tmp_path / "other.parquet", table, key="id").failures[0]
    assert changes.violations == 2 and changes.examples[0]["key"] == {"id": 1}

    vector.unlink()
    assert regcheck.check(suite("- {id: a, each: id >= 0}"), table).verdict == "not_evaluated"


def test_an_empty_commit_is_incomplete(tmp_path, suite):
    write_deltalake(tmp_path / "t", orders(range(3)))
    (tmp_path / f"t/_delta_log/{1:020}.json").touch()
    assert regcheck.check(suite("- {id: a, each: id >= 0}"), tmp_path / "t").reason["code"] == "incomplete"
