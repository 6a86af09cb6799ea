//! Refuses what JSON Schema allows but would give a false pass: a schema that cannot fail, or an assertion in it that
//! has no effect.

use jsonschema::Draft;
use serde_json::Value as Json;

use super::assertions::asserts;
use super::dialects;
use super::graph::{Graph, Subschema};
use super::vocabulary::{self, TYPES};
use crate::syntax::{Invalid, Node};

const OWN_KEYWORDS: &str = "a keyword of your own starts with `x-`";
/// Annotations whose values are free to look like schemas.
const HOLD_ANYTHING: [&str; 7] =
    ["default", "defaultSnippets", "discriminator", "errorMessage", "errorMessages", "example", "examples"];
/// These make one schema of several parts.
const COMBINING: [&str; 3] = ["$ref", "allOf", "anyOf"];

pub fn check(graph: &Graph<'_>) -> Result<(), Invalid> {
    for schema in graph.subschemas() {
        refuse_other_tool(graph, schema)?;
        for (keyword, key, value) in schema.keywords() {
            if keyword.starts_with("x-") || HOLD_ANYTHING.contains(&keyword) {
                continue;
            }
            refuse_other_dialect(graph, keyword, key, value)?;
            refuse_ignored(graph, schema, keyword, key)?;
            refuse_unknown(graph, schema, keyword, key, value)?;
        }
    }
    refuse_no_assertion(graph)
}

fn refuse_other_tool<'d>(graph: &Graph<'d>, schema: &Subschema<'d>) -> Result<(), Invalid> {
    let Some((what, advice)) = dialects::other_tool(schema.json) else { return Ok(()) };
    // Avro and Spark have a `type` too.
    let asserts_something = schema.keywords().any(|(keyword, ..)| keyword != "type" && asserts(graph, schema, keyword));
    if asserts_something {
        return Ok(());
    }
    Err(schema.node.span.error(format!("this is no JSON Schema, but {what}")).help(advice))
}

fn refuse_other_dialect(graph: &Graph<'_>, keyword: &str, key: &Node, value: &Json) -> Result<(), Invalid> {
    let Some(advice) = dialects::advice(keyword, value) else { return Ok(()) };
    if holds_a_target(graph, value) {
        return Ok(());
    }
    let written = if value.is_boolean() { format!("{keyword}: {value}") } else { keyword.to_owned() };
    let message = format!("`{written}` is not JSON Schema, so it would not be checked");
    Err(key.span.error(message).help(format!("{advice}; {OWN_KEYWORDS}")))
}

/// Refuses an assertion of JSON Schema that has no effect in this draft or at this place.
fn refuse_ignored<'d>(graph: &Graph<'d>, schema: &Subschema<'d>, keyword: &str, key: &Node) -> Result<(), Invalid> {
    let is_lone_condition = keyword == "if" && !condition_has_effect(graph, schema);
    if !is_lone_condition && !asserts(graph, schema, keyword) {
        return Ok(());
    }
    // Draft 7 checks these, but they are written to describe.
    if vocabulary::is_annotation(keyword) {
        return Ok(());
    }
    let has_tuple = schema.json.get("items").is_some_and(Json::is_array);
    let (place, advice) = match keyword {
        "contentSchema" => ("in every draft", "check the text in a case with `each` and `json(FIELD)`"),
        "$recursiveRef" if schema.draft != Draft::Draft201909 => ("outside draft 2019-09", "write `$ref`"),
        _ if !schema.draft.is_known_keyword(keyword) => (
            under_draft(schema.draft),
            "declare a draft that has it, as in `$schema: https://json-schema.org/draft/2020-12/schema`",
        ),
        _ if keyword != "$ref" && schema.has("$ref") && schema.draft <= Draft::Draft7 => {
            ("beside `$ref` in drafts up to 7", "write `allOf: [{$ref: …}]` in place of the `$ref`")
        }
        "if" if is_lone_condition => ("without `then` or `else`", "add `then` beside it"),
        "then" | "else" if !schema.has("if") => ("without `if`", "add `if` beside it"),
        "minContains" | "maxContains" if !schema.has("contains") => ("without `contains`", "add `contains` beside it"),
        "additionalItems" if !has_tuple => ("unless `items` is a list", "remove it, or write `items` or `maxItems`"),
        _ => return Ok(()),
    };
    Err(key.span.error(format!("`{keyword}` is ignored {place}, so it would not be checked")).help(advice))
}

/// Even with no branch, `if` marks what it looked at as evaluated.
fn condition_has_effect(graph: &Graph<'_>, schema: &Subschema<'_>) -> bool {
    let judges_unevaluated =
        |other: &Subschema<'_>| other.has("unevaluatedItems") || other.has("unevaluatedProperties");
    schema.has("then") || schema.has("else") || graph.subschemas().iter().any(judges_unevaluated)
}

fn under_draft(draft: Draft) -> &'static str {
    match draft {
        Draft::Draft4 => "under draft 4",
        Draft::Draft6 => "under draft 6",
        Draft::Draft7 => "under draft 7",
        Draft::Draft201909 => "under draft 2019-09",
        _ => "under this draft",
    }
}

/// Refuses a misspelt keyword, and a field's name that stands where a keyword belongs.
fn refuse_unknown(
    graph: &Graph<'_>,
    schema: &Subschema<'_>,
    keyword: &str,
    key: &Node,
    value: &Json,
) -> Result<(), Invalid> {
    if vocabulary::holds_schemas(keyword) || vocabulary::is_constraint(keyword) || holds_a_target(graph, value) {
        return Ok(());
    }
    // Annotations come this far because `id` and `name` are common fields too.
    let near = if vocabulary::is_annotation(keyword) { None } else { vocabulary::near_miss(keyword) };
    let is_field = is_forgotten_property(schema, keyword, value);
    match near {
        Some(near) if !is_field || vocabulary::holds_schemas(near) => {
            let message = format!("unknown schema keyword `{keyword}`; did you mean `{near}`?");
            Err(key.span.error(message).help(OWN_KEYWORDS))
        }
        _ if is_field => {
            let message = format!("`{keyword}` is not under `properties`, so it would not be checked");
            Err(key.span.error(message).help(format!("write `properties: {{{keyword}: {{type: …}}}}`; {OWN_KEYWORDS}")))
        }
        _ => Ok(()),
    }
}

fn is_forgotten_property(schema: &Subschema<'_>, keyword: &str, value: &Json) -> bool {
    if dialects::is_api_document(schema.json) {
        return false;
    }
    if value.is_object() {
        return looks_like_a_schema(value);
    }
    // The shorthand `amount: number`, but not a hint for a code generator such as `javaType: string`.
    let may_be_object = schema.json["type"] == "object" || !schema.can_fail;
    let is_hint = keyword.ends_with("Type") || matches!(keyword, "title" | "description");
    names_a_type(value) && may_be_object && !schema.has("properties") && !is_hint
}

/// Also looks further down, since `properties` may have been forgotten on several levels.
fn looks_like_a_schema(value: &Json) -> bool {
    let Some(members) = value.as_object() else { return false };
    members.iter().any(|(key, inner)| {
        let is_ours = vocabulary::is_constraint(key) || vocabulary::holds_schemas(key);
        is_ours || dialects::advice(key, inner).is_some() || looks_like_a_schema(inner)
    })
}

fn names_a_type(value: &Json) -> bool {
    match value {
        Json::String(name) => TYPES.contains(&name.as_str()),
        Json::Array(names) => names.iter().any(names_a_type),
        _ => false,
    }
}

/// Whether a `$ref` leads to this value or into it, which makes it a place for definitions, as `components` is.
fn holds_a_target(graph: &Graph<'_>, value: &Json) -> bool {
    if graph.contains(value) {
        return true;
    }
    match value {
        Json::Object(members) => members.values().any(|inner| holds_a_target(graph, inner)),
        Json::Array(items) => items.iter().any(|inner| holds_a_target(graph, inner)),
        _ => false,
    }
}

fn refuse_no_assertion(graph: &Graph<'_>) -> Result<(), Invalid> {
    let parts = graph.reached_through(&COMBINING);
    let any_has = |keyword| parts.iter().any(|part| part.has(keyword));
    // `type: object` holds for any row of a table, so it does not make up for what was meant to follow it.
    let has_only_preamble = !parts.iter().any(|part| asserts_more_than_preamble(graph, part));
    let mut keywords = parts.iter().flat_map(|part| part.keywords());
    let properties = keywords.find(|(keyword, ..)| *keyword == "properties");
    if has_only_preamble && let Some((_, key, _)) = properties {
        let error = key.span.error("these `properties` assert nothing, so the case could not fail");
        return Err(error.help("give each a `type` or another constraint, or list the names under `required`"));
    }
    let has_unused_definitions = (any_has("$defs") || any_has("definitions")) && !any_has("$ref");
    let advice = if has_only_preamble && has_unused_definitions {
        "a definition applies only where `$ref` names it, as in `$ref: '#/$defs/NAME'`"
    } else if graph.root().can_fail {
        return Ok(());
    } else if any_has("anyOf") {
        "every branch of `anyOf` must assert something, since one that holds is enough"
    } else {
        "write what a record must be, as in `{required: [id], properties: {id: {type: integer}}}`"
    };
    Err(graph.root().node.span.error("this schema asserts nothing, so the case could not fail").help(advice))
}

/// Whether the part itself asserts more than `type: object`.
fn asserts_more_than_preamble<'d>(graph: &Graph<'d>, part: &Subschema<'d>) -> bool {
    if !part.json.is_object() {
        return part.can_fail;
    }
    part.keywords().any(|(keyword, _, value)| {
        let is_preamble = keyword == "type" && value == "object";
        let leads_to_parts = COMBINING.contains(&keyword) && !graph.under(part, keyword).is_empty();
        !is_preamble && !leads_to_parts && asserts(graph, part, keyword)
    })
}
