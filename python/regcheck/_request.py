"""Python arguments as the engine's request."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Union

Location = Union[str, "os.PathLike[str]"]


def encode(
    output: Location | Sequence[Location],
    baseline: Location | None,
    sources: Mapping[str, Location] | None,
    params: Mapping[str, object] | None,
    run_id: str | None,
    settings: Mapping[str, Any],
) -> str:
    """The request as JSON. The engine refuses a setting that it does not know."""
    request = {
        **{name: value for name, value in settings.items() if value is not None},
        "outputs": paths(output),
        "baseline": baseline,
        "sources": dict(sources or {}),
        "params": {name: _as_text(value) for name, value in (params or {}).items() if value is not None},
        "run_id": run_id,
    }
    if isinstance(request.get("only"), str):
        request["only"] = [request["only"]]
    if "timeout" in request:
        seconds, nanos = divmod(round(request["timeout"] * 10**9), 10**9)
        request["timeout"] = {"secs": seconds, "nanos": nanos}
    return json.dumps(request, default=os.fspath)


def paths(output: Location | Sequence[Location]) -> list[str]:
    """One output or several, as a list."""
    outputs = [output] if isinstance(output, (str, os.PathLike)) else output
    return [os.fspath(path) for path in outputs]


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
