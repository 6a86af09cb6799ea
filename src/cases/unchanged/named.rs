//! The fields that the options name. Each has to be in some record, or its option would do nothing.

use std::sync::Arc;

use super::options::Options;
use super::rules::{Cursor, Mark, Rules};
use super::selector::Selector;
use crate::value::{Arena, Path, Step, Value};

pub struct NamedField {
    /// Only what follows `..`, if `is_anywhere`.
    pub path: Path,
    pub is_anywhere: bool,
    /// If a plain path does not lead to it.
    pub search: Option<Search>,
    /// Whether it is the baseline that must have it, and not just either side.
    pub is_of_baseline: bool,
}

/// Looks for a field at any depth, and inside the JSON of the texts under `as_json`.
#[derive(Clone)]
pub struct Search(Arc<Rules>);

impl PartialEq for Search {
    fn eq(&self, other: &Search) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Search {
    pub fn finds_in<'a>(&self, record: Value<'a>, arena: &'a Arena) -> bool {
        finds(Some(self.0.start()), record, arena)
    }
}

fn finds<'a>(cursor: Option<Cursor<'_>>, value: Value<'a>, arena: &'a Arena) -> bool {
    let Some(cursor) = cursor else { return false };
    match cursor.parsed(value, arena).unwrap_or(value) {
        _ if cursor.is_compared => true,
        Value::Object(members) => members.iter().any(|(name, member)| finds(cursor.member(name), *member, arena)),
        Value::List(items) => items.iter().enumerate().any(|(at, item)| finds(cursor.item(Some(at)), *item, arena)),
        _ => false,
    }
}

/// It does not count where it lies within one of `outside`.
fn field(options: &Options, selector: Selector, outside: &[Selector]) -> NamedField {
    let may_hold_it = |text: &Selector| {
        text.plain().is_none_or(|text| selector.start.is_within(text) && selector.start.0.len() > text.0.len())
    };
    let is_anywhere = selector.plain().is_none();
    let search = (is_anywhere || options.as_json.iter().any(may_hold_it)).then(|| {
        let texts = options.as_json.iter().map(|text| (text.clone(), Mark::Json));
        let exceptions = outside.iter().map(|field| (field.clone(), Mark::Excepted));
        Search(Arc::new(Rules::of_marks(texts.chain(exceptions).chain([(selector.clone(), Mark::Chosen)]).collect())))
    });
    NamedField { path: selector.anywhere.unwrap_or(selector.start), is_anywhere, search, is_of_baseline: false }
}

pub fn fields(options: &Options) -> Vec<NamedField> {
    let mut fields = Vec::new();
    for (selector, mark) in options.marks() {
        match mark {
            Mark::MatchedBy(keys) => {
                fields.extend(keys.iter().map(|key| field(options, selector.join(&[Step::All]).join(&key.0), &[])))
            }
            Mark::Chosen => fields.push(field(options, selector, &options.except)),
            _ => fields.push(field(options, selector, &[])),
        }
    }
    for renaming in &options.renamed {
        let new = renaming.field();
        let old = match (new.plain(), options.renamer()) {
            (Some(path), Some(renamer)) => renamer.old_path(path).into(),
            _ => Selector { anywhere: Some(Path::name(&renaming.old)), ..Selector::default() },
        };
        fields.push(NamedField { is_of_baseline: true, ..field(options, old, &[]) });
    }
    fields
}
