//! The keywords that we decide ourselves: those on numbers, which must be exact, and those that read cells.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use jsonschema::json::Node;
use jsonschema::{Keyword, Retrieve, ValidationError, ValidationOptions};
use serde_json::{Map, Value as Json};

use super::instance::{Instance, Ours};
use crate::sync::lock;
use crate::value::{Arena, Number, Small, Value};

pub type Options<'o> = ValidationOptions<'o, Arc<dyn Retrieve>, Ours>;
type Holds = Box<dyn Fn(Instance<'_>) -> bool + Send + Sync>;

/// The library holds a schema's numbers as floats. This finds the digits that each float stands for.
#[derive(Clone, Default)]
pub struct ExactNumbers(Arc<Mutex<HashMap<u64, String>>>);

impl ExactNumbers {
    fn table(&self) -> MutexGuard<'_, HashMap<u64, String>> {
        lock(&self.0)
    }

    pub fn stand_in_for(&self, number: Number<'_>) -> Result<f64, &'static str> {
        let float = number.to_f64();
        if !float.is_finite() {
            return Err("this number is too large for a schema; compare with it in `each`");
        }
        let digits = number.to_string();
        let mut table = self.table();
        let known = table.entry(float.to_bits()).or_insert_with(|| digits.clone());
        if *known != digits {
            return Err("a schema cannot tell this number from another one in it; compare with it in `each`");
        }
        Ok(float)
    }

    fn any_is_rounded(&self) -> bool {
        self.table().iter().any(|(bits, digits)| Number::from_f64(f64::from_bits(*bits)).to_string() != *digits)
    }

    fn spell(&self, number: &serde_json::Number) -> String {
        if number.is_f64()
            && let Some(float) = number.as_f64()
            && let Some(digits) = self.table().get(&float.to_bits())
        {
            return digits.clone();
        }
        number.to_string()
    }
}

struct CustomKeyword {
    holds: Holds,
    wanted: String,
}

impl<'i> Keyword<'i, Ours> for CustomKeyword {
    fn validate(&self, instance: Instance<'i>) -> Result<(), ValidationError<'i>> {
        if (self.holds)(instance) { Ok(()) } else { Err(ValidationError::custom(self.wanted.clone())) }
    }

    fn is_valid(&self, instance: Instance<'i>) -> bool {
        (self.holds)(instance)
    }
}

pub fn register<'o>(mut options: Options<'o>, exact: &ExactNumbers, for_cells: bool) -> Options<'o> {
    let mut names = vec!["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
    if for_cells || exact.any_is_rounded() {
        names.extend(["const", "enum"]);
    }
    if for_cells {
        names.push("type");
    }

    for name in names {
        let exact = exact.clone();
        options = options.with_keyword(name, move |schema, setting, _| {
            let shown = setting.as_number().map_or_else(|| setting.to_string(), |number| exact.spell(number));
            let Some(holds) = keyword(name, schema, setting, &exact) else {
                return Err(ValidationError::schema(format!("`{name}` cannot be {shown}")));
            };
            Ok(Box::new(CustomKeyword { holds, wanted: shown }))
        });
    }
    options
}

fn keyword(name: &str, schema: &Map<String, Json>, setting: &Json, exact: &ExactNumbers) -> Option<Holds> {
    // In draft 4 the exclusive keywords are flags on `minimum` and `maximum`.
    let is_exclusive = |flag: &str| schema.get(flag) == Some(&Json::Bool(true));
    let limit = || setting.as_number().map(|number| exact.spell(number));
    let one_of = |allowed: Vec<Json>, exact: ExactNumbers| -> Holds {
        Box::new(move |instance| allowed.iter().any(|value| instance.equals(value, &|number| exact.spell(number))))
    };
    Some(match name {
        "exclusiveMinimum" | "exclusiveMaximum" if setting.is_boolean() => Box::new(|_| true),
        "minimum" if !is_exclusive("exclusiveMinimum") => bound(limit()?, Ordering::is_ge),
        "maximum" if !is_exclusive("exclusiveMaximum") => bound(limit()?, Ordering::is_le),
        "minimum" | "exclusiveMinimum" => bound(limit()?, Ordering::is_gt),
        "maximum" | "exclusiveMaximum" => bound(limit()?, Ordering::is_lt),
        "multipleOf" => on_numbers(limit()?, |number, unit| {
            number.modulo(unit, &Arena::new()).is_ok_and(|rest| rest.equals(0.into()))
        }),
        "const" => one_of(vec![setting.clone()], exact.clone()),
        "enum" => one_of(setting.as_array()?.clone(), exact.clone()),
        "type" => {
            let listed = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
            let types =
                listed.iter().map(|name| name.as_str()?.parse().ok()).collect::<Option<Vec<jsonschema::JsonType>>>()?;
            Box::new(move |instance| types.iter().any(|wanted| has_type(instance, *wanted)))
        }
        _ => return None,
    })
}

/// NaN has no order, so it meets no bound.
fn bound(limit: String, allows: impl Fn(Ordering) -> bool + Copy + Send + Sync + 'static) -> Holds {
    let small = Small::parse(&limit);
    let in_general = on_numbers(limit, move |number, limit| number.compare(limit).is_some_and(allows));
    Box::new(move |instance| {
        let order = instance.0.small().zip(small).and_then(|(number, limit)| number.compare(limit));
        order.map_or_else(|| in_general(instance), allows)
    })
}

fn on_numbers(
    setting: String,
    holds: impl for<'n> Fn(Number<'n>, Number<'n>) -> bool + Send + Sync + 'static,
) -> Holds {
    let small = Small::parse(&setting).map(Number::from);
    Box::new(move |instance| {
        instance.as_number().is_none_or(|number| holds(number, small.unwrap_or(Number::Big(&setting))))
    })
}

fn has_type(instance: Instance<'_>, wanted: jsonschema::JsonType) -> bool {
    use jsonschema::JsonType::{Boolean, Integer, Number};
    match (wanted, instance.0) {
        (Integer, _) => instance.as_number().is_some_and(|number| number.is_integer()),
        (Number, _) => instance.as_number().is_some(),
        (Boolean, Value::Cell(_)) => instance.0.boolean().is_ok(),
        _ => instance.json_type() == wanted,
    }
}
