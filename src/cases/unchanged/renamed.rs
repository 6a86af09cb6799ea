//! `renamed`: gives the baseline's fields the names that the output has for them.

use super::rules::{Cursor, Mark, Rules};
use super::selector::Selector;
use crate::batch::Header;
use crate::column::Column;
use crate::expr::{Transform, parse_path};
use crate::syntax::{Invalid, Node};
use crate::value::{Arena, Path, Step, Value};

#[derive(Clone)]
pub struct Renaming {
    /// What holds the field, by the output's names.
    parent: Selector,
    pub new: String,
    pub old: String,
}

impl Renaming {
    /// The old name stands alone, or at the end of the same path. Any other path is a dotted name, as in a CSV header.
    pub fn parse(field: &Node, old: &Node) -> Result<Renaming, Invalid> {
        let selector = Selector::parse(field)?;
        let (parent, new) = selector.split_name().ok_or_else(|| field.span.error("this path has to end in a name"))?;
        let old_path = parse_path(old.text()?).map_err(|message| old.span.error(message))?;
        let renaming = match old_path.0.split_last() {
            Some((Step::Name(name), before))
                if before.is_empty() || parent.plain().is_some_and(|own| own.0 == before) =>
            {
                Renaming { parent, new, old: name.clone() }
            }
            Some(_)
                if selector.plain().is_some()
                    && selector.steps().chain(&old_path.0).all(|step| matches!(step, Step::Name(_))) =>
            {
                Renaming { parent: Selector::default(), new: selector.start.column_name(), old: old_path.column_name() }
            }
            _ => return Err(old.span.error("a field can be renamed, and not moved; write only its old name")),
        };
        if renaming.new == renaming.old { Err(old.span.error("this is the same name")) } else { Ok(renaming) }
    }

    pub fn field(&self) -> Selector {
        self.parent.join(&Path::name(&self.new).0)
    }
}

pub struct Renamer(Rules);

type Lookup<'r> = fn(Cursor<'r>, &str) -> Option<&'r str>;

impl Renamer {
    pub fn new(renamings: &[Renaming]) -> Renamer {
        let mark = |one: &Renaming| (one.parent.clone(), Mark::Renaming { old: one.old.clone(), new: one.new.clone() });
        Renamer(Rules::of_marks(renamings.iter().map(mark).collect()))
    }

    /// The baseline's path for one of the output.
    pub fn old_path(&self, path: &Path) -> Path {
        if let Some(flat) = self.0.start().old_name(&path.column_name()).filter(|_| path.split_names().1.is_empty()) {
            return Path::name(flat);
        }
        let mut old = path.clone();
        for (at, step) in old.0.iter_mut().enumerate() {
            if let (Step::Name(name), Some(cursor)) = (step, self.0.start().at(&path.0[..at])) {
                *name = translated(cursor, name, Cursor::old_name, false).unwrap_or_else(|| name.clone());
            }
        }
        old
    }

    pub fn header(&self, header: &Header) -> Header {
        let mut header = header.clone();
        for steps in header.columns.iter_mut().map(|column| &mut column.path.0) {
            for at in 0..steps.len() {
                if let (Some(cursor), Step::Name(name)) = (self.0.start().at(&steps[..at]), &steps[at])
                    && let Some(new) = translated(cursor, name, Cursor::new_name, true)
                {
                    steps[at] = Step::Name(new);
                }
            }
        }
        header
    }
}

/// A dotted name is looked up whole, and then part by part. The cursor goes by the output's names.
fn translated<'r>(mut cursor: Cursor<'r>, name: &str, lookup: Lookup<'r>, is_old: bool) -> Option<String> {
    if let Some(whole) = lookup(cursor, name) {
        return Some(whole.to_owned());
    }
    name.find('.')?;
    let mut parts = Vec::new();
    for part in name.split('.') {
        let other = lookup(cursor, part).unwrap_or(part);
        parts.push(other);
        cursor = cursor.member(if is_old { other } else { part })?;
    }
    Some(parts.join("."))
}

fn renamed<'a>(cursor: Option<Cursor<'a>>, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
    let Some(cursor) = cursor.filter(|cursor| cursor.has_rules()) else { return value };
    let member = |(name, value): &(&'a str, Value<'a>)| {
        let name = translated(cursor, name, Cursor::new_name, true).map_or(*name, |new| arena.alloc_str(&new));
        (name, renamed(cursor.member(name), *value, arena))
    };
    let item = |(index, item): (usize, &Value<'a>)| renamed(cursor.item(Some(index)), *item, arena);
    match value {
        Value::Object(members) => Value::Object(arena.alloc_slice_fill_iter(members.iter().map(member))),
        Value::List(items) => Value::List(arena.alloc_slice_fill_iter(items.iter().enumerate().map(item))),
        _ => value,
    }
}

impl Transform for Renamer {
    fn apply<'a>(&'a self, records: Column<'a>, arena: &'a Arena) -> Column<'a> {
        records.map(arena, |record| renamed(Some(self.0.start()), record, arena))
    }
}
