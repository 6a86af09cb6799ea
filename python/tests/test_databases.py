"""SQLite, DuckDB and a real PostgreSQL server, over ADBC."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import adbc_driver_postgresql.dbapi
import duckdb
import pytest

import regcheck

ORDERS = """
CREATE TABLE orders (id INTEGER, day DATE, who TEXT, amount NUMERIC(9, 2));
INSERT INTO orders VALUES
    (1, '2031-01-01', 'ann', 0.10), (2, '2031-01-02', 'o''hara', 0.20), (3, '2031-01-02', NULL, -1)
"""


def execute(address, script):
    vendor, _, path = address.partition(":")
    if vendor == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    elif vendor == "duckdb":
        with duckdb.connect(path) as connection:
            connection.execute(script)
    else:
        with (
            adbc_driver_postgresql.dbapi.connect(address, autocommit=True) as connection,
            connection.cursor() as cursor,
        ):
            for statement in script.split(";"):
                cursor.execute(statement)


@pytest.fixture
def server(postgresql):
    execute(postgresql, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgresql


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request, tmp_path):
    is_server = request.param == "postgresql"
    address = request.getfixturevalue("server") if is_server else f"{request.param}:{tmp_path}/a shop.db"
    execute(address, ORDERS)
    return address


def query(text):
    return f"input: {{query: {json.dumps(text)}}}"


def test_a_table_is_an_output_a_baseline_and_a_source(database, suite, tmp_path):
    (tmp_path / "orders.csv").write_text(
        "id,day,who,amount\n1,2031-01-01,ann,0.1\n2,2031-01-02,o'hara,0.2\n3,2031-01-02,,-1"
    )
    cases = (
        "- {id: a, unchanged: true}\n- {id: b, overall: sum(amount) = -0.7}\n- {id: c, each: id in known.values(id)}"
    )
    rules = suite(cases, "input: {key: id, table: orders}\nsources: {known: {table: orders}}")
    for output, baseline in (database, tmp_path / "orders.csv"), (tmp_path / "orders.csv", database):
        report = regcheck.check(rules, output, baseline, {"known": database})
        assert report, str(report)
    assert regcheck.check(rules, database, database, {"known": database}).cases[0].outcome == "blocked"
    assert 'table: "orders"' in regcheck.init(database, input={"table": "orders"})


def test_two_tables_of_one_database(database):
    execute(database, "CREATE TABLE fewer AS SELECT * FROM orders WHERE id < 3")
    assert regcheck.diff(f"{database}#orders", f"{database}#fewer", key="id").failures[0].changes["lost"] == 1


def test_params_are_bound(database, suite):
    text = "SELECT * FROM orders WHERE day = :day AND id >= :least AND amount < :most AND who = :who;"
    rules = suite("- {id: a, overall: count() = 1}", query(text) + "\nparams: {day: , least: 1, most: 0.25, who: }")
    report = regcheck.check(rules, database, params={"day": "2031-01-02", "who": "o'hara"})
    assert report, str(report)
    assert regcheck.check(rules, database, params={"day": "2031-01-02", "who": "' OR ''='"}).reason["code"] == "empty"
    with pytest.raises(ValueError, match="needs the param who"):
        regcheck.check(rules, database, params={"day": "2031-01-02"})


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM orders RETURNING id",
        "SELECT 1 AS id; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
    ],
)
def test_a_query_only_reads(database, suite, text):
    assert regcheck.check(suite("- {id: a, each: id > 0}", query(text)), database).reason["code"] == "unreadable"
    assert regcheck.check(suite("- {id: a, overall: count() = 3}", "input: {table: orders}"), database)


def test_a_function_cannot_write_either(server, suite):
    execute(server, "CREATE SEQUENCE counter")
    report = regcheck.check(suite("- {id: a, each: id > 0}", query("SELECT nextval('counter') AS id")), server)
    assert "read-only" in report.reason["message"]


def test_a_query_that_dies_halfway_is_the_empty_result(database, suite):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) SELECT i FROM n"
    text = {
        "sqlite": f"SELECT CASE WHEN i < 15000 THEN i ELSE json('no' || i) END AS id FROM ({numbers})",
        "duckdb": "SELECT CASE WHEN i < 2900000 THEN i ELSE error('no') END AS id FROM range(3000000) AS n(i)",
        "postgresql": "SELECT 1 / (2900000 - i) AS id FROM generate_series(1, 3000000) AS i",
    }[database.partition(":")[0]]
    assert regcheck.check(suite("- {id: a, each: id >= 0}", query(text)), database).verdict == "not_evaluated"


def test_a_connection_that_is_lost_is_the_empty_result(server, suite):
    text = (
        "SELECT i AS id, CASE WHEN i = 2900000 THEN pg_terminate_backend(pg_backend_pid()) END AS is_over "
        "FROM generate_series(1, 3000000) AS i"
    )
    assert regcheck.check(suite("- {id: a, each: id > 0}", query(text)), server).reason["code"] == "incomplete"


def test_the_types_of_postgresql(server, suite):
    execute(server, "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric")
    text = """SELECT 12345678901234567890.000000000000000001 AS exact, 'NaN'::numeric AS nan, ARRAY[0.1, 0.2] AS parts,
        '123e4567-e89b-12d3-a456-426614174000'::uuid AS id, 'ok'::mood AS mood, '{"a": 1}'::jsonb AS doc,
        '10.0.0.1'::inet AS host, timestamptz '2031-01-02 04:00+01' AS at, 'ab'::bytea AS raw,
        'infinity'::date AS never, '-infinity'::timestamptz AS ever, 12.5::money AS cash, 1.5::price AS price,
        interval '1 day' AS span, '-Infinity'::numeric AS least, ROW(1, 'ok'::mood) AS pair,
        ARRAY['ok'::mood] AS moods"""
    conditions = [
        "exact - 12345678901234567890 = 1e-18",
        "nan is not finite",
        "sum(parts) = 0.3",
        "id is uuid",
        "mood = 'ok'",
        "json(doc).a = 1",
        "host matches '^10.0.0.1'",
        "at = time('2031-01-02T03:00:00Z')",
        "raw = 'ab'",
        "never > at and ever < at",
        "cash + price = 14",
        "span = 86400",
        "least < 0",
        "pair = '(1,ok)'",
        "moods = ['ok']",
    ]
    report = regcheck.check(suite(f"- {{id: a, each: {json.dumps(conditions)}}}", query(text)), server)
    assert report, str(report)


def test_an_array_is_not_flattened(server, suite):
    report = regcheck.check(suite("- {id: a, each: len(m) = 4}", query("SELECT ARRAY[[1, 2], [3, 4]] AS m")), server)
    assert "2 dimensions" in report.reason["message"]


def test_the_types_of_duckdb(suite, tmp_path):
    address = f"duckdb:{tmp_path}/a.duckdb"
    execute(address, ORDERS)
    text = f"SELECT {2**128 - 1}::UHUGEINT AS big, '101'::BIT AS bits, INTERVAL 2 MINUTE AS span"
    report = regcheck.check(
        suite(f"- {{id: a, each: [big = {2**128 - 1}, bits = '101', span = 120]}}", query(text)), address
    )
    assert report, str(report)


def test_a_repeated_column_name_is_refused(database, suite):
    report = regcheck.check(suite("- {id: a, each: v > 0}", query("SELECT 1 AS v, -1 AS v")), database)
    assert "repeated" in report.reason["message"]


def test_a_param_keeps_its_spelling_beside_text(database, suite):
    execute(database, "CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('1.1'), ('1.10'), ('1000'), ('1e3')")
    param = ":v" if database.startswith("sqlite") else ":v::text"
    rules = suite(
        "- {id: a, each: len(v) = :size}", query(f"SELECT * FROM t WHERE v = {param}") + "\nparams: {v: , size: }"
    )
    for version in "1.10", "1e3":
        report = regcheck.check(rules, database, params={"v": version, "size": len(version)})
        assert report, str(report)


def test_the_advice_for_a_bare_file_works(tmp_path):
    execute(f"sqlite:{tmp_path}/a.db", ORDERS)
    with pytest.raises(regcheck.NotEvaluatedError, match=f"sqlite:{tmp_path}/a.db#TABLE"):
        regcheck.init(tmp_path / "a.db")
    assert "amount" in regcheck.init(f"sqlite:{tmp_path}/a.db#orders")


@pytest.mark.parametrize("command", ["lint {}", "init a {}", "history {}", "sweep suites {}"])
def test_a_misplaced_address_shows_no_password(command):
    arguments = command.format("postgresql://ann:s3cret@127.0.0.1/shop").split()
    run = subprocess.run([sys.executable, "-m", "regcheck", *arguments], capture_output=True, text=True)
    assert run.returncode != 0 and "s3cret" not in run.stdout + run.stderr


def test_each_value_of_sqlite_has_its_own_type(suite, tmp_path):
    values = [None] * 2000 + [2**62 + 1, 0.1 + 0.2, "7", "NULL", "", b"\xff", 1e300, float("inf")]
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE t (x)")
        connection.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])
    expected = [{"x": "0xff" if isinstance(value, bytes) else value} for value in values]
    report = regcheck.diff(expected, f"sqlite:{tmp_path}/a.db#t")
    assert report, str(report)


def test_a_missing_file_is_not_created(suite, tmp_path):
    report = regcheck.check(suite("- {id: a, each: id > 0}", "input: {table: t}"), f"sqlite:{tmp_path}/none.db")
    assert report.reason["code"] == "output_missing" and not (tmp_path / "none.db").exists()


@pytest.mark.parametrize("password", ["s3cret", "wrong-s3cret", "s3cret%zz"])
def test_the_command_shows_a_password_nowhere(server, suite, tmp_path, password):
    execute(server, ORDERS)
    rules = suite("- {id: a, each: amount > 0}", "input: {table: orders}")
    reports = [tmp_path / f"report.{ending}" for ending in ("json", "prom", "html")]
    command = [sys.executable, "-m", "regcheck", "check", rules, server.replace("@", f":{password}@")]
    run = subprocess.run([*command, *(f"--report={path}" for path in reports)], capture_output=True, text=True)
    assert run.returncode == (1 if password == "s3cret" else 3)
    shown = run.stdout + run.stderr + "".join(path.read_text() for path in reports)
    assert "postgresql://127.0.0.1" in shown and "s3cret" not in shown
