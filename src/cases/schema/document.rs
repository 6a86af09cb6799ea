//! A schema's YAML tree: its JSON form, and the places in it.

use serde_json::Value as Json;

use super::keywords::ExactNumbers;
use crate::syntax::{Content, Invalid, Node};
use crate::value::Number;

pub fn to_json(node: &Node, exact: &ExactNumbers) -> Result<Json, Invalid> {
    match &node.content {
        Content::Scalar { text, plain: true } => plain_scalar(text, exact).map_err(|message| node.span.error(message)),
        Content::Scalar { text, .. } => Ok(text.as_str().into()),
        Content::List(items) => items.iter().map(|item| to_json(item, exact)).collect(),
        Content::Map(entries) => {
            entries.iter().map(|(key, value)| Ok((key.string()?, to_json(value, exact)?))).collect()
        }
    }
}

/// Types a scalar as YAML 1.2 does, in which `no` and `NO` are text.
fn plain_scalar(text: &str, exact: &ExactNumbers) -> Result<Json, &'static str> {
    let in_radix = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Ok(Json::Null),
        "true" | "True" | "TRUE" => return Ok(true.into()),
        "false" | "False" | "FALSE" => return Ok(false.into()),
        _ => {}
    }
    let Some(number) = Number::parse(text) else {
        let integer = in_radix("0x", 16).or(in_radix("0o", 8));
        return Ok(integer.map_or_else(|| text.into(), Json::from));
    };
    if let Ok(integer) = text.parse::<i64>() {
        return Ok(integer.into());
    }
    if let Ok(integer) = text.parse::<u64>() {
        return Ok(integer.into());
    }
    exact.stand_in_for(number).map(Json::from)
}

/// The names and positions in a JSON Pointer.
pub fn tokens(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~"))
}

/// The node that a JSON Pointer leads to, or the last one on the way.
pub fn find<'n>(root: &'n Node, pointer: &str) -> &'n Node {
    let mut node = root;
    for token in tokens(pointer) {
        let Some(next) = child(node, &token) else { break };
        node = next;
    }
    node
}

fn child<'n>(node: &'n Node, token: &str) -> Option<&'n Node> {
    match &node.content {
        Content::List(items) => items.get(token.parse::<usize>().ok()?),
        Content::Map(entries) => {
            let (_, value) = entries.iter().find(|(key, _)| key.text().is_ok_and(|key| key == token))?;
            Some(value)
        }
        Content::Scalar { .. } => None,
    }
}

pub fn words(node: &Node) -> Vec<String> {
    match &node.content {
        Content::Scalar { text, .. } => vec![text.clone()],
        Content::List(items) => items.iter().flat_map(words).collect(),
        Content::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).flat_map(words).collect(),
    }
}
