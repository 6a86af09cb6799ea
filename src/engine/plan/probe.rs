//! Probes: what a scan looks for in each file, until one record has it.

use super::Plan;
use crate::cases::unchanged::Search;
use crate::engine::inputs::Inputs;
use crate::engine::ledger::ProbeNumber;
use crate::json::{self, Shapes};
use crate::value::{Arena, Path, Step, Value, walk};

#[derive(PartialEq)]
pub struct Probe {
    /// The projection's column, and the steps from there.
    pub column: usize,
    steps: Vec<Step>,
    target: Target,
}

/// What has to be at the end of the steps.
#[derive(Clone, PartialEq)]
pub enum Target {
    Anything,
    List,
    /// Text whose JSON has something at these steps.
    Json(Vec<Step>),
    /// A member with this name, at any depth.
    Name(String),
    /// The same, or text with this word in it.
    Word(String),
    /// A member with one of these names, or a column that is flattened from one.
    AnyOf(Vec<String>),
    /// A record in which this finds its field.
    Searched(Search),
}

impl Probe {
    pub fn finds_in<'a>(&self, values: &[Value<'a>], arena: &'a Arena) -> bool {
        let mut shapes = None;
        values.iter().any(|value| match self.target {
            Target::Anything => Path::exists_in(&self.steps, *value),
            _ if self.steps.contains(&Step::All) => {
                let items = walk(*value, &self.steps, arena).list(arena).unwrap_or_default();
                items.iter().any(|item| self.target.is_in(*item, &mut shapes, arena))
            }
            _ => self.target.is_in(walk(*value, &self.steps, arena), &mut shapes, arena),
        })
    }
}

impl Target {
    fn is_in<'a>(&self, value: Value<'a>, shapes: &mut Option<Shapes>, arena: &'a Arena) -> bool {
        match (self, value) {
            (Target::List, Value::List(_)) => true,
            (Target::Searched(search), _) => search.finds_in(value, arena),
            (Target::Json(steps), _) if let Some(text) = value.as_str() => {
                json::parse(text, shapes.get_or_insert_default(), arena).is_ok_and(|json| Path::exists_in(steps, json))
            }
            (Target::Word(word), _) if let Some(text) = value.as_str() => text.contains(word),
            (Target::Name(wanted) | Target::Word(wanted), Value::Object(members)) => {
                members.iter().any(|(name, member)| name == wanted || self.is_in(*member, shapes, arena))
            }
            (Target::Name(_) | Target::Word(_), Value::List(items)) => {
                items.iter().any(|item| self.is_in(*item, shapes, arena))
            }
            (Target::AnyOf(wanted), Value::Object(members)) => {
                let is_wanted = |name: &str| wanted.binary_search_by(|one| one.as_str().cmp(name)).is_ok();
                members
                    .iter()
                    .any(|(name, _)| is_wanted(name) || name.split_once('.').is_some_and(|(top, _)| is_wanted(top)))
            }
            _ => false,
        }
    }
}

/// A probe that is given the value at `names`, and takes `steps` from there.
pub(super) fn add_from(plan: &mut Plan, table: usize, names: &Path, steps: &[Step], target: Target) -> ProbeNumber {
    let scan = &mut plan.scans[table];
    let probe = Probe { column: scan.projection.add(names), steps: steps.to_vec(), target };
    let of_column = scan.probes_by_column.entry(probe.column).or_default();
    let index = of_column.iter().copied().find(|known| scan.probes[*known] == probe).unwrap_or(scan.probes.len());
    if index == scan.probes.len() {
        of_column.push(index);
        scan.probes.push(probe);
    }
    ProbeNumber { table, index }
}

pub(super) fn add(plan: &mut Plan, table: usize, path: &Path, target: Target) -> ProbeNumber {
    let (names, steps) = path.split_names();
    add_from(plan, table, &names, steps, target)
}

pub(super) fn add_for_redaction(plan: &mut Plan, inputs: &Inputs) {
    for (number, table) in inputs.tables.iter().enumerate() {
        let Some(table) = table else { continue };
        for path in &table.spec.redact {
            let probe = add(plan, number, path, Target::Anything);
            plan.scans[number].redacted.push(probe.index);
        }
    }
}
