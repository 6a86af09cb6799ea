"""What pandas, Polars and DuckDB need, so that no value changes on its way to the engine."""

from __future__ import annotations

import itertools
import re
from typing import Any

from . import _native

# Smaller chunks cost more one by one than a copy does.
MIN_CHUNK_ROWS = 1000

# Arrow keeps a column of Python objects as it is only if all of them are of one such type.
FAITHFUL_TYPES = {"str", "bool", "int", "float", "Decimal", "date", "bytes"}

# DuckDB exports these as its own bytes, or loses part of each value.
OPAQUE_DUCKDB_TYPE = re.compile(r"\b(UHUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|VARIANT|GEOMETRY)\b")


def of_duckdb(name: str, relation: Any, may_stream: bool) -> _native.Table:
    for column, kind in zip(relation.columns, relation.types):
        if opaque := OPAQUE_DUCKDB_TYPE.search(str(kind)):
            raise TypeError(f"{name}: the column {column!r} holds the type {opaque[0]}; cast it to VARCHAR")
    if len(set(relation.columns)) < len(relation.columns):
        raise ValueError(f"{name} has a repeated column name")
    return _native.Table.of_stream(name, relation) if may_stream else _native.Table.of_frame(name, [relation])


def of_polars(name: str, frame: Any) -> _native.Table:
    casts = {}
    for column, dtype in frame.schema.items():
        if dtype.is_object():
            raise TypeError(f"{name}: the column {column!r} holds Python objects; give the frame's to_dicts()")
        if (exportable := _exportable(dtype)) != dtype:
            casts[column] = exportable
    return _native.Table.of_frame(name, _chunks(frame.cast(casts) if casts else frame))


def _exportable(dtype: Any) -> Any:
    """Polars exports nulls and 128-bit integers in forms of its own."""
    import polars as pl

    if isinstance(dtype, pl.List):
        return pl.List(_exportable(dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_exportable(dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({member.name: _exportable(member.dtype) for member in dtype.fields})
    if str(dtype) in ("Int128", "UInt128"):
        return pl.Decimal(38, 0)
    return pl.String if dtype == pl.Null else dtype


def _chunks(frame: Any) -> list[Any]:
    """Polars would copy a frame of several chunks into one before it exports it."""
    ends = {end for column in frame.get_columns() for end in itertools.accumulate(column.chunk_lengths())}
    cuts = sorted({0, *ends})
    if not 2 < len(cuts) < frame.height // MIN_CHUNK_ROWS + 2:
        return [frame]
    return [frame.slice(start, end - start) for start, end in zip(cuts, cuts[1:])]


def of_pandas(name: str, frame: Any) -> _native.Table:
    if not frame.columns.is_unique:
        raise ValueError(f"{name} has a repeated column name")
    frame = _with_named_index(name, frame)
    if all(_is_faithful(column) for _, column in frame.items()):
        try:
            return _native.Table.of_frame(name, [frame])
        except (ImportError, TypeError, ValueError, OverflowError, NotImplementedError):
            pass  # pandas exports Arrow only through pyarrow, and only values that fit its types.
    names = [str(column) for column in frame.columns]
    columns = [_values(column) for _, column in frame.items()]
    return _native.Table.of_records(name, [dict(zip(names, row)) for row in zip(*columns)])


def _with_named_index(name: str, frame: Any) -> Any:
    """Arrow would leave out an index that counts from 0, though it has a name."""
    named = [level for level in frame.index.names if level is not None]
    for level in named:
        if level in frame.columns and not frame.index.get_level_values(level).equals(frame.set_index(level).index):
            raise ValueError(f"{name} has an index and a column that are both called {level!r}; rename one")
    levels = [level for level in named if level not in frame.columns]
    return (frame.reset_index(levels) if levels else frame).reset_index(drop=True)


def _is_faithful(column: Any) -> bool:
    """Among objects, Arrow would make 1 of True, a date of a timestamp, and one shape of all dicts."""
    if column.dtype != object:
        return True
    values = column.dropna().to_numpy()
    types = {kind.__name__ for kind in set(map(type, values))}
    if types == {"ndarray"}:
        dtypes = {array.dtype for array in values}
        return len(dtypes) == 1 and dtypes.pop().kind in "iuf"
    return len(types) <= 1 and types <= FAITHFUL_TYPES


def _values(column: Any) -> list[Any]:
    # As Python's float, a float32 would gain digits.
    values = column.array if column.dtype.name.lower() == "float32" else column
    return [None if is_null else value for value, is_null in zip(values, column.isna())]
