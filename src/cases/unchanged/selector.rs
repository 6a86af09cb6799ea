//! A path in the options, which may reach a name at any depth, as `$..uuid` does.

use std::fmt;

use crate::expr::parse_path;
use crate::syntax::{Invalid, Node};
use crate::value::{Path, Step};

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Selector {
    pub start: Path,
    /// What follows `..`.
    pub anywhere: Option<Path>,
}

impl From<Path> for Selector {
    fn from(start: Path) -> Selector {
        Selector { start, anywhere: None }
    }
}

impl Selector {
    pub fn parse(node: &Node) -> Result<Selector, Invalid> {
        let text = node.text()?;
        let selector = match (parse_path(text), text.split_once("..")) {
            (Ok(path), _) => Ok(Selector::from(path)),
            (Err(_), Some((start, rest))) => Selector::descending(start, rest),
            (Err(message), None) => Err(message),
        };
        let selector = selector.map_err(|message| node.span.error(message))?;
        if selector.steps().any(|step| matches!(step, Step::Index(..0))) {
            return Err(node.span.error("here a position counts from the start of its list"));
        }
        Ok(selector)
    }

    fn descending(start: &str, rest: &str) -> Result<Selector, String> {
        let dot = if rest.starts_with('[') { "" } else { "." };
        let rest = parse_path(&format!("${dot}{rest}")).ok().filter(|rest| matches!(rest.0[..], [Step::Name(_), ..]));
        let rest = rest.ok_or("a path here has at most one `..`, and a name follows it, as in $..uuid")?;
        Ok(Selector { start: parse_path(start)?, anywhere: Some(rest) })
    }

    pub fn plain(&self) -> Option<&Path> {
        self.anywhere.is_none().then_some(&self.start)
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.start.0.iter().chain(self.anywhere.iter().flat_map(|rest| &rest.0))
    }

    fn end_mut(&mut self) -> &mut Vec<Step> {
        &mut self.anywhere.as_mut().unwrap_or(&mut self.start).0
    }

    pub fn join(&self, steps: &[Step]) -> Selector {
        let mut joined = self.clone();
        joined.end_mut().extend_from_slice(steps);
        joined
    }

    /// A list can be named with or without its `[*]`.
    pub fn as_list(&self) -> Selector {
        let mut list = self.clone();
        list.end_mut().pop_if(|last| *last == Step::All);
        list
    }

    /// What holds the field, and its name.
    pub fn split_name(&self) -> Option<(Selector, String)> {
        let mut parent = self.clone();
        let Some(Step::Name(name)) = parent.end_mut().pop() else { return None };
        Some((parent, name))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.start)?;
        self.anywhere.iter().try_for_each(|rest| write!(formatter, "..{rest}"))
    }
}
