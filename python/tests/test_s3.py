"""Against a real S3 server on loopback. Every test sets the endpoint and the credentials."""

import json
import os
import subprocess
import time
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

import regcheck
from regcheck import _native

KEY, SECRET = "test-key-id", "test-secret-value"


@pytest.fixture(scope="module")
def server(tmp_path_factory, free_port):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    known = subprocess.run(["weed", "server", "-h"], capture_output=True, text=True).stderr
    ports = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    flags = {name: free_port() for name in ports} | {"s3.port": port, "s3.config": folder / "s3.json", "dir": folder}
    flags |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.volumeSizeLimitMB": 64, "volume.max": 20}
    extras = {"master.telemetry": "false", "s3.port.iceberg": 0, "s3.port.lance": 0}
    flags |= {name: value for name, value in extras.items() if f"-{name}" in known}
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as weed:
        try:
            yield connect(f"http://127.0.0.1:{port}")
        finally:
            weed.kill()


def connect(endpoint):
    config = Config(retries={"max_attempts": 0}, request_checksum_calculation="when_required")
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
    client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", config=config, **keys)
    for _ in range(120):
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="runs")
            client.put_object(Bucket="runs", Key="ready", Body=b"1")
            return client
        except (BotoCoreError, ClientError):
            time.sleep(0.5)
    raise TimeoutError("the S3 server did not start")


@pytest.fixture
def put(server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"ENDPOINT_URL": server.meta.endpoint_url, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}
    for name, value in {**settings, "REGION": "us-east-1", "ALLOW_HTTP": "true"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return lambda key, body: server.put_object(Bucket="runs", Key=key, Body=body)


def code(report):
    return report.reason and report.reason["code"]


def test_a_bucket_gives_the_local_result_and_holds_pins(put):
    for name in ("broken", "baseline"):
        put(f"gate/{name}.csv", Path(f"samples/classifier/{name}.csv").read_bytes())
    suite = "suites/classifier.yaml"
    local = regcheck.check(suite, "samples/classifier/broken.csv", "samples/classifier/baseline.csv")
    regcheck.pin(suite, "s3://runs/gate/broken.csv", "s3://runs/gate/baseline.csv")
    assert regcheck.check(suite, "s3://runs/gate/broken.csv", pin="require").failures == local.failures != []
    put("gate/broken.csv", b"ticket\n")
    assert code(regcheck.check(suite, "s3://runs/gate/broken.csv")) == "incomplete"


def test_a_bucket_keeps_a_history(put, suite, tmp_path):
    path = suite("- {id: same, unchanged: true}")
    for name, number in (("0", 1), ("1", 1), ("2", 2)):
        put(f"nights/{name}.csv", f"n\n{number}\n")
    assert regcheck.check(path, "s3://runs/nights/1.csv", "s3://runs/nights/0.csv", history="s3://runs/kept")
    for _ in range(2):
        settings = {"history": "s3://runs/kept", "rejects": tmp_path / "bad.jsonl"}
        assert "nights/1.csv" in str(regcheck.check(path, "s3://runs/nights/2.csv", "last-passed", **settings))
    assert regcheck.history("s3://runs/kept").startswith("2 reports")
    assert json.loads((tmp_path / "bad.jsonl").read_text()) == {"n": 2, "_cases": ["same"]}


def test_a_listing_is_paged_and_needs_its_marker(put, suite):
    for number in range(1010):
        put(f"parts/day={number % 2}/part-{number:05}.csv", f"n\n{number}\n")
    rules = suite("- {id: a, overall: [count() = 1010, sum(day) = 505]}")
    assert code(regcheck.check(rules, "s3://runs/parts")) == "incomplete"
    put("parts/_SUCCESS", b"")
    assert regcheck.check(rules, "s3://runs/parts/")
    assert code(regcheck.check(rules, "s3://runs/part")) == "output_missing"


def test_a_partition_and_a_shard_answer_to_what_lies_around_them(put, suite):
    rules = suite("- {id: a, each: n > 0}")

    def status(key):
        return subprocess.run(["regcheck", "check", rules, f"s3://runs/{key}"], capture_output=True).returncode

    put("table/day=1/a-00000-of-00002.csv", b"n\n1\n")
    assert status("table/day=1/a-00000-of-00002.csv") == 3
    put("table/day=1/a-00001-of-00002.csv", b"n\n2\n")
    assert status("table/day=1/a-00000-of-00002.csv") == 0
    assert status("table/day=1") == 0
    put("table/__magic_job-1/tasks/a.pending", b"{}")
    assert status("table/day=1") == 3


def test_an_object_that_is_replaced_during_the_run_is_incomplete(put, suite):
    put("moving.csv", "n\n1\n")
    job = _native.Job(
        str(suite("- {id: a, each: n > 0}")), json.dumps({"outputs": ["s3://runs/moving.csv"]}), (None, None, {})
    )
    put("moving.csv", "n\n2\n")
    with pytest.raises(regcheck.NotEvaluatedError, match="incomplete"):
        job.scan(0)


def test_a_denied_or_unreachable_store_is_unreadable(put, suite, monkeypatch, free_port):
    rules = suite("- {id: a, each: n > 0}")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret-value")
    denied = regcheck.check(rules, "s3://runs/absent.csv")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    unreachable = regcheck.check(rules, "s3://runs/absent.csv")
    for report in (denied, unreachable):
        assert code(report) == "unreadable"
        assert KEY not in report.to_json() and "secret-value" not in report.to_json()


def test_a_delta_table_in_a_bucket(put, suite):
    table = Path("tests/cases/files/orders-delta")
    for path in table.rglob("*.*"):
        put(f"my lake/orders/{path.relative_to(table)}", path.read_bytes())
    address = "s3://runs/my lake/orders"
    assert regcheck.diff(table, address, key="id")
    assert regcheck.diff(f"{address}@0", address, key="id").failures[0].changes["new"] == 2
    rules = suite("- {id: a, overall: count() = 1}")
    regcheck.pin(rules, f"{address}@0")
    assert regcheck.check(rules, address, pin="require") and not regcheck.check(rules, address)
