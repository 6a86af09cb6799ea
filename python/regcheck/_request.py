"""Python arguments as the engine's request."""

from __future__ import annotations

import datetime
import json
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ._inputs import Inputs

PinPolicy = Literal["honour", "require", "ignore"]
Hash = Literal["blake3", "sha256"]

# The types that each setting takes, and how to say them.
TYPES: dict[str, tuple[Any, str]] = {
    "params": (Mapping, "a dict"),
    "run_id": (str, "a str"),
    "pin": (str, "a str"),
    "hash": (str, "a str"),
    "examples": (numbers.Integral, "an int"),
    "threads": (numbers.Integral, "an int"),
    "memory": (numbers.Integral, "an int, in bytes"),
    "timeout": (numbers.Real, "a number of seconds"),
    "violations": ((str, os.PathLike), "a path"),
    "rejects": ((str, os.PathLike), "a path"),
    "history": ((str, os.PathLike), "a path"),
    "now": ((str, datetime.date), "a datetime, or a str in ISO 8601"),
    "input": (Mapping, "a dict"),
    "within": (Mapping, "a dict"),
    "match": (Mapping, "a dict"),
    "ignore": (Mapping, "a dict"),
    "renamed": (Mapping, "a dict"),
    "missing": (str, "a str"),
}
CHOICES = {"pin": ("honour", "require", "ignore", "bytes_only"), "hash": ("blake3", "sha256")}


def encode(inputs: Inputs, **settings: Any) -> str:
    """The request as JSON. A setting that is `None` is left out."""
    request = {name: value for name, value in settings.items() if value is not None}
    for name, value in request.items():
        if name not in ("only", "slices"):
            require_type(name, value)
    params = request.get("params", {})
    request["params"] = {name: _as_text(value) for name, value in params.items() if value is not None}
    request["only"] = names("only", request.get("only"))
    request["slices"] = names("slices", request.get("slices"))
    if isinstance(request.get("now"), datetime.date):
        request["now"] = request["now"].isoformat()
    if "timeout" in request:
        seconds, nanos = divmod(round(request["timeout"] * 10**9), 10**9)
        request["timeout"] = {"secs": seconds, "nanos": nanos}
    request.update(outputs=inputs.outputs, baseline=inputs.baseline, sources=inputs.sources)
    return json.dumps(request, default=_as_json)


def require_type(name: str, value: Any) -> None:
    wanted, words = TYPES[name]
    if not isinstance(value, wanted) or isinstance(value, bool):
        raise TypeError(f"{name} is {words}, not {type(value).__name__}")
    if isinstance(value, numbers.Real) and not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} cannot be {value}")
    if name in CHOICES and value not in CHOICES[name]:
        raise ValueError(f"{name} is one of {', '.join(CHOICES[name][:3])}, not {value!r}")


def names(argument: str, given: object) -> list[str]:
    """None, one or several names, as a list."""
    if given is None:
        return []
    listed: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{argument} is a str or a list of them")
    return listed


def suite_path(suite: object) -> str:
    if not isinstance(suite, (str, os.PathLike)):
        raise TypeError(f"the suite is the path of a file, not {type(suite).__name__}")
    return os.fspath(suite)


def input_settings(given: Mapping[str, object] | None) -> list[tuple[str, str]]:
    """Each key of `input`, and its value as JSON, which is YAML too."""
    if given is None:
        return []
    require_type("input", given)
    return [(key, json.dumps(value, ensure_ascii=False)) for key, value in given.items()]


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_json(value: Any) -> object:
    return int(value) if isinstance(value, numbers.Integral) else os.fspath(value)
