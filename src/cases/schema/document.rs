//! A schema's YAML tree: its JSON form, and the typing errors that JSON Schema would let through.

use serde_json::Value as Json;

use super::keywords::ExactNumbers;
use crate::syntax::{Content, Invalid, Node, nearest};
use crate::value::Number;

#[rustfmt::skip]
const HOLD_SCHEMAS: [&str; 16] = [
    "additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if", "items",
    "not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
];
const HOLD_NAMED_SCHEMAS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];
#[rustfmt::skip]
const HOLD_VALUES: [&str; 43] = [
    "$anchor", "$comment", "$dynamicAnchor", "$dynamicRef", "$id", "$recursiveAnchor", "$recursiveRef", "$ref",
    "$schema", "$vocabulary", "const", "contentEncoding", "contentMediaType", "default", "dependentRequired",
    "deprecated", "description", "enum", "example", "examples", "exclusiveMaximum", "exclusiveMinimum", "format",
    "id", "maxContains", "maxItems", "maxLength", "maxProperties", "maximum", "minContains", "minItems", "minLength",
    "minProperties", "minimum", "multipleOf", "pattern", "readOnly", "required", "title", "type", "uniqueItems",
    "writeOnly", "name",
];
/// Names from other schema languages, which are too far from ours to count as misspellings.
const FOREIGN: [(&str, &str); 4] =
    [("min", "minimum"), ("max", "maximum"), ("regex", "pattern"), ("require", "required")];

pub fn to_json(schema: &Node, exact: &ExactNumbers) -> Result<Json, Invalid> {
    refuse_near_misses(schema)?;
    convert(schema, exact)
}

fn refuse_near_misses(schema: &Node) -> Result<(), Invalid> {
    for (key, value) in schema.entries().unwrap_or_default() {
        let keyword = key.text()?;
        if HOLD_SCHEMAS.contains(&keyword) {
            value.items().iter().try_for_each(refuse_near_misses)?;
        } else if HOLD_NAMED_SCHEMAS.contains(&keyword) {
            value.entries().unwrap_or_default().iter().try_for_each(|(_, inner)| refuse_near_misses(inner))?;
        } else if !HOLD_VALUES.contains(&keyword) && !keyword.starts_with("x-") {
            let known =
                HOLD_SCHEMAS.into_iter().chain(HOLD_NAMED_SCHEMAS).chain(HOLD_VALUES).filter(|known| known.len() > 2);
            let foreign = FOREIGN.iter().find(|(name, _)| *name == keyword).map(|(_, ours)| *ours);
            let is_close = |near: &&str| strsim::osa_distance(&near.to_lowercase(), &keyword.to_lowercase()) <= 2;
            if let Some(near) = foreign.or(nearest(keyword, known).filter(is_close)) {
                let error = key.span.error(format!("unknown schema keyword `{keyword}`; did you mean `{near}`?"));
                return Err(error.help("a keyword of your own starts with `x-`"));
            }
        }
    }
    Ok(())
}

fn convert(node: &Node, exact: &ExactNumbers) -> Result<Json, Invalid> {
    match &node.content {
        Content::Scalar { text, plain: true } => plain_scalar(text, exact).map_err(|message| node.span.error(message)),
        Content::Scalar { text, .. } => Ok(text.as_str().into()),
        Content::List(items) => items.iter().map(|item| convert(item, exact)).collect(),
        Content::Map(entries) => {
            entries.iter().map(|(key, value)| Ok((key.string()?, convert(value, exact)?))).collect()
        }
    }
}

/// Types a scalar as YAML 1.2 does, in which `no` and `NO` are text.
fn plain_scalar(text: &str, exact: &ExactNumbers) -> Result<Json, &'static str> {
    let in_radix = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    Ok(match (text, Number::parse(text)) {
        ("" | "~" | "null" | "Null" | "NULL", _) => Json::Null,
        ("true" | "True" | "TRUE", _) => true.into(),
        ("false" | "False" | "FALSE", _) => false.into(),
        (_, None) => in_radix("0x", 16).or(in_radix("0o", 8)).map_or_else(|| text.into(), Json::from),
        (_, Some(number)) => match (text.parse::<i64>(), text.parse::<u64>()) {
            (Ok(integer), _) => integer.into(),
            (_, Ok(integer)) => integer.into(),
            _ => exact.stand_in_for(number)?.into(),
        },
    })
}

/// The names and positions in a JSON Pointer.
pub fn tokens(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~"))
}

/// The node that a JSON Pointer leads to, or the last one on the way.
pub fn find<'n>(root: &'n Node, pointer: &str) -> &'n Node {
    let child = |node: &'n Node, token: String| match &node.content {
        Content::List(items) => items.get(token.parse::<usize>().ok()?),
        Content::Map(entries) => {
            entries.iter().find(|(key, _)| key.text().is_ok_and(|key| key == token)).map(|(_, value)| value)
        }
        Content::Scalar { .. } => None,
    };
    tokens(pointer).try_fold(root, |node, token| child(node, token).ok_or(node)).unwrap_or_else(|last| last)
}

pub fn words(node: &Node) -> Vec<String> {
    match &node.content {
        Content::Scalar { text, .. } => vec![text.clone()],
        Content::List(items) => items.iter().flat_map(words).collect(),
        Content::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).flat_map(words).collect(),
    }
}
