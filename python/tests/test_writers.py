"""Holds the gate against what Spark and pyarrow really leave in a folder."""

import os
import shutil
import subprocess
import time

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
from pyspark.errors import PySparkException

ONE_DAY = 24 * 60 * 60


@pytest.fixture(scope="module")
def spark(start_spark):
    # With one core, tasks run in order.
    return start_spark("local[1]", {"spark.sql.streaming.fileSink.log.compactInterval": "2"})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def check(suite):
    def run(output, count, settings=""):
        rules = suite(f"- {{id: a, overall: count() = {count}}}", settings)
        return subprocess.run(["regcheck", "check", rules, output], capture_output=True, text=True)

    return run


def assert_passed(done):
    assert done.returncode == 0, done.stdout + done.stderr


def assert_incomplete(done, cause):
    assert done.returncode == 3, done.stdout + done.stderr
    assert "(incomplete)" in done.stderr
    assert cause in done.stderr


def four_rows(spark):
    return spark.range(0, 4, 1, 2).selectExpr("id", "id % 2 as day")


def overwrite_partitions(rows, out):
    rows.write.partitionBy("day").option("partitionOverwriteMode", "dynamic").parquet(str(out), mode="overwrite")


def make_a_day_older(folder):
    yesterday = time.time() - ONE_DAY
    for path in folder.rglob("*"):
        os.utime(path, (yesterday, yesterday))


def append_and_fail_in_the_second_task(spark, out, algorithm):
    rows = four_rows(spark).selectExpr("if(id = 3, raise_error('on purpose'), id) as id", "day")
    writer = rows.write.option("mapreduce.fileoutputcommitter.algorithm.version", algorithm)
    with pytest.raises(PySparkException, match="on purpose"):
        writer.parquet(str(out), mode="append")


@pytest.mark.parametrize(("mode", "count"), [("overwrite", 4), ("append", 8)])
def test_a_second_spark_job_renews_the_marker(spark, check, out, mode, count):
    four_rows(spark).write.parquet(str(out))
    make_a_day_older(out)
    four_rows(spark).write.parquet(str(out), mode=mode)
    assert_passed(check(out, count))


def test_a_partitioned_table_and_one_partition(spark, check, out):
    four_rows(spark).write.partitionBy("day").parquet(str(out))
    assert_passed(check(out, 4))
    assert_passed(check(out / "day=1", 2))
    (out / "_SUCCESS").unlink()
    assert_incomplete(check(out / "day=1", 2), "_SUCCESS")


def test_a_failed_append_leaves_parts_under_yesterdays_marker(spark, check, out):
    four_rows(spark).write.parquet(str(out))
    make_a_day_older(out)
    append_and_fail_in_the_second_task(spark, out, algorithm=2)
    assert_incomplete(check(out, 6), "after the marker")


def test_a_failed_append_that_spark_undoes_leaves_yesterdays_output(spark, check, out):
    four_rows(spark).write.parquet(str(out))
    make_a_day_older(out)
    append_and_fail_in_the_second_task(spark, out, algorithm=1)
    assert_passed(check(out, 4))


def test_a_dynamic_overwrite_writes_no_marker_and_the_advice_works(spark, check, out):
    overwrite_partitions(four_rows(spark), out)
    assert_incomplete(check(out, 4), "dynamic partition overwrite")
    assert_passed(check(out, 4, "input: {marker: none}"))


def test_a_dynamic_overwrite_leaves_the_old_marker_and_the_advice_works(spark, check, out):
    four_rows(spark).write.partitionBy("day").parquet(str(out))
    make_a_day_older(out)
    overwrite_partitions(four_rows(spark).where("id = 1"), out)
    assert_incomplete(check(out, 3), "dynamic partition overwrite")
    assert_passed(check(out / "day=0", 2))
    (out / "_SUCCESS").touch()
    assert_passed(check(out, 3))


@pytest.mark.parametrize(("mode", "sign"), [("append", "_temporary"), ("overwrite", ".spark-staging-")])
def test_a_job_that_is_still_running(spark, check, out, tmp_path, mode, sign):
    four_rows(spark).write.partitionBy("day").parquet(str(out))
    midway = tmp_path / "midway"

    def copy_the_folder_at_the_last_row(number):
        if number == 3:
            shutil.copytree(out, midway)
        return number

    numbers = spark.sparkContext.range(4, numSlices=2).map(copy_the_folder_at_the_last_row)
    rows = spark.createDataFrame(numbers, "long").selectExpr("value as id", "value % 2 as day")
    rows.write.partitionBy("day").option("partitionOverwriteMode", "dynamic").parquet(str(out), mode=mode)
    assert_incomplete(check(midway, 4), sign)
    assert_incomplete(check(midway / "day=0", 2), sign)


def test_a_streaming_sink_is_read_by_its_log(spark, check, out, tmp_path):
    source = str(tmp_path / "source")
    spark.range(0, 6, 1, 3).selectExpr("id", "concat('a b:%+', id % 2) as day").write.parquet(source)
    stream = spark.readStream.schema("id long, day string").option("maxFilesPerTrigger", 1).parquet(source)
    writer = stream.writeStream.partitionBy("day").option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start(str(out)).awaitTermination()
    assert (out / "_spark_metadata" / "1.compact").exists()

    moved = out.rename(tmp_path / "moved")
    partition = moved / "day=a b%3A%25+0"
    part = next(partition.glob("part-*"))
    shutil.copy(part, partition / "part-00000-of-a-failed-batch.parquet")
    assert_passed(check(moved, 6))
    assert_passed(check(partition, 3))
    part.unlink()
    assert_incomplete(check(moved, 5), part.name)
    assert_incomplete(check(partition, 2), part.name)


@pytest.mark.parametrize("partitions", [None, ["day"]])
def test_pyarrow_needs_no_marker(check, tmp_path, partitions):
    table = pa.table({"id": [0, 1, 2, 3], "day": [0, 1, 0, 1]})
    flavor = "hive" if partitions else None
    dataset = tmp_path / "dataset"
    pyarrow.dataset.write_dataset(table, dataset, format="parquet", partitioning=partitions, partitioning_flavor=flavor)
    assert list(dataset.rglob("part-0.parquet"))
    assert_passed(check(dataset, 4))
    pyarrow.parquet.write_to_dataset(table, tmp_path / "table", partition_cols=partitions)
    assert_passed(check(tmp_path / "table", 4))


def test_a_file_that_pyarrow_has_not_closed(check, out):
    table = pa.table({"id": [0, 1]})
    pyarrow.dataset.write_dataset(table, out, format="parquet")
    with pyarrow.parquet.ParquetWriter(out / "part-1.parquet", table.schema) as writer:
        writer.write_table(table)
        assert_incomplete(check(out, 4), "part-1.parquet")
    assert_passed(check(out, 4))
