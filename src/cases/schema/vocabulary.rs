//! The keywords of JSON Schema, over all drafts.

use crate::syntax::nearest;

/// Each holds a schema, or a list of them.
#[rustfmt::skip]
pub const HOLD_SCHEMAS: [&str; 16] = [
    "additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if", "items",
    "not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
];
pub const HOLD_NAMED_SCHEMAS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];
/// These constrain a value and hold no schema.
#[rustfmt::skip]
const CONSTRAINTS: [&str; 24] = [
    "$dynamicRef", "$recursiveRef", "$ref", "const", "dependentRequired", "enum", "exclusiveMaximum",
    "exclusiveMinimum", "format", "maxContains", "maxItems", "maxLength", "maxProperties", "maximum", "minContains",
    "minItems", "minLength", "minProperties", "minimum", "multipleOf", "pattern", "required", "type", "uniqueItems",
];
/// Annotations and identifiers.
#[rustfmt::skip]
const ANNOTATIONS: [&str; 19] = [
    "$anchor", "$comment", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema", "$vocabulary", "contentEncoding",
    "contentMediaType", "default", "deprecated", "description", "example", "examples", "id", "name", "readOnly",
    "title", "writeOnly",
];
pub const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

pub fn holds_schemas(keyword: &str) -> bool {
    HOLD_SCHEMAS.contains(&keyword) || HOLD_NAMED_SCHEMAS.contains(&keyword)
}

pub fn is_constraint(keyword: &str) -> bool {
    CONSTRAINTS.contains(&keyword)
}

pub fn is_annotation(keyword: &str) -> bool {
    ANNOTATIONS.contains(&keyword)
}

/// The keyword that an unknown `name` most likely misspells.
pub fn near_miss(name: &str) -> Option<&'static str> {
    let keywords = [&HOLD_SCHEMAS[..], &HOLD_NAMED_SCHEMAS, &CONSTRAINTS, &ANNOTATIONS].concat();
    // Every short word is near `if` and `id`.
    let candidates = keywords.into_iter().filter(|keyword| keyword.len() > 2);
    let near = nearest(name, candidates)?;
    let distance = strsim::osa_distance(&near.to_lowercase(), &name.to_lowercase());
    (distance <= 2).then_some(near)
}
