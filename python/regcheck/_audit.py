"""Which faults a suite would let through."""

from __future__ import annotations

import datetime
import html
import json
import os
from collections.abc import Mapping
from typing import Any, Literal

from . import _native
from ._inputs import Input, Inputs, Location, Output
from ._request import PinPolicy, encode, suite_path


class Audit:
    """The faults that a suite caught, and those that it missed."""

    def __init__(self, json_text: str, text: str, page: str) -> None:
        self._forms = {"json": json_text, "text": text, "html": page}
        fields = json.loads(json_text)
        self.faults: list[dict[str, Any]] = fields["faults"]
        self.idle_cases: list[str] = fields["idle_cases"]

    @property
    def missed(self) -> list[dict[str, Any]]:
        """The faults with which the output would still have passed."""
        return [fault for fault in self.faults if not fault["caught_by"]]

    @property
    def score(self) -> float:
        """The share of the faults that were caught, from 0 to 1."""
        return 1 - len(self.missed) / len(self.faults) if self.faults else 0.0

    def render(self, format: Literal["text", "json", "html"] = "text") -> str:
        if format not in self._forms:
            raise ValueError("an audit is text, json or html")
        return self._forms[format]

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.render("html"))}" style="width:100%;height:36rem;border:0"></iframe>'


def audit(
    suite: Location,
    output: Output,
    baseline: Input | None = None,
    sources: Mapping[str, Input] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    *,
    save: Location | None = None,
    pin: PinPolicy | None = None,
    history: Location | None = None,
    now: datetime.datetime | str | None = None,
    threads: int | None = None,
    memory: int | None = None,
    timeout: float | None = None,
) -> Audit:
    """Damage a good output one fault at a time, and say which faults the suite would miss.

    The inputs are those of `check`. An output that does not pass raises `ValueError`, and one that is missing or
    incomplete `NotEvaluatedError`. `save` is a new or empty folder for the damaged output of each missed fault.
    """
    inputs = Inputs.of(output, baseline, sources)
    limits = {"threads": threads, "memory": memory, "timeout": timeout}
    request = encode(inputs, params=params, run_id=run_id, pin=pin, history=history, now=now, **limits)
    folder = None if save is None else os.fspath(save)
    return Audit(*_native.audit(suite_path(suite), request, inputs.tables(), folder))
