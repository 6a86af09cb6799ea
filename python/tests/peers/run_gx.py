"""Builds a suite from `checks.json`, saves it as Great Expectations does, and validates each table on pandas."""

import json
import sys
from pathlib import Path

import great_expectations as gx
import pandas as pd
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
suite = gx.ExpectationSuite(name="orders")
for title, (kind, arguments) in json.loads(Path("checks.json").read_text()).items():
    expectation = ExpectationConfiguration(type=kind, kwargs=arguments, description=title)
    suite.expectations.append(expectation.to_domain_obj())
Path("saved.json").write_text(json.dumps(suite.to_json_dict(), indent=2))

batches = context.data_sources.add_pandas("pandas").add_dataframe_asset("orders")
whole = batches.add_batch_definition_whole_dataframe("whole")
verdicts = {}
for table in sys.argv[1:]:
    frame = pd.DataFrame(json.loads(Path(f"{table}.json").read_text()))
    frame = frame.astype({"id": float, "qty": float, "price": float, "cap": float})
    results = whole.get_batch({"dataframe": frame}).validate(suite).results
    verdicts[table] = {each.expectation_config.description: "pass" if each.success else "fail" for each in results}
Path("verdicts.json").write_text(json.dumps(verdicts))
