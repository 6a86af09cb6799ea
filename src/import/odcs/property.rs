//! What a property says about its own values.

use super::column_name;
use crate::import::arguments::{boolean, list, member, member_text, members, number, text, value};
use crate::import::check::{Carried, Case, Check, label};
use crate::import::expectations::UNKNOWN;
use crate::import::pattern::{self, Classes};
use crate::import::term::Term;
use crate::import::types;
use crate::syntax::Node;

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
            "logicalTypeOptions" => {
                // Up to version 3.0, a flag makes `minimum` or `maximum` exclusive.
                let is_flag = |key: &str, node| key.starts_with("exclusive") && boolean(node).is_ok();
                for (key, setting) in members(node).filter(|(key, setting)| !is_flag(key, setting)) {
                    let condition = option(&column, key, setting, property);
                    add(setting, key, condition.map(|condition| Case::of_values(&column, condition)));
                }
            }
            "properties" | "items" | "map" => add(node, key, Err("nested properties are not imported".into())),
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
    let is_text = member_text(property, "logicalType") == Some("string");
    match key {
        "minimum" => bound(if is_set("exclusiveMinimum") { ">" } else { ">=" }),
        "maximum" => bound(if is_set("exclusiveMaximum") { "<" } else { "<=" }),
        "exclusiveMinimum" => bound(">"),
        "exclusiveMaximum" => bound("<"),
        "minLength" | "minItems" | "minProperties" => length(">="),
        "maxLength" | "maxItems" | "maxProperties" => length("<="),
        "multipleOf" => Ok(Term::call("mod", [column.clone(), number(setting)?]).infix("=", Term::word(0))),
        "pattern" => Ok(column.matches(pattern::regex(text(setting)?, Classes::Ascii))),
        "format" if is_text && text(setting)? == "uuid" => Ok(column.is("uuid")),
        "format" => Err(format!("the format `{}` is not known", text(setting)?)),
        _ => Err(UNKNOWN.into()),
    }
}
