import functools
import json
import os
import subprocess
import sys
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
- {id: model, by: g, overall: ['auc(x > 50, id) = spearman(x, id)', 't_test(x - baseline.x) = rmse(x, id)']}
- {id: tasks, per: x, overall: mean(count() - baseline.count()) = 0}
- {id: wide, columns: [id, 'x*'], overall: psi(it) = 0}
- {id: shape, fields: {same_as: baseline}}
- {id: joined, each: x in me.values(id)}
- {id: same, unchanged: {within: {x: 1}}}"""


@pytest.fixture(scope="module")
def spark(start_spark, free_port):
    connect = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(free_port()),
    }
    return start_spark("local-cluster[2,1,1024]", connect)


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
    rules = suite(EVERY_KIND, f"input: {{name: me, {key}}}\nmetrics: {{loss: 'log_loss(x > 50, id / 1e4)'}}")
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
        from regcheck.spark._steps import scan

        yield from scan(run, file)
        if file == 1 and not os.path.exists(witness):
            Path(witness).touch()
            raise OSError("the executor is lost")

    monkeypatch.setattr(regcheck.spark._steps, "scan", scan_and_fail_once)
    rules = suite(EVERY_KIND, "input: {name: me, key: id}")
    assert regcheck.spark.check(spark, rules, *outputs).to_json() == regcheck.check(rules, *outputs).to_json()
    assert os.path.exists(witness)


def test_the_empty_result_hides_a_redacted_partition(spark, suite, tmp_path):
    (folder := tmp_path / "out" / "owner=hush").mkdir(parents=True)
    (folder / "a.csv").write_text("id,x\n1")
    report = regcheck.spark.check(spark, suite("- {id: a, unique: id}", "input: {redact: [owner]}"), folder.parent)
    assert report.reason["code"] == "incomplete" and "hush" not in report.to_json()


def findings(report):
    assert report.cases, str(report)
    return [(case.id, case.outcome, case.examined, case.violations) for case in report.cases]


def check_frames(spark, suite, outputs, key):
    """DataFrames, with an empty partition among theirs, against the files that they are read from."""
    rules = suite(EVERY_KIND, f"input: {{name: me, {key}}}\nmetrics: {{loss: 'log_loss(x > 50, id / 1e4)'}}")

    def frame(folder):
        parts = [
            spark.read.csv(str(part), "id long, g string, x int", header=True) for part in sorted(folder.iterdir())
        ]
        return functools.reduce(lambda left, right: left.union(left.where("x < 0")).union(right), parts)

    new, old = (frame(folder) for folder in outputs)
    expected = findings(regcheck.check(rules, *outputs))
    report = regcheck.spark.check(spark, rules, new, old, tasks=2)
    assert findings(report) == expected and not new.storageLevel.useDisk
    return report, new


@pytest.mark.parametrize("key", ["key: id", ""])
def test_dataframes_give_the_findings_of_their_files(spark, suite, outputs, key):
    report, new = check_frames(spark, suite, outputs, key)
    local = regcheck.check(suite("- {id: a, each: id >= 0}"), new.toArrow())
    digests = [json.loads(one.to_json())["inputs"][0]["values_digest"] for one in (report, local)]
    assert digests[0] == digests[1]


def test_a_dataframe_beside_files_and_with_nothing_to_judge(spark, suite, outputs):
    frame = spark.range(900, 1100).selectExpr("id")
    rules = suite("- {id: a, each: id in known.values(id)}", "sources: {known: }")
    assert (
        regcheck.spark.check(spark, rules, frame, sources={"known": outputs[1]}, tasks=2).failures[0].violations == 100
    )
    assert regcheck.spark.check(spark, suite("- {id: a, each: id < 1000}"), frame).failures[0].violations == 100
    assert (
        regcheck.spark.check(spark, suite("- {id: a, each: id < 1000}"), frame.where("id < 0")).reason["code"]
        == "empty"
    )
    assert (
        regcheck.spark.check(spark, suite("- {id: a, unchanged: true}"), frame, frame, tasks=2).verdict
        == "inconclusive"
    )


def test_spark_connect(spark, suite, outputs):
    # A process is the client of one kind of session.
    program = """
import sys
from pyspark.sql import SparkSession
import regcheck, regcheck.spark
address, rules, new, old = sys.argv[1:]
spark = SparkSession.builder.remote(address).getOrCreate()
assert ".connect." in type(spark).__module__
frame = spark.read.csv(new, "id long, g string, x int", header=True)
reports = regcheck.spark.check(spark, rules, frame, old, tasks=2), regcheck.check(rules, new, old)
counts = [[(case.examined, case.violations) for case in report.cases] for report in reports]
assert counts[0] == counts[1] and counts[0][0][1] > 0, str(reports[0])
"""
    address = f"sc://127.0.0.1:{spark.conf.get('spark.connect.grpc.binding.port')}"
    rules = suite("- {id: a, unchanged: true}\n- {id: b, unique: x, by: g}", "input: {key: id}")
    subprocess.run([sys.executable, "-c", program, address, rules, *outputs], check=True, timeout=200)


def test_slices_and_the_history_are_those_of_one_machine(spark, suite, outputs, tmp_path):
    cases = "- {id: late, incidental: true, each: id < 1200}\n- {id: usual, overall: rows >= history.min(rows)}"
    path = suite(cases + "\n- {id: clock, each: year(now()) > x}", "metrics: {rows: count()}\nhistory: {runs: 1}")
    (kept := tmp_path / "kept").mkdir()
    assert regcheck.spark.check(spark, path, outputs[1], history=kept, run_id="first")
    settings = {"history": kept, "run_id": "second", "slices": "auto", "now": "2031-03-04"}
    report = regcheck.spark.check(spark, path, outputs[0], **settings)
    assert report.to_json() == regcheck.check(path, outputs[0], **settings).to_json()
    assert report.failures[0].slices[0]["where"] == {"file()": "2.csv"} and len(list(kept.iterdir())) == 2
