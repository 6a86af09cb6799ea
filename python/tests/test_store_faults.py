"""The command against a mock store on loopback: its faults, its odd keys, and the requests that it gets."""

import io
import itertools
import json
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pyarrow.parquet
import pytest
from mock_store import Store

import regcheck
from regcheck import _native

RECORD = b'{"n":1}\n'
BAD_RECORD = b'{"n":0}\n'
MIB = 1 << 20
PASSED, FAILED, USAGE, NOT_EVALUATED = range(4)
# Only a test that is about to fail waits this long.
PATIENCE = 20


@pytest.fixture
def store():
    with Store() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def rules(suite):
    return suite("- {id: a, each: n > 0}")


@pytest.fixture
def check(store, rules):
    return lambda key, **variables: store.run("check", rules, f"s3://bucket/{key}", **variables)


def assert_not_evaluated(run, *words):
    assert run.status == NOT_EVALUATED, run
    for word in words:
        assert word in run.message


def text_of(mebibytes):
    line = json.dumps({"n": 1, "padding": "x" * 4000}).encode() + b"\n"
    return line * (mebibytes * MIB // len(line))


def parquet_of(mebibytes):
    rows = mebibytes * 256
    table = pyarrow.table({"n": range(1, rows + 1), "padding": ["x" * 4096] * rows})
    file = io.BytesIO()
    pages = {"data_page_size": 256, "write_batch_size": 16, "row_group_size": 1024}
    pyarrow.parquet.write_table(table, file, compression="none", use_dictionary=False, **pages)
    return file.getvalue()


@pytest.mark.parametrize("status", [429, 503])
def test_a_slow_down_is_outlasted(store, check, status):
    store.put({"o.jsonl": RECORD})
    store.interfere = lambda _: (status, {}) if len(store.requests) <= 7 else None
    assert check("o.jsonl").status == PASSED


def test_an_endpoint_that_never_answered_is_named(check, free_port):
    run = check("o.jsonl", AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}")
    assert_not_evaluated(run, "unreadable", "127.0.0.1 cannot be reached")


def test_plain_http_has_to_be_allowed(check):
    assert_not_evaluated(check("o.jsonl", AWS_ALLOW_HTTP="false"), "AWS_ALLOW_HTTP=true")


@pytest.mark.parametrize("status", [301, 400])
def test_a_wrong_region_is_named(store, check, status):
    store.interfere = lambda _: (status, {"x-amz-bucket-region": "eu-west-3"})
    assert_not_evaluated(check("o.jsonl"), "set AWS_REGION=eu-west-3")
    assert len(store.requests) == 1


def test_the_right_region_is_not_blamed(store, check):
    store.interfere = lambda _: (400, {"x-amz-bucket-region": "us-east-1"})
    assert_not_evaluated(check("o.jsonl"), "HTTP status 400")


def test_a_missing_right_to_list_is_not_taken_for_no_pin(store, check):
    store.put({"o.jsonl": RECORD})
    store.interfere = lambda request: None if request.key == "o.jsonl" else (403, {})
    assert_not_evaluated(check("o.jsonl"), "unreadable", "ListBucket")


@pytest.mark.parametrize("marker", ["o/", "o_$folder$", "o/day=1/", "o/day=1", "o/day=2/", "o/day=2_$folder$"])
def test_a_folder_marker_is_no_data(store, check, marker):
    store.put({"o/day=1/a.json": RECORD, marker: b""})
    assert check("o").status == PASSED


def test_the_root_of_a_bucket_is_a_folder(store, check):
    store.put({"a.json": RECORD, "empty/": b"", "other_$folder$": b""})
    assert check("").status == PASSED


@pytest.mark.parametrize("marker", ["o/", "o_$folder$"])
def test_a_marker_alone_is_an_empty_folder(store, check, marker):
    store.put({marker: b""})
    assert_not_evaluated(check("o"), "(empty)")


@pytest.mark.parametrize("marker", ["o/_temporary/", "o/_temporary_$folder$"])
@pytest.mark.parametrize("output", ["o", "o/day=1"])
def test_the_marker_of_a_staging_folder_means_incomplete(store, check, marker, output):
    store.put({"o/day=1/a.json": RECORD, marker: b""})
    assert_not_evaluated(check(output), "incomplete", "holds _temporary,")


def test_an_empty_object_is_a_file(store, check):
    store.put({"o/a.json": RECORD, "o/b.parquet": b""})
    assert_not_evaluated(check("o"), "incomplete", "b.parquet")


@pytest.mark.parametrize("other", [{"o/a.json/b.json": RECORD}, {"o/a.json/": b""}])
def test_a_file_with_the_name_of_a_folder_is_read(store, check, other):
    store.put({"o/a.json": BAD_RECORD, "o/c.json": RECORD} | other)
    assert check("o").status == FAILED


@pytest.mark.parametrize("key", ["o/", "o/b.json/"])
def test_bytes_under_a_key_with_a_final_slash_are_not_left_out(store, check, key):
    store.put({"o/a.json": RECORD, key: BAD_RECORD})
    assert_not_evaluated(check("o"), key.rstrip("/"))


@pytest.mark.parametrize("key", ["o/_logs//x", "o//b.json", "o/../b.json", "o/b\x01.json"])
def test_a_key_that_cannot_be_listed_is_named(store, check, key):
    store.put({"o/a.json": RECORD, key: BAD_RECORD})
    assert_not_evaluated(check("o"), "cannot be listed", key.replace("\x01", r"\u{1}"))


@pytest.mark.parametrize("name", ["a b", "größe 表", "100%", "a%20b", "a#b", "a+b&c"])
def test_a_key_is_taken_as_it_is_written(store, check, name):
    store.put({f"{name}/{name}.json": BAD_RECORD})
    assert check(name).status == FAILED
    assert check(f"{name}/{name}.json").status == FAILED


@pytest.mark.parametrize("container", ["abfss://runs@acme.dfs.core.windows.net", "abfs://runs@acme", "az://runs@acme"])
def test_an_azure_url_names_its_account(store, suite, container):
    rules = suite("- {id: a, unchanged: true}")
    store.put({"new/a.json": RECORD, "old/a.json": BAD_RECORD})
    assert store.run("pin", rules, f"{container}/new", "--baseline", "abfss://runs@acme/old").status == PASSED
    assert b'"../old"' in store.objects["new/_pin.json"]
    run = store.run("check", rules, f"{container}/new")
    assert run.status == FAILED
    assert f"{container}/new" in run.output
    assert all(request.headers["Authorization"].startswith("SharedKey acme:") for request in store.requests)


@pytest.mark.parametrize("output", ["o", "o/day=1"])
def test_azure_directories_are_folders(store, rules, output):
    url = f"abfss://runs@acme/{output}"
    store.directories = {"o", "o/day=1", "o/day=2", "o/_temporary"}
    store.put({"o": b"", "o/day=1": b"", "o/day=2": b"", "o/day=1/a.json": RECORD})
    assert store.run("check", rules, url).status == PASSED
    store.put({"o/_temporary": b""})
    assert_not_evaluated(store.run("check", rules, url), "incomplete", "_temporary")


@pytest.mark.parametrize("earlier", [[], ["r"]])
def test_two_pins_at_once_lose_nothing(store, tmp_path, earlier):
    def pin(name):
        path = tmp_path / f"{name}.yaml"
        path.write_text(f"{{suite: {name}, version: 1, cases: [{{id: a, each: n > 0}}]}}")
        assert store.run("pin", path, "s3://bucket/o.jsonl").status == PASSED

    def hold_first_two_writes(request):
        if request.method == "PUT" and next(writes) < 2:
            both_have_read.wait(PATIENCE)

    writes = itertools.count()
    both_have_read = threading.Barrier(2)
    store.put({"o.jsonl": RECORD})
    for name in earlier:
        pin(name)
    store.interfere = hold_first_two_writes
    with ThreadPoolExecutor() as pool:
        list(pool.map(pin, ["s", "t"]))
    pinned = json.loads(store.objects["o.jsonl.pin.json"])["suites"]
    assert sorted(suite["name"] for suite in pinned) == [*earlier, "s", "t"]


def test_a_store_without_conditional_writes_can_pin(store, rules):
    store.put({"o.jsonl": RECORD})
    store.interfere = lambda request: (501, {}) if "If-None-Match" in request.headers else None
    assert store.run("pin", rules, "s3://bucket/o.jsonl").status == PASSED
    assert store.run("check", rules, "s3://bucket/o.jsonl", "--require-pin").status == PASSED


@pytest.mark.parametrize(("status", "cause"), [(412, "others changed it"), (403, "s3:PutObject")])
def test_a_pin_that_cannot_be_written_says_why(store, rules, status, cause):
    store.put({"o.jsonl": RECORD})
    store.interfere = lambda request: (status, {}) if request.method == "PUT" else None
    run = store.run("pin", rules, "s3://bucket/o.jsonl")
    assert run.status != PASSED
    assert cause in run.message


def test_a_refused_pin_keeps_its_message(store, rules):
    store.put({"o.jsonl": RECORD, "o.jsonl.pin.json": b"{"})
    run = store.run("pin", rules, "s3://bucket/o.jsonl")
    assert run.status == USAGE
    assert "add --force" in run.message


@pytest.mark.parametrize("mebibytes", [5, 80])
@pytest.mark.parametrize(("ending", "make"), [("jsonl", text_of), ("parquet", parquet_of)])
def test_each_byte_is_fetched_once_in_large_ranges(store, suite, ending, make, mebibytes):
    rules = suite("- {id: a, each: n > 0}\n- {id: b, overall: count() = baseline.count()}")
    content = make(mebibytes)
    keys = [f"new.{ending}", f"old.{ending}"]
    store.put(dict.fromkeys(keys, content))
    run = store.run("check", rules, f"s3://bucket/{keys[0]}", "--baseline", f"s3://bucket/{keys[1]}")
    assert run.status == PASSED
    for key in keys:
        ranges = store.ranges_sent(key)
        assert [sent.start for sent in ranges] == [0] + [sent.stop for sent in ranges[:-1]]
        assert ranges[-1].stop == len(content)
        assert len(ranges) <= 2 + len(content) // (8 * MIB)


def test_unchanged_fetches_a_folder_once(store, suite):
    store.put({f"{side}/{part}.jsonl": RECORD for side in ("new", "old") for part in range(3)})
    run = store.run("check", suite("- {id: a, unchanged: true}"), "s3://bucket/new", "--baseline", "s3://bucket/old")
    assert run.status == PASSED
    for key in store.objects:
        assert store.ranges_sent(key) == [range(len(RECORD))]


def test_ranges_are_fetched_side_by_side(store, check):
    def hold_later_ranges(request):
        if not request.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            all_requested.wait(PATIENCE)

    all_requested = threading.Barrier(3)
    store.put({"o.jsonl": text_of(24)})
    store.interfere = hold_later_ranges
    assert check("o.jsonl").status == PASSED
    assert not all_requested.broken


def test_only_large_parquet_needs_a_temporary_file(store, check, tmp_path):
    store.put({"large.jsonl": text_of(20), "small.parquet": parquet_of(5), "large.parquet": parquet_of(20)})
    absent = str(tmp_path / "absent")
    assert check("large.jsonl", TMPDIR=absent).status == PASSED
    assert check("small.parquet", TMPDIR=absent).status == PASSED
    assert_not_evaluated(check("large.parquet", TMPDIR=absent), "set TMPDIR")


@pytest.mark.parametrize("honours_if_match", [True, False])
@pytest.mark.parametrize(("key", "make"), [("o.jsonl", text_of), ("o.parquet", parquet_of)])
def test_an_object_that_is_replaced_between_ranges_is_incomplete(store, check, key, make, honours_if_match):
    def replace_after_first_range(_):
        if store.ranges_sent(key):
            store.put({key: content.replace(b"xxxx", b"yyyy")})

    content = make(3)
    store.put({key: content})
    store.honours_if_match = honours_if_match
    store.interfere = replace_after_first_range
    assert_not_evaluated(check(key), "incomplete", "changed while it was being read")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_makes_its_own_connection(store, rules, monkeypatch):
    def check_in_child():
        assert regcheck.check(rules, "s3://bucket/o.jsonl")

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in store.environment().items():
        monkeypatch.setenv(name, value)
    store.put({"o.jsonl": RECORD})
    job = _native.Job(str(rules), json.dumps({"outputs": ["s3://bucket/o.jsonl"]}), (None, None, {}))
    child = multiprocessing.get_context("fork").Process(target=check_in_child, daemon=True)
    child.start()
    child.join(PATIENCE)
    assert child.exitcode == 0
    assert job.scan(0) is not None
