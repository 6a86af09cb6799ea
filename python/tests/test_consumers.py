"""Real consumers read each report format."""

import json

import pytest
from junitparser import JUnitXml
from prometheus_client.parser import text_string_to_metric_families

import regcheck

HOSTILE = '</script><img src=x onerror="document.title=\'hacked\'">]]>&\\"\n\x1b\uffff'


@pytest.fixture
def report(suite, tmp_path):
    (output := tmp_path / "out.jsonl").write_text(json.dumps({"t": HOSTILE}) + "\n")
    cases = [
        {"id": HOSTILE[:-3], "severity": "high", "each": "t = 'x'"},
        {"id": "soft", "incidental": True, "each": "t = 'x'"},
        {"id": "blocked", "each": "typo is null"},
        {"id": "fine", "each": "t is string"},
    ]
    return regcheck.check(suite("\n".join(f"- {json.dumps(case)}" for case in cases)), output)


def test_junit(report):
    def results(report):
        (suite,) = JUnitXml.fromstring(report.render("junit").encode())
        return [[type(result).__name__ for result in case.result] for case in suite]

    assert results(report) == [["Failure"], ["Skipped"], ["Error"], []]
    assert results(regcheck.check("absent.yaml", "absent.csv")) == [["Error"]]


def test_prometheus(report):
    def samples(report, name):
        families = text_string_to_metric_families(report.render("prometheus"))
        return next(family.samples for family in families if family.name == name)

    violations = {sample.labels["case"]: sample.value for sample in samples(report, "regcheck_case_violations")}
    assert violations == {HOSTILE[:-3]: 1, "soft": 1, "fine": 0}
    empty = samples(regcheck.check("absent.yaml", "absent.csv"), "regcheck_verdict")
    assert [sample.labels["verdict"] for sample in empty if sample.value] == ["not_evaluated"]
