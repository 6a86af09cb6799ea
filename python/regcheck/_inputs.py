"""Tells paths from tables, and hands the tables to the engine."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Union

from . import _frames, _native

Location = Union[str, "os.PathLike[str]"]


class ArrowStream(Protocol):
    """A pandas or Polars DataFrame, a pyarrow table or reader, a DuckDB relation, and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowScan(Protocol):
    """A PyIceberg scan."""

    def to_arrow_batch_reader(self) -> Any: ...


Input = Union[Location, ArrowStream, ArrowScan, Sequence[Mapping[str, Any]]]
Output = Union[Input, Iterable[Location]]

DUCKDB_RELATION = "DuckDBPyRelation"

# What to do with an object that is near a table, by the name of its class.
ADVICE = {
    "LazyFrame": "call its collect()",
    "Series": "call its to_frame()",
    "ChunkedArray": "give a pyarrow table",
    "DeltaTable": "give the path of the table",
    "Table": "give its scan()",
    "dict": "give a list of dicts, or a DataFrame of these columns",
}


@dataclass
class Inputs:
    """Each input is among the paths or among the other objects."""

    outputs: list[str] = field(default_factory=list)
    baseline: str | None = None
    sources: dict[str, str] = field(default_factory=dict)
    output_object: object = None
    baseline_object: object = None
    source_objects: dict[str, object] = field(default_factory=dict)

    @classmethod
    def of(cls, output: object, baseline: object = None, sources: object = None) -> Inputs:
        inputs = cls()
        outputs = _paths(output)
        if outputs is None:
            inputs.output_object = output
        inputs.outputs = outputs or []
        if isinstance(baseline, (str, os.PathLike)):
            inputs.baseline = os.fspath(baseline)
        else:
            inputs.baseline_object = baseline
        if sources is not None and not isinstance(sources, Mapping):
            raise TypeError(f"sources is a dict from names to inputs, not {type(sources).__name__}")
        for name, source in (sources or {}).items():
            if isinstance(source, (str, os.PathLike)):
                inputs.sources[name] = os.fspath(source)
            else:
                inputs.source_objects[name] = source
        return inputs

    def paths(self) -> list[str]:
        return [*self.outputs, *filter(None, [self.baseline]), *self.sources.values()]

    def tables(self) -> tuple[Any, Any, dict[str, Any]]:
        objects = [self.output_object, self.baseline_object, *self.source_objects.values()]
        # A DuckDB connection has one open result at a time.
        may_stream = sum(type(given).__name__ == DUCKDB_RELATION for given in objects) < 2
        return self.convert(functools.partial(table, may_stream=may_stream))

    def convert(self, convert: Callable[[str, Any], Any]) -> tuple[Any, Any, dict[str, Any]]:
        """What `convert` makes of the output, the baseline and the sources that are no paths, given a name for each."""
        output = None if self.output_object is None else convert("<output>", self.output_object)
        baseline = None
        if self.baseline_object is not None:
            # The engine has to see that they are one, since a table proves nothing about itself.
            is_output = self.baseline_object is self.output_object
            baseline = output if is_output else convert("<baseline>", self.baseline_object)
        return output, baseline, {name: convert(f"<{name}>", source) for name, source in self.source_objects.items()}


def _paths(output: object) -> list[str] | None:
    """One path or several, or `None` for any other object."""
    if output is None:
        raise TypeError("the output is a path, a list of paths or a table, not None")
    if isinstance(output, (str, os.PathLike)):
        return [os.fspath(output)]
    is_near_table = hasattr(output, "__arrow_c_stream__") or type(output).__name__ in (*ADVICE, "DataFrame")
    if is_near_table or isinstance(output, (Mapping, bytes)) or not isinstance(output, Iterable):
        return None
    if isinstance(output, Sequence) and output and isinstance(output[0], Mapping):
        return None
    items = list(output)
    if strangers := [type(item).__name__ for item in items if not isinstance(item, (str, os.PathLike))]:
        raise TypeError(f"the output has an item of the type {strangers[0]}; give paths, a list of dicts or one table")
    return [os.fspath(item) for item in items]


def table(name: str, given: Any, may_stream: bool) -> _native.Table:
    """The object as a table of the engine."""
    kind = type(given).__name__
    package = type(given).__module__.partition(".")[0]
    if package == "pyspark":
        raise TypeError(f"{name} is a Spark {kind}; check a DataFrame with regcheck.spark.check")
    if isinstance(given, (list, tuple)):
        return _native.Table.of_records(name, given)
    if kind == DUCKDB_RELATION:
        return _frames.of_duckdb(name, given, may_stream)
    if hasattr(given, "to_arrow_batch_reader"):
        return _native.Table.of_stream(name, given.to_arrow_batch_reader())
    if not hasattr(given, "__arrow_c_stream__") or kind in ("Series", "ChunkedArray"):
        advice = ADVICE.get(kind, "give a path, a DataFrame, an Arrow stream or a list of dicts")
        raise TypeError(f"{name} is of the type {kind}, which is no table; {advice}")
    packages = {base.__module__.partition(".")[0] for base in type(given).__mro__}
    if "pandas" in packages:
        return _frames.of_pandas(name, given)
    if "polars" in packages and kind != "LazyFrame":
        return _frames.of_polars(name, given)
    if "pyarrow" in packages and kind in ("Table", "RecordBatch"):
        return _native.Table.of_frame(name, [given])
    return _native.Table.of_stream(name, given)
