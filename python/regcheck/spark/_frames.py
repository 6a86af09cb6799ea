"""Carries the steps on DataFrames with `mapInArrow`, which works on Spark Connect too."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow
from pyspark.sql import functions
from pyspark.sql.pandas.types import to_arrow_schema

from ._steps import PARTITIONS, REMINDER, Item, Outline

ITEMS = "partition int, round int, payload binary"
ARROW_ITEMS = pyarrow.schema(
    [("partition", pyarrow.int32()), ("round", pyarrow.int32()), ("payload", pyarrow.binary())]
)
PARTITION_COLUMN = "__regcheck_partition"
SAMPLE_RECORDS = 1024
BATCH_BYTES = 4 << 20


class FrameCarrier:
    def __init__(self, spark: Any) -> None:
        self._spark = spark

    def default_tasks(self) -> int:
        """Spark Connect does not tell how many cores there are."""
        setting = str(self._spark.conf.get("spark.sql.shuffle.partitions"))
        return int(setting) if setting.isdigit() else PARTITIONS

    def for_each(self, files: list[int], step: Callable[[int], Iterator[Item]]) -> Any:
        """The items of a task for each file."""

        def run(batches: Iterable[Any]) -> Iterator[Any]:
            indexes = (index for batch in batches for index in batch.column(0).to_pylist())
            return _as_batches(item for index in indexes for item in step(files[index]))

        return self._spark.range(len(files), numPartitions=max(len(files), 1)).mapInArrow(run, ITEMS)

    def shuffle(self, items: Any, round_: int, tasks: int, step: Callable[[Iterable[Item]], Iterator[Item]]) -> Any:
        """The items that `step` makes of each task's partitions, in the order that `reduce` needs."""
        reminders = self._spark.range(PARTITIONS, numPartitions=1).selectExpr("cast(id as int)", f"{REMINDER}", "X''")
        ordered = items.union(reminders).repartition(tasks, "partition")
        ordered = ordered.sortWithinPartitions("partition", functions.col("round") == round_)
        return ordered.mapInArrow(lambda batches: _as_batches(step(_as_items(batches))), ITEMS)

    def collect(self, items: Any) -> list[Item]:
        return [Item(partition, round_, bytes(payload)) for partition, round_, payload in items.collect()]


def outline(name: str, frame: Any) -> Outline:
    """The frame has to be cached, so that it has these partitions when it is scanned."""
    sizes = frame.select(functions.spark_partition_id().alias("number")).groupBy("number").count().collect()
    samples = frame.limit(SAMPLE_RECORDS).mapInArrow(_first_batch, "sample binary").take(1)
    sample = bytes(samples[0][0]) if samples else _as_stream(to_arrow_schema(frame.schema), [])
    # With no records, one empty partition still gives the header.
    return Outline(name, sample, sorted((number, records) for number, records in sizes) or [(0, 0)])


def for_each_partition(frame: Any, outline: Outline, step: Callable[[int, Any], Iterator[Item]]) -> Any:
    """The items that `step` makes of the index of each partition that has records, and a stream of those."""
    indexes = {number: index for index, (number, _) in enumerate(outline.partitions)}

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        with_rows = (batch for batch in batches if batch.num_rows)
        for number, own in itertools.groupby(with_rows, lambda batch: batch.column(PARTITION_COLUMN)[0].as_py()):
            columns = (batch.select(range(batch.num_columns - 1)) for batch in own)
            first = next(columns)
            stream = pyarrow.RecordBatchReader.from_batches(first.schema, itertools.chain([first], columns))
            yield from _as_batches(step(indexes[number], stream))

    return frame.withColumn(PARTITION_COLUMN, functions.spark_partition_id()).mapInArrow(run, ITEMS)


def _first_batch(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in list(batches)[:1]:
        yield pyarrow.record_batch({"sample": [_as_stream(batch.schema, [batch])]})


def _as_stream(schema: Any, batches: list[Any]) -> bytes:
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def _as_items(batches: Iterable[Any]) -> Iterator[Item]:
    for batch in batches:
        yield from map(Item, *(column.to_pylist() for column in batch.columns))


def _as_batches(items: Iterable[Item]) -> Iterator[Any]:
    def batch_of(items: list[Item]) -> Any:
        return pyarrow.record_batch([list(column) for column in zip(*items)], schema=ARROW_ITEMS)

    waiting = []
    size = 0
    for item in items:
        waiting.append(item)
        size += len(item.payload)
        if size >= BATCH_BYTES:
            yield batch_of(waiting)
            waiting = []
            size = 0
    if waiting:
        yield batch_of(waiting)
