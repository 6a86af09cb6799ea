//! Reads the arguments of a check, and knows which of them nobody read.

use std::sync::LazyLock;

use regex::Regex;

use super::check::Carried;
use super::term::Term;
use crate::syntax::{Content, Node};

pub struct Arguments<'n> {
    unread: Vec<(&'n str, &'n Node)>,
}

impl<'n> Arguments<'n> {
    pub fn of(node: Option<&'n Node>) -> Carried<Arguments<'n>> {
        let mut arguments = Arguments { unread: Vec::new() };
        arguments.add(node)?;
        Ok(arguments)
    }

    /// Takes in the keys of another mapping. A key whose value is null counts as not given.
    pub fn add(&mut self, node: Option<&'n Node>) -> Carried<()> {
        let Some(node) = node.filter(|node| !is_null(node)) else { return Ok(()) };
        if !matches!(node.content, Content::Map(_)) {
            return Err("its arguments are not keys and values".into());
        }
        for (name, value) in members(node).filter(|(_, value)| !is_null(value)) {
            if self.has(name) {
                return Err(format!("`{name}` is given twice"));
            }
            self.unread.push((name, value));
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.unread.iter().any(|(given, _)| *given == name)
    }

    pub fn take(&mut self, name: &str) -> Option<&'n Node> {
        let at = self.unread.iter().position(|(given, _)| *given == name)?;
        Some(self.unread.remove(at).1)
    }

    pub fn optional<T>(&mut self, name: &str, read: impl FnOnce(&'n Node) -> Carried<T>) -> Carried<Option<T>> {
        self.take(name).map(read).transpose().map_err(|reason| format!("`{name}`: {reason}"))
    }

    pub fn required<T>(&mut self, name: &str, read: impl FnOnce(&'n Node) -> Carried<T>) -> Carried<T> {
        self.optional(name, read)?.ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn flag(&mut self, name: &str, default: bool) -> Carried<bool> {
        Ok(self.optional(name, boolean)?.unwrap_or(default))
    }

    /// For arguments that cannot change a verdict.
    pub fn ignore(&mut self, names: &[&str]) {
        self.unread.retain(|(given, _)| !names.contains(given));
    }

    /// An argument that nobody read might change the verdict.
    pub fn finish(&self) -> Carried<()> {
        self.unread.first().map_or(Ok(()), |(name, _)| Err(format!("the argument `{name}` is not understood")))
    }
}

/// The keys and values of a mapping. Anything else has none.
pub fn members(node: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let entries = node.entries().unwrap_or_default();
    entries.iter().filter_map(|(key, value)| Some((key.text().ok()?, value)))
}

pub fn member<'n>(node: &'n Node, name: &str) -> Option<&'n Node> {
    members(node).find(|(key, value)| *key == name && !is_null(value)).map(|(_, value)| value)
}

pub fn member_text<'n>(node: &'n Node, name: &str) -> Option<&'n str> {
    member(node, name)?.text().ok()
}

pub fn member_items<'n>(node: &'n Node, name: &str) -> &'n [Node] {
    member(node, name).map_or(&[], Node::items)
}

/// The text of a scalar that has no quotes.
pub fn plain(node: &Node) -> Option<&str> {
    match &node.content {
        Content::Scalar { text, plain: true } => Some(text),
        _ => None,
    }
}

pub fn is_null(node: &Node) -> bool {
    matches!(plain(node), Some("" | "~" | "null" | "Null" | "NULL"))
}

pub fn is_number(text: &str) -> bool {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?$").expect("the pattern is valid")
    });
    NUMBER.is_match(text)
}

pub fn text(node: &Node) -> Carried<&str> {
    match &node.content {
        Content::Scalar { text, .. } if ["{{", "{%", "${"].iter().any(|mark| text.contains(mark)) => {
            Err(format!("`{text}` is a template, whose value is not in the file"))
        }
        Content::Scalar { text, .. } => Ok(text),
        _ if member(node, "$PARAMETER").is_some() => Err("it is a parameter, whose value is not in the file".into()),
        _ => Err("it is not a single value".into()),
    }
}

pub fn boolean(node: &Node) -> Carried<bool> {
    let word = plain(node).unwrap_or_default().to_lowercase();
    word.parse().map_err(|_| "it is neither true nor false".into())
}

pub fn numeral(text: &str) -> Carried<Term> {
    if is_number(text) { Ok(Term::word(text)) } else { Err(format!("`{text}` is not a plain number")) }
}

pub fn number(node: &Node) -> Carried<Term> {
    numeral(text(node)?)
}

pub fn field(node: &Node) -> Carried<Term> {
    text(node).map(Term::field)
}

/// A number, a boolean or a text.
pub fn value(node: &Node) -> Carried<Term> {
    let written = text(node)?;
    if plain(node).is_none() {
        return Ok(Term::Text(written.to_owned()));
    }
    if let Ok(truth) = boolean(node) {
        return Ok(Term::word(truth));
    }
    if is_number(written) {
        return Ok(Term::word(written));
    }
    // Versions of YAML disagree about `010` and `1_000`.
    let is_doubtful = written.replace('_', "").parse::<f64>().is_ok() || written.starts_with("0x") || is_null(node);
    if is_doubtful {
        return Err(format!("`{written}` has more than one reading"));
    }
    Ok(Term::Text(written.to_owned()))
}

/// Reads each item of a list that is not empty.
pub fn list<'n, T>(node: &'n Node, read: impl FnMut(&'n Node) -> Carried<T>) -> Carried<Vec<T>> {
    match &node.content {
        Content::List(items) if items.is_empty() => Err("the list is empty".into()),
        Content::List(items) => items.iter().map(read).collect(),
        _ => text(node).and(Err("it is not a list".into())),
    }
}

pub fn names(node: &Node) -> Carried<Vec<String>> {
    list(node, |item| text(item).map(str::to_owned))
}

pub fn values(node: &Node) -> Carried<Vec<Term>> {
    list(node, value)
}

/// For a tool in which a null among the values changes nothing.
pub fn values_without_null(node: &Node) -> Carried<Vec<Term>> {
    let items = list(node, |item| if is_null(item) { Ok(None) } else { value(item).map(Some) })?;
    let values: Vec<Term> = items.into_iter().flatten().collect();
    if values.is_empty() { Err("the list holds only null".into()) } else { Ok(values) }
}
