"""Applies a fixed, versioned regression suite to a batch job's output."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Mapping, Sequence
from typing import Literal

from . import _drivers, _native
from ._audit import Audit, audit
from ._import import Imported, Uncarried, import_suite
from ._inputs import Input, Inputs, Location, Output
from ._native import InvalidSuiteError, NotEvaluatedError
from ._report import Case, CheckFailedError, Failure, Report
from ._request import Hash, PinPolicy, encode, input_settings, names, require_type, suite_path

__all__ = [
    "Audit",
    "Case",
    "CheckFailedError",
    "Failure",
    "Imported",
    "InvalidSuiteError",
    "NotEvaluatedError",
    "Report",
    "Uncarried",
    "audit",
    "check",
    "diff",
    "history",
    "import_suite",
    "init",
    "pin",
]

_drivers.offer()


def check(
    suite: Location,
    output: Output,
    baseline: Input | None = None,
    sources: Mapping[str, Input] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    *,
    only: str | Sequence[str] | None = None,
    pin: PinPolicy | None = None,
    hash: Hash | None = None,
    history: Location | None = None,
    now: datetime.datetime | str | None = None,
    examples: int | None = None,
    violations: Location | None = None,
    rejects: Location | None = None,
    slices: str | Sequence[str] | None = None,
    threads: int | None = None,
    memory: int | None = None,
    timeout: float | None = None,
) -> Report:
    """Judge an output. The report is truthy only if it passed.

    Each input is a path, a URL, the address of a database, a DataFrame, any Arrow stream, or a list of dicts. The
    settings are the command's, with `memory` in bytes and `timeout` in seconds. An invalid suite raises
    `InvalidSuiteError`, an argument of a wrong type `TypeError`, and other wrong usage `ValueError`.
    """
    path = suite_path(suite)
    inputs = Inputs.of(output, baseline, sources)
    request = encode(
        inputs,
        params=params,
        run_id=run_id,
        only=only,
        pin=pin,
        hash=hash,
        examples=examples,
        violations=violations,
        rejects=rejects,
        slices=slices,
        history=history,
        now=now,
        threads=threads,
        memory=memory,
        timeout=timeout,
    )
    return Report.of(lambda: _native.check(path, request, inputs.tables()), inputs.outputs, run_id)


def diff(
    baseline: Input,
    output: Output,
    *,
    key: str | Sequence[str] | None = None,
    within: Mapping[str, float | str] | None = None,
    except_: str | Sequence[str] | None = None,
    match: Mapping[str, str | Sequence[str]] | None = None,
    ignore: Mapping[str, str | Sequence[str]] | None = None,
    as_json: str | Sequence[str] | None = None,
    renamed: Mapping[str, str] | None = None,
    missing: Literal["null"] | None = None,
    input: Mapping[str, object] | None = None,
    examples: int | None = None,
    violations: Location | None = None,
    rejects: Location | None = None,
    slices: str | Sequence[str] | None = None,
    threads: int | None = None,
    memory: int | None = None,
    timeout: float | None = None,
) -> Report:
    """Compare an output with an earlier one, with no suite. The report is truthy only if nothing changed.

    Records pair by `key`, or else by position. `within` gives fields a tolerance, such as `{"score": 0.01}` or
    `{"*": "1%"}`, and `except_` leaves fields out. `match`, `ignore`, `as_json`, `renamed` and `missing` are the
    options of `unchanged` with those names. `input` takes the keys of a suite's `input`.
    """
    if baseline is None:
        raise TypeError("the baseline is a path or a table, not None")
    given = {"within": within, "match": match, "ignore": ignore, "renamed": renamed, "missing": missing}
    for name, option in given.items():
        if option is not None:
            require_type(name, option)
    options = {
        "within": {field: str(tolerance) for field, tolerance in (within or {}).items()},
        "except": names("except_", except_),
        "match": {field: names("match", key) for field, key in (match or {}).items()},
        "ignore": {field: names("ignore", differences) for field, differences in (ignore or {}).items()},
        "as_json": names("as_json", as_json),
        "renamed": dict(renamed or {}),
        "missing": missing or [],
    }
    settings = {"key": names("key", key), "options": options, "input": input_settings(input)}
    inputs = Inputs.of(output, baseline)
    limits = {"threads": threads, "memory": memory, "timeout": timeout}
    reporting = {"examples": examples, "violations": violations, "rejects": rejects, "slices": slices}
    request = encode(inputs, pin="bytes_only", **reporting, **limits)
    return Report.of(lambda: _native.diff(json.dumps(settings), request, inputs.tables()), inputs.outputs)


def history(reports: Location | Sequence[Location], format: Literal["text", "json", "html"] = "text") -> str:
    """How each case and metric has fared: over the runs in a history's folder, or over JSON reports, oldest first."""
    paths = [reports] if isinstance(reports, (str, os.PathLike)) else reports
    return _native.history([os.fspath(path) for path in paths], format)


def init(output: Output, *, input: Mapping[str, object] | None = None) -> str:
    """Draft a suite from a good output, or a list of the paths of several, as YAML to review.

    `input` takes the keys of a suite's `input`.

    An output that is missing, empty or incomplete raises `NotEvaluatedError`.
    """
    inputs = Inputs.of(output)
    return _native.init(json.dumps(input_settings(input)), encode(inputs), inputs.tables())


def pin(
    suite: Location,
    output: Location,
    baseline: Location | None = None,
    sources: Mapping[str, Location] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    *,
    force: bool = False,
    hash: Hash | None = None,
    history: Location | None = None,
    now: datetime.datetime | str | None = None,
    timeout: float | None = None,
) -> str:
    """Pin the suite to the output's bytes, and return where the pin is.

    An output that is missing or incomplete raises `NotEvaluatedError`.
    """
    inputs = Inputs.of(output, baseline, sources)
    request = encode(inputs, params=params, run_id=run_id, hash=hash, history=history, now=now, timeout=timeout)
    return _native.pin(suite_path(suite), request, inputs.tables(), force)
