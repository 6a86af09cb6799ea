//! A YAML mapping whose keys are all known.

use super::{Invalid, Node, Span, unknown};

pub struct Mapping<'n> {
    entries: &'n [(Node, Node)],
    span: &'n Span,
}

impl<'n> Mapping<'n> {
    /// Refuses any key that is not among `known`.
    pub fn new(node: &'n Node, known: &[&str]) -> Result<Self, Invalid> {
        let entries = node.entries()?;
        for (key, value) in entries {
            if !known.contains(&key.text()?) {
                // A key with no value is what is left of an expression that YAML split at a comma.
                let help = value.is_blank().then_some(Node::QUOTING_HELP);
                return Err(key.span.error(unknown("key", key.text()?, known)).or_help(help));
            }
        }
        Ok(Mapping { entries, span: &node.span })
    }

    fn entry(&self, name: &str) -> Option<&'n (Node, Node)> {
        self.entries.iter().find(|(key, _)| key.text().is_ok_and(|key| key == name))
    }

    pub fn get(&self, name: &str) -> Option<&'n Node> {
        self.entry(name).map(|(_, value)| value)
    }

    /// An error at the key `name`, or at the mapping if it has no such key.
    pub fn error(&self, name: &str, message: impl Into<String>) -> Invalid {
        self.entry(name).map_or(self.span, |(key, _)| &key.span).error(message)
    }

    pub fn require(&self, name: &str) -> Result<&'n Node, Invalid> {
        self.get(name).ok_or_else(|| self.span.error(format!("the key `{name}` is required")))
    }

    pub fn read<T>(&self, name: &str, read: impl FnOnce(&'n Node) -> Result<T, Invalid>) -> Result<Option<T>, Invalid> {
        self.get(name).map(read).transpose()
    }

    /// Reads a key that takes one item or a list. An absent key has no items.
    pub fn each<T>(&self, name: &str, read: impl FnMut(&Node) -> Result<T, Invalid>) -> Result<Vec<T>, Invalid> {
        Ok(self.read(name, |node| node.each(read))?.unwrap_or_default())
    }

    pub fn flag(&self, name: &str) -> Result<bool, Invalid> {
        Ok(self.read(name, Node::boolean)?.unwrap_or(false))
    }
}
