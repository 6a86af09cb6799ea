"""Suites made from other tools' checks."""

from __future__ import annotations

import os
from dataclasses import dataclass

from . import _native
from ._inputs import Location


@dataclass(frozen=True)
class Uncarried:
    """A check that stands in the suite only as a comment."""

    line: int
    check: str
    reason: str


@dataclass(frozen=True)
class Imported:
    """A suite as YAML to review. It is truthy only if every check was carried."""

    suite: str
    carried: int
    uncarried: tuple[Uncarried, ...]

    def __bool__(self) -> bool:
        return not self.uncarried


def import_suite(file: Location, table: str | None = None) -> Imported:
    """Make a suite from a Great Expectations suite, a dbt `schema.yml`, SodaCL checks or an ODCS contract.

    A file with checks for several tables needs `table`. One that cannot be read or understood raises `ValueError`.
    """
    suite, carried, uncarried = _native.import_suite(os.fspath(file), table)
    return Imported(suite, carried, tuple(Uncarried(*check) for check in uncarried))
