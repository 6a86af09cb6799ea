//! Finds for each missed fault a case that passes on the good output, and fails on the damaged one.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::faults::{Change, Planted};
use crate::engine::Request;
use crate::error::Result;
use crate::profile::{self, Field, Kind, Purpose};
use crate::report::Fault;
use crate::report::{Outcome, PlantedFault, Redactor};
use crate::snapshot::{Damage, FieldDamage, Snapshot, SnapshotTable};
use crate::suite::Definition;
use crate::suite::spelling::literal;
use crate::value::render::is_json_number;
use crate::value::{Arena, Step, Value};

/// So many fields are tried as a key, or as an order.
const FIELDS_TRIED: usize = 4;
const MAX_QUOTED: usize = 200;

pub struct Suggester<'s> {
    pub suite: &'s Definition,
    pub snapshot: &'s Arc<Snapshot>,
    pub fields: &'s [Field<'s>],
    pub redactor: &'s Redactor,
    pub request: &'s Request,
}

/// Whether a case's outcome on the records around a change is sure to be its outcome on all records.
struct Reach {
    a_pass_holds: bool,
    a_failure_holds: bool,
}

impl Reach {
    fn of(case: &Json) -> Reach {
        let has = |key: &str| case.get(key).is_some();
        let is_spot_check = has("find") && has("each");
        let is_variety = case["overall"].as_str().is_some_and(|condition| condition.starts_with("distinct("));
        Reach { a_pass_holds: is_spot_check || is_variety, a_failure_holds: has("each") || has("sorted") }
    }
}

impl Suggester<'_> {
    pub fn suggest(&self, missed: &mut [(&Planted, &mut PlantedFault)]) -> Result<()> {
        let candidates: Vec<Vec<Json>> = missed.iter().map(|(planted, _)| self.candidates(planted)).collect();
        let general = candidates.iter().flatten().filter(|case| !Reach::of(case).a_pass_holds);
        let general = Vec::from_iter(general.cloned().collect::<IndexSet<Json>>());
        let outcomes = self.outcomes(&general, self.snapshot, None)?;
        let passing = general.iter().zip(outcomes).filter(|(_, outcome)| *outcome == Outcome::Passed);
        let passing: IndexSet<&Json> = passing.map(|(case, _)| case).collect();

        let mut ids: IndexSet<String> = self.suite.cases.iter().map(|case| case.id.clone()).collect();
        for ((planted, fault), candidates) in missed.iter_mut().zip(candidates) {
            for case in candidates {
                if self.tells_apart(&case, passing.contains(&case), planted)? {
                    let mut id = fault.name();
                    while !ids.insert(id.clone()) {
                        id += "-2";
                    }
                    fault.suggestion = Some(profile::spell_case(&id, &case));
                    break;
                }
            }
            self.request.control.advance(1);
        }
        Ok(())
    }

    /// Whether the case passes on the good output and fails on the damaged one. A few records often prove either.
    fn tells_apart(&self, case: &Json, is_known_to_pass: bool, planted: &Planted) -> Result<bool> {
        let Planted { damage, first_change } = planted;
        let change = first_change.as_ref().filter(|_| matches!(damage, Damage::Field(_)));
        let nearby = change.map(|change| Arc::new(self.snapshot.around(change.split, change.record)));
        let comes_to = |outcome: Outcome, damage: Option<&Damage>, few_prove_it: bool| -> Result<bool> {
            for snapshot in nearby.iter().filter(|_| few_prove_it).chain([self.snapshot]) {
                if self.outcomes(std::slice::from_ref(case), snapshot, damage)? == [outcome] {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let reach = Reach::of(case);
        let passes = is_known_to_pass || reach.a_pass_holds && comes_to(Outcome::Passed, None, true)?;
        Ok(passes && comes_to(Outcome::Failed, Some(damage), reach.a_failure_holds)?)
    }

    fn outcomes(&self, cases: &[Json], snapshot: &Arc<Snapshot>, damage: Option<&Damage>) -> Result<Vec<Outcome>> {
        let table = SnapshotTable { snapshot: snapshot.clone(), damage: damage.cloned() };
        profile::outcomes(cases, &json!({"allow_empty": true}), Arc::new(table), self.request)
    }

    /// The most general come first, and a known value in a known record last.
    fn candidates(&self, planted: &Planted) -> Vec<Json> {
        let mut cases = match &planted.damage {
            Damage::Field(damage) => self.for_field(damage),
            Damage::Records(fault) => self.for_records(*fault),
        };
        cases.extend(planted.first_change.as_ref().and_then(|change| self.spot_check(change)));
        cases
    }

    fn for_field(&self, damage: &FieldDamage) -> Vec<Json> {
        let Some(field) = self.fields.iter().find(|field| field.path == damage.path) else { return Vec::new() };
        let name = field.path.to_string();
        let purposes: &[Purpose] = match damage.fault {
            Fault::WrongType => &[Purpose::Type, Purpose::KnownValues],
            Fault::Scaled | Fault::Negated => &[Purpose::Range, Purpose::Level],
            Fault::NewValue | Fault::Truncated => &[Purpose::KnownValues, Purpose::Level],
            _ => &[],
        };
        let mut cases = Vec::new();
        let shows_values = self.redactor.clear(&field.path).is_some();
        for condition in field.conditions(shows_values).into_iter().filter(|one| purposes.contains(&one.purpose)) {
            let mut case = json!({condition.purpose.kind_of_case(): condition.text});
            if condition.purpose == Purpose::Level && !field.is_always_filled() {
                case["when"] = json!(format!("{name} is not null"));
            }
            cases.push(case);
        }

        let is_in_list = field.is_in_list();
        let least_filled = (field.profile.filled as f64 * 0.97).ceil();
        match damage.fault {
            Fault::Nulls | Fault::Dropped if is_in_list => {
                cases.push(json!({"each": format!("all({name}, it is not null)")}))
            }
            Fault::Nulls | Fault::Dropped if field.is_always_filled() => {
                cases.push(json!({"each": format!("{name} is not null")}))
            }
            Fault::Dropped => cases.push(json!({"find": format!("{name} is not missing")})),
            Fault::Nulls => cases.push(json!({"overall": format!("count({name}) >= {least_filled}")})),
            _ if is_in_list => {}
            Fault::Constant => cases.push(json!({"overall": format!("distinct({name}) > 1")})),
            Fault::Shuffled if is_ordered(field) => cases.push(json!({"sorted": name})),
            _ => {}
        }
        cases
    }

    fn for_records(&self, fault: Fault) -> Vec<Json> {
        let records = self.snapshot.records();
        let room = records / 20;
        let visible = self.fields.iter().filter(|field| self.redactor.shows_path(&field.path));
        match fault {
            Fault::LostRecords => vec![json!({"overall": format!("count() >= {}", records - room)})],
            Fault::RepeatedRecords => {
                let mut keys: Vec<&Field<'_>> = visible.filter(|field| field.may_be_key()).collect();
                keys.sort_by_key(|field| !field.is_named_like_key());
                let unique = keys.iter().take(FIELDS_TRIED).map(|field| json!({"unique": field.path.to_string()}));
                unique.chain([json!({"overall": format!("count() <= {}", records + room)})]).collect()
            }
            _ => {
                let ordered = visible.filter(|field| is_ordered(field) && field.profile.values.is_none());
                ordered.take(FIELDS_TRIED).map(|field| json!({"sorted": field.path.to_string()})).collect()
            }
        }
    }

    fn spot_check(&self, change: &Change) -> Option<Json> {
        self.redactor.clear(&change.path)?;
        let arena = Arena::new();
        let test = match change.value.get(&arena) {
            Value::Missing | Value::Null | Value::Blank => "is null".to_owned(),
            Value::List(_) => "is list".to_owned(),
            Value::Object(_) => "is object".to_owned(),
            Value::Bool(truth) => format!("= {truth}"),
            Value::Number(number) if number.is_finite() => format!("= {number}"),
            Value::Cell(cell) if is_json_number(cell) => format!("= {cell}"),
            Value::Time(time) => format!("= time('{time}')"),
            value => match value.as_str()? {
                text if text.len() > MAX_QUOTED => {
                    format!("contains {}", literal(&text[text.ceil_char_boundary(text.len() - 40)..]))
                }
                text => format!("= {}", literal(text)),
            },
        };
        let mut place = format!("position() = {}", change.record);
        if self.snapshot.splits.len() > 1 {
            let file = &self.snapshot.splits[change.split].name;
            place += &format!(" and file() = {}", literal(&self.redactor.file(file)));
        }
        let root = if matches!(change.path.0.first(), Some(Step::Index(_))) { "$" } else { "" };
        Some(json!({"find": place, "each": format!("{root}{} {test}", change.path)}))
    }
}

fn is_ordered(field: &Field<'_>) -> bool {
    let has_order = matches!(field.profile.kind, Some(Kind::Integer | Kind::Date | Kind::Timestamp));
    has_order && field.is_always_filled() && !field.is_in_list()
}
