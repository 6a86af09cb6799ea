//! Whether a schema can fail. In doubt it can, so that no schema that asserts something is refused.

use jsonschema::Draft;
use serde_json::Value as Json;

use super::formats;
use super::graph::{Graph, Subschema};
use super::vocabulary::{self, TYPES};

/// Goes by what the graph knows so far of the subschemas below.
pub fn can_fail<'d>(graph: &Graph<'d>, schema: &Subschema<'d>) -> bool {
    match schema.json {
        Json::Bool(allows_all) => !allows_all,
        Json::Object(members) => {
            // These two have their effect through `if`.
            let mut keywords = members.keys().filter(|keyword| *keyword != "then" && *keyword != "else");
            keywords.any(|keyword| asserts(graph, schema, keyword))
        }
        // No schema at all. Compiling says so.
        _ => true,
    }
}

/// Whether the schema has this keyword with a value that rules something out, were the keyword applied.
pub fn asserts<'d>(graph: &Graph<'d>, schema: &Subschema<'d>, keyword: &str) -> bool {
    let Some(value) = schema.json.get(keyword) else { return false };
    let children = graph.under(schema, keyword);
    let any_can_fail = |keyword| graph.under(schema, keyword).iter().any(|child| child.can_fail);
    match keyword {
        "$defs" | "definitions" => false,
        "$ref" | "anyOf" => children.iter().all(|child| child.can_fail),
        "oneOf" => children.len() != 1 || any_can_fail("oneOf"),
        "not" => *value != false,
        "if" => {
            let can_hold = *value != false;
            (can_hold && any_can_fail("then")) || (any_can_fail("if") && any_can_fail("else"))
        }
        "contains" => !schema.json.get("minContains").is_some_and(is_zero),
        "dependencies" | "dependentRequired" => lists_a_name(value) || any_can_fail(keyword),
        "minContains" | "minItems" | "minLength" | "minProperties" => !is_zero(value),
        "required" => !value.as_array().is_some_and(Vec::is_empty),
        "format" => !value.as_str().is_some_and(formats::is_hint),
        "uniqueItems" => *value != false,
        "pattern" => *value != "" && *value != ".*",
        "type" => !lists_every_type(value),
        "contentEncoding" | "contentMediaType" => schema.draft == Draft::Draft7,
        _ => vocabulary::is_constraint(keyword) || any_can_fail(keyword),
    }
}

fn is_zero(value: &Json) -> bool {
    value.as_f64() == Some(0.0)
}

fn lists_a_name(dependencies: &Json) -> bool {
    let Some(dependencies) = dependencies.as_object() else { return false };
    dependencies.values().filter_map(Json::as_array).any(|names| !names.is_empty())
}

fn lists_every_type(value: &Json) -> bool {
    let Some(listed) = value.as_array() else { return false };
    // Every integer is a number.
    let mut needed = TYPES.into_iter().filter(|name| *name != "integer");
    needed.all(|name| listed.contains(&name.into()))
}
