//! Every subschema that a schema holds or refers to, with its place in the files.

use std::collections::HashMap;
use std::sync::Arc;

use jsonschema::{Draft, ReferencingError, Registry, Uri};
use serde_json::Value as Json;

use super::assertions;
use super::keywords::ExactNumbers;
use super::local_files::{LocalFiles, Referred};
use super::source::WrittenSchema;
use super::vocabulary::{HOLD_NAMED_SCHEMAS, HOLD_SCHEMAS};
use crate::error::Result;
use crate::syntax::{Content, Node};

/// A schema's files, indexed by the library so that a `$ref` leads where it does for the validator.
pub struct Documents<'s> {
    source: &'s WrittenSchema<'s>,
    registry: Registry<'s>,
    base_uri: Uri<String>,
    referred: Vec<Referred>,
}

impl<'s> Documents<'s> {
    pub fn load(source: &'s WrittenSchema<'s>) -> Result<Documents<'s>> {
        let invalid = |error: ReferencingError| source.root.span.error(format!("invalid schema: {error}"));
        let base_uri = jsonschema::uri::from_str(&source.base_uri).map_err(invalid)?;
        let draft = Draft::default().detect(&source.json);
        let files = LocalFiles::new(source.read, source.home.clone(), ExactNumbers::default());
        let builder = Registry::new().retriever(files.clone()).draft(draft);
        let builder = builder.add(&source.base_uri, draft.create_resource_ref(&source.json)).map_err(invalid)?;
        let registry = builder.prepare();
        // A file that cannot be read is the better explanation, so its error comes first.
        let referred = files.take_referred()?;
        Ok(Documents { source, registry: registry.map_err(invalid)?, base_uri, referred })
    }
}

pub struct Subschema<'d> {
    pub node: &'d Node,
    pub json: &'d Json,
    pub draft: Draft,
    /// Whether some value may be invalid under it.
    pub can_fail: bool,
    base_uri: Arc<Uri<String>>,
    /// Positions in the graph, each with the keyword that leads there. A `$ref` to a metaschema has none.
    children: Vec<(&'d str, usize)>,
}

impl<'d> Subschema<'d> {
    /// Each keyword with its place and its value.
    pub fn keywords(&self) -> impl Iterator<Item = (&'d str, &'d Node, &'d Json)> + use<'d> {
        let written = self.node.entries().unwrap_or_default();
        let members = self.json.as_object().into_iter().flatten();
        members.zip(written).map(|((keyword, value), (key, _))| (keyword.as_str(), key, value))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.json.get(keyword).is_some()
    }
}

pub struct Graph<'d> {
    /// The root comes first.
    subschemas: Vec<Subschema<'d>>,
    /// By the address of the JSON, since that is all that the library gives for a `$ref`.
    positions: HashMap<*const Json, usize>,
    nodes: HashMap<*const Json, &'d Node>,
}

impl<'d> Graph<'d> {
    pub fn new(documents: &'d Documents<'d>) -> Graph<'d> {
        let Documents { source, registry, base_uri, referred } = documents;
        let mut graph = Graph { subschemas: Vec::new(), positions: HashMap::new(), nodes: HashMap::new() };
        graph.note_places(&source.json, source.root);
        for file in referred {
            if let Ok(resolved) = registry.resolver(file.uri.clone()).lookup("") {
                graph.note_places(resolved.contents(), &file.root);
            }
        }
        graph.add_embedded(registry, &source.json, Draft::default(), base_uri);
        let mut next = 0;
        while next < graph.subschemas.len() {
            graph.add_children(registry, next);
            next += 1;
        }
        graph.mark_those_that_can_fail();
        graph
    }

    pub fn root(&self) -> &Subschema<'d> {
        &self.subschemas[0]
    }

    pub fn subschemas(&self) -> &[Subschema<'d>] {
        &self.subschemas
    }

    pub fn contains(&self, json: &Json) -> bool {
        self.positions.contains_key(&std::ptr::from_ref(json))
    }

    /// The subschemas that `keyword` holds or refers to.
    pub fn under(&self, parent: &Subschema<'d>, keyword: &str) -> Vec<&Subschema<'d>> {
        let children = parent.children.iter().filter(|(own, _)| *own == keyword);
        children.map(|(_, position)| &self.subschemas[*position]).collect()
    }

    /// The root, and all that these keywords alone lead to.
    pub fn reached_through(&self, keywords: &[&str]) -> Vec<&Subschema<'d>> {
        let mut reached = Vec::new();
        let mut is_seen = vec![false; self.subschemas.len()];
        let mut waiting = vec![0];
        while let Some(position) = waiting.pop() {
            if is_seen[position] {
                continue;
            }
            is_seen[position] = true;
            let subschema = &self.subschemas[position];
            let children = subschema.children.iter().filter(|(keyword, _)| keywords.contains(keyword));
            waiting.extend(children.map(|(_, child)| child));
            reached.push(subschema);
        }
        reached
    }

    fn note_places(&mut self, json: &'d Json, node: &'d Node) {
        self.nodes.insert(json, node);
        match (json, &node.content) {
            (Json::Array(values), Content::List(items)) => {
                for (value, item) in values.iter().zip(items) {
                    self.note_places(value, item);
                }
            }
            (Json::Object(members), Content::Map(entries)) => {
                for (value, (_, written)) in members.values().zip(entries) {
                    self.note_places(value, written);
                }
            }
            _ => {}
        }
    }

    fn add_children(&mut self, registry: &'d Registry<'d>, position: usize) {
        let Subschema { json, draft, .. } = self.subschemas[position];
        let base_uri = self.subschemas[position].base_uri.clone();
        let mut children = Vec::new();
        let Some(members) = json.as_object() else { return };
        for (keyword, value) in members {
            if keyword == "$ref"
                && let Some(target) = self.add_target(registry, value, &base_uri)
            {
                children.push(("$ref", target));
            }
            for embedded in embedded_in(keyword, value) {
                if let Some(child) = self.add_embedded(registry, embedded, draft, &base_uri) {
                    children.push((keyword.as_str(), child));
                }
            }
        }
        self.subschemas[position].children = children;
    }

    fn add_target(&mut self, registry: &'d Registry<'d>, reference: &Json, base_uri: &Uri<String>) -> Option<usize> {
        let resolved = registry.resolver(base_uri.clone()).lookup(reference.as_str()?).ok()?;
        let (json, resolver, draft) = resolved.into_inner();
        self.add(json, draft.detect(json), resolver.base_uri())
    }

    /// Adds a schema that may set a draft and a base of its own, with `$schema` and `$id`.
    fn add_embedded(
        &mut self,
        registry: &Registry<'_>,
        json: &'d Json,
        outer_draft: Draft,
        outer_uri: &Uri<String>,
    ) -> Option<usize> {
        let draft = outer_draft.detect(json);
        let outer = registry.resolver(outer_uri.clone());
        let inner = outer.in_subresource(draft.create_resource_ref(json)).unwrap_or(outer);
        self.add(json, draft, inner.base_uri())
    }

    /// The position of this subschema, if it lies in one of the files.
    fn add(&mut self, json: &'d Json, draft: Draft, base_uri: Arc<Uri<String>>) -> Option<usize> {
        let address = std::ptr::from_ref(json);
        let node = self.nodes.get(&address)?;
        let end = self.subschemas.len();
        let position = *self.positions.entry(address).or_insert(end);
        if position == end {
            self.subschemas.push(Subschema { node, json, draft, can_fail: false, base_uri, children: Vec::new() });
        }
        Some(position)
    }

    /// Repeats until nothing changes, because references can form cycles. A cycle alone asserts nothing.
    fn mark_those_that_can_fail(&mut self) {
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for position in (0..self.subschemas.len()).rev() {
                let subschema = &self.subschemas[position];
                if !subschema.can_fail && assertions::can_fail(self, subschema) {
                    self.subschemas[position].can_fail = true;
                    has_changed = true;
                }
            }
        }
    }
}

/// The schemas that are written out under a keyword.
fn embedded_in<'j>(keyword: &str, value: &'j Json) -> Vec<&'j Json> {
    let mut embedded: Vec<&Json> = match value {
        Json::Object(named) if HOLD_NAMED_SCHEMAS.contains(&keyword) => named.values().collect(),
        Json::Array(listed) if HOLD_SCHEMAS.contains(&keyword) => listed.iter().collect(),
        _ if HOLD_SCHEMAS.contains(&keyword) => vec![value],
        _ => Vec::new(),
    };
    if keyword == "dependencies" {
        // A list there is one of names.
        embedded.retain(|schema| !schema.is_array());
    }
    embedded
}
