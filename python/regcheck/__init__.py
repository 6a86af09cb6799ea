"""Applies a fixed, versioned regression suite to a batch job's output."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from . import _native
from ._native import InvalidSuiteError, NotEvaluatedError
from ._report import CheckFailedError, Report
from ._request import Location, encode, paths

__all__ = ["CheckFailedError", "InvalidSuiteError", "NotEvaluatedError", "Report", "check", "pin"]


def check(
    suite: Location,
    output: Location | Sequence[Location],
    baseline: Location | None = None,
    sources: Mapping[str, Location] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    **settings: object,
) -> Report:
    """Judge an output. The report is truthy only if it passed.

    `settings` are `only`, `pin` ("require" or "ignore"), `hash` ("blake3" or "sha256"), `examples`, `violations`,
    `threads`, `memory` (bytes) and `timeout` (seconds). An invalid suite raises `InvalidSuiteError`, and wrong usage
    raises `ValueError`.
    """
    outputs = paths(output)
    request = encode(outputs, baseline, sources, params, run_id, settings)
    return Report.of(lambda: _native.check(os.fspath(suite), request), outputs)


def pin(
    suite: Location,
    output: Location,
    baseline: Location | None = None,
    sources: Mapping[str, Location] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    *,
    force: bool = False,
    hash: str | None = None,
    timeout: float | None = None,
) -> str:
    """Pin the suite to the output's bytes, and return where the pin is.

    An output that is missing or incomplete raises `NotEvaluatedError`.
    """
    request = encode(output, baseline, sources, params, run_id, {"hash": hash, "timeout": timeout})
    return _native.pin(os.fspath(suite), request, force)
