//! The parser against `serde_json`, and JSONPath against its compliance suite.

use std::io::Write;

use fastrand::Rng;
use serde_json::Value as Json;

use super::{Malformed, Query, Shapes, parse};
use crate::value::compare::{Tolerance, same};
use crate::value::{Arena, Value};

const SEEDS: [&str; 6] = [
    r#"{"id":"a","n":-0.5,"a":0,"b":10.25,"c":-7,"d":null,"e":1234567890123456789012345678901234567890.1234567890123456789012345}"#,
    r#"[0,-1,0.000123456789012345678,"",null, 9223372036854775808, 12345678.87654321,"x"]"#,
    r#"{"id":"a\n\u00e9\ud83d\ude00","n":-12.5e3,"ok":true,"o":{"x":null,"y":[1,2,{"z":false}]}}"#,
    r#"{"id": "é", "n": 0, "o": {"y": [], "x": {}}, "a rather long member name": "0123456789012345678"}"#,
    r#"{"o":[{"x":1},{"y":2}],"n":123456789012345678901234567890,"id":"\\\""}"#,
    r#" [ 1 , 0.25 , "x" , [ [ ] ] ] "#,
];

fn equals(ours: Value<'_>, theirs: &Json) -> bool {
    match (ours, theirs) {
        (Value::Null, Json::Null) => true,
        (Value::Bool(ours), Json::Bool(theirs)) => ours == *theirs,
        (Value::Number(ours), Json::Number(theirs)) => Some(ours.to_f64()) == theirs.as_f64(),
        (Value::Text(ours), Json::String(theirs)) => ours == theirs,
        (Value::List(ours), Json::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| equals(*a, b))
        }
        (Value::Object(ours), Json::Object(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.0 == b.0 && equals(a.1, b.1))
        }
        _ => false,
    }
}

/// One of the seeds, with up to two letters inserted, replaced or removed.
fn mutated_text(rng: &mut Rng) -> String {
    let alphabet: Vec<char> = "{}[]\",:\\ 01eE.-+nxé\n".chars().collect();
    let mut letters: Vec<char> = SEEDS[rng.usize(..SEEDS.len())].chars().collect();
    for _ in 0..rng.usize(..3) {
        let at = rng.usize(..letters.len());
        let letter = rng.choice(&alphabet).copied();
        let removed = at..at + rng.usize(..2);
        let inserted = if rng.bool() { letter } else { None };
        letters.splice(removed, inserted);
    }
    // The tight loops stay away from the end of a text, so half of the texts get room for them.
    String::from_iter(letters) + &" ".repeat(rng.usize(..2) * 130)
}

#[test]
fn mutated_texts_parse_as_serde_json_parses_them() {
    let rounds = std::env::var("REGCHECK_FUZZ").map_or(1, |factor| factor.parse().unwrap()) * 30_000;
    // One `Shapes` for all texts, so that each meets the predictions that the others left.
    let mut shapes = Shapes::default();
    let mut rng = Rng::with_seed(1);
    for _ in 0..rounds {
        let text = mutated_text(&mut rng);
        let arena = Arena::new();
        match (parse(&text, &mut shapes, &arena), serde_json::from_str::<Json>(&text)) {
            (Ok(ours), Ok(theirs)) => assert!(equals(ours, &theirs), "{text}"),
            (Ok(_), Err(error)) => {
                // The last two are what it says of a lone surrogate.
                let excuses = ["out of range", "surrogate", "end of hex escape"];
                assert!(excuses.iter().any(|excuse| error.to_string().contains(excuse)), "{text}");
            }
            (Err(cause), Ok(_)) => {
                assert!(matches!(cause, Malformed::RepeatedName | Malformed::NumberTooLong), "{text}")
            }
            (Err(_), Err(_)) => {}
        }
    }
}

#[test]
fn each_lone_surrogate_is_a_character_of_its_own() {
    let arena = Arena::new();
    let read = |text| parse(text, &mut Shapes::default(), &arena).map(|value| value.as_str().unwrap());
    assert_eq!(read(r#""\ud83d""#), Ok("\u{10d83d}"));
    assert_eq!(read(r#""\ude00\ud83d\n""#), Ok("\u{10de00}\u{10d83d}\n"));
    assert_eq!(read(r#""\ud83e\ud83d\ude00\ud83d\u0041""#), Ok("\u{10d83e}😀\u{10d83d}A"));
    for cut in [r#""\ud83d"#, r#""\ud83d\"#, r#""\ud83d\ude0"#] {
        assert_eq!(read(cut), Err(Malformed::End), "{cut}");
    }
}

#[test]
fn jsonpath_compliance() {
    let Ok(text) = std::fs::read_to_string("../shared/corpora/jsonpath-cts/cts.json") else {
        return writeln!(std::io::stderr(), "skipped: no ../shared/corpora/jsonpath-cts").unwrap();
    };
    let arena = Arena::new();
    let cases = parse(&text, &mut Shapes::default(), &arena).unwrap().member("tests").list(&arena).unwrap();
    let fails = |case: &&Value<'_>| match Query::parse(case.member("selector").text(&arena).unwrap()) {
        Err(_) => !case.member("invalid_selector").is_true(),
        Ok(query) => {
            let (nodes, _) = query.select(case.member("document"), &arena);
            let found = Value::List(nodes);
            let alternatives = case.member("results").list(&arena).unwrap_or_default();
            let mut allowed = alternatives.iter().copied().chain([case.member("result")]);
            !allowed.any(|expected| same(found, expected, &Tolerance::NONE, &arena) == Ok(true))
        }
    };
    let failed: Vec<_> =
        cases.iter().filter(fails).map(|case| [case.member("name"), case.member("selector")]).collect();
    assert!(failed.is_empty() && cases.len() >= 703, "{failed:?}");
}
