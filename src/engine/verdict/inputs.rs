//! What the report says about the files that were read.

use super::judge::Judge;
use crate::digest::FileDigest;
use crate::read::ValuesDigest;
use crate::report::{Input, words};

/// One entry for each table that was given.
pub fn list(judge: &Judge<'_>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for (number, table) in judge.run.inputs.tables.iter().enumerate() {
        let Some(table) = table else { continue };
        inputs.push(Input {
            name: table.name.clone(),
            location: table.location(judge.masking.for_table(number)),
            records: judge.records_in(number),
            files: digests(judge, number),
            version: table.table.version(),
            values_digest: values_digest(judge, number).map(|digest| digest.to_string()),
        });
    }
    inputs
}

fn digests(judge: &Judge<'_>, table: usize) -> Vec<FileDigest> {
    let mut digests = Vec::new();
    for (number, file) in judge.state.splits_in(judge.splits_of(table)) {
        if let Some(digest) = &file.digest {
            digests.push(FileDigest { path: judge.masking.file_name(number), ..digest.clone() });
        }
    }
    digests
}

fn values_digest(judge: &Judge<'_>, table: usize) -> Option<ValuesDigest> {
    let mut digests = judge.state.splits_in(judge.splits_of(table)).filter_map(|(_, split)| split.values);
    let mut whole = digests.next()?;
    digests.for_each(|digest| whole.merge(digest));
    Some(whole)
}

pub fn notes(judge: &Judge<'_>) -> Vec<String> {
    let of_files = [masked_files(judge), empty_rows(judge), files_without_records(judge)];
    of_files.into_iter().flatten().chain(judge.run.inputs.notes.iter().cloned()).collect()
}

fn masked_files(judge: &Judge<'_>) -> Option<String> {
    let inputs = &judge.run.inputs;
    let mut masked = judge.state.splits.iter().filter_map(|(number, file)| Some((*number, file.unmatched_redaction?)));
    let (first, path_index) = masked.next()?;

    let file = judge.masking.file_name(first);
    let path = &inputs.table(inputs.owner(first)).spec.redact[path_index];
    let others = match masked.count() as u64 {
        0 => String::new(),
        count => format!(" and {}", words::counted(count, "other file")),
    };
    Some(format!(
        "All values and names from {file}{others} are masked, because no record there has the `redact` field {path}."
    ))
}

fn empty_rows(judge: &Judge<'_>) -> Option<String> {
    let count = judge.state.empty_rows;
    if count == 0 {
        return None;
    }
    Some(format!(
        "Rows of nothing but delimiters were read as records of nulls ({count}). To pass over them, set \
         `input.empty_rows: skip`."
    ))
}

fn files_without_records(judge: &Judge<'_>) -> Option<String> {
    let Judge { run, state, masking, .. } = judge;
    let tables = run.inputs.tables.iter().flatten().filter(|table| state.records_in(&table.splits) > 0);
    let files = tables.flat_map(|table| state.splits_in(&table.splits));
    let mut without_records = files.filter(|(number, file)| file.records == 0 && run.inputs.split(*number).size > 0);

    let (first, _) = without_records.next()?;
    let count = 1 + without_records.count();
    Some(format!("Files that have bytes but no records: {count}, such as {}.", masking.file_name(first)))
}
