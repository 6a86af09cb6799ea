//! Chooses the fields by which a table's violations are sliced.

use indexmap::{IndexMap, IndexSet};

use super::{Inputs, OUTPUT, sample};
use crate::batch::Projection;
use crate::error::{Error, Result};
use crate::read::Family;
use crate::suite::Slicing;
use crate::value::{Arena, Path, Step, Value, key};

const SAMPLED_RECORDS: usize = 1_000;
/// `auto` takes a field that has at most so many values in the sample, each of at most so many bytes.
const FEW_VALUES: usize = 100;
const SHORT_VALUE: usize = 100;

/// The different values of each field, or `None` if it is of no use.
type Sample = IndexMap<Path, Option<IndexSet<String>>>;

/// `asked_for` replaces the suite's choice for the output.
pub fn choose(inputs: &mut Inputs, asked_for: &[String]) -> Result<()> {
    let asked_for = (!asked_for.is_empty()).then(|| Slicing::parse(asked_for)).transpose();
    let mut asked_for = asked_for.map_err(|message| Error::Usage(format!("--slices: {message}")))?;
    for table in (0..inputs.tables.len()).filter(|table| *table != super::BASELINE) {
        let Some(input) = &inputs.tables[table] else { continue };
        let slicing = asked_for.take_if(|_| table == OUTPUT).or_else(|| input.spec.slices.clone());
        let redactor = inputs.redactor_of(table);
        let is_redacted = |field: &Path| redactor.clear(field).is_none();

        let is_auto = matches!(slicing, Some(Slicing::Auto));
        let mut notes = Vec::new();
        let mut fields = match slicing {
            None => continue,
            Some(Slicing::Auto) => with_few_values(inputs, table),
            Some(Slicing::Fields(named)) => {
                let redacted = named.iter().filter(|field| is_redacted(field));
                notes.extend(redacted.map(|field| format!("{field} makes no slices, since it is redacted.")));
                named
            }
        };
        fields.retain(|field| !is_redacted(field));
        if fields.len() > Slicing::MAX_FIELDS {
            notes.push(format!("Only the first {} fields with few values make slices.", Slicing::MAX_FIELDS));
            fields.truncate(Slicing::MAX_FIELDS);
        }

        inputs.notes.extend(notes);
        if let Some(input) = &mut inputs.tables[table] {
            input.slice_fields = Some(SliceFields { paths: fields, is_auto });
        }
    }
    Ok(())
}

pub struct SliceFields {
    pub paths: Vec<Path>,
    /// Otherwise the user has named them, and is told of one that is of no use.
    pub is_auto: bool,
}

fn with_few_values(inputs: &Inputs, table: usize) -> Vec<Path> {
    let input = inputs.table(table);
    // A stream can show only its first batch.
    let has_arrays = input.table.splits().iter().any(|split| split.family == Some(Family::Arrow));
    let least = if has_arrays { 1 } else { SAMPLED_RECORDS };

    let mut sample = Sample::new();
    let mut records = 0;
    sample::first_records(inputs, input.splits.clone(), &Projection::whole(), least, &mut |rows| {
        for row in 0..rows.positions.len().min(SAMPLED_RECORDS - records) {
            add_members(&mut Path::default(), rows.columns[0].get(row, rows.arena()), &mut sample, rows.arena());
            records += 1;
        }
        Ok(())
    });
    sample.retain(|_, values| values.as_ref().is_some_and(|values| values.len() <= records.div_ceil(2)));
    sample.into_keys().collect()
}

fn add_members<'a>(path: &mut Path, parent: Value<'a>, sample: &mut Sample, arena: &'a Arena) {
    let Value::Object(members) = parent else { return };
    for (name, value) in members {
        path.0.push(Step::Name((*name).to_owned()));
        if !sample.contains_key(path) {
            sample.insert(path.clone(), Some(IndexSet::new()));
        }
        let is_nested = matches!(value, Value::Object(_) | Value::List(_));
        let text = if is_nested { None } else { key::text(*value, arena) };
        sample[&*path].take_if(|values| {
            values.extend(text.map(str::to_owned));
            is_nested || values.len() > FEW_VALUES || text.is_some_and(|text| text.len() > SHORT_VALUE)
        });
        add_members(path, *value, sample, arena);
        path.0.pop();
    }
}
