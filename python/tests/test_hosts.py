"""regcheck inside another program: its forks, its threads and its words."""

import multiprocessing
import os
import re
import threading
from pathlib import Path

import pytest

import regcheck

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def test_a_fork_that_inherited_the_file_is_not_its_writer(suite, tmp_path):
    output, finish = tmp_path / "out.csv", FORK.Event()
    with output.open("w") as file:
        file.write("x\n1\n")
        file.flush()
        child = FORK.Process(target=finish.wait)
        child.start()
    report = regcheck.check(suite("- {id: a, each: x > 0}"), output)
    finish.set()
    child.join()
    assert report


def test_a_fork_that_writes_the_file_is_its_writer(suite, tmp_path):
    output, started, finish = tmp_path / "out.csv", FORK.Event(), FORK.Event()

    def job():
        with output.open("w") as file:
            print("x\n1", file=file, flush=True)
            started.set()
            finish.wait()

    child = FORK.Process(target=job)
    child.start()
    started.wait()
    report = regcheck.check(suite("- {id: a, each: x > 0}"), output)
    finish.set()
    child.join()
    assert f"process {child.pid} holds it open" in report.reason["message"]


def test_forks_during_checks_keep_no_lease(suite, tmp_path):
    rules, output = suite("- {id: a, each: x > 0}"), tmp_path / "out.csv"
    output.write_text("x\n1\n")
    stop, finish = threading.Event(), FORK.Event()

    def keep_checking():
        while not stop.is_set():
            regcheck.check(rules, output)

    checker = threading.Thread(target=keep_checking)
    checker.start()
    children = [FORK.Process(target=finish.wait) for _ in range(100)]
    for child in children:
        child.start()
    stop.set()
    checker.join()
    try:
        descriptor = os.open(output, os.O_WRONLY | os.O_NONBLOCK)
    finally:
        finish.set()
        for child in children:
            child.join()
    assert os.write(descriptor, b"x") == 1
    os.close(descriptor)


def test_the_timeout_holds_for_a_stuck_suite_or_output(suite, tmp_path):
    os.mkfifo(pipe := tmp_path / "silent.jsonl")
    rules = suite("- {id: a, each: x > 0}")
    for arguments in [(rules, pipe), (pipe, rules)]:
        assert regcheck.check(*arguments, timeout=0.1).reason["code"] == "timeout"
        with pytest.raises(regcheck.NotEvaluatedError, match="its timeout of 100ms"):
            regcheck.pin(*arguments, timeout=0.1)


def test_advice_names_pythons_arguments(suite, tmp_path):
    cases = "- {id: a, each: x > :floor}\n- {id: b, unchanged: {}}\n- {id: c, each: x in known.values(x)}"
    rules, output = suite(cases, "params: {floor: }\nsources: {known: }"), tmp_path / "out.csv"
    output.write_text("x\n1\n")
    report = regcheck.check(rules, output)
    for advice, case in zip(['params={"floor": VALUE}', "baseline=PATH", 'sources={"known": PATH}'], report.cases):
        assert advice in case["note"] and advice in str(report)
    with pytest.raises(ValueError, match=r"^only: unknown"):
        regcheck.check(rules, output, only="z")
    with pytest.raises(ValueError, match="`violations` ends in"):
        regcheck.check(rules, output, violations=tmp_path / "v.txt")

    regcheck.pin(rules, output, run_id="1")
    with pytest.raises(ValueError, match="pass force=True"):
        regcheck.pin(rules, output, run_id="2")
    assert 'or pin="ignore"' in regcheck.check(suite("- {id: a, each: x > 0}"), output).reason["message"]


def test_the_empty_result_names_its_output_for_prometheus():
    report = regcheck.check("suites/risk-scoring.yaml", "absent.csv")
    assert 'regcheck_verdict{output="absent.csv",verdict="passed"} 0' in report.render("prometheus")


def test_the_airflow_recipe_survives_a_rerun(suite, tmp_path):
    recipe = re.search(r"(?s)```python\n(def verify.*?)```", Path("docs/python.md").read_text())[1]
    names = {"regcheck": regcheck}
    exec(recipe.replace("/opt/suites/scoring.yaml", str(suite("- {id: a, each: x > 0}"))), names)
    output = tmp_path / "out.csv"
    output.write_text("x\n0\n")
    with pytest.raises(regcheck.CheckFailedError):
        names["verify"](str(output), "first")
    output.write_text("x\n1\n2\n")
    names["verify"](str(output), "first")
    names["verify"](str(output), "second")
