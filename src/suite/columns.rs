//! `columns`: the names and patterns of the columns that a case judges one by one.

use regex::Regex;

use crate::expr::parse_path;
use crate::syntax::{Invalid, Node};
use crate::value::Path;

#[derive(Clone)]
pub enum ColumnChoice {
    Named(Path),
    Pattern(ColumnPattern),
}

/// A name in which `*` stands for any text.
#[derive(Clone)]
pub struct ColumnPattern {
    pub text: String,
    regex: Regex,
}

impl ColumnChoice {
    pub fn parse(node: &Node) -> Result<ColumnChoice, Invalid> {
        let text = node.text()?;
        let is_path = text.starts_with('`') || !text.replace("[*]", "").contains('*');
        if is_path {
            return parse_path(text).map(ColumnChoice::Named).map_err(|message| node.span.error(message));
        }
        let parts: Vec<String> = text.split('*').map(regex::escape).collect();
        let regex = Regex::new(&format!("(?s)^{}$", parts.join(".*")))
            .map_err(|_| node.span.error("this pattern is too long"))?;
        Ok(ColumnChoice::Pattern(ColumnPattern { text: text.to_owned(), regex }))
    }

    pub fn pattern(&self) -> Option<&ColumnPattern> {
        if let ColumnChoice::Pattern(pattern) = self { Some(pattern) } else { None }
    }
}

impl ColumnPattern {
    pub fn matches(&self, column: &Path) -> bool {
        self.regex.is_match(&column.column_name())
    }
}
