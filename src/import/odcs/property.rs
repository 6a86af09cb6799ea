//! What a property says about its own values.

use super::column_name;
use crate::import::arguments::{boolean, list, member, members, number, text, value};
use crate::import::check::{Carried, Case, Check, label};
use crate::import::expectations::UNKNOWN;
use crate::import::pattern::{self, Classes};
use crate::import::term::Term;
use crate::import::types;
use crate::syntax::Node;

/// Keys of version 2, or of `logicalTypeOptions`, by which someone meant to demand something.
const MISPLACED: &str =
    "isNullable isUnique isPrimary isPrimaryKey validValues pattern format minimum maximum minLength maxLength";

pub fn read(property: &Node) -> Vec<Check> {
    let name = column_name(property);
    let column = Term::field(name);
    let mut checks = Vec::new();
    let mut add = |node: &Node, key: &str, case: Carried<Case>| {
        let id = if key == "logicalType" { "type" } else { key };
        checks.push(Check::new(node, label(key, Some(name)), case.map(|case| vec![case.named(Some(name), id)])));
    };
    for (key, node) in members(property).filter(|(key, _)| member(property, key).is_some()) {
        match key {
            "required" | "unique" if boolean(node) == Ok(false) => {}
            "required" => add(node, key, boolean(node).map(|_| Case::each(column.is_not_null()))),
            "unique" => add(node, key, boolean(node).map(|_| Case::unique_values(std::slice::from_ref(&column)))),
            "logicalType" => add(node, key, text(node).and_then(|kind| typed(&column, kind))),
            "enum" => {
                let allowed = list(node, |item| value(member(item, "value").unwrap_or(item)));
                add(node, key, allowed.map(|allowed| Case::of_values(&column, column.among(allowed))));
            }
            "logicalTypeOptions" if node.entries().is_err() => add(node, key, Err("it is not keys and values".into())),
            "logicalTypeOptions" => {
                // Up to version 3.0, a flag makes `minimum` or `maximum` exclusive. One that is off asks for nothing.
                let has_bound = |flag: &str| {
                    flag.strip_prefix("exclusive").is_some_and(|bound| member(node, &bound.to_lowercase()).is_some())
                };
                let is_flag = |key: &str, setting| boolean(setting).is_ok_and(|is_on| !is_on || has_bound(key));
                for (key, setting) in members(node).filter(|(key, setting)| !is_flag(key, setting)) {
                    let condition = option(&column, key, setting, property);
                    add(setting, key, condition.map(|condition| Case::of_values(&column, condition)));
                }
            }
            "properties" | "items" | "map" => add(node, key, Err("nested properties are not imported".into())),
            _ if MISPLACED.split(' ').any(|known| known == key) => {
                add(node, key, Err("version 3 has no such key here".into()))
            }
            _ => {}
        }
    }
    checks
}

fn typed(column: &Term, kind: &str) -> Carried<Case> {
    match kind {
        "object" => Ok(Case::of_values(column, column.is("object"))),
        // Before version 3.1 there was no other type for a timestamp.
        "date" => types::case(column, &["date".into(), "timestamp".into()]),
        _ => types::case(column, &[kind.to_owned()]),
    }
}

fn option(column: &Term, key: &str, setting: &Node, property: &Node) -> Carried<Term> {
    let options = member(property, "logicalTypeOptions");
    let is_set = |flag| options.and_then(|options| member(options, flag)).is_some_and(|node| boolean(node) == Ok(true));
    let bound = |operator| Ok(column.infix(operator, value(setting)?));
    let length = |operator| Ok(column.under("len").infix(operator, number(setting)?));
    match key {
        "minimum" => bound(if is_set("exclusiveMinimum") { ">" } else { ">=" }),
        "maximum" => bound(if is_set("exclusiveMaximum") { "<" } else { "<=" }),
        "exclusiveMinimum" | "exclusiveMaximum" if boolean(setting).is_ok() => Err("it has no bound".into()),
        "exclusiveMinimum" => bound(">"),
        "exclusiveMaximum" => bound("<"),
        "minLength" | "minItems" | "minProperties" => length(">="),
        "maxLength" | "maxItems" | "maxProperties" => length("<="),
        "multipleOf" => Ok(Term::call("mod", [column.clone(), number(setting)?]).infix("=", Term::word(0))),
        "pattern" => Ok(column.matches(pattern::regex(text(setting)?, Classes::Ascii))),
        "uniqueItems" if boolean(setting)? => Ok(column.under("distinct").infix("=", column.under("len"))),
        "format" => format(column, text(setting)?),
        _ => Err(UNKNOWN.into()),
    }
}

fn format(column: &Term, name: &str) -> Carried<Term> {
    let range =
        |low: i64, high: u64| Term::all([column.is("integer"), column.between(Term::word(low), Term::word(high))]);
    match name {
        "uuid" => Ok(column.is("uuid")),
        "yyyy-MM-dd" => Ok(column.is("date")),
        "f64" => Ok(column.is("number")),
        "f32" => Ok(column.under("abs").infix("<=", Term::word("3.4028235e38"))),
        "i8" => Ok(range(-128, 127)),
        "i16" => Ok(range(-32_768, 32_767)),
        "i32" => Ok(range(-2_147_483_648, 2_147_483_647)),
        "i64" => Ok(range(i64::MIN, u64::MAX / 2)),
        "u8" => Ok(range(0, u8::MAX.into())),
        "u16" => Ok(range(0, u16::MAX.into())),
        "u32" => Ok(range(0, u32::MAX.into())),
        "u64" => Ok(range(0, u64::MAX)),
        _ => Err(format!("the format `{name}` is not known")),
    }
}
