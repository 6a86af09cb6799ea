"""The result of a run."""

from __future__ import annotations

import html
import json
from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import _native


class CheckFailedError(AssertionError):
    """The verdict was not a pass. `report` says what it was."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class _Entry(dict[str, Any]):
    """A part of the JSON report. Its members can be indexed, or read as the attributes that its class declares."""

    def __getattr__(self, name: str) -> Any:
        if name not in type(self).__annotations__:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        # The report leaves out what is empty.
        return self.get(
            name, {"tags": [], "slices": [], "params": {}, "incidental": False, "skipped_nulls": 0}.get(name)
        )


class Failure(_Entry):
    """An expectation that was not met."""

    case: str
    title: str | None
    section: str | None
    severity: str | None
    tags: list[str]
    incidental: bool
    suite_file: str
    suite_line: int
    expected: str
    violations: int
    changes: dict[str, Any] | None
    spread: dict[str, Any] | None
    slices: list[dict[str, Any]]
    examples: list[dict[str, Any]]


class Case(_Entry):
    """What became of a case."""

    id: str
    title: str | None
    section: str | None
    severity: str | None
    tags: list[str]
    incidental: bool
    when: str | None
    params: dict[str, str]
    outcome: Literal["passed", "failed", "blocked", "not_applicable"]
    examined: int
    violations: int
    allow: str | None
    skipped_nulls: int
    note: str | None
    expectations: list[dict[str, Any]]


class Report:
    """A report, or the empty result. It is truthy only if it passed."""

    def __init__(self, json_text: str, outputs: Sequence[str] = (), run_id: str | None = None) -> None:
        self._json = json_text
        self._outputs = list(outputs)
        self._run_id = run_id
        self._fields: dict[str, Any] = json.loads(json_text)
        for case in self._fields.get("cases", []):
            if case.get("note"):
                case["note"] = _native.reword(case["note"])

    @classmethod
    def of(cls, run: Callable[[], str], outputs: Sequence[str], run_id: str | None = None) -> Report:
        """What `run` returns, or the empty result that it raises for these outputs."""
        try:
            return cls(run())
        except _native.NotEvaluatedError as empty:
            code, message = empty.args
            return cls(_native.render_empty(code, message, [], None, "json"), outputs, run_id)

    @property
    def verdict(self) -> str:
        """`passed`, `failed`, `inconclusive` or `not_evaluated`."""
        return str(self._fields["verdict"])

    @property
    def failures(self) -> list[Failure]:
        """The unmet expectations. The empty result has none either, so test the report and not this list."""
        return [Failure(failure) for failure in self._fields.get("failures", [])]

    @property
    def cases(self) -> list[Case]:
        """Each case's outcome and counts."""
        return [Case(case) for case in self._fields.get("cases", [])]

    @property
    def metrics(self) -> dict[str, Any]:
        """The value of each of the suite's metrics. One that has none is `None`."""
        return dict(self._fields.get("metrics", {}))

    @property
    def baseline_metrics(self) -> dict[str, Any]:
        """The same over the baseline."""
        return dict(self._fields.get("baseline_metrics", {}))

    @property
    def reason(self) -> dict[str, str] | None:
        """The `code` and `message` of the empty result."""
        return self._fields.get("reason")

    def to_json(self) -> str:
        """The JSON report, byte for byte as the command writes it."""
        return self._json

    def render(self, format: str = "text") -> str:
        """The report as `text`, `json`, `junit`, `markdown`, `html` or `prometheus`."""
        if self.reason is None:
            return _native.render(self._json, format)
        return _native.render_empty(self.reason["code"], self.reason["message"], self._outputs, self._run_id, format)

    def raise_unless_passed(self) -> None:
        """Raise `CheckFailedError`, whose text is the report, for any verdict but a pass."""
        if not self:
            raise CheckFailedError(self)

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __str__(self) -> str:
        return _native.reword(self.render())

    def __repr__(self) -> str:
        return f"<regcheck.Report {self.verdict}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        page = html.escape(_native.reword(self.render("html")))
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="width:100%;height:36rem;border:0"></iframe>'
