"""The engine's steps, as an executor runs them.

A step yields blocks of keyed rows, which Spark shuffles to the steps of the next round, and one small state.
States travel with the blocks and are merged on the way, so each round is computed once and a retry counts once.
"""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import _native

PARTITIONS = _native.Job.PARTITIONS
# These three rounds stand for payloads that are not rows. A reminder has its partition reduced, even if it has no rows.
STATE = 0
FAILURE = -1
REMINDER = -2


class Item(NamedTuple):
    partition: int
    round: int
    payload: bytes


@dataclass(frozen=True)
class Outline:
    """What every machine knows of a DataFrame."""

    name: str
    # Its first records, as an Arrow stream.
    sample: bytes
    # The number of each partition that has records, and how many.
    partitions: list[tuple[int, int]]

    def table(self) -> _native.Table:
        import pyarrow

        return _native.Table.of_partitions(self.name, pyarrow.ipc.open_stream(self.sample), self.partitions)


@dataclass(frozen=True)
class Run:
    """All that an executor needs to prepare the driver's job. The token tells it from every other."""

    token: str
    suite: str = field(compare=False)
    request: str = field(compare=False)
    # For the output, for the baseline, and for the sources by name.
    outlines: tuple[Outline | None, Outline | None, dict[str, Outline]] = field(compare=False)
    counts: list[tuple[int, int]] = field(compare=False, default_factory=list)


class Prepared(NamedTuple):
    job: _native.Job
    # Each DataFrame's, in the order of `Run.outlines`.
    tables: list[_native.Table]


@functools.lru_cache(maxsize=1)
def prepare(run: Run) -> Prepared:
    output, baseline = (outline.table() if outline else None for outline in run.outlines[:2])
    sources = {name: outline.table() for name, outline in run.outlines[2].items()}
    job = _native.Job(run.suite, run.request, (output, baseline, sources))
    job.set_counts(run.counts)
    return Prepared(job, [*filter(None, [output, baseline]), *sources.values()])


def reminders() -> list[Item]:
    return [Item(partition, REMINDER, b"") for partition in range(PARTITIONS)]


def _blocks(step: _native.Partial) -> Iterator[Item]:
    return (Item(partition, round_, rows) for round_, partition, rows in step)


def _failure(rank: float, empty: _native.NotEvaluatedError) -> Item:
    return Item(0, FAILURE, json.dumps([rank, *empty.args]).encode())


def count(run: Run, file: int) -> Iterator[Item]:
    """How many records a file has, as the payload of one item."""
    try:
        [(_, records)] = prepare(run).job.count(file)
    except _native.NotEvaluatedError:
        records = 0  # The scan meets the same fault, and reports it.
    yield Item(file, STATE, str(records).encode())


def scan(run: Run, file: int) -> Iterator[Item]:
    try:
        step = prepare(run).job.scan(file)
        yield Item(file % PARTITIONS, STATE, step.state())
        yield from _blocks(step)
    except _native.NotEvaluatedError as empty:
        yield _failure(file, empty)


def scan_partition(run: Run, frame: int, index: int, stream: object) -> Iterator[Item]:
    """Scan the partition at this index of the DataFrame with this number, whose batches are in `stream`."""
    try:
        job, tables = prepare(run)
    except _native.NotEvaluatedError as empty:
        yield _failure(0, empty)
        return
    tables[frame].supply(stream)
    yield from scan(run, job.first_file_of(tables[frame]) + index)


def reduce(run: Run, round_: int, items: Iterable[Item]) -> Iterator[Item]:
    """Reduce some partitions, whose items come in order, and each with this round's rows last."""
    try:
        job = prepare(run).job
        states: list[bytes] = []
        partition = None
        for partition, own_items in itertools.groupby(items, lambda item: item.partition):
            due: Iterable[Item] = []
            for item in own_items:
                if item.round == round_:
                    due = itertools.chain([item], own_items)  # noqa: B031
                    break
                if item.round == STATE:
                    states.append(item.payload)
                elif item.round != REMINDER:
                    yield item  # A failure, or rows for a later round.

            step = job.reduce(round_, partition, (item.payload for item in due))
            states = [job.merge([*states, step.state()])]
            yield from _blocks(step)
        if partition is not None:
            yield Item(partition, STATE, states[0])
    except _native.NotEvaluatedError as empty:
        # Failures are ranked by file, so any from a scan comes before this one.
        yield _failure(float("inf"), empty)
