//! Which of the fields that a case takes for granted are not there.

use std::ops::Range;

use indexmap::IndexSet;

use super::judge::Judge;
use super::settle::as_list_item;
use crate::batch::Header;
use crate::engine::inputs::sample;
use crate::engine::ledger::{Account, Level, RequiredField, Sought};
use crate::engine::state::SplitState;
use crate::syntax::nearest;
use crate::value::Path;

const MAX_LISTED: usize = 5;

/// Where a field is lacking.
enum Absence<'w> {
    Everywhere,
    InFile(usize),
    /// One of a schema's properties, which another file's header has.
    PropertyInFile(&'w Path, usize),
}

impl Sought {
    /// The paths of which any one, listed under `optional`, allows it to be absent.
    fn paths(&self) -> Vec<Path> {
        match self {
            Sought::Field(path) | Sought::Typed(path) => vec![path.clone()],
            Sought::Name(name) => vec![Path::name(name)],
            Sought::Properties(paths) => paths.clone(),
            Sought::List => Vec::new(),
        }
    }
}

/// One note for all fields that are absent although rows came far enough for them to matter.
pub fn absent_fields(judge: &Judge<'_>, index: usize) -> Option<String> {
    let planned = &judge.run.plan.cases[index];
    let reached = level_reached(judge, index);

    let mut notes = IndexSet::new();
    let mut advice = None;
    for account in &planned.accounts {
        let Account::Field(field) = account else { continue };
        if field.level > reached || notes.len() >= MAX_LISTED {
            continue;
        }
        let Some(absence) = absence(judge, field) else { continue };

        let path = match absence {
            Absence::PropertyInFile(path, _) => Some(path.clone()),
            Absence::Everywhere | Absence::InFile(_) => field.sought.paths().into_iter().next(),
        };
        if advice.is_none() {
            advice = path.map(|path| optional_advice(judge, field.probes[0].table, &path));
        }
        notes.insert(describe(judge, field, absence, planned.table));
    }

    if notes.is_empty() {
        return None;
    }
    let mut notes = Vec::from_iter(notes);
    notes.extend(advice);
    Some(notes.join("; "))
}

/// How far the case's rows came.
fn level_reached(judge: &Judge<'_>, index: usize) -> Level {
    let case = judge.case(index);
    let tally = &judge.state.tallies[index];
    if case.elements.is_some() && tally.elements == 0 {
        Level::List
    } else if case.filters().next().is_some() && tally.selected == 0 {
        Level::Filter
    } else {
        Level::Judgement
    }
}

fn optional_advice(judge: &Judge<'_>, table: usize, path: &Path) -> String {
    format!(
        "a field that may be absent is tested with `is missing`, or listed as in `{}.optional: [{}]`",
        judge.settings_of(table),
        as_list_item(path)
    )
}

fn absence<'w>(judge: &Judge<'_>, field: &'w RequiredField) -> Option<Absence<'w>> {
    let table = field.probes[0].table;
    if let Sought::Properties(paths) = &field.sought {
        let is_optional = |path: &&Path| judge.run.inputs.table(table).spec.is_optional(path);
        let dropped =
            paths.iter().filter(|path| !is_optional(path)).find_map(|path| dropped_property(judge, table, path));
        if dropped.is_some() || paths.iter().any(|path| is_optional(&path)) {
            return dropped;
        }
    }
    if !field.probes.iter().any(|probe| judge.has_seen(probe)) {
        let has_records = field.probes.iter().any(|probe| judge.records_in(probe.table) > 0);
        return has_records.then_some(Absence::Everywhere);
    }
    if !field.in_each_file {
        return None;
    }

    // A nested column can be in the header and in no record.
    let is_in_header = |header: &Header| field.sought.paths().iter().any(|path| header.has(path));
    let lacks_it = |(_, file): &(usize, &SplitState)| {
        let is_unseen = file.records > 0 && field.probes.iter().all(|probe| file.unseen.contains(&probe.index));
        is_unseen && judge.state.header_of(file).is_some_and(|header| !is_in_header(header))
    };
    let mut files = judge.state.splits_in(judge.splits_of(table));
    let (file, _) = files.find(lacks_it)?;
    Some(Absence::InFile(file))
}

/// The first file whose header lacks a property that another file's header has.
fn dropped_property<'w>(judge: &Judge<'_>, table: usize, path: &'w Path) -> Option<Absence<'w>> {
    let has_it: Vec<bool> = judge.state.headers.iter().map(|header| header.has(path)).collect();
    let files = judge.state.splits_in(judge.splits_of(table)).filter(|(_, file)| file.records > 0);
    let mut files = files.filter_map(|(number, file)| Some((number, has_it[file.header?])));
    if !files.clone().any(|(_, has_it)| has_it) {
        return None;
    }
    let (file, _) = files.find(|(_, has_it)| !has_it)?;
    Some(Absence::PropertyInFile(path, file))
}

fn describe(judge: &Judge<'_>, field: &RequiredField, absence: Absence<'_>, own_table: usize) -> String {
    let table = field.probes[0].table;
    let of_table =
        if table == own_table { String::new() } else { format!(" of {}", judge.run.inputs.table(table).name) };
    let (subject, files) = match absence {
        Absence::Everywhere => (format!("no record{of_table}"), judge.splits_of(table).clone()),
        Absence::InFile(file) | Absence::PropertyInFile(_, file) => {
            (format!("no record in {}{of_table}", judge.masking.file_name(file)), file..file + 1)
        }
    };
    let hint = |path: &Path| {
        near_name(judge, path, table, files).map(|near| format!(" (did you mean {near}?)")).unwrap_or_default()
    };

    if let Absence::PropertyInFile(path, _) = absence {
        return format!("{subject} has the field {path}{}", hint(path));
    }
    match &field.sought {
        Sought::List => {
            format!("{subject} is a list, and the schema is about lists; write the schema of one record")
        }
        Sought::Field(path) => format!("{subject} has the field {path}{}", hint(path)),
        Sought::Name(name) => {
            format!("{subject} has a member named {}{}", Path::name(name), hint(&Path::name(name)))
        }
        Sought::Typed(path) => format!("{subject} has the field {path}, which `types` names{}", hint(path)),
        Sought::Properties(paths) => {
            format!("{subject} has any of the schema's properties, such as {}; check `records`", paths[0])
        }
    }
}

/// A field of the first records that `path` may have been meant for.
fn near_name(judge: &Judge<'_>, path: &Path, table: usize, files: Range<usize>) -> Option<String> {
    let redactor = judge.redactor_of(table);
    let mut samples = judge.samples.borrow_mut();
    let known = samples.entry((files.start, files.end)).or_insert_with(|| {
        let paths = sample::paths(&judge.run.inputs, files).into_keys();
        paths.filter(|known| redactor.shows_path(known)).map(|known| known.to_string()).collect()
    });

    let name = path.to_string();
    let others = known.iter().map(String::as_str).filter(|known| *known != name);
    // Failing a similar spelling, the field may have moved to another parent.
    let moved = || others.clone().find(|known| known.rsplit('.').next() == path.names().last());
    nearest(&name, others.clone()).or_else(moved).map(str::to_owned)
}
