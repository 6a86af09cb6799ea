//! Drafts a suite from good outputs, for a person to review.

mod writer;

use std::collections::BTreeSet;
use std::path::Path as FilePath;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use writer::Draft;

use crate::ad_hoc::InputSettings;
use crate::engine::{Inputs, OUTPUT, PinPolicy, Request, find_inputs};
use crate::error::{Code, Result};
use crate::profile::{self, Condition, Field, Profile};
use crate::read::Family;
use crate::report::{Outcome, Redactor};
use crate::snapshot::{Snapshot, SnapshotTable};
use crate::suite::Suite;
use crate::suite::spelling::scalar;
use crate::value::{Arena, Path, Step, Value};

/// So many of the fields that start unique are tried as the key.
const KEYS_TRIED: usize = 3;
/// A field that fewer records have may be in none of the next run.
const RARE: u64 = 20;
const MAX_SLICES: usize = 4;

/// A commented suite that passes on this output: its volume, fields, types, nulls, ranges, small value sets and a likely key.
pub fn draft(output: &FilePath) -> Result<String> {
    draft_from(&[output])
}

/// The same from several good outputs. It has only what holds of each.
pub fn draft_from(outputs: &[impl AsRef<FilePath>]) -> Result<String> {
    let outputs = outputs.iter().map(|output| output.as_ref().to_owned()).collect();
    with_settings(&Request { outputs, ..Request::default() }, &InputSettings::default())
}

/// The same for outputs that are read with these settings. The draft has them too.
pub(crate) fn with_settings(request: &Request, settings: &InputSettings) -> Result<String> {
    let mut settings = settings.clone();
    let all_inputs = find_each(request, &reading_suite(&settings)?)?;
    let mut snapshots = read_each(&all_inputs, &settings, request)?;
    if let Some(list) = list_of_records(&snapshots)?.filter(|_| !settings.has("records")) {
        settings.add("records", scalar(&list));
        snapshots = read_each(&all_inputs, &settings, request)?;
    }

    let redactor = &all_inputs[0].redactor;
    for snapshot in snapshots.iter().filter(|_| settings.has("redact")) {
        let table = Arc::new(SnapshotTable { snapshot: snapshot.clone(), damage: None });
        profile::refuse_masked(&profile::check(&reading_suite(&settings)?, table, request)?)?;
    }
    let mut profile = Profile::of(&snapshots, request)?;
    if let Some(words) = words_for_null(&profile).filter(|_| !settings.has("nulls")) {
        settings.add("nulls", format!("[{words}]"));
        snapshots = read_each(&all_inputs, &settings, request)?;
        profile = Profile::of(&snapshots, request)?;
    }
    let mut fields = profile.fields();
    fields.retain(|field| redactor.shows_path(&field.path));
    let trial = Trial { snapshots: &snapshots, fields: &fields, request };
    let conditions = trial.conditions_that_hold(redactor)?;
    let key = if settings.has("key") { None } else { trial.key()? };

    let is_category = |field: &&Field<'_>| field.profile.value_set().is_some_and(|values| values.len() > 1);
    let categories =
        fields.iter().filter(is_category).filter(|field| !field.is_in_list() && redactor.clear(&field.path).is_some());
    let is_rare = |field: &&Field<'_>| field.profile.present < field.places.min(RARE) && !field.is_in_list();
    let rare: Vec<&Field<'_>> = fields.iter().filter(is_rare).collect();
    let draft = Draft {
        name: suite_name(&all_inputs[0].table(OUTPUT).location(redactor)).to_owned(),
        volumes: snapshots.iter().map(|snapshot| snapshot.records()).collect(),
        slices: categories.take(MAX_SLICES).map(|field| field.path.to_string()).collect(),
        optional: rare.iter().map(|field| field.path.to_string()).collect(),
        nullable: trial.nullable(),
        settings: &settings,
        profile: &profile,
        key,
        conditions,
    };
    Ok(draft.write())
}

fn reading_suite(settings: &InputSettings) -> Result<Suite> {
    settings.suite("draft", &json!({"id": "records", "overall": "count() > 0"}))
}

/// Each path is an output of its own.
fn find_each(request: &Request, suite: &Suite) -> Result<Vec<Inputs>> {
    let mut each: Vec<Vec<_>> = request.outputs.iter().map(|path| vec![path.clone()]).collect();
    each.resize(each.len().max(1), Vec::new());
    let find =
        |outputs| Ok(find_inputs(&suite.0, &Request { outputs, pin: PinPolicy::Ignore, ..request.clone() })?.inputs);
    each.into_iter().map(find).collect()
}

fn read_each(all_inputs: &[Inputs], settings: &InputSettings, request: &Request) -> Result<Vec<Arc<Snapshot>>> {
    let suite = reading_suite(settings)?;
    let mut snapshots = Vec::new();
    for inputs in all_inputs {
        let output = inputs.table(OUTPUT);
        let snapshot = Snapshot::take(&*output.table, &suite.0.input.read, false, request)
            .map_err(|error| inputs.redact(error))?;
        if snapshot.records() == 0 {
            let location = output.location(&inputs.redactor);
            return Err(Code::Empty.because(format!("{location}: it has no records to draft a suite from")));
        }
        snapshots.push(Arc::new(snapshot));
    }
    Ok(snapshots)
}

/// The words such as `NA`, if they stand only among numbers. Among texts, one may be a value.
fn words_for_null(profile: &Profile) -> Option<String> {
    let mut words = BTreeSet::new();
    for field in profile.members.values().filter(|field| field.null_word_count > 0) {
        if field.numbers.count == 0 || field.numbers.count + field.null_word_count < field.filled {
            return None;
        }
        words.extend(field.null_words.iter().map(|word| json!(word).to_string()));
    }
    (!words.is_empty()).then(|| Vec::from_iter(words).join(", "))
}

/// If each file is one JSON document, the JSONPath of the longest list of objects in the first.
fn list_of_records(snapshots: &[Arc<Snapshot>]) -> Result<Option<String>> {
    let mut files = snapshots.iter().flat_map(|snapshot| snapshot.splits.iter().zip(&snapshot.parts));
    let are_documents = files.all(|(split, part)| {
        let name = split.name.to_lowercase();
        split.family == Some(Family::Json)
            && part.records == 1
            && (name.contains(".json") && !name.contains(".jsonl") || name == "-")
    });
    let arena = Arena::new();
    let mut longest = None;
    for chunk in snapshots[0].chunks().filter(|_| are_documents).take(1) {
        chunk.records(&arena)?.iter().for_each(|document| find_longest_list(*document, "$", &mut longest));
    }
    Ok(longest.map(|(_, path)| path))
}

fn find_longest_list(value: Value<'_>, path: &str, longest: &mut Option<(usize, String)>) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                let step = if Step::is_plain_name(name) { format!(".{name}") } else { format!("[{}]", json!(name)) };
                find_longest_list(*member, &format!("{path}{step}"), longest);
            }
        }
        Value::List(items) if items.iter().all(|item| matches!(item, Value::Object(_))) => {
            longest.take_if(|(length, _)| *length < items.len());
            if longest.is_none() && !items.is_empty() {
                *longest = Some((items.len(), format!("{path}[*]")));
            }
        }
        _ => {}
    }
}

struct Trial<'t> {
    snapshots: &'t [Arc<Snapshot>],
    fields: &'t [Field<'t>],
    request: &'t Request,
}

impl Trial<'_> {
    fn nullable(&self) -> Vec<String> {
        let with_nulls = self.fields.iter().filter(|field| !field.is_always_filled() && !field.is_in_list());
        with_nulls.map(|field| field.path.to_string()).collect()
    }

    /// Whether each case passes on every output.
    fn passes(&self, cases: &[Json]) -> Result<Vec<bool>> {
        let nullable = self.nullable();
        let input = if nullable.is_empty() { json!({}) } else { json!({"nullable": nullable}) };
        let mut passes = vec![true; cases.len()];
        for snapshot in self.snapshots {
            let table = Arc::new(SnapshotTable { snapshot: snapshot.clone(), damage: None });
            for (passes, outcome) in passes.iter_mut().zip(profile::outcomes(cases, &input, table, self.request)?) {
                *passes &= outcome == Outcome::Passed;
            }
        }
        Ok(passes)
    }

    fn conditions_that_hold(&self, redactor: &Redactor) -> Result<Vec<(Path, Condition)>> {
        let mut proposed = Vec::new();
        for field in self.fields {
            let conditions = field.conditions(redactor.clear(&field.path).is_some());
            proposed.extend(conditions.into_iter().map(|condition| (field.path.clone(), condition)));
        }
        let cases: Vec<Json> = proposed.iter().map(|(_, one)| json!({one.purpose.kind_of_case(): one.text})).collect();
        let passes = self.passes(&cases)?;
        Ok(proposed.into_iter().zip(passes).filter_map(|(condition, passes)| passes.then_some(condition)).collect())
    }

    /// Several outputs may well have the same keys, so a field that is named like one is tried whatever its profile says.
    fn key(&self) -> Result<Option<String>> {
        let is_named = |field: &Field<'_>| field.is_named_like_key() && field.is_always_filled() && !field.is_in_list();
        let is_text_or_id = |field: &Field<'_>| field.is_named_like_key() || field.profile.numbers.count == 0;
        let may_be_key = |field: &&Field<'_>| {
            field.may_be_key() && is_text_or_id(field) || self.snapshots.len() > 1 && is_named(field)
        };
        let mut candidates: Vec<&Field<'_>> = self.fields.iter().filter(may_be_key).collect();
        candidates.sort_by_key(|field| !field.is_named_like_key());
        let names: Vec<String> = candidates.iter().take(KEYS_TRIED).map(|field| field.path.to_string()).collect();

        let cases: Vec<Json> = names.iter().map(|name| json!({"unique": name})).collect();
        let passes = self.passes(&cases)?;
        Ok(names.into_iter().zip(passes).find_map(|(name, passes)| passes.then_some(name)))
    }
}

/// The last name in a path or an address, without its endings.
fn suite_name(location: &str) -> &str {
    let last = location.trim_end_matches('/').rsplit(['/', ':', '#']).next().unwrap_or_default();
    last.split('.').next().filter(|stem| stem.len() > 1).unwrap_or("output")
}
