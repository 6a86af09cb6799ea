//! Errors that quote a line of the suite.

use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::error::Error;

/// The text of one file of a suite.
#[derive(Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub document: Arc<Document>,
    pub range: Range<usize>,
    pub line: u64,
}

impl Span {
    pub fn error(&self, message: impl Into<String>) -> Invalid {
        Invalid { span: self.clone(), message: message.into(), help: None }
    }

    /// The place of `part` of a scalar's `value`. Where escapes or folding moved it, the whole scalar.
    pub fn within(&self, value: &str, part: Range<usize>) -> Span {
        let written = self.document.text.get(self.range.clone()).unwrap_or_default();
        match written.find(value).map(|offset| self.range.start + offset) {
            Some(start) => Span { range: start + part.start..start + part.end, ..self.clone() },
            None => self.clone(),
        }
    }
}

/// A fault in a suite.
#[derive(Debug)]
pub struct Invalid {
    span: Span,
    message: String,
    help: Option<String>,
}

impl Invalid {
    pub fn help(self, help: impl Into<String>) -> Invalid {
        Invalid { help: Some(help.into()), ..self }
    }

    pub fn or_help(self, help: Option<&str>) -> Invalid {
        Invalid { help: self.help.or(help.map(str::to_owned)), ..self }
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Error {
        let Document { name, text } = &*invalid.span.document;
        let range = text.floor_char_boundary(invalid.span.range.start)..text.ceil_char_boundary(invalid.span.range.end);
        let snippet =
            Snippet::source(text.as_str()).path(name.as_str()).annotation(AnnotationKind::Primary.span(range));
        let mut group = Level::ERROR.primary_title(invalid.message.as_str()).element(snippet);
        if let Some(help) = &invalid.help {
            group = group.element(Level::HELP.message(help.as_str()));
        }
        Error::InvalidSuite(Renderer::plain().render(&[group]))
    }
}

/// The candidate that `name` most likely misspells.
pub fn nearest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let simplify = |text: &str| {
        text.chars().take(200).filter(|letter| letter.is_alphanumeric()).collect::<String>().to_lowercase()
    };
    let wanted = simplify(name);
    let scored =
        candidates.into_iter().map(|candidate| (strsim::osa_distance(&wanted, &simplify(candidate)), candidate));
    let (distance, best) = scored.min_by_key(|(distance, _)| *distance)?;
    let most_edits = (wanted.chars().count() / 3).max(1);
    (distance <= most_edits).then_some(best)
}

/// Says that `name` is no known `what`, and offers the near name or else all of them.
pub fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("unknown {what} `{name}`; did you mean `{near}`?"),
        None if known.is_empty() => format!("unknown {what} `{name}`; the suite declares none"),
        None => format!("unknown {what} `{name}`; expected one of: {}", known[..known.len().min(60)].join(", ")),
    }
}
