"""The values in a dict that are not of JSON's own types."""

from __future__ import annotations

import datetime
import decimal
import enum
import uuid
from collections.abc import Mapping
from typing import Any


def classify(value: object) -> tuple[str, object]:
    """`time` or `number` with its text, or `value` with a simpler value."""
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' nulls
        return "value", None
    if isinstance(value, datetime.date):
        return "time", value.isoformat()
    if isinstance(value, decimal.Decimal) and not value.is_finite():
        return "value", float("nan") if value.is_nan() else float(value)
    if isinstance(value, (int, decimal.Decimal)):
        return "number", str(value)
    if isinstance(value, datetime.timedelta):
        micros = value // datetime.timedelta(microseconds=1)
        return "number", f"{micros * 1000 + getattr(value, 'nanoseconds', 0)}e-9"
    if isinstance(value, bytes):
        return "value", _of_bytes(value)
    if isinstance(value, (datetime.time, uuid.UUID)):
        return "value", str(value)
    if isinstance(value, enum.Enum):
        return "value", value.value
    if isinstance(value, Mapping):
        return "value", dict(value)
    if type(value).__module__ == "numpy":
        return _of_numpy(value)
    raise TypeError(f"regcheck does not read a value of the type {type(value).__name__}; convert it to str")


def _of_bytes(value: bytes) -> str:
    """As bytes are read from Parquet."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return f"0x{value.hex()}"


def _of_numpy(value: Any) -> tuple[str, object]:
    if value.ndim > 0:
        return "value", list(value)
    kind = value.dtype.kind
    if kind in "mM" and str(value) == "NaT":
        return "value", None
    # As Python's own types, a float32 would gain digits and a time in nanoseconds would be an int.
    if kind in "fM":
        return ("number" if kind == "f" else "time"), str(value)
    if kind == "m":
        return "number", f"{value.astype('timedelta64[ns]').astype('int64')}e-9"
    return "value", value.item()
