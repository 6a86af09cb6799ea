"""Scans each table on DuckDB with `checks.yml`."""

import json
import re
import sys
from pathlib import Path

import duckdb
from soda.scan import Scan

names = re.findall(r'"name": "(\w+)"', Path("checks.yml").read_text())
verdicts = {}
for table in sys.argv[1:]:
    connection = duckdb.connect()
    connection.execute(f"create table orders as from '{table}.parquet'")
    connection.execute("create table customers as from 'customers.parquet'")
    scan = Scan()
    scan.add_duckdb_connection(connection)
    scan.set_data_source_name("duckdb")
    scan.add_sodacl_yaml_file("checks.yml")
    scan.execute()
    assert not scan.has_error_logs(), scan.get_error_logs_text()
    outcomes = {check["name"]: check["outcome"] for check in scan.get_scan_results()["checks"]}
    # A metric with no value gives its check no outcome, which is no pass.
    verdicts[table] = {name: outcomes.get(name) or "fail" for name in names}
Path("verdicts.json").write_text(json.dumps(verdicts))
