//! Drafts a suite from an output, for a person to review.

use std::collections::BTreeSet;
use std::path::Path as FilePath;

use indexmap::IndexMap;

use crate::artifact::{Artifact, Layout};
use crate::batch::Projection;
use crate::error::{Code, Result};
use crate::expr::{TESTS, Test};
use crate::read::{self, FileReader, ReadOptions, Reader, Scratch};
use crate::store::Location;
use crate::value::key::{self, Fingerprint};
use crate::value::{Arena, Path, Value};

/// The narrowest type comes first.
const TYPES: [Test; 10] = [
    Test::Boolean,
    Test::Integer,
    Test::Finite,
    Test::Number,
    Test::Date,
    Test::Timestamp,
    Test::Uuid,
    Test::String,
    Test::List,
    Test::Object,
];
const MAX_FIELDS: usize = 500;
const MAX_VALUES: usize = 8;
/// Past this many records, only the two likeliest keys are still followed.
const KEY_TRIAL: u64 = 10_000;

/// What has held of one field so far.
struct Profile {
    present: u64,
    nulls: u64,
    types: Vec<Test>,
    values: Option<BTreeSet<String>>,
    keys: Option<foldhash::HashSet<Fingerprint>>,
}

impl Profile {
    fn new(may_be_key: bool) -> Profile {
        Profile {
            present: 0,
            nulls: 0,
            types: TYPES.to_vec(),
            values: Some(BTreeSet::new()),
            keys: may_be_key.then(Default::default),
        }
    }

    fn add<'a>(&mut self, value: Value<'a>, arena: &'a Arena) {
        (self.present, self.nulls) = (self.present + 1, self.nulls + u64::from(value.is_null()));
        self.keys.take_if(|keys| value.is_null() || !keys.insert(key::of_value(value, arena)));
        if !value.is_null() {
            self.types.retain(|test| test.holds(&value, &mut None, arena));
            self.values.take_if(|values| match value {
                Value::Text(text) | Value::Cell(text) if text.len() <= 40 => {
                    !values.contains(text) && values.insert(text.to_owned()) && values.len() > MAX_VALUES
                }
                _ => true,
            });
        }
    }

    fn kind(&self) -> Option<Test> {
        self.types.first().copied().filter(|_| self.nulls < self.present)
    }

    fn type_test(&self) -> Option<String> {
        TESTS.iter().find(|(_, test, _)| Some(*test) == self.kind()).map(|(name, ..)| format!("is {name}"))
    }

    /// A few texts count as a set only if they have each come up about three times.
    fn value_set(&self) -> Option<String> {
        let values = self.values.as_ref().filter(|_| self.kind() == Some(Test::String))?;
        let quoted: Vec<String> = values.iter().map(|value| format!("'{}'", value.replace('\'', "''"))).collect();
        (self.present - self.nulls >= 3 * values.len() as u64).then(|| format!("in ({})", quoted.join(", ")))
    }

    /// `condition`, or the same with room for null if the field was not always filled.
    fn guarded(&self, field: &str, records: u64, condition: &str) -> String {
        if self.present - self.nulls == records {
            format!("{field} {condition}")
        } else {
            format!("{field} is null or {field} {condition}")
        }
    }
}

#[derive(Default)]
struct Profiles {
    records: u64,
    fields: IndexMap<String, Profile>,
    has_more_fields: bool,
}

impl Profiles {
    fn add<'a>(&mut self, record: Value<'a>, arena: &'a Arena) {
        self.records += 1;
        let Value::Object(members) = record else { return };
        for (name, value) in members {
            if !self.fields.contains_key(*name) && self.fields.len() < MAX_FIELDS {
                self.fields.insert((*name).to_owned(), Profile::new(self.records == 1));
            }
            self.fields
                .get_mut(*name)
                .map_or_else(|| self.has_more_fields = true, |profile| profile.add(*value, arena));
        }
        if self.records == KEY_TRIAL {
            let kept: Vec<String> = self.keys().take(2).cloned().collect();
            self.fields
                .iter_mut()
                .filter(|(name, _)| !kept.contains(name))
                .for_each(|(_, profile)| profile.keys = None);
        }
    }

    /// The fields that could be the key, those named like one first.
    fn keys(&self) -> impl Iterator<Item = &String> {
        let fits = |profile: &Profile| matches!(profile.kind(), Some(Test::Integer | Test::Uuid | Test::String));
        let unique = self
            .fields
            .iter()
            .filter(move |(_, profile)| profile.keys.is_some() && profile.present == self.records && fits(profile));
        let (named, others): (Vec<_>, Vec<_>) = unique
            .map(|(name, _)| name)
            .partition(|name| ["id", "key"].iter().any(|end| name.to_lowercase().ends_with(end)));
        named.into_iter().chain(others).filter(|_| self.records > 1)
    }

    fn conditions(&self, condition: impl Fn(&Profile) -> Option<String>) -> Vec<String> {
        let of_field = |(name, profile): (&String, &Profile)| {
            Some(profile.guarded(&Path::name(name).to_string(), self.records, &condition(profile)?))
        };
        self.fields.iter().filter_map(of_field).collect()
    }

    fn cases(&self) -> Vec<String> {
        let always = self.fields.iter().filter(|(_, profile)| profile.present == self.records);
        let always: Vec<String> = always.map(|(name, _)| name.clone()).collect();
        let is_exact = always.len() == self.fields.len() && !self.has_more_fields;
        let fields = if is_exact { "fields:" } else { "fields:\n      includes:" };
        let (types, sets) = (self.conditions(Profile::type_test), self.conditions(Profile::value_set));
        let (some, key) = (["count() >= 1".to_owned()], Vec::from_iter(self.key()));
        let cases = [
            case("has-records", "Raise this to the least that a good run gives.", "overall:", &some),
            case("fields", "The fields that every record has.", fields, &always),
            case("types", "A field with no `is null or` was never null, and may not be.", "each:", &types),
            case("known-values", "These are only the values seen. Add those that may also occur.", "each:", &sets),
            case("key-is-unique", "This field never repeated. Make sure that it is the key.", "unique:", &key),
        ];
        cases.into_iter().flatten().collect()
    }

    fn key(&self) -> Option<String> {
        self.keys().next().map(|name| Path::name(name).to_string())
    }
}

/// The text as a YAML scalar, quoted only if it has to be.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.trim_end() == text
        && text.chars().all(|letter| letter.is_alphanumeric() || " _-.,'()>=/".contains(letter));
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if crate::report::words::printable(&letter.to_string()).len() > letter.len_utf8() => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    if is_plain { text.to_owned() } else { format!("\"{}\"", text.chars().map(escape).collect::<String>()) }
}

fn case(id: &str, comment: &str, kind: &str, items: &[String]) -> Option<String> {
    let indent = if kind.contains('\n') { 8 } else { 6 };
    let lines = items.iter().map(|item| format!("{:indent$}- {}\n", "", scalar(item)));
    (!items.is_empty()).then(|| format!("  # {comment}\n  - id: {id}\n    {kind}\n{}", lines.collect::<String>()))
}

/// A commented suite that passes on this output: its fields, types, nulls, small value sets and a likely key.
pub fn draft(output: &FilePath) -> Result<String> {
    let artifact = Artifact::find(&[Location::parse(output)?], "output")?.remove(0);
    let (options, projection, mut profiles) = (ReadOptions::default(), Projection::whole(), Profiles::default());
    let request = read::Request::new(&options, &projection, 256 << 10);
    let files = artifact.files(&Layout::default())?;
    crate::artifact::refuse_unfinished(&Vec::from_iter(&files))?;
    for file in files {
        let reader = FileReader::open(&file, 0, &[], &request)?;
        reader.drain(&mut Scratch::default(), &mut |rows| {
            rows.values(0).stored().iter().for_each(|record| profiles.add(*record, rows.arena()));
            Ok(true)
        })?;
        reader.finish()?;
    }
    if profiles.records == 0 {
        return Err(Code::Empty.because(format!("{}: it has no records to draft a suite from", artifact.location)));
    }
    let name = artifact.location.name().split('.').next().filter(|stem| stem.len() > 1).unwrap_or("output").to_owned();
    let input = profiles.key().map(|key| format!("input:\n  key: {}\n", scalar(&key))).unwrap_or_default();
    let head = format!(
        "# A draft from {} records. It says what this output is like, not what is right: review each line.",
        profiles.records
    );
    Ok(format!("{head}\nsuite: {}\nversion: 0.1.0\n{input}cases:\n{}", scalar(&name), profiles.cases().join("\n")))
}
