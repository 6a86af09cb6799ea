//! Which of the fields that a case takes for granted are not there.

use std::ops::Range;

use indexmap::IndexSet;

use super::Judge;
use super::settle::as_list_item;
use crate::batch::Header;
use crate::engine::inputs::sample;
use crate::engine::ledger::{Account, Level, ProbeNumber, Sought, Watch};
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

impl Judge<'_> {
    pub fn has_seen(&self, probe: &ProbeNumber) -> bool {
        self.state.splits_in(self.splits_of(probe.table)).any(|(_, file)| !file.unseen.contains(&probe.index))
    }

    /// One note for all fields that are absent although rows came far enough for them to matter.
    pub fn absent_fields(&self, index: usize) -> Option<String> {
        let planned = &self.run.plan.cases[index];
        let case = &self.run.suite.0.cases[planned.number];
        let tally = &self.state.tallies[index];
        let reached = match () {
            () if case.elements.is_some() && tally.elements == 0 => Level::List,
            () if case.filters().next().is_some() && tally.selected == 0 => Level::Filter,
            () => Level::Judgement,
        };
        let mut notes = IndexSet::new();
        let mut advice = None;
        for account in &planned.accounts {
            if let Account::Field(watch) = account
                && let Some(absence) = self.absence(watch).filter(|_| watch.level <= reached)
                && notes.len() < MAX_LISTED
            {
                let path = match absence {
                    Absence::PropertyInFile(path, _) => Some(path.clone()),
                    _ => watch.sought.paths().into_iter().next(),
                };
                advice = advice.or(path.map(|path| self.optional_advice(watch.probes[0].table, &path)));
                notes.insert(self.describe(watch, absence, planned.table));
            }
        }
        (!notes.is_empty()).then(|| notes.into_iter().chain(advice).collect::<Vec<_>>().join("; "))
    }

    fn optional_advice(&self, table: usize, path: &Path) -> String {
        format!(
            "a field that may be absent is tested with `is missing`, or listed as in `{}.optional: [{}]`",
            self.settings_of(table),
            as_list_item(path)
        )
    }

    fn absence<'w>(&self, watch: &'w Watch) -> Option<Absence<'w>> {
        let table = watch.probes[0].table;
        if let Sought::Properties(paths) = &watch.sought {
            let is_optional = |path: &&Path| self.run.inputs.table(table).spec.is_optional(path);
            let dropped =
                paths.iter().filter(|path| !is_optional(path)).find_map(|path| self.dropped_property(table, path));
            if dropped.is_some() || paths.iter().any(|path| is_optional(&path)) {
                return dropped;
            }
        }
        if !watch.probes.iter().any(|probe| self.has_seen(probe)) {
            return watch.probes.iter().any(|probe| self.records_in(probe.table) > 0).then_some(Absence::Everywhere);
        }
        // A nested column can be in the header and in no record.
        let is_in_header = |header: &Header| watch.sought.paths().iter().any(|path| header.has(path));
        let lacks_it = |(_, file): &(usize, &SplitState)| {
            let is_unseen = file.records > 0 && watch.probes.iter().all(|probe| file.unseen.contains(&probe.index));
            is_unseen && self.state.header_of(file).is_some_and(|header| !is_in_header(header))
        };
        let files = self.state.splits_in(self.splits_of(table));
        files.filter(|_| watch.in_each_file).find(lacks_it).map(|(number, _)| Absence::InFile(number))
    }

    fn dropped_property<'w>(&self, table: usize, path: &'w Path) -> Option<Absence<'w>> {
        let has_it: Vec<bool> = self.state.headers.iter().map(|header| header.has(path)).collect();
        let files = self.state.splits_in(self.splits_of(table)).filter(|(_, file)| file.records > 0);
        let mut files = files.filter_map(|(number, file)| Some((number, has_it[file.header?])));
        files.clone().find(|(_, has_it)| *has_it)?;
        files.find(|(_, has_it)| !has_it).map(|(number, _)| Absence::PropertyInFile(path, number))
    }

    fn describe(&self, watch: &Watch, absence: Absence<'_>, own_table: usize) -> String {
        let table = watch.probes[0].table;
        let of_table =
            if table == own_table { String::new() } else { format!(" of {}", self.run.inputs.table(table).name) };
        let (subject, files) = match absence {
            Absence::Everywhere => (format!("no record{of_table}"), self.splits_of(table).clone()),
            Absence::InFile(file) | Absence::PropertyInFile(_, file) => {
                (format!("no record in {}{of_table}", self.masking.file_name(file)), file..file + 1)
            }
        };
        let hint = |path: &Path| {
            self.near_name(path, table, files).map(|near| format!(" (did you mean {near}?)")).unwrap_or_default()
        };
        match &watch.sought {
            _ if let Absence::PropertyInFile(path, _) = absence => {
                format!("{subject} has the field {path}{}", hint(path))
            }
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
    fn near_name(&self, path: &Path, table: usize, files: Range<usize>) -> Option<String> {
        let redactor = self.redactor_of(table);
        let mut samples = self.samples.borrow_mut();
        let known = samples.entry((files.start, files.end)).or_insert_with(|| {
            let paths = sample::paths(&self.run.inputs, files).into_keys();
            paths.filter(|known| redactor.path(known) == known.to_string()).map(|known| known.to_string()).collect()
        });
        let name = path.to_string();
        let others = known.iter().map(String::as_str).filter(|known| *known != name);
        let moved = || others.clone().find(|known| known.rsplit('.').next() == path.names().last());
        nearest(&name, others.clone()).or_else(moved).map(str::to_owned)
    }
}
