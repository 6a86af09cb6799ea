//! Drafts a suite from an output, for a person to review.

use std::collections::BTreeSet;
use std::path::Path as FilePath;

use indexmap::IndexMap;
use serde_json::json;

use crate::ad_hoc::InputSettings;
use crate::batch::Projection;
use crate::engine::{Inputs, OUTPUT, PinPolicy, Request, find_inputs};
use crate::error::{Code, Result};
use crate::expr::{TESTS, Test};
use crate::read::{self, Scratch};
use crate::report::Redactor;
use crate::suite::spelling::{literal, scalar};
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
/// Longer text is no member of a small set.
const MAX_VALUE_LENGTH: usize = 40;
/// Past this many records, only the two likeliest keys are still followed.
const KEY_TRIAL: u64 = 10_000;

/// What has held of one field so far.
struct Profile {
    present: u64,
    nulls: u64,
    /// The types that every value has had.
    types: Vec<Test>,
    /// The distinct texts, for as long as they are few and short.
    values: Option<BTreeSet<String>>,
    /// The values seen, for as long as the field could be the key.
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
        self.present += 1;
        if value.is_null() {
            self.nulls += 1;
            self.keys = None;
            return;
        }

        if let Some(keys) = &mut self.keys {
            let is_new = keys.insert(key::of_value(value, arena));
            if !is_new {
                self.keys = None;
            }
        }
        self.types.retain(|test| test.holds(&value, &mut None, arena));
        self.add_to_value_set(value);
    }

    fn add_to_value_set(&mut self, value: Value<'_>) {
        let Some(values) = &mut self.values else { return };
        match value {
            Value::Text(text) | Value::Cell(text) if text.len() <= MAX_VALUE_LENGTH => {
                if !values.contains(text) {
                    values.insert(text.to_owned());
                }
                if values.len() > MAX_VALUES {
                    self.values = None;
                }
            }
            _ => self.values = None,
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
        let quoted: Vec<String> = values.iter().map(|value| literal(value)).collect();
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
            match self.fields.get_mut(*name) {
                Some(profile) => profile.add(*value, arena),
                None => self.has_more_fields = true,
            }
        }
        if self.records == KEY_TRIAL {
            let kept: Vec<String> = self.keys().take(2).cloned().collect();
            for (name, profile) in &mut self.fields {
                if !kept.contains(name) {
                    profile.keys = None;
                }
            }
        }
    }

    /// The fields that could be the key, those named like one first.
    fn keys(&self) -> impl Iterator<Item = &String> {
        let mut candidates = Vec::new();
        for (name, profile) in &self.fields {
            let is_unique = profile.keys.is_some() && profile.present == self.records && self.records > 1;
            if is_unique && matches!(profile.kind(), Some(Test::Integer | Test::Uuid | Test::String)) {
                candidates.push(name);
            }
        }
        let is_named_like_key = |name: &str| ["id", "key"].iter().any(|end| name.to_lowercase().ends_with(end));
        candidates.sort_by_key(|name| !is_named_like_key(name));
        candidates.into_iter()
    }

    fn conditions(&self, condition: impl Fn(&Path, &Profile) -> Option<String>) -> Vec<String> {
        let mut conditions = Vec::new();
        for (name, profile) in &self.fields {
            let field = Path::name(name);
            if let Some(condition) = condition(&field, profile) {
                conditions.push(profile.guarded(&field.to_string(), self.records, &condition));
            }
        }
        conditions
    }

    fn cases(&self, redactor: &Redactor) -> Vec<String> {
        let always = self.fields.iter().filter(|(_, profile)| profile.present == self.records);
        let always: Vec<String> = always.map(|(name, _)| name.clone()).collect();
        let is_exact = always.len() == self.fields.len() && !self.has_more_fields;
        let fields = if is_exact { "fields:" } else { "fields:\n      includes:" };
        let types = self.conditions(|_, profile| profile.type_test());
        let sets = self.conditions(|field, profile| redactor.clear(field).and_then(|_| profile.value_set()));
        let some = ["count() >= 1".to_owned()];
        let key = self.key();
        let cases = [
            case("has-records", "Raise this to the least that a good run gives.", "overall:", &some),
            case("fields", "The fields that every record has.", fields, &always),
            case("types", "A field with no `is null or` was never null, and may not be.", "each:", &types),
            case("known-values", "These are only the values seen. Add those that may also occur.", "each:", &sets),
            case(
                "key-is-unique",
                "This field never repeated. Make sure that it is the key.",
                "unique:",
                key.as_slice(),
            ),
        ];
        cases.into_iter().flatten().collect()
    }

    fn key(&self) -> Option<String> {
        self.keys().next().map(|name| Path::name(name).to_string())
    }
}

fn case(id: &str, comment: &str, kind: &str, items: &[String]) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    let indent = if kind.contains('\n') { 8 } else { 6 };
    let lines: String = items.iter().map(|item| format!("{:indent$}- {}\n", "", scalar(item))).collect();
    Some(format!("  # {comment}\n  - id: {id}\n    {kind}\n{lines}"))
}

fn profile(inputs: &Inputs, request: &Request) -> Result<Profiles> {
    let output = inputs.table(OUTPUT);
    let projection = Projection::whole();
    let reading = read::Request::new(&output.spec.read, &projection, request.chunk_size);
    let mut profiles = Profiles::default();
    for split in output.splits.clone() {
        let reader = inputs.open(split, &reading)?;
        reader.drain(&mut Scratch::default(), &mut |rows| {
            for record in rows.values(0).stored().iter() {
                profiles.add(*record, rows.arena());
            }
            request.may_go_on().map(|()| true)
        })?;
        reader.finish()?;
    }
    Ok(profiles)
}

/// A commented suite that passes on this output: its fields, types, nulls, small value sets and a likely key.
pub fn draft(output: &FilePath) -> Result<String> {
    with_settings(&Request::new(output), &InputSettings::default())
}

/// The same for an output that is read with these settings. The draft has them too.
pub(crate) fn with_settings(request: &Request, settings: &InputSettings) -> Result<String> {
    let suite = settings.suite("draft", &json!({"id": "records", "overall": "count() > 0"}))?;
    let inputs = find_inputs(&suite.0, &Request { pin: PinPolicy::Ignore, ..request.clone() })?.inputs;
    let location = inputs.table(OUTPUT).location(&inputs.redactor);
    let profiles = profile(&inputs, request).map_err(|error| inputs.redact(error))?;
    if profiles.records == 0 {
        return Err(Code::Empty.because(format!("{location}: it has no records to draft a suite from")));
    }

    let mut input: Vec<String> = settings.entries().iter().map(|(key, value)| format!("  {key}: {value}\n")).collect();
    input.extend(profiles.key().filter(|_| !settings.has("key")).map(|key| format!("  key: {}\n", scalar(&key))));
    let input = if input.is_empty() { String::new() } else { format!("input:\n{}", input.concat()) };
    let head = format!(
        "# A draft from {} records. It says what this output is like, not what is right: review each line.",
        profiles.records
    );
    let cases = profiles.cases(&inputs.redactor).join("\n");
    Ok(format!("{head}\nsuite: {}\nversion: 0.1.0\n{input}cases:\n{cases}", scalar(suite_name(&location))))
}

/// The last name in a path or an address, without its endings.
fn suite_name(location: &str) -> &str {
    let last = location.trim_end_matches('/').rsplit(['/', ':', '#']).next().unwrap_or_default();
    last.split('.').next().filter(|stem| stem.len() > 1).unwrap_or("output")
}
