"""Runs the engine's own steps as Spark tasks. The report is the one that one machine would give.

A task yields blocks of keyed rows, which Spark shuffles to the tasks of the next round, and one small state.
States travel with the blocks and are merged on the way, so each round is computed once and a retry counts once.
"""

from __future__ import annotations

import functools
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import SparkSession

from . import _native
from ._report import Report
from ._request import Location, encode, paths

__all__ = ["check"]

# An item is (partition, (round, payload)). These two rounds stand for payloads that are not rows.
STATE = 0
FAILURE = -1
Item = tuple[int, tuple[int, Any]]
PARTITIONS = _native.Job.PARTITIONS


@dataclass(frozen=True)
class _Run:
    """All that an executor needs to prepare the driver's job."""

    suite: str
    request: str
    token: str
    counts: tuple[tuple[int, int], ...] = ()


@functools.lru_cache(maxsize=1)
def _job(run: _Run) -> _native.Job:
    job = _native.Job(run.suite, run.request)
    job.set_counts(list(run.counts))
    return job


def _blocks(step: _native.Partial) -> Iterator[Item]:
    return ((partition, (round_, rows)) for round_, partition, rows in step)


def _count(run: _Run, file: int) -> list[tuple[int, int]]:
    try:
        return _job(run).count(file)
    except _native.NotEvaluatedError:
        return [(file, 0)]  # The scan meets the same fault, and reports it.


def _scan(run: _Run, file: int) -> Iterator[Item]:
    try:
        step = _job(run).scan(file)
        yield file % PARTITIONS, (STATE, step.state())
        yield from _blocks(step)
    except _native.NotEvaluatedError as empty:
        yield 0, (FAILURE, (file, *empty.args))


def _reduce(run: _Run, round_: int, partitions: range, items: Iterable[Item]) -> Iterator[Item]:
    """Reduce these partitions, whose items come in order, and each with this round's rows last."""
    items = iter(items)
    head = next(items, None)

    def take(partition: int, is_due: bool) -> Iterator[Item]:
        """The partition's next items: this round's rows if `is_due`, and otherwise all that comes before them."""
        nonlocal head
        while head is not None:
            item_partition, (item_round, _) = head
            if item_partition != partition or (item_round == round_) != is_due:
                return
            yield head
            head = next(items, None)

    try:
        job = _job(run)
        states = []
        for partition in partitions:
            for item in take(partition, is_due=False):
                _, (item_round, payload) = item
                if item_round == STATE:
                    states.append(payload)
                else:
                    yield item  # A failure, or rows for a later round.

            blocks = (rows for _, (_, rows) in take(partition, is_due=True))
            step = job.reduce(round_, partition, blocks)
            states = [job.merge([*states, step.state()])]
            yield from _blocks(step)
        yield partitions[0], (STATE, states[0])
    except _native.NotEvaluatedError as empty:
        # Failures are ranked by file, so any from a scan comes before this one.
        yield 0, (FAILURE, (float("inf"), *empty.args))


def _shuffle(items: Any, run: _Run, round_: int, tasks: int) -> Any:
    def with_sort_key(item: Item) -> tuple[tuple[int, bool], tuple[int, Any]]:
        partition, (item_round, payload) = item
        return (partition, item_round == round_), (item_round, payload)

    def reduce(task: int, pairs: Iterable[Any]) -> Iterator[Item]:
        own_items = ((partition, value) for (partition, _), value in pairs)
        return _reduce(run, round_, range(task, PARTITIONS, tasks), own_items)

    ordered = items.map(with_sort_key).repartitionAndSortWithinPartitions(tasks, lambda key: key[0] % tasks)
    return ordered.mapPartitionsWithIndex(reduce)


def _judge(spark: SparkSession, run: _Run, tasks: int | None) -> str:
    context = spark.sparkContext
    job = _job(run)
    if to_count := job.files_to_count():
        counts = context.parallelize(to_count, len(to_count)).flatMap(functools.partial(_count, run)).collect()
        run = replace(run, counts=tuple(counts))

    files = job.file_count()
    items = context.parallelize(range(files), max(files, 1)).flatMap(functools.partial(_scan, run))
    for round_ in range(1, max(job.rounds(), 1) + 1):
        items = _shuffle(items, run, round_, min(tasks or 2 * context.defaultParallelism, PARTITIONS))

    results = [value for _, value in items.collect()]
    if failures := [payload for kind, payload in results if kind == FAILURE]:
        _file, *reason = min(failures)
        raise _native.NotEvaluatedError(*reason)
    return job.finish([payload for kind, payload in results if kind == STATE])


def check(
    spark: SparkSession,
    suite: Location,
    output: Location | Sequence[Location],
    baseline: Location | None = None,
    sources: Mapping[str, Location] | None = None,
    params: Mapping[str, object] | None = None,
    run_id: str | None = None,
    *,
    tasks: int | None = None,
    **settings: object,
) -> Report:
    """`regcheck.check`, with a task for each file and `tasks` (at most 256) in each round after that.

    Executors need this package, and must reach the suite and the inputs by the same absolute paths or URLs.
    """
    if unsupported := {"violations", "timeout"} & settings.keys():
        raise ValueError(f"{unsupported.pop()} is not available on Spark")
    outputs = paths(output)
    for location in [*outputs, *filter(None, [baseline]), *(sources or {}).values()]:
        if "://" not in os.fspath(location) and not os.path.isabs(location):
            raise ValueError(f"executors have another working folder, so {location} must be an absolute path or a URL")
    request = encode(outputs, baseline, sources, params, run_id, {"threads": 1, **settings})
    run = _Run(os.path.abspath(suite), request, uuid.uuid4().hex)
    return Report.of(lambda: _judge(spark, run, tasks), outputs)
