"""Tells the engine where the installed packages keep their ADBC drivers. None of them is imported."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from . import _native


def offer() -> None:
    for vendor in ("postgresql", "sqlite"):
        package = find_spec(f"adbc_driver_{vendor}")
        if package and package.origin:
            # The library has this ending on every system.
            _native.offer_driver(vendor, str(Path(package.origin).with_name(f"libadbc_driver_{vendor}.so")))
    extension = find_spec("_duckdb")
    if extension and extension.origin:
        _native.offer_driver("duckdb", extension.origin)
