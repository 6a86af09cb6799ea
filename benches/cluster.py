#!/usr/bin/env python3
"""Measure what a Spark run shuffles, and the memory of its driver.

usage: cluster.py DIR RECORDS

DIR comes from generate.py. The first RECORDS of its CSV files are split into parts of 100,000, and judged by the
reference rules and by the reference comparison on two local executors.
"""

import csv
import itertools
import json
import os
import resource
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

import regcheck.spark
from regcheck import _native

HERE = Path(__file__).resolve().parent
PART = 100_000


def split(source: Path, folder: Path, records: int) -> str:
    folder.mkdir()
    with source.open(newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        for part in range(records // PART):
            with (folder / f"{part}.csv").open("w", newline="") as out:
                csv.writer(out).writerows(itertools.chain([header], itertools.islice(rows, PART)))
    return str(folder)


def main() -> None:
    data, records = Path(sys.argv[1]), int(sys.argv[2])
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    spark = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false").getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        new, old = (split(data / f"{name}.csv", Path(folder, name), records) for name in ("run", "baseline"))
        for name, baseline in (("rules", None), ("baseline", old)):
            suite = Path(folder, f"{name}.yaml")
            suite.write_text((HERE / suite.name).read_text().replace("usage.", ""))
            report = regcheck.spark.check(spark, suite, new, baseline)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            request = json.dumps({"outputs": [new], "baseline": baseline, "memory": 1})
            job = _native.Job(str(suite), request, (None, None, {}))
            shuffled = sum(len(rows) for file in range(job.file_count()) for _, _, rows in job.scan(file))
            print(f"{name}: {report.verdict}, {shuffled / records:.0f} bytes a record, Python driver {peak:.0f} MiB")
    spark.stop()


if __name__ == "__main__":
    main()
