import os
import pickle
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import regcheck

SUITE, GOOD, BROKEN = "suites/risk-scoring.yaml", "samples/risk-scoring/good.jsonl", "samples/risk-scoring/broken.jsonl"


def test_only_a_pass_is_truthy():
    reports = [regcheck.check(SUITE, output) for output in (GOOD, BROKEN, "absent.csv")]
    assert [report.verdict for report in reports] == ["passed", "failed", "not_evaluated"]
    assert [bool(report) for report in reports] == [True, False, False]
    assert reports[2].failures == [] and reports[2].reason["code"] == "output_missing"
    reports[0].raise_unless_passed()
    for report, text in zip(reports[1:], ["score = 1.25", "output_missing"]):
        with pytest.raises(regcheck.CheckFailedError, match=text) as raised:
            report.raise_unless_passed()
        assert pickle.loads(pickle.dumps(raised.value)).report.to_json() == report.to_json()


@pytest.mark.parametrize("format", ["json", "text", "html", "junit"])
def test_the_report_is_the_commands(format):
    arguments = ["suites/classifier.yaml", "samples/classifier/broken.csv", "samples/classifier/baseline.csv"]
    command = ["regcheck", "check", *arguments[:2], "--baseline", arguments[2], "--format", format]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, regcheck.check(*arguments).render(format))


def test_mistakes_raise(suite):
    with pytest.raises(regcheck.InvalidSuiteError, match="did you mean `each`"):
        regcheck.check(suite("- {id: a, eahc: x > 0}"), GOOD)
    with pytest.raises(ValueError, match="unknown param"):
        regcheck.check(SUITE, GOOD, params={"typo": 1})
    with pytest.raises(TypeError, match="thraeds"):
        regcheck.check(SUITE, GOOD, thraeds=1)


def test_a_pin_carries_params_and_refuses_a_cut_output(suite, tmp_path):
    rules, output = suite("- {id: a, each: x > :floor}", "params: {floor: }"), tmp_path / "out.jsonl"
    output.write_text('{"x": 1}\n{"x"')
    with pytest.raises(regcheck.NotEvaluatedError):
        regcheck.pin(rules, output)
    output.write_text('{"x": 1}\n')
    assert regcheck.pin(rules, output, params={"floor": 0.5}) == f"{output}.pin.json"
    assert regcheck.check(rules, output, pin="require", only="a", timeout=60)


def test_ctrl_c_ends_a_call_that_holds_no_gil(tmp_path):
    os.mkfifo(pipe := tmp_path / "silent.jsonl")
    # A shell starts a background job with SIGINT ignored, and Python then sets no handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        regcheck.check(SUITE, pipe)


def test_a_notebook_gets_the_page_in_a_frame():
    assert regcheck.check(SUITE, BROKEN)._repr_html_().startswith('<iframe srcdoc="&lt;!doctype html')


def test_the_manuals_examples_run():
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", Path("docs/python.md").read_text()):
        exec(example, names)
    names["test_scores"]()
    assert names["report"].verdict == "failed"
