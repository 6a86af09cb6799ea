"""Runs the engine's own steps as Spark tasks. The report is the one that one machine would give."""

from __future__ import annotations

import datetime
import functools
import json
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Union

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from .. import _native
from .._inputs import Inputs, Location
from .._report import Report
from .._request import Hash, PinPolicy, encode, suite_path
from . import _steps
from ._rdd import RddCarrier
from ._steps import FAILURE, PARTITIONS, STATE, Outline, Run

__all__ = ["check"]

Input = Union[Location, DataFrame]


def check(
    spark: SparkSession,
    suite: Location,
    output: Input | Iterable[Location],
    baseline: Input | None = None,
    sources: Mapping[str, Input] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    *,
    tasks: int | None = None,
    only: str | Sequence[str] | None = None,
    pin: PinPolicy | None = None,
    hash: Hash | None = None,
    history: Location | None = None,
    now: datetime.datetime | str | None = None,
    examples: int | None = None,
    slices: str | Sequence[str] | None = None,
    threads: int = 1,
    memory: int | None = None,
) -> Report:
    """`regcheck.check`, with a task for each file or partition, and `tasks` (at most 256) in each round after that.

    Executors need this package, and must reach the suite and the files by the same absolute paths or URLs. A DataFrame
    that is not cached yet is cached on disk for the time of the call, so that it is computed once.
    """
    inputs = Inputs.of(output, baseline, sources)
    for path in inputs.paths():
        if _native.is_database(path):
            raise ValueError("on Spark, read a database as a DataFrame, and give that")
        if "://" not in path and not os.path.isabs(path) and not path == inputs.baseline == "last-passed":
            raise ValueError(f"executors have another working folder, so {path} must be an absolute path or a URL")
    if isinstance(history, (str, os.PathLike)) and "://" not in os.fspath(history):
        history = os.path.abspath(history)
    settings = {"history": history, "now": now, "slices": slices, "examples": examples}
    limits = {"threads": threads, "memory": memory}
    request = encode(inputs, params=params, run_id=run_id, only=only, pin=pin, hash=hash, **settings, **limits)
    path = os.path.abspath(suite_path(suite))
    with ExitStack() as caches:
        outlines = inputs.convert(functools.partial(_cache_and_outline, caches))
        objects = [inputs.output_object, inputs.baseline_object, *inputs.source_objects.values()]
        frames = zip(objects, [*outlines[:2], *outlines[2].values()])
        run = Run(uuid.uuid4().hex, path, request, outlines)

        def judge() -> str:
            nonlocal run
            # The clock and the history are read once, here.
            run = replace(run, token=uuid.uuid4().hex, request=_steps.prepare(run).job.settled_request())
            return _judge(spark, run, [pair for pair in frames if pair[1]], tasks)

        report = Report.of(judge, inputs.outputs, run_id)
    if history is not None:
        _native.keep_in_history(path, run.request, report.to_json())
    return report


def _cache_and_outline(caches: ExitStack, name: str, frame: Any) -> Outline:
    if not hasattr(frame, "mapInArrow"):
        raise TypeError(f"{name} is of the type {type(frame).__name__}; on Spark, give a path or a Spark DataFrame")
    from . import _frames

    if not (frame.storageLevel.useDisk or frame.storageLevel.useMemory):
        caches.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
    return _frames.outline(name, frame)


def _carrier(spark: Any, has_frames: bool) -> Any:
    if not has_frames and ".connect." not in type(spark).__module__:
        return RddCarrier(spark)
    from ._frames import FrameCarrier

    return FrameCarrier(spark)


def _judge(spark: Any, run: Run, frames: list[tuple[Any, Outline]], tasks: int | None) -> str:
    carrier = _carrier(spark, bool(frames))
    job, tables = _steps.prepare(run)
    # How many records each of the job's files has that is a partition of a DataFrame.
    sizes: dict[int, int] = {}
    for table, (_, outline) in zip(tables, frames):
        sizes.update(enumerate((records for _, records in outline.partitions), job.first_file_of(table)))
    if to_count := job.files_to_count():
        run = _with_counts(carrier, run, to_count, sizes)

    # A partition with no records gets no task of its DataFrame's, and needs none.
    files = [file for file in range(job.file_count()) if not sizes.get(file)]
    items = carrier.for_each(files, functools.partial(_steps.scan, run))
    for number, (frame, outline) in enumerate(frames):
        from ._frames import for_each_partition

        items = items.union(for_each_partition(frame, outline, functools.partial(_steps.scan_partition, run, number)))
    for round_ in range(1, job.rounds() + 1):
        step = functools.partial(_steps.reduce, run, round_)
        items = carrier.shuffle(items, round_, min(tasks or carrier.default_tasks(), PARTITIONS), step)

    results = carrier.collect(items)
    if failures := [json.loads(item.payload) for item in results if item.round == FAILURE]:
        _file, *reason = min(failures)
        raise _native.NotEvaluatedError(*reason)
    return job.finish([item.payload for item in results if item.round == STATE])


def _with_counts(carrier: Any, run: Run, files: list[int], known: dict[int, int]) -> Run:
    """The run with the number of records in each of these files, by which records pair if they have no key."""
    unknown = [file for file in files if file not in known]
    counted = carrier.collect(carrier.for_each(unknown, functools.partial(_steps.count, run)))
    counts = {**known, **{item.partition: int(item.payload) for item in counted}}
    return replace(run, token=uuid.uuid4().hex, counts=[(file, counts[file]) for file in files])
