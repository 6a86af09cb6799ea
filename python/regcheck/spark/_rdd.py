"""Carries the steps on RDDs, which need no pyarrow. Spark Connect has none, and they cannot scan a DataFrame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._steps import Item, reminders


class RddCarrier:
    def __init__(self, spark: Any) -> None:
        self._context = spark.sparkContext

    def default_tasks(self) -> int:
        return 2 * self._context.defaultParallelism

    def for_each(self, files: list[int], step: Callable[[int], Iterator[Item]]) -> Any:
        """The items of a task for each file."""
        return self._context.parallelize(files, max(len(files), 1)).flatMap(step)

    def shuffle(self, items: Any, round_: int, tasks: int, step: Callable[[Iterable[Item]], Iterator[Item]]) -> Any:
        """The items that `step` makes of each task's partitions, in the order that `reduce` needs."""
        items = items.union(self._context.parallelize(reminders(), 1))
        keyed = items.keyBy(lambda item: (item.partition, item.round == round_))
        ordered = keyed.repartitionAndSortWithinPartitions(tasks, lambda key: key[0] % tasks)
        return ordered.values().mapPartitions(step)

    def collect(self, items: Any) -> list[Item]:
        return items.collect()
