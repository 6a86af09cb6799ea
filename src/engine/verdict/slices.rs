//! Finds the slices in which a failure's violations are concentrated.

use indexmap::IndexMap;

use super::concentration::{is_concentrated, strength};
use super::judge::Judge;
use crate::engine::plan::Role;
use crate::engine::slices::{Counted, FILES, MAX_VALUES, SliceCounts};
use crate::report::{Datum, Failure, Rate, Slice, words};
use crate::value::{Arena, Path, Value};

const MAX_SLICES: usize = 3;
const LEAST_VIOLATIONS: u64 = 3;
const FILE_LABEL: &str = "file()";

/// One value of a field, one partition or one file.
struct Condition {
    name: String,
    value: Datum,
    dimension: usize,
    /// In order. Only a partition has several.
    ids: Vec<usize>,
}

struct Candidate<'c> {
    conditions: Vec<&'c Condition>,
    rate: Rate,
}

/// The counts of one expectation.
struct Rates<'r> {
    counts: &'r SliceCounts,
    case: usize,
    expectation: usize,
    selects_rows: bool,
}

impl Rates<'_> {
    fn rate(&self, count: impl Fn(Counted) -> u64) -> Rate {
        let Rates { case, expectation, .. } = *self;
        let records = if self.selects_rows { 0 } else { count(Counted::Records) };
        Rate {
            violations: count(Counted::Broken { case, expectation }),
            examined: records + count(Counted::Reached { case }) - count(Counted::Skipped { case, expectation }),
        }
    }

    fn of_ids(&self, dimension: usize, ids: impl Iterator<Item = usize> + Clone) -> Rate {
        self.rate(|counted| ids.clone().map(|id| self.counts.single(counted, dimension, id)).sum())
    }

    /// `first` is not of a later dimension than `second`.
    fn of_pair(&self, first: &Condition, second: &Condition) -> Rate {
        if second.dimension == FILES {
            return self.of_ids(FILES, first.ids.iter().copied().filter(|id| second.ids.binary_search(id).is_ok()));
        }
        let dimensions = [first.dimension, second.dimension];
        self.rate(|counted| {
            first.ids.iter().map(|id| self.counts.pair(counted, dimensions, [*id, second.ids[0]])).sum()
        })
    }
}

pub fn of(judge: &Judge<'_>, case: usize, expectation: usize, failure: &Failure) -> Vec<Slice> {
    let planned = &judge.run.plan.cases[case];
    let Some(counts) = judge.state.slices.get(&planned.table) else { return Vec::new() };
    let is_masked = judge.redactor_of(planned.table).hides_everything() || judge.masking.masks_case(case);
    if is_masked || planned.expectations[expectation].role != Role::Declared {
        return Vec::new();
    }
    let rates = Rates { counts, case, expectation, selects_rows: judge.case(case).selects_rows() };
    let whole = rates.of_ids(FILES, 0..counts.size(FILES).unwrap_or(0));
    if whole.violations < LEAST_VIOLATIONS {
        return Vec::new();
    }

    let at_fault = fields_at_fault(&planned.expectations[expectation].reads, failure);
    let is_innocent = |field: &Path| !at_fault.iter().any(|fault| fault.overlaps(field));
    let mut conditions = partitions(judge, planned.table, &is_innocent);
    conditions.extend(files(judge, planned.table));
    conditions.extend(field_values(judge, planned.table, counts, &is_innocent));

    let mut found = concentrated(&conditions, &rates, whole);
    found.sort_by(|one, other| strength(other.rate, whole).total_cmp(&strength(one.rate, whole)));
    let chosen = most_telling(found, whole, conditions.len());
    chosen.into_iter().map(|candidate| slice(&candidate, whole)).collect()
}

/// What the expectation reads or, where that is the whole record, what it found wrong.
fn fields_at_fault(reads: &[Path], failure: &Failure) -> Vec<Path> {
    let changed = failure.changes.iter().flat_map(|changes| changes.fields.keys());
    let paths = failure.examples.iter().filter_map(|example| example.path.as_ref());
    let observed = failure.examples.iter().filter(|_| failure.changes.is_none()).flat_map(|one| one.observed.keys());
    let named = changed.chain(paths).chain(observed);
    let named = named.map(|name| crate::expr::parse_path(name).unwrap_or_else(|_| Path::name(name)));
    reads.iter().cloned().chain(named).filter(|path| path.names().next().is_some()).collect()
}

fn partitions(judge: &Judge<'_>, table: usize, is_innocent: &impl Fn(&Path) -> bool) -> Vec<Condition> {
    let input = judge.run.inputs.table(table);
    let mut files: IndexMap<(&str, &str), Vec<usize>> = IndexMap::new();
    for (id, split) in input.table.splits().iter().enumerate() {
        for partition in &split.partitions {
            files.entry((&partition.key, &partition.text)).or_default().push(id);
        }
    }

    let mut conditions = Vec::new();
    for ((key, text), ids) in files {
        let field = Path::name(key);
        if let Some(clearance) = judge.redactor_of(table).clear(&field)
            && is_innocent(&field)
            && !input.slice_paths().contains(&field)
        {
            let value = clearance.show(if text.is_empty() { Value::Null } else { Value::Cell(text) });
            conditions.push(Condition { name: key.to_owned(), value, dimension: FILES, ids });
        }
    }
    conditions
}

fn files(judge: &Judge<'_>, table: usize) -> Vec<Condition> {
    let condition = |(id, file)| Condition {
        name: FILE_LABEL.to_owned(),
        value: Datum::text(&judge.masking.file_name(file)),
        dimension: FILES,
        ids: vec![id],
    };
    let splits = judge.splits_of(table).clone();
    if splits.len() == 1 { Vec::new() } else { splits.enumerate().map(condition).collect() }
}

fn field_values(
    judge: &Judge<'_>,
    table: usize,
    counts: &SliceCounts,
    is_innocent: &impl Fn(&Path) -> bool,
) -> Vec<Condition> {
    let arena = Arena::new();
    let redactor = judge.redactor_of(table);
    let fields = (FILES + 1..).zip(judge.run.inputs.table(table).slice_paths());
    let mut conditions = Vec::new();
    for (dimension, field) in fields.filter(|(_, field)| is_innocent(field)) {
        let first = conditions.len();
        for id in 0..counts.size(dimension).unwrap_or(0) {
            let value = redactor.value(field, counts.value(dimension, id, &arena));
            conditions.push(Condition { name: redactor.field(field), value, dimension, ids: vec![id] });
        }
        // Ids depend on the order in which threads met the values.
        conditions[first..].sort_by(|one, other| one.value.cmp(&other.value));
    }
    conditions
}

/// The single conditions come first. A pair has to stand out within each of its halves too.
fn concentrated<'c>(conditions: &'c [Condition], rates: &Rates<'_>, whole: Rate) -> Vec<Candidate<'c>> {
    let rated = conditions.iter().map(|one| (one, rates.of_ids(one.dimension, one.ids.iter().copied())));
    let mut singles: Vec<(&Condition, Rate)> = rated.filter(|(_, rate)| rate.violations >= LEAST_VIOLATIONS).collect();
    let mut found = Vec::new();
    for (condition, rate) in singles.iter().filter(|(_, rate)| is_concentrated(*rate, whole, conditions.len())) {
        found.push(Candidate { conditions: vec![*condition], rate: *rate });
    }

    singles.retain(|(condition, _)| rates.counts.is_paired(condition.dimension));
    let tried = conditions.len().pow(2);
    for (index, (first, first_rate)) in singles.iter().enumerate() {
        for (second, second_rate) in singles[index + 1..].iter().filter(|(second, _)| second.name != first.name) {
            let rate = rates.of_pair(first, second);
            let wholes = [whole, *first_rate, *second_rate];
            if rate.violations >= LEAST_VIOLATIONS && wholes.iter().all(|whole| is_concentrated(rate, *whole, tried)) {
                found.push(Candidate { conditions: vec![*first, *second], rate });
            }
        }
    }
    found
}

/// Leaves out a slice that only repeats a stronger one: the same rows by another name, or a half of a pair that explains it.
fn most_telling(found: Vec<Candidate<'_>>, whole: Rate, tried: usize) -> Vec<Candidate<'_>> {
    let mut chosen: Vec<Candidate<'_>> = Vec::new();
    for candidate in found {
        let repeats = |stronger: &Candidate<'_>| {
            let is_part = |part: &&Condition| stronger.conditions.iter().any(|own| std::ptr::eq(*own, *part));
            let says_more =
                || is_concentrated(candidate.rate.without(stronger.rate), whole.without(stronger.rate), tried);
            stronger.rate == candidate.rate && !is_sibling(stronger, &candidate)
                || candidate.conditions.iter().all(is_part) && !says_more()
        };
        if !chosen.iter().any(repeats) {
            chosen.push(candidate);
        }
        if chosen.len() == MAX_SLICES {
            break;
        }
    }
    chosen
}

/// Other values of the same fields are other rows.
fn is_sibling(one: &Candidate<'_>, other: &Candidate<'_>) -> bool {
    one.conditions.iter().map(|part| &part.name).eq(other.conditions.iter().map(|part| &part.name))
}

fn slice(candidate: &Candidate<'_>, whole: Rate) -> Slice {
    Slice {
        conditions: candidate.conditions.iter().map(|part| (part.name.clone(), part.value.clone())).collect(),
        violations: candidate.rate.violations,
        examined: candidate.rate.examined,
        rest: whole.without(candidate.rate),
    }
}

/// Says which of the fields that the user named were of no use.
pub fn notes(judge: &Judge<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for (table, counts) in &judge.state.slices {
        let Some(fields) = judge.run.inputs.table(*table).slice_fields.as_ref().filter(|fields| !fields.is_auto) else {
            continue;
        };
        for (dimension, field) in (FILES + 1..).zip(&fields.paths) {
            let cause = match counts.size(dimension) {
                None => format!("it has more than {} values", words::number(MAX_VALUES as u64)),
                Some(1) => "no record has a value there".to_owned(),
                Some(_) => continue,
            };
            notes.push(format!("{field} makes no slices, since {cause}."));
        }
    }
    notes
}
