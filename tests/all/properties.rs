//! Seeded properties: any split against the whole, and the fast paths against plain ones.

use std::collections::BTreeMap;

use fastrand::Rng;
use regcheck::{Code, Error, Format, Job, Report, Request, Result, Suite};
use serde_json::{Value as Json, json};

use crate::formats::{encode, gzip};
use crate::support::{Folder, check, seeds, suite};

const SETTINGS: &str = "
input: {name: me, key: id}
metrics: {loss: 'log_loss(x is null, id / 1e5)', rank: 'average_precision(x is null, id)', gap: max(x - baseline.x)}";
const EVERY_MECHANISM: &str = "
- {id: each, each: x < 90, when: g != 'b'}
- {id: unique, unique: x, by: g}
- {id: sorted, sorted: x}
- {id: lag, each: x != previous.x + 1, by: g, order_by: id desc}
- {id: steps, transitions: {field: g, next: {a: [a, b], b: [c]}, start: [b], end: [a]}}
- {id: present, find: x = 3, by: g}
- {id: groups, by: x, overall: [count() < 3, mean(id) > baseline.median(id)]}
- {id: whole, overall: [distinct(id) = 1, median(id) = stddev(x), ks(x) = psi(g), min(t) = max(t)]}
- {id: joined, each: [x in me.values(id), id <= me.max(x), me.g = 'a'], by: g}
- {id: model, by: g, overall: ['auc(x is null, id) = ece(x is null, id / 1e5)', 'spearman(id, x) = corr(id, x)']}
- {id: tests, overall: ['loss = baseline.loss', 't_test(x - 50) = ci_low(x)', 'weighted_f1(g, t) = r2(id, x)']}
- {id: tasks, by: g, per: x, overall: ['mean(count() - baseline.count()) = median(max(id))', psi(count()) = 0]}
- {id: wide, columns: [id, 'x*'], each: it < overall.mean(it)}
- {id: shape, fields: {same_as: baseline}}
- {id: lenient, unchanged: {except: '$..x', ignore: {'*': [case, spaces]}, missing: null}}
- {id: pairs, each: x >= baseline.x}
- {id: same, unchanged: {within: {x: 1}}}
- {id: multiset, unchanged: {any_order: true, only: [g, x]}}";
const ENDINGS: [&str; 3] = ["jsonl", "json", "csv"];

fn records(rng: &mut Rng, count: usize) -> Vec<Json> {
    let texts = ["plain", "a,b", "say \"hi\"", "two\nlines", "cr\r\nlf", "東京 é", "}],[{\\", " padded "];
    let record = |id: usize| {
        let x = if rng.u8(..20) == 0 { Json::Null } else { rng.u8(..100).into() };
        json!({"id": id * 2 + rng.usize(..2), "g": rng.choice(["a", "b", "c"]), "x": x, "t": rng.choice(texts)})
    };
    (0..count).map(record).collect()
}

fn bytes_of(outcome: Result<Report>) -> String {
    outcome.map_or_else(|error| error.to_string(), |report| report.render(Format::Json))
}

/// Runs the steps as a cluster would, with blocks and states in a random order.
pub fn run_in_steps(suite: &Suite, request: &Request, rng: &mut Rng) -> Result<Report> {
    let mut job = Job::new(suite, request)?;
    let counts = job.count(&job.files_to_count())?;
    job.set_counts(&counts);
    let mut states = Vec::new();
    let mut blocks = Vec::new();
    let mut steps = (0..job.file_count()).map(|file| job.scan(file)).collect::<Result<Vec<_>>>()?;
    for round in 1..=job.rounds() + 1 {
        for step in steps.drain(..) {
            states.push(step.state.clone());
            blocks.extend(step.map(Result::unwrap));
        }
        rng.shuffle(&mut blocks);
        rng.shuffle(&mut states);
        states = states.chunks(40).map(|some| job.merge(some)).collect::<Result<_>>()?;
        for partition in (0..Job::PARTITIONS).filter(|_| round <= job.rounds()) {
            let due = blocks.iter().filter(|block| (block.round, block.partition) == (round, partition));
            steps.push(job.reduce(round, partition, due.map(|block| Ok(block.bytes.clone())))?);
        }
    }
    job.finish(&states)
}

#[test]
fn the_report_is_the_same_for_any_threads_chunks_memory_and_steps() {
    for seed in seeds(6) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let suite = suite(SETTINGS, EVERY_MECHANISM);
        for name in ["out/a", "out/b", "old/a"] {
            let ending = ENDINGS[rng.usize(..3)];
            let count = if seed == 0 { 2_500 } else { rng.usize(1..200) };
            let mut records = records(&mut rng, count);
            if name == "out/b" {
                for record in &mut records {
                    record["id"] = (record["id"].as_u64().unwrap() + 9_000).into();
                }
            }
            folder.write(&format!("{name}.{ending}"), encode(&records, ending, &mut rng));
        }
        let output = folder.path().join("out");
        let mut request = Request::default();
        let whole = check(&suite, &output, |defaults| {
            defaults.baseline = Some(folder.path().join("old"));
            defaults.threads = 1;
            request = defaults.clone();
        });
        assert_eq!(whole.as_ref().unwrap().summary.blocked, 0, "seed {seed}");
        let whole = bytes_of(whole);
        for (threads, chunk_size, memory) in [(2, 1, 1 << 30), (3, 100, 1), (5, 3_000, 50_000)] {
            request.threads = threads;
            request.chunk_size = chunk_size;
            request.memory = memory;
            assert_eq!(bytes_of(regcheck::check(&suite, &request)), whole, "seed {seed}, {threads} threads");
        }
        request.threads = 1;
        if seed % 3 == 1 {
            assert!(bytes_of(run_in_steps(&suite, &request, &mut rng)) == whole, "seed {seed}, in steps");
        }
    }
}

#[test]
fn each_reader_gives_back_what_serde_json_and_csv_wrote() {
    let suite = suite("", "- {id: same, unchanged: true}");
    for seed in seeds(40) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let records = records(&mut rng, 30);
        let ending = ENDINGS[seed as usize % 3];
        let baseline = folder.write("old.jsonl", encode(&records, "jsonl", &mut rng));
        let output = folder.write(&format!("out.{ending}"), encode(&records, ending, &mut rng));
        let report = check(&suite, &output, |request| {
            request.baseline = Some(baseline);
            request.chunk_size = rng.usize(1..400);
        })
        .unwrap();
        assert!(report.passed() && report.cases[0].examined == 30, "seed {seed}: {}", report.render(Format::Text));
    }
}

#[test]
fn damaged_files_give_the_same_result_however_they_are_split() {
    let suites =
        ["", "input: {records: '$.rows[*]'}"].map(|settings| suite(settings, "- {id: a, each: [x < 50, t is string]}"));
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let ending = ENDINGS[seed as usize % 3];
        let is_wrapped = seed % 6 == 1;
        let mut bytes = encode(&records(&mut rng, 6), ending, &mut rng);
        if is_wrapped {
            bytes = [br#"{"skip": [1, {"rows": 2}], "rows": "#, &bytes[..], br#", "end": "}"}"#].concat();
        }
        let at = rng.usize(..bytes.len());
        bytes.splice(at..at + rng.usize(..2), rng.choice(*b"\"\\,:[]{}\n\r 1").filter(|_| rng.bool()));
        let suite = &suites[usize::from(is_wrapped)];
        let output = folder.write(&format!("out.{ending}"), &bytes);
        let [whole, split] =
            [1 << 20, rng.usize(1..60)].map(|size| check(suite, &output, |request| request.chunk_size = size));
        let is_valid_json = serde_json::from_slice::<Json>(&bytes).is_ok();
        assert!(
            ending != "json" || whole.is_err() || is_valid_json,
            "seed {seed} accepts {}",
            String::from_utf8_lossy(&bytes)
        );
        assert_eq!(
            whole.map(|report| report.render(Format::Json)).ok(),
            split.map(|report| report.render(Format::Json)).ok(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_file_cut_at_any_byte_is_never_judged_unless_it_is_well_formed() {
    let mut rng = Rng::with_seed(5);
    let folder = Folder::new();
    let suite = suite("", "- {id: a, overall: count() > 0}");
    let records = records(&mut rng, 4);
    let [lines, document, table] = ENDINGS.map(|ending| encode(&records, ending, &mut rng));
    let wide: Vec<u8> = "\u{feff}{\"t\":\"東\"}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let packed = [
        ("jsonl.gz", gzip(&lines)),
        ("csv.zst", zstd::encode_all(&table[..], 0).unwrap()),
        ("parquet", crate::parquet::sample()),
    ];
    for (ending, bytes) in
        [("jsonl", lines), ("json", document), ("csv", table), ("ndjson", wide)].into_iter().chain(packed)
    {
        let pinned = format!("pinned.{ending}");
        let loose = format!("loose.{ending}");
        let request = Request::new(folder.write(&pinned, &bytes));
        regcheck::pin(&suite, &request, false).unwrap();
        for cut in (0..bytes.len()).map(|length| &bytes[..length]) {
            let code = |name: &str| match check(&suite, &folder.write(name, cut), |_| {}) {
                Err(Error::NotEvaluated(reason)) => Some(reason.code),
                other => other.map(|_| None).unwrap(),
            };
            assert_eq!(code(&pinned), Some(Code::Incomplete));
            let is_well_formed = match ending {
                "jsonl" => serde_json::Deserializer::from_slice(cut).into_iter::<Json>().all(|record| record.is_ok()),
                "csv" => cut.iter().filter(|byte| **byte == b'"').count() % 2 == 0,
                _ => false,
            };
            let code = code(&loose);
            assert!(
                matches!(code, Some(Code::Incomplete | Code::Empty)) || code.is_none() && is_well_formed,
                "{ending} cut at {}: {code:?}",
                cut.len()
            );
        }
    }
}

fn nested(rng: &mut Rng, depth: u8) -> Json {
    match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => Json::Null,
        1 => rng.bool().into(),
        2 => rng.u8(..3).into(),
        3 => rng.u8(..3).to_string().into(),
        4 => (0..rng.usize(..3)).map(|_| nested(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (rng.char('a'..='c').to_string(), nested(rng, depth - 1))).collect(),
    }
}

/// Changes a few values, and the order of many members.
fn mutate(value: &Json, rng: &mut Rng) -> Json {
    match value {
        _ if rng.u8(..25) == 0 => nested(rng, 1),
        Json::Array(items) => items.iter().map(|item| mutate(item, rng)).collect(),
        Json::Object(members) => {
            let mut members: Vec<_> =
                members.iter().map(|(name, member)| (name.clone(), mutate(member, rng))).collect();
            rng.shuffle(&mut members);
            members.into_iter().collect()
        }
        _ => value.clone(),
    }
}

#[test]
fn unchanged_agrees_with_a_plain_comparison() {
    let suite = suite("input: {key: id}", "- {id: a, unchanged: {except: [noise], within: {loose: 0}}}");
    for seed in seeds(20) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let old: BTreeMap<u8, [Json; 2]> =
            (0..100).map(|_| (rng.u8(..), [nested(&mut rng, 3), nested(&mut rng, 3)])).collect();
        let mut new: BTreeMap<u8, [Json; 2]> =
            old.iter().map(|(id, parts)| (*id, parts.each_ref().map(|part| mutate(part, &mut rng)))).collect();
        // One record moves to another key, so that some are lost and new.
        if let Some((_, parts)) = new.pop_first() {
            new.insert(rng.u8(..), parts);
        }
        let [baseline, output] = [("old.jsonl", &old), ("new.jsonl", &new)].map(|(name, side)| {
            let mut records: Vec<Json> = side
                .iter()
                .map(|(id, [exact, loose])| json!({"id": id, "exact": exact, "loose": loose, "noise": rng.u8(..)}))
                .collect();
            rng.shuffle(&mut records);
            folder.write(name, encode(&records, "jsonl", &mut rng))
        });
        let mut report = check(&suite, &output, |request| request.baseline = Some(baseline)).unwrap();
        let changes = report.failures.remove(0).changes.unwrap();

        let changed = new.iter().filter(|(id, parts)| old.get(id).is_some_and(|before| before != *parts)).count();
        let only_in = |one: &BTreeMap<u8, _>, other: &BTreeMap<u8, _>| {
            one.keys().filter(|id| !other.contains_key(id)).count() as u64
        };
        assert_eq!(
            [changes.changed, changes.lost, changes.new],
            [changed as u64, only_in(&old, &new), only_in(&new, &old)],
            "seed {seed}"
        );
    }
}

#[test]
fn any_expression_is_refused_or_runs() {
    let words = "x t xs o.a xs[*] xs[-1] $.xs[?@>1] $ it previous.x baseline.x me.x me.values(x) baseline.mean(x) 1 0 2% 1e9999 'a' '( [1,2] null true \
        + - * / = != <= in not and or is between within matches contains number null ( ) , [ ] ` : sum( count( any( round( time( json( if( quantile( values( paired()";
    let words: Vec<&str> = words.split_whitespace().collect();
    let folder = Folder::new();
    let output = folder.write(
        "out.jsonl",
        "{\"id\":1,\"x\":2,\"t\":\"a\",\"xs\":[1,{\"a\":2}],\"o\":{\"a\":null}}\n{\"id\":2,\"x\":NaN,\"xs\":[]}\n",
    );
    let mut ran = 0;
    for seed in seeds(10_000) {
        let mut rng = Rng::with_seed(seed);
        let mut text = || (0..rng.usize(1..5)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ");
        let first = text();
        let second = text();
        let unclosed = first.matches('(').count().saturating_sub(first.matches(')').count());
        let closed = format!("{first}{}", ")".repeat(unclosed));
        let mut case = json!({"id": "a", rng.choice(["each", "overall", "unique", "sorted", "find"]).unwrap(): closed});
        case[rng.choice(["title", "when", "by", "for", "order_by"]).unwrap()] = second.split(' ').next().into();
        let document = json!({"suite": "s", "version": 1, "input": {"name": "me", "key": "id"}, "cases": [case]});
        if let Ok(suite) = Suite::parse(&document.to_string(), "s") {
            check(&suite, &output, |request| request.baseline = Some(output.clone())).unwrap();
            ran += 1;
        }
    }
    assert!(ran > 100, "only {ran} were valid");
}
