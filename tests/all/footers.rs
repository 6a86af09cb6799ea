//! `skip_footer` at any chunk size, and on files that were cut.

use fastrand::Rng;
use regcheck::{Code, Error};
use serde_json::{Value as Json, json};

use crate::formats::{encode, gzip};
use crate::support::{Folder, check, seeds, suite};

const FOOTERS: [(&str, u64); 3] =
    [("\n(9 rows affected)\n\n", 1), ("\r\nTotal: 5\r\n \r\nGenerated \"today\r\n", 2), ("\n# end", 1)];

fn records(rng: &mut Rng) -> Vec<Json> {
    let texts = ["a", "two\nlines", "\"quoted\", with a comma", "é"];
    (0..rng.u32(2..30)).map(|id| json!({"id": id, "t": rng.choice(texts), "n": rng.u8(..)})).collect()
}

/// The changed record is found by its digest, and read a second time.
#[test]
fn a_footer_is_left_out_on_both_sides() {
    for seed in seeds(120) {
        let mut rng = Rng::with_seed(seed);
        let old = records(&mut rng);
        let mut new = old.clone();
        new.last_mut().unwrap()["n"] = json!(-1);
        let ending = rng.choice(["csv", "jsonl", "json"]).unwrap();
        let (footer, count) = rng.choice(FOOTERS).unwrap();

        let folder = Folder::new();
        let mut write = |name: &str, records: &[Json]| {
            let text = [&encode(records, ending, &mut rng), footer.as_bytes()].concat();
            if rng.bool() {
                folder.write(&format!("{name}.{ending}.gz"), gzip(&text))
            } else {
                folder.write(&format!("{name}.{ending}"), text)
            }
        };
        let output = write("new", &new);
        let baseline = write("old", &old);
        let suite = suite(&format!("input: {{key: id, skip_footer: {count}}}"), "- {id: a, unchanged: true}");
        let report = check(&suite, &output, |request| {
            request.baseline = Some(baseline);
            request.chunk_size = rng.usize(1..400);
            request.threads = rng.usize(1..4);
        });
        let case = &report.unwrap_or_else(|error| panic!("seed {seed}: {error}")).cases[0];
        assert_eq!((case.examined, case.violations), (old.len() as u64, 1), "seed {seed}");
    }
}

#[test]
fn a_file_that_is_cut_ahead_of_its_footer_is_incomplete() {
    let files = [
        ("out.csv", "id,t,n\n1,a,5\nbc2,\"two\nlines\",6\n\"3\",\"x,y\",\n"),
        ("out.csv", "k;n\r\neast;5\r\nwest;6\r\n"),
        ("out.jsonl", "{\"id\":1,\"t\":\"a\"}\n{\"id\":2}\n"),
        ("out.json", "[\n{\"id\":1},\n{\"id\":2}\n]\n"),
    ];
    let folder = Folder::new();
    for settings in ["input: {skip_footer: 1, allow_empty: true}", "input: {skip_footer: 2, short_rows: pad}"] {
        let suite = suite(settings, "- {id: a, overall: count() >= 0}");
        for (name, text) in files {
            for length in 0..=text.len() {
                let outcome = check(&suite, &folder.write(name, &text[..length]), |request| request.chunk_size = 7);
                let is_incomplete = matches!(&outcome, Err(Error::NotEvaluated(why)) if why.code == Code::Incomplete);
                assert!(is_incomplete, "{settings} {:?}: {:?}", &text[..length], outcome.err());
            }
        }
    }
}
