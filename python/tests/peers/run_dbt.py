"""Runs the tests of `models/schema.yml` on DuckDB. Each is named `TABLE_TITLE`."""

import json
import sys
from pathlib import Path

from dbt.cli.main import dbtRunner

tables = sys.argv[1:]
output = {"type": "duckdb", "path": "peer.duckdb"}
Path("profiles.yml").write_text(json.dumps({"peer": {"target": "test", "outputs": {"test": output}}}))
Path("dbt_project.yml").write_text(json.dumps({"name": "peer", "profile": "peer"}))
for table in [*tables, "customers"]:
    Path(f"models/{table}.sql").write_text(f"select * from '{table}.parquet'")

run = dbtRunner().invoke(["build", "--log-level", "none", "--no-version-check", "--profiles-dir", "."])
if run.exception:
    raise run.exception
verdicts = {table: {} for table in tables}
for result in run.result:
    if result.node.resource_type == "test":
        table, title = result.node.name.split("_")
        verdicts[table][title] = str(result.status)
Path("verdicts.json").write_text(json.dumps(verdicts))
