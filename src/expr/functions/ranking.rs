//! Scores for one record's ranking. Items are the same if they would be one key, and a null is never found.

use foldhash::HashMap;

use super::{Call, Outcome};
use crate::value::key::{self, Fingerprint};
use crate::value::{Arena, Fault, Number, Reading, Value};

/// The gain at each of the first places of a ranking, and that of each relevant item.
struct Gains {
    ranked: Vec<f64>,
    relevant: Vec<f64>,
}

/// How many of the first places count.
fn depth(given: Option<&Value<'_>>) -> Reading<usize> {
    let Some(given) = given else { return Ok(usize::MAX) };
    let depth = given.number()?.to_i64().filter(|depth| *depth > 0).ok_or(Fault::OutOfRange)?;
    Ok(depth as usize)
}

fn keys<'a>(items: &[Value<'a>], arena: &'a Arena) -> Reading<Vec<Option<Fingerprint>>> {
    let key = |item: &Value<'a>| match item {
        Value::Error(fault, _) => Err(Some(*fault)),
        _ => Ok((!item.is_null()).then(|| key::of_value(*item, arena))),
    };
    items.iter().map(key).collect()
}

fn first_keys<'a>(list: Value<'a>, depth: usize, arena: &'a Arena) -> Reading<Vec<Option<Fingerprint>>> {
    let items = list.list(arena)?;
    keys(&items[..depth.min(items.len())], arena)
}

/// From a list of items, one item, or an object that gives each item its grade.
fn relevant_items<'a>(relevant: Value<'a>, arena: &'a Arena) -> Reading<Vec<(Option<Fingerprint>, f64)>> {
    let items = match relevant {
        Value::Object(grades) => return graded_items(grades),
        Value::List(_) | Value::Set(_) => keys(relevant.list(arena)?, arena)?,
        _ if relevant.is_null() => return Err(None),
        _ if relevant.as_str().is_some_and(|text| text.trim_start().starts_with(['[', '{'])) => {
            return Err(Some(Fault::ListAsText));
        }
        _ => keys(&[relevant], arena)?,
    };
    Ok(items.into_iter().map(|key| (key, 1.0)).collect())
}

fn graded_items(grades: &[(&str, Value<'_>)]) -> Reading<Vec<(Option<Fingerprint>, f64)>> {
    let mut items = Vec::new();
    for (name, grade) in grades {
        let grade = grade.number()?.to_f64();
        if !(0.0..f64::INFINITY).contains(&grade) {
            return Err(Some(Fault::OutOfRange));
        }
        if grade > 0.0 {
            items.push((Some(key::of_text(name)), grade));
        }
    }
    Ok(items)
}

/// Ids are never found among whole objects, and that is no score of 0.
fn refuse_other_kinds(args: &[Value<'_>]) -> Result<(), Fault> {
    let has_nested = |given: &Value<'_>| match given {
        Value::List([]) => None,
        Value::List(items) => Some(items.iter().any(|item| matches!(item, Value::Object(_) | Value::List(_)))),
        _ => (!given.is_null()).then_some(false),
    };
    match (has_nested(&args[0]), has_nested(&args[1])) {
        (Some(first), Some(second)) if first != second => Err(Fault::DifferentTypes),
        _ => Ok(()),
    }
}

impl Gains {
    /// Unknown if nothing is relevant. An item that is ranked twice gains only the first time.
    fn of<'a>(args: &[Value<'a>], arena: &'a Arena) -> Reading<Gains> {
        refuse_other_kinds(args)?;
        let ranked = first_keys(args[0], depth(args.get(2))?, arena)?;
        let mut relevant = Vec::new();
        let mut unfound = HashMap::default();
        for (key, gain) in relevant_items(args[1], arena)? {
            if key.is_none_or(|key| unfound.insert(key, gain).is_none()) {
                relevant.push(gain);
            }
        }
        if relevant.is_empty() {
            return Err(None);
        }
        let gain = |key: &Option<Fingerprint>| key.and_then(|key| unfound.remove(&key)).unwrap_or(0.0);
        Ok(Gains { ranked: ranked.iter().map(gain).collect(), relevant })
    }
}

fn share<'a>(part: usize, whole: usize, arena: &'a Arena) -> Outcome<'a> {
    Ok(Value::Number(Number::from(part as i64).divided_by(Number::from(whole as i64), arena)?))
}

fn discounted(gains: &[f64]) -> f64 {
    let gaining = gains.iter().enumerate().filter(|(_, gain)| **gain > 0.0);
    gaining.map(|(place, gain)| gain / libm::log2(place as f64 + 2.0)).sum()
}

pub fn ndcg<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let Gains { ranked, relevant: mut ideal } = Gains::of(args, call.arena)?;
    ideal.sort_by(|one, other| other.total_cmp(one));
    ideal.truncate(depth(args.get(2))?);
    Ok(Value::Number(Number::approximate(discounted(&ranked) / discounted(&ideal))))
}

pub fn recall_at<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let gains = Gains::of(args, call.arena)?;
    share(gains.ranked.iter().filter(|gain| **gain > 0.0).count(), gains.relevant.len(), call.arena)
}

pub fn reciprocal_rank<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    match Gains::of(args, call.arena)?.ranked.iter().position(|gain| *gain > 0.0) {
        Some(place) => share(1, place + 1, call.arena),
        None => Ok(Value::integer(0)),
    }
}

/// The share is of the longer list, so a list that has shrunk loses. Of two empty lists it is unknown.
pub fn overlap<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    refuse_other_kinds(args)?;
    let depth = depth(args.get(2))?;
    let first = first_keys(args[0], depth, call.arena)?;
    let second = first_keys(args[1], depth, call.arena)?;
    let places = Some(first.len().max(second.len())).filter(|places| *places > 0).ok_or(None)?;

    let mut unmatched: HashMap<Fingerprint, usize> = HashMap::default();
    for key in first.into_iter().flatten() {
        *unmatched.entry(key).or_default() += 1;
    }
    let mut shared = 0;
    for key in second.iter().flatten() {
        if let Some(left @ 1..) = unmatched.get_mut(key) {
            *left -= 1;
            shared += 1;
        }
    }
    share(shared, places, call.arena)
}
