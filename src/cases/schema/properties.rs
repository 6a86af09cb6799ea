//! The top-level fields that a schema speaks of.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::assertions::asserts;
use super::graph::{Graph, Subschema};

/// Their subschemas judge the same value as the schema that holds them.
const IN_PLACE: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "if", "then", "else"];
/// These judge members whatever their names, or may lead to a schema that does.
const OTHER_MEANS: [&str; 6] = [
    "additionalProperties",
    "patternProperties",
    "propertyNames",
    "unevaluatedProperties",
    "$dynamicRef",
    "$recursiveRef",
];

const ABOUT_LISTS: [&str; 10] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "minContains",
    "maxContains",
    "minItems",
    "maxItems",
    "uniqueItems",
];

/// The names under `properties`, sorted. There are none if a record that has none of them may still be judged.
pub fn top_level(graph: &Graph<'_>) -> Vec<String> {
    let mut names = BTreeSet::new();
    for schema in graph.reached_through(&IN_PLACE) {
        if judges_by_other_means(graph, schema) {
            return Vec::new();
        }
        if let Some(Json::Object(properties)) = schema.json.get("properties") {
            names.extend(properties.keys().cloned());
        }
    }
    names.into_iter().collect()
}

/// Whether all that the schema asserts is about lists, so that any other record is valid under it.
pub fn judges_only_lists(graph: &Graph<'_>) -> bool {
    let mut judges_lists = false;
    for schema in graph.reached_through(&IN_PLACE) {
        for (keyword, ..) in schema.keywords() {
            if IN_PLACE.contains(&keyword) || !asserts(graph, schema, keyword) {
                continue;
            }
            if !ABOUT_LISTS.contains(&keyword) {
                return false;
            }
            judges_lists = true;
        }
    }
    judges_lists
}

fn judges_by_other_means<'d>(graph: &Graph<'d>, schema: &Subschema<'d>) -> bool {
    let refers_to_metaschema = schema.has("$ref") && graph.under(schema, "$ref").is_empty();
    refers_to_metaschema || OTHER_MEANS.iter().any(|keyword| asserts(graph, schema, keyword))
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use crate::cases::schema::Schema;
    use crate::error::Result;
    use crate::syntax::{self, Document, Node};

    fn parse(text: &str) -> Node {
        let document = Arc::new(Document { name: "schema.yaml".into(), text: text.into() });
        syntax::parse(&document).unwrap().unwrap()
    }

    /// Stands for every file that a `$ref` names.
    fn other_file(_: &Path) -> Result<Node> {
        Ok(parse("$defs: {row: {$ref: '#/$defs/base'}, base: {properties: {far: {type: string}}}}"))
    }

    fn properties(text: &str) -> Vec<String> {
        let root = parse(text);
        let compiled = Schema::compile(&root, Path::new("schema.yaml"), String::new(), &root.span, other_file);
        let (schema, _) = compiled.unwrap();
        schema.properties().to_vec()
    }

    #[test]
    fn names_are_top_level_sorted_and_given_once() {
        let schema = "
            properties: {b: {properties: {inner: {type: string}}}, a: {type: string}}
            allOf: [{properties: {a: {minLength: 1}}}]
            $defs: {unused: {properties: {never: {type: string}}}}";
        assert_eq!(properties(schema), ["a", "b"]);
    }

    #[test]
    fn names_are_found_through_combinations_and_conditions() {
        let schema = "
            anyOf: [{properties: {a: {const: 1}}}]
            oneOf: [{properties: {b: {const: 1}}}]
            if: {properties: {c: {const: 1}}}
            then: {properties: {d: {const: 1}}}
            else: {properties: {e: {const: 1}}}";
        assert_eq!(properties(schema), ["a", "b", "c", "d", "e"]);
    }

    #[test]
    fn names_are_found_through_references() {
        assert_eq!(properties("$ref: 'other.yaml#/$defs/row'"), ["far"]);
        assert_eq!(properties("{$ref: '#row', $defs: {r: {$anchor: row, properties: {a: {const: 1}}}}}"), ["a"]);
        assert_eq!(properties("properties: {next: {$ref: '#'}, n: {type: integer}}"), ["n", "next"]);
    }

    #[test]
    fn there_are_none_if_other_members_are_judged() {
        let others = [
            "patternProperties: {'^f_': {type: number}}",
            "additionalProperties: false",
            "unevaluatedProperties: {type: string}",
            "allOf: [{propertyNames: {maxLength: 3}}]",
            "$ref: 'https://json-schema.org/draft/2020-12/schema'",
        ];
        for other in others {
            assert_eq!(properties(&format!("properties: {{a: {{const: 1}}}}\n{other}")), [""; 0], "{other}");
        }
    }

    #[test]
    fn allowing_other_members_or_judging_nested_ones_keeps_the_names() {
        assert_eq!(properties("{properties: {a: {const: 1}}, additionalProperties: true}"), ["a"]);
        assert_eq!(properties("{properties: {a: {const: 1}}, unevaluatedProperties: {title: Any}}"), ["a"]);
        assert_eq!(properties("properties: {a: {additionalProperties: false}}"), ["a"]);
    }
}
