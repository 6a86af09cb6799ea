import os
from pathlib import Path

import pytest

import regcheck
import regcheck.spark

EVERY_KIND = """
- {id: parses, well_formed: true}
- {id: each, each: x < 90}
- {id: fields, fields: [id, g]}
- {id: schema, schema: {properties: {x: {maximum: 95}}}}
- {id: unique, unique: x, by: g}
- {id: sorted, sorted: x}
- {id: steps, by: x, order_by: id, transitions: {field: g, next: {a: [b]}}}
- {id: found, find: x = 3, by: g}
- {id: groups, by: g, overall: [median(x) > baseline.median(x), distinct(id) = 1]}
- {id: joined, each: x in me.values(id)}
- {id: same, unchanged: {within: {x: 1}}}"""


@pytest.fixture(scope="module")
def spark(start_spark):
    return start_spark("local-cluster[2,1,1024]", {})


@pytest.fixture
def outputs(tmp_path):
    for name, parts, step in (("new", 3, 7), ("old", 2, 11)):
        (tmp_path / name).mkdir()
        for part in range(parts):
            rows = (f"{n},{'abc'[n % 3]},{n * step % 100}\n" for n in range(part * 500, part * 500 + 500))
            (tmp_path / name / f"{part}.csv").write_text("id,g,x\n" + "".join(rows))
    return tmp_path / "new", tmp_path / "old"


@pytest.mark.parametrize("key", ["key: id", ""])
def test_the_report_is_the_one_machine_report(spark, suite, outputs, key):
    rules = suite(EVERY_KIND, f"input: {{name: me, {key}}}")
    local = regcheck.check(rules, *outputs)
    assert {case["outcome"] for case in local.cases} == {"passed", "failed"}
    assert regcheck.spark.check(spark, rules, *outputs).to_json() == local.to_json()


def test_a_cut_part_gives_the_same_empty_result(spark, suite, outputs):
    (outputs[0] / "1.csv").write_text("id,g,x\n1,a")
    rules = suite("- {id: a, unique: id}")
    report = regcheck.spark.check(spark, rules, outputs[0])
    assert report.reason["code"] == "incomplete" and report.to_json() == regcheck.check(rules, outputs[0]).to_json()


def test_a_task_that_fails_and_is_retried_counts_once(spark, suite, outputs, tmp_path, monkeypatch):
    witness = str(tmp_path / "failed-once")

    def scan_and_fail_once(run, file):
        from regcheck.spark import _scan

        yield from _scan(run, file)
        if file == 1 and not os.path.exists(witness):
            Path(witness).touch()
            raise OSError("the executor is lost")

    monkeypatch.setattr(regcheck.spark, "_scan", scan_and_fail_once)
    rules = suite(EVERY_KIND, "input: {name: me, key: id}")
    assert regcheck.spark.check(spark, rules, *outputs).to_json() == regcheck.check(rules, *outputs).to_json()
    assert os.path.exists(witness)


def test_the_empty_result_hides_a_redacted_partition(spark, suite, tmp_path):
    (folder := tmp_path / "out" / "owner=hush").mkdir(parents=True)
    (folder / "a.csv").write_text("id,x\n1")
    report = regcheck.spark.check(spark, suite("- {id: a, unique: id}", "input: {redact: [owner]}"), folder.parent)
    assert report.reason["code"] == "incomplete" and "hush" not in report.to_json()
