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
