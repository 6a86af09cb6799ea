"""Each workload of matrix.py: its cases, and one DuckDB query that gives their violations in the same order."""

from dataclasses import dataclass
from pathlib import Path

from peers import ID_PATTERN, STATUSES, TYPES, duckdb_scan

COLUMNS = {name: TYPES[name] for name in [*list(TYPES)[:13], "model", "error_code"]}


@dataclass
class Workload:
    name: str
    title: str
    arguments: str
    cases: str
    sql: str
    target: float = 1.5
    settings: str = ""


def csv(path: str, columns: dict[str, str] = COLUMNS) -> str:
    return f"read_csv('{path}', header=true, auto_detect=false, quote='\"', escape='\"', columns={columns})"


def json(path: str, columns: dict[str, str]) -> str:
    return f"read_json('{path}', columns={columns}, format='{'array' if path.endswith('.json') else 'nd'}')"


def rules(name: str, title: str, path: str, table: str, target: float = 1.5) -> Workload:
    cases = "- {id: a, each: score between 0 and 1}\n- {id: b, each: status != 'error'}"
    sql = f"SELECT count_if(score NOT BETWEEN 0 AND 1), count_if(status = 'error') FROM {table}"
    return Workload(name, title, path, cases, sql, target)


def grouped(name: str, title: str, key: str) -> Workload:
    sql = f"SELECT count_if(m >= 0.9) FROM (SELECT avg(score) AS m FROM {FLAT} GROUP BY {key})"
    return Workload(name, title, "flat.csv", f"- {{id: a, by: {key}, overall: mean(score) < 0.9}}", sql)


FLAT, KEY, USED = csv("flat.csv"), "input: {key: id}", {"score": "DOUBLE", "status": "VARCHAR"}
ITEMS = json("items.jsonl", {"items": "STRUCT(sku BIGINT, amount DOUBLE)[]"})
ELEMENTS = "- {id: a, for: 'items[*]', each: amount < 2000}"
VECTORS = {"id": "VARCHAR", "v": "DOUBLE[]"}
DIFFERS = " OR ".join(f"a.{name} IS DISTINCT FROM b.{name}" for name in COLUMNS)
SCHEMA = " AND ".join(
    [
        f"regexp_matches(id, '{ID_PATTERN}') AND customer_id >= 1 AND length(ts) >= 20 AND status IN {tuple(STATUSES)}",
        "score BETWEEN 0 AND 1 AND model = 'risk-v7' AND input_tokens >= 0 AND output_tokens >= 0",
        *(f"{name} IS NOT NULL" for name in ["label", "price", "qty", "total", "latency_ms", "note"]),
    ]
)

WORKLOADS = [
    Workload(
        "answers",
        "long answers with escapes, members in any order",
        "answers.jsonl",
        "- {id: a, each: len(answer) < 2500 and tokens > 5}",
        "SELECT count_if(length(answer) >= 2500 OR tokens <= 5) FROM "
        + json("answers.jsonl", {"answer": "VARCHAR", "tokens": "BIGINT"}),
    ),
    Workload(
        "wide",
        "CSV of 200 columns",
        "wide.csv",
        "- {id: a, each: c7 + c150 < 1900}",
        f"SELECT count_if(c7 + c150 >= 1900) FROM {csv('wide.csv', {f'c{n}': 'BIGINT' for n in range(200)})}",
    ),
    rules("quoted", "CSV with every cell quoted", "quoted.csv", csv("quoted.csv")),
    rules("array", "one JSON array", "array.json", json("array.json", USED)),
    rules("gzip", "gzip CSV", "flat.csv.gz", csv("flat.csv.gz"), 1),
    rules("zstd", "zstd JSON Lines", "flat.jsonl.zst", json("flat.jsonl.zst", USED), 1),
    rules("parts", "2,000 small parts", "parts", csv("parts/*/*.csv")),
    rules("small", "1,000 records", "small.csv", csv("small.csv")),
    Workload(
        "nested",
        "nested Parquet",
        "items.parquet",
        ELEMENTS,
        "SELECT count_if(i.amount >= 2000) FROM (SELECT unnest(items) AS i FROM 'items.parquet')",
        1,
    ),
    grouped("few-groups", "`by`, 11 groups", "qty"),
    grouped("many-groups", "`by`, a million groups", "id"),
    Workload(
        "median",
        "`median` of a million different values",
        "flat.csv",
        "- {id: a, overall: median(score) < 0.2}",
        f"SELECT (median(score) >= 0.2)::INT FROM {FLAT}",
    ),
    Workload(
        "transitions",
        "`order_by` and `transitions`",
        "events.csv",
        "- {id: a, by: job, order_by: t, transitions: {field: status, next: {ok: [ok, skipped], skipped: [ok]}}}",
        "SELECT count_if(CASE WHEN p IS NULL THEN status NOT IN ('ok', 'skipped') "
        "ELSE (p, status) NOT IN (('ok', 'ok'), ('ok', 'skipped'), ('skipped', 'ok')) END) "
        "FROM (SELECT status, lag(status) OVER (PARTITION BY job ORDER BY t) AS p FROM "
        + csv("events.csv", {"job": "BIGINT", "t": "VARCHAR", "status": "VARCHAR"})
        + ")",
    ),
    Workload(
        "lookup",
        "lookup in a large source",
        "flat.csv --source gold=gold.csv",
        "- {id: a, each: label = gold.label}",
        f"SELECT count_if(a.label IS DISTINCT FROM b.label) FROM {FLAT} a "
        f"LEFT JOIN {csv('gold.csv', {'id': 'VARCHAR', 'label': 'VARCHAR'})} b USING (id)",
        settings="sources: {gold: {key: id}}",
    ),
    Workload(
        "for",
        "`for`",
        "items.jsonl",
        ELEMENTS,
        f"SELECT count_if(i.amount >= 2000) FROM (SELECT unnest(items) AS i FROM {ITEMS})",
    ),
    Workload(
        "filter",
        "JSONPath filter",
        "items.jsonl",
        "- {id: a, each: 'len($.items[?@.amount > 2000]) = 0'}",
        f"SELECT count_if(len([i FOR i IN items IF i.amount > 2000]) > 0) FROM {ITEMS}",
    ),
    Workload(
        "schema",
        "JSON Schema, 2,000,000 records",
        "run.jsonl",
        f"- {{id: a, schema: '{Path(__file__).resolve().with_name('record.schema.json')}'}}",
        f"SELECT count_if(({SCHEMA}) IS NOT TRUE) FROM {duckdb_scan('run.jsonl')}",
    ),
    Workload(
        "cases",
        "500 cases",
        "flat.csv",
        "\n".join(f"- {{id: c{n}, each: latency_ms < {500 + n}}}" for n in range(500)),
        f"SELECT {', '.join(f'count_if(latency_ms >= {500 + n})' for n in range(500))} FROM {FLAT}",
    ),
    Workload(
        "failing",
        "every record fails",
        "flat.csv",
        "- {id: a, each: qty < 0}",
        f"SELECT count_if(qty >= 0) FROM {FLAT}",
    ),
    Workload(
        "violations",
        "`--violations`, every record",
        "flat.csv --violations violations.jsonl",
        "- {id: a, each: qty < 0}",
        "COPY (SELECT 'a' AS case, 'qty < 0' AS expected, 'flat.csv' AS file, row_number() OVER () AS record, "
        f"{{'id': id}} AS key, {{'qty': qty}} AS observed FROM {FLAT} WHERE qty >= 0) TO 'violations.jsonl'",
        settings=KEY,
    ),
    Workload(
        "changed",
        "every record changed",
        "changed.csv --baseline flat.csv",
        "- {id: a, unchanged: true}",
        f"SELECT count_if({DIFFERS}) FROM {csv('changed.csv')} a FULL JOIN {FLAT} b ON a.id = b.id",
        1,
        KEY,
    ),
    Workload(
        "shuffled",
        "every record changed, in another order, 2,000,000 in Parquet",
        "changed.parquet --baseline baseline-shuffled.parquet",
        "- {id: a, unchanged: true}",
        f"SELECT count_if({DIFFERS}) FROM 'changed.parquet' a FULL JOIN 'baseline-shuffled.parquet' b ON a.id = b.id",
        1.25,
        KEY,
    ),
    Workload(
        "cosine",
        "`cosine` against a baseline, 100,000 embeddings in Parquet",
        "drifted.parquet --baseline vectors.parquet",
        "- {id: a, each: 'cosine(v, baseline.v) >= 0.99'}",
        "SELECT count_if(list_cosine_similarity(a.v, b.v) < 0.99) "
        "FROM 'drifted.parquet' a JOIN 'vectors.parquet' b USING (id)",
        settings=KEY,
    ),
    Workload(
        "sums",
        "exact sums in 2,000,000 groups, in Parquet",
        "run.parquet",
        "- {id: a, by: customer_id, overall: sum(total) < 5000.005}",
        "SELECT count_if(s >= 5000.005) "
        "FROM (SELECT sum(total::DECIMAL(18, 2)) AS s FROM 'run.parquet' GROUP BY customer_id)",
    ),
    Workload(
        "formats",
        "baseline in another format",
        "array.json --baseline flat.csv",
        "- {id: a, unchanged: true}",
        f"SELECT count_if({DIFFERS}) FROM {json('array.json', COLUMNS)} a FULL JOIN {FLAT} b ON a.id = b.id",
        1,
        KEY,
    ),
    Workload(
        "embeddings",
        "embeddings under a tolerance",
        "noisy.jsonl --baseline vectors.jsonl",
        "- {id: a, unchanged: {within: {v: 1e-5}}}",
        "SELECT count_if(list_max([abs(p[1] - p[2]) FOR p IN list_zip(a.v, b.v)]) > 1e-5) "
        f"FROM {json('noisy.jsonl', VECTORS)} a FULL JOIN {json('vectors.jsonl', VECTORS)} b ON a.id = b.id",
        settings=KEY,
    ),
]
