"""Each imported check gives the verdict that its own tool gives. `python/test` installs those tools."""

import json
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import duckdb
import pytest

import regcheck

PEERS = Path(__file__).resolve().parent / "peers"
TOOLS = Path(__file__).resolve().parents[2] / "target/python-tools"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "OTEL_SDK_DISABLED": "true",
}

# For each column: its type, its usual values and its odd ones.
COLUMNS = {
    "id": ("bigint", None, [None, 1, 1, 2]),
    "qty": ("bigint", [1, 2, 3, 5], [None, 0, -1, 10, 11]),
    "price": ("double", [0.5, 2.25, 10.0], [None, 0.0, -0.25, 100.5]),
    "cap": ("double", [10.0, 20.0], [None, 0.0, 0.5]),
    "status": ("varchar", ["paid", "sent"], [None, "lost", "it's", "n/a", ""]),
    "code": ("varchar", ["AB-12", "CD-34"], [None, "xAB-12", "AB-123", "ab-12", "É", " 12 ", "a@b.co", "1,5"]),
    "day": ("varchar", ["2031-03-04", "2031-12-31"], [None, "2031-02-30", "31-03-04", "2031-3-4"]),
}
# The number of records in each table, and the share of odd values.
SHAPES = [(8, 0), (1, 0.5), (4, 0.3), (4, 0.7), (8, 0.1), (8, 0.3), (10, 0.2), (20, 0.1), (20, 0.6)]
CUSTOMERS = "from (values (1, 'paid'), (2, 'paid'), (2, 'sent'), (3, 'sent'), (5, null), (null, 'sent')) v(n, state)"

CONDITIONS = [
    "qty > 2",
    "status <> 'paid'",
    "not (qty between 1 and 5)",
    "price between 0 and cap",
    "not (price between 0 and cap)",
    "qty < 1 or price > cap",
    "not (qty >= 1 and (status = 'paid' or price * 2 - 1 > qty))",
    "status not in ('paid', 'sent', 'it''s')",
    "code like 'AB-__'",
    "code not like '%-1%' and code ilike 'a%'",
    "coalesce(qty, 0) - (1 - qty) = -1",
    "coalesce(price, cap) > 10",
    "length(trim(code)) < 3 or upper(status) = 'LOST'",
    "qty is distinct from 1 and price is null",
    "(qty > 2) is not true",
    "qty % 2 = 0 and abs(round(price / 2.0)) >= 1",
    "status || '-' || qty = 'paid-1'",
]


def records(seed, size, oddness):
    chance = random.Random(seed)

    def value(usual, odd, number):
        if chance.random() < oddness:
            return chance.choice(odd)
        return chance.choice(usual) if usual else number

    return [{name: value(usual, odd, at + 1) for name, (_, usual, odd) in COLUMNS.items()} for at in range(size)]


@pytest.fixture
def tables(tmp_path):
    """Writes each table as JSON for pandas, and as Parquet and CSV. Returns their names."""
    made = {f"t{seed}": records(seed, *shape) for seed, shape in enumerate(SHAPES)}
    made["nulls"] = [{**record, "qty": None, "price": None} for record in records(0, 3, 0)]
    types = {name: kind for name, (kind, _, _) in COLUMNS.items()}
    for name, rows in made.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
        table = duckdb.read_json(str(tmp_path / f"{name}.json"), columns=types)
        table.write_parquet(str(tmp_path / f"{name}.parquet"))
        # A cell cannot tell an empty text from a null.
        if all(row["status"] != "" for row in rows):
            table.write_csv(str(tmp_path / f"{name}.csv"))
    duckdb.sql(CUSTOMERS).write_parquet(str(tmp_path / "customers.parquet"))
    return list(made)


def their_verdicts(peer, folder, tables):
    (folder / ".soda").mkdir()
    (folder / ".soda/config.yml").write_text("send_anonymous_usage_stats: false\n")
    command = [TOOLS / peer / "bin/python", PEERS / f"run_{peer}.py", *tables]
    subprocess.run(command, cwd=folder, env={**os.environ, **NO_TELEMETRY, "HOME": str(folder)}, check=True)
    return json.loads((folder / "verdicts.json").read_text())


def our_verdicts(suite, output):
    """The worst outcome among the cases of each title."""
    needs_source = "customers:" in suite.read_text()
    source = ["--source", f"customers={output.with_name('customers.parquet')}"] if needs_source else []
    run = subprocess.run(["regcheck", "check", suite, output, "--format", "json", *source], capture_output=True)
    assert run.stdout, run.stderr
    verdicts = {}
    for case in json.loads(run.stdout)["cases"]:
        failure = "warn" if case.get("incidental") else "fail"
        verdict = {"passed": "pass", "not_applicable": "pass", "failed": failure, "blocked": "blocked"}[case["outcome"]]
        # The one known difference: a filter that misses every record only by letter case blocks its case.
        if verdict == "blocked" and "apart from letter case" in case["note"]:
            verdict = "pass"
        both = [verdicts.get(case["title"], "pass"), verdict]
        verdicts[case["title"]] = max(both, key=["pass", "warn", "fail", "blocked"].index)
    return verdicts


def assert_agreement(file, theirs, checks, folder, *flags):
    suite = folder / "suite.yaml"
    with suite.open("w") as written:
        subprocess.run(["regcheck", "import", file, *flags], stdout=written, check=True)
    differences = []
    tally = Counter()
    for table, expected in theirs.items():
        assert expected.keys() == checks.keys()
        tally.update(expected.values())
        for output in [*folder.glob(f"{table}.parquet"), *folder.glob(f"{table}.csv")]:
            ours = our_verdicts(suite, output)
            differing = [title for title in checks if ours[title] != expected[title]]
            differences += [f"{output.name}: {ours[at]}, not {expected[at]}: {checks[at]}" for at in differing]
    print(f"{len(checks)} checks on {len(theirs)} tables: {dict(tally)}")
    assert not differences, "\n".join(differences)
    assert min(tally["pass"], tally["fail"]) > tally.total() / 5


def titled(checks):
    return {f"c{number}": check for number, check in enumerate(checks)}


def expectations():
    def of(column, kind, **arguments):
        return f"expect_column_{kind}", {"column": column, **arguments}

    pair = {"column_A": "cap", "column_B": "price"}
    for mostly in [1, 0.75, 0.9]:
        yield of("qty", "values_to_not_be_null", mostly=mostly)
        yield of("id", "values_to_be_unique", mostly=mostly)
        yield of("qty", "values_to_be_between", min_value=0, max_value=10, strict_min=True, mostly=mostly)
        yield of("status", "values_to_be_in_set", value_set=["paid", "sent", "it's"], mostly=mostly)
        yield of("code", "values_to_match_regex", regex=r"[A-Z]{2}-\d\d", mostly=mostly)
        yield of("id", "values_to_be_increasing", mostly=mostly)
        yield "expect_column_pair_values_a_to_be_greater_than_b", {**pair, "or_equal": True, "mostly": mostly}
        yield "expect_compound_columns_to_be_unique", {"column_list": ["qty", "price"], "mostly": mostly}
    yield of("qty", "values_to_be_null", mostly=0.1)
    yield of("id", "values_to_be_increasing", strictly=True)
    yield of("cap", "values_to_be_decreasing")
    yield of("qty", "values_to_not_be_in_set", value_set=[0, -1])
    yield of("code", "values_to_not_match_regex", regex="^[a-z]")
    yield of("code", "values_to_match_regex_list", regex_list=["^AB", "^CD"])
    yield of("code", "values_to_match_regex_list", regex_list=["-", r"\d$"], match_on="all")
    yield of("code", "values_to_not_match_regex_list", regex_list=["@", "^x"])
    yield of("code", "value_lengths_to_be_between", min_value=2, max_value=5)
    yield of("status", "value_lengths_to_equal", value=4)
    yield of("day", "values_to_match_strftime_format", strftime_format="%Y-%m-%d")
    yield of("status", "distinct_values_to_be_in_set", value_set=["paid", "sent"])
    yield of("status", "distinct_values_to_contain_set", value_set=["paid", "sent"])
    yield of("status", "distinct_values_to_equal_set", value_set=["paid", "sent"])
    yield of("qty", "proportion_of_unique_values_to_be_between", max_value=0.5)
    yield of("qty", "proportion_of_non_null_values_to_be_between", min_value=0.9)
    yield of("absent", "to_exist")
    lost = {"row_condition": 'status == "lost"', "condition_parser": "pandas"}
    for aggregate in ["min", "max", "mean", "median", "stdev", "sum", "unique_value_count"]:
        yield of("qty", f"{aggregate}_to_be_between", min_value=0, max_value=3)
        yield of("price", f"{aggregate}_to_be_between", min_value=0, **lost)
    for condition in ['status != "paid"', "~(qty > 2) & price.notnull()", 'status not in ["paid"] or qty < 2']:
        yield of("cap", "values_to_be_between", min_value=10, row_condition=condition, condition_parser="pandas")
    for condition in ['col("qty") > 2', 'col("status") != "paid"', 'col("qty").notnull()']:
        yield of("price", "values_to_not_be_null", row_condition=condition, condition_parser="great_expectations")
    for ignored in ["both_values_are_missing", "either_value_is_missing", "neither"]:
        yield "expect_column_pair_values_to_be_equal", {**pair, "ignore_row_if": ignored, "mostly": 0.125}
    yield "expect_multicolumn_sum_to_equal", {"column_list": ["cap", "price"], "sum_total": 20, "mostly": 0.1}
    yield "expect_table_row_count_to_be_between", {"min_value": 4, "max_value": 10}
    yield "expect_table_row_count_to_equal", {"value": 1, **lost}
    yield "expect_table_column_count_to_equal", {"value": len(COLUMNS)}
    for names in [list(COLUMNS), sorted(COLUMNS), ["id"]]:
        yield "expect_table_columns_to_match_ordered_list", {"column_list": names}
        yield "expect_table_columns_to_match_set", {"column_set": names}
    yield "expect_table_columns_to_match_set", {"column_set": ["id"], "exact_match": False}


def test_great_expectations(tmp_path, tables):
    checks = titled(expectations())
    (tmp_path / "checks.json").write_text(json.dumps(checks))
    assert_agreement(tmp_path / "saved.json", their_verdicts("gx", tmp_path, tables), checks, tmp_path)


def dbt_tests():
    tests = [
        ("not_null", {"column_name": "qty"}),
        ("unique", {"column_name": "qty"}),
        ("accepted_values", {"column_name": "status", "values": ["paid", "sent"]}),
        ("relationships", {"column_name": "qty", "to": "ref('customers')", "field": "n"}),
    ]
    for config in [{}, {"severity": "warn"}, {"error_if": ">1"}, {"warn_if": ">=2", "error_if": ">2"}]:
        yield from ((kind, arguments, config) for kind, arguments in tests)
    yield "not_null", {"column_name": "qty"}, {"warn_if": ">2"}
    yield "not_null", {"column_name": "qty"}, {"severity": "warn", "warn_if": ">1", "error_if": ">2"}
    yield "unique", {"column_name": "status || '-' || id"}, {}
    yield "accepted_values", {"column_name": "qty", "values": [1, 2, 3, 5], "quote": False}, {}
    yield "accepted_values", {"column_name": "qty", "values": ["1", "2", "3", "5"]}, {}
    for condition in CONDITIONS:
        yield "accepted_values", {"column_name": "cap", "values": [20]}, {"where": condition}


def test_dbt(tmp_path, tables):
    checks = titled(dbt_tests())

    def model(table):
        tests = [
            {kind: {"name": f"{table}_{title}", "description": title, "arguments": arguments, "config": config}}
            for title, (kind, arguments, config) in checks.items()
        ]
        return {"name": table, "data_tests": tests}

    schema = tmp_path / "models/schema.yml"
    schema.parent.mkdir()
    schema.write_text(json.dumps({"version": 2, "models": [model(table) for table in tables]}, indent=2))
    assert_agreement(schema, their_verdicts("dbt", tmp_path, tables), checks, tmp_path, "--table", tables[0])


def soda_checks():
    for limit in ["= 0", "< 2", "between 1 and 2", "not between (1 and 3]"]:
        yield f"missing_count(qty) {limit}", {}
        yield f"duplicate_count(id) {limit}", {}
        yield f"duplicate_count(qty, status) {limit}", {}
        yield f"invalid_count(status) {limit}", {"valid values": ["paid", "sent"]}
    for metric in ["missing_percent(qty)", "duplicate_percent(qty)"]:
        yield f"{metric} <= 12.5%", {}
        yield f"{metric} > 5", {"filter": "status = 'lost'"}
    yield "invalid_percent(qty) < 20", {"valid min": 1, "valid max": 10}
    yield "missing_count(status) = 0", {"missing values": ["n/a", ""]}
    yield "missing_count(code) = 0", {"missing regex": "^[a-z]"}
    yield "invalid_count(code) = 0", {"valid regex": r"[A-Z]{2}-\d\d"}
    yield "invalid_count(code) = 0", {"valid min length": 2, "valid max length": 5, "invalid values": ["ab-12"]}
    yield "invalid_count(status) = 0", {"valid length": 4, "missing values": ["n/a"]}
    yield "valid_count(status) >= 4", {"invalid regex": "^l"}
    for name in ["integer", "decimal", "email", "uuid"]:
        yield "valid_count(code) = 0", {"valid format": name}
    for metric in ["min", "max", "avg", "sum", "stddev"]:
        yield f"{metric}(qty) between 0 and 3", {}
        yield f"{metric}(price) >= 0", {"filter": "status = 'lost'"}
    for metric in ["min_length", "max_length", "avg_length"]:
        yield f"{metric}(code) = 5", {}
    yield "row_count", {"warn": "when > 4", "fail": "when not between 2 and 10"}
    yield "missing_count(price)", {"warn": "when > 0", "fail": "when >= 2"}
    yield "row_count same as customers", {}
    yield "values in (qty) must exist in customers (n)", {}
    yield "values in (qty, status) must exist in customers (n, state)", {}
    yield "schema", {"fail": {"when required column missing": ["id", "qty"]}}
    yield "schema", {"warn": {"when forbidden column present": ["code"]}}
    for condition in CONDITIONS:
        yield "failed rows", {"fail condition": condition}
        yield "row_count < 2", {"filter": condition}


def test_soda(tmp_path, tables):
    filtered = {"big": ("missing_count(price) = 0", {})}
    checks = titled(soda_checks())

    def items(checks):
        return [{line: {"name": title, **settings}} for title, (line, settings) in checks.items()]

    sections = {
        "checks for orders": items(checks),
        "filter orders [big]": {"where": "qty > 2"},
        "checks for orders [big]": items(filtered),
    }
    (tmp_path / "checks.yml").write_text(json.dumps(sections, indent=2))
    assert_agreement(tmp_path / "checks.yml", their_verdicts("soda", tmp_path, tables), checks | filtered, tmp_path)


def test_the_python_call_lists_what_is_not_carried(tmp_path):
    file = tmp_path / "checks.yml"
    file.write_text("checks for a:\n- row_count > 0\n- change for row_count < 5\nchecks for b:\n- row_count > 1\n")
    imported = regcheck.import_suite(file, "a")
    assert not imported
    assert imported.carried == 1
    assert [(left.line, left.check) for left in imported.uncarried] == [(3, "change for row_count < 5")]
    assert "count() > 1" in regcheck.import_suite(file, table="b").suite
    with pytest.raises(ValueError, match="several tables"):
        regcheck.import_suite(file)
