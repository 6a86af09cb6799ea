//! Finds where two records differ, under the options.

use std::ops::ControlFlow::{self, Continue};

use super::options::{Bound, Options};
use super::rules::{Cursor, Rules};
use super::{Survey, matching, multiset};
use crate::value::compare::{self, Tolerance};
use crate::value::{Arena, ArenaVec, Member, Path, Small, Step, Value};

pub struct Comparison {
    rules: Rules,
    all_numbers: Option<Bound>,
    pub has_cells: bool,
    pub mixes_formats: bool,
    pub missing_is_null: bool,
}

#[derive(Clone, Copy)]
enum Turn<'a> {
    Name(&'a str),
    Index(usize),
}

/// The way from the record to a value, as a list on the stack.
#[derive(Clone, Copy)]
struct Trail<'a, 't>(Option<(&'t Trail<'a, 't>, Turn<'a>)>);

pub struct Change<'a, 't> {
    trail: Trail<'a, 't>,
    pub old: Value<'a>,
    pub new: Value<'a>,
}

impl<'a> Change<'a, '_> {
    /// Where it is. Without positions, the changes in one list add up under `[*]`.
    pub fn path(&self, with_positions: bool) -> Path {
        let turns = std::iter::successors(self.trail.0, |(before, _)| before.0).map(|(_, turn)| match turn {
            Turn::Name(name) => Step::Name(name.to_owned()),
            Turn::Index(index) if with_positions => Step::Index(index as i64),
            Turn::Index(_) => Step::All,
        });
        let mut steps: Vec<Step> = turns.collect();
        steps.reverse();
        Path(steps)
    }

    pub fn top_level_name(&self) -> Option<&'a str> {
        if let Some((Trail(None), Turn::Name(name))) = self.trail.0 { Some(name) } else { None }
    }
}

impl Comparison {
    pub fn new(options: &Options, survey: &Survey) -> Comparison {
        let all_numbers = options.within.iter().rfind(|(path, _)| path.is_none()).map(|(_, bound)| bound.clone());
        // The survey goes by the names as they are written.
        let changed_columns = if options.renamer().is_some() { &[][..] } else { &survey.changed_columns };
        Comparison {
            rules: Rules::new(options, changed_columns),
            missing_is_null: options.missing_is_null,
            all_numbers,
            has_cells: survey.has_cells,
            mixes_formats: survey.mixes_formats,
        }
    }

    pub fn start(&self) -> Cursor<'_> {
        self.rules.start()
    }

    pub fn tolerates_all_numbers(&self) -> bool {
        self.all_numbers.is_some()
    }

    /// The record with the dotted names of a CSV header, if it has to meet one.
    pub fn flattened<'a>(&self, record: Value<'a>, arena: &'a Arena) -> Value<'a> {
        match record {
            Value::Object(members)
                if self.has_cells && members.iter().any(|(_, value)| matches!(value, Value::Object([_, ..]))) =>
            {
                let mut flat = ArenaVec::new_in(arena);
                flatten("", members, &mut flat, arena);
                Value::Object(flat.into_bump_slice())
            }
            _ => record,
        }
    }

    pub fn field_test<'a>(&'a self, cursor: Cursor<'a>, arena: &'a Arena) -> FieldTest<'a> {
        let tolerance = self.tolerance(cursor, arena);
        let safe_gap = tolerance.absolute.map_or(0.0, |bound| bound.to_f64().min(f64::MAX) / 2.0);
        FieldTest { comparison: self, cursor, tolerance, safe_gap }
    }

    pub fn tolerance<'a>(&'a self, cursor: Cursor<'a>, arena: &'a Arena) -> Tolerance<'a> {
        match (cursor.bound, &self.all_numbers) {
            (Some(bound), _) => bound.tolerance(false, arena),
            (None, Some(bound)) => bound.tolerance(true, arena),
            (None, None) => Tolerance::NONE,
        }
    }

    pub fn for_each_change<'a>(
        &'a self,
        new: Value<'a>,
        old: Value<'a>,
        arena: &'a Arena,
        visit: &mut dyn FnMut(Change<'a, '_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        Walk { comparison: self, arena, visit }.values(self.start(), Trail(None), new, old)
    }
}

/// The comparison of one field, made ready for many records.
#[derive(Clone, Copy)]
pub struct FieldTest<'a> {
    comparison: &'a Comparison,
    cursor: Cursor<'a>,
    tolerance: Tolerance<'a>,
    /// Half of the absolute tolerance, which leaves room for any rounding.
    safe_gap: f64,
}

impl<'a> FieldTest<'a> {
    /// Whether two floats are plainly alike. If not, `holds` has to decide.
    #[inline(always)]
    pub fn surely_holds(&self, new: f64, old: f64) -> bool {
        // Each stands for a decimal that is less than its last bit away.
        let rounding = (new.abs() + old.abs()) * f64::EPSILON + f64::MIN_POSITIVE;
        new == old || (new - old).abs() + rounding < self.safe_gap
    }

    /// Whether two floats plainly differ. If not, `holds` has to decide.
    #[inline(always)]
    pub fn surely_fails(&self, new: f64, old: f64) -> bool {
        let is_exact = self.tolerance.absolute.is_none() && self.tolerance.relative.is_none();
        is_exact && self.cursor.is_compared && new.partial_cmp(&old).is_some_and(|order| order.is_ne())
    }

    /// `surely_holds` for floats of single precision.
    #[inline(always)]
    pub fn surely_holds_of_singles(&self, new: f32, old: f32) -> bool {
        let rounding = (new.abs() + old.abs()) * f32::EPSILON + f32::MIN_POSITIVE;
        new == old || (f64::from(new) - f64::from(old)).abs() + f64::from(rounding) < self.safe_gap
    }

    #[inline(always)]
    pub fn holds(&self, new: &Value<'a>, old: &Value<'a>, arena: &'a Arena) -> bool {
        are_near_numbers(new, old, &self.tolerance) == Some(true) || {
            let mut walk = Walk { comparison: self.comparison, arena, visit: &mut |_| ControlFlow::Break(()) };
            walk.values(self.cursor, Trail(None), *new, *old).is_continue()
        }
    }
}

fn flatten<'a>(prefix: &str, members: &[Member<'a>], flat: &mut ArenaVec<'a, Member<'a>>, arena: &'a Arena) {
    for (name, value) in members {
        let name =
            if prefix.is_empty() { *name } else { bumpalo::format!(in arena, "{}.{}", prefix, name).into_bump_str() };
        match value {
            Value::Object(inner @ [_, ..]) => flatten(name, inner, flat, arena),
            _ => flat.push((name, *value)),
        }
    }
}

/// Whether two numbers of the common form, or cells that hold such, are equal under the tolerance.
#[inline(always)]
fn are_near_numbers(new: &Value<'_>, old: &Value<'_>, tolerance: &Tolerance<'_>) -> Option<bool> {
    tolerance.joins_small(as_small(new)?, as_small(old)?)
}

#[inline(always)]
fn as_small(value: &Value<'_>) -> Option<Small> {
    match value {
        Value::Cell(cell) if !compare::is_code(cell) => Small::parse(cell),
        _ => value.small(),
    }
}

/// Under `as_json`, what two texts hold. Beside a text that is no JSON, `"a"` stays apart from `a`.
#[inline]
fn as_json<'a>(cursor: Cursor<'_>, new: Value<'a>, old: Value<'a>, arena: &'a Arena) -> (Value<'a>, Value<'a>) {
    let is_nested = |value: &Value<'_>| matches!(value, Value::Object(_) | Value::List(_));
    match (cursor.parsed(new, arena), cursor.parsed(old, arena)) {
        (Some(new), Some(old)) => (new, old),
        (parsed_new, parsed_old) => {
            (parsed_new.filter(is_nested).unwrap_or(new), parsed_old.filter(is_nested).unwrap_or(old))
        }
    }
}

struct Walk<'a, 'v> {
    comparison: &'a Comparison,
    arena: &'a Arena,
    visit: &'v mut dyn FnMut(Change<'a, '_>) -> ControlFlow<()>,
}

impl<'a> Walk<'a, '_> {
    fn values(&mut self, cursor: Cursor<'a>, trail: Trail<'a, '_>, new: Value<'a>, old: Value<'a>) -> ControlFlow<()> {
        let members = |value: Value<'a>| if let Value::Object(members) = value { members } else { &[] };
        let items = |value: Value<'a>| if let Value::List(items) = value { items } else { &[] };
        let (new, old) = as_json(cursor, new, old, self.arena);
        let cursor = cursor.for_unparsed(new).for_unparsed(old);
        let is_item = matches!(trail.0, Some((_, Turn::Index(_))));
        let is_same = match (new, old) {
            (Value::Missing, Value::Null) | (Value::Null, Value::Missing)
                if self.comparison.missing_is_null && !is_item =>
            {
                true
            }
            (Value::List(new), Value::List(old)) if !cursor.matched_by().is_empty() => {
                return self.matched_lists(cursor, trail, new, old);
            }
            (Value::List(new), Value::List(old)) if cursor.is_unordered() => {
                cursor.item(None).is_none_or(|items| multiset::are_equal(self.comparison, items, new, old, self.arena))
            }
            (Value::Object(new), Value::Object(old)) => return self.objects(cursor, trail, new, old),
            (Value::List(new), Value::List(old)) => return self.lists(cursor, trail, new, old),
            _ if cursor.is_compared => {
                let normalized = |value| cursor.ignored.normalized(value, self.arena);
                self.are_same(cursor, new, old)
                    || !cursor.ignored.is_nothing() && self.are_same(cursor, normalized(new), normalized(old))
            }
            _ => {
                self.objects(cursor, trail, members(new), members(old))?;
                return self.lists(cursor, trail, items(new), items(old));
            }
        };
        if is_same {
            Continue(())
        } else {
            (self.visit)(Change { trail, old: old.as_written(), new: new.as_written() })
        }
    }

    fn are_same(&self, cursor: Cursor<'a>, new: Value<'a>, old: Value<'a>) -> bool {
        match (new, old) {
            (Value::Blank, other) | (other, Value::Blank) => other.is_null() || other.as_str() == Some(""),
            (Value::Error(_, new), Value::Error(_, old)) => new == old,
            (Value::Missing, Value::Missing) | (Value::Null, Value::Null) => true,
            (Value::Cell(new) | Value::Text(new), Value::Cell(old) | Value::Text(old)) if new == old => true,
            (Value::Cell(cell), Value::Number(_)) | (Value::Number(_), Value::Cell(cell)) if compare::is_code(cell) => {
                false
            }
            _ => {
                let tolerance = self.comparison.tolerance(cursor, self.arena);
                are_near_numbers(&new, &old, &tolerance)
                    .unwrap_or_else(|| compare::equal(&new, &old, &tolerance, self.arena) == Ok(true))
            }
        }
    }

    fn lists(
        &mut self,
        cursor: Cursor<'a>,
        trail: Trail<'a, '_>,
        new: &[Value<'a>],
        old: &[Value<'a>],
    ) -> ControlFlow<()> {
        // Where no option tells the items apart, as in an embedding, equal numbers are passed at one go.
        let is_uniform = !cursor.has_rules_below();
        let tolerance = self.comparison.tolerance(cursor, self.arena);
        let is_settled =
            |(new, old): &(&Value<'a>, &Value<'a>)| is_uniform && are_near_numbers(new, old, &tolerance) == Some(true);
        for index in new.iter().zip(old).take_while(is_settled).count()..new.len().max(old.len()) {
            let item = |items: &[Value<'a>]| items.get(index).copied().unwrap_or(Value::Missing);
            if let Some(cursor) = cursor.item(Some(index)) {
                self.values(cursor, Trail(Some((&trail, Turn::Index(index)))), item(new), item(old))?;
            }
        }
        Continue(())
    }

    fn matched_lists(
        &mut self,
        cursor: Cursor<'a>,
        trail: Trail<'a, '_>,
        new: &[Value<'a>],
        old: &[Value<'a>],
    ) -> ControlFlow<()> {
        let Some(items) = cursor.item(None) else { return Continue(()) };
        for (new_place, old_place) in
            matching::pairs(self.comparison, items, cursor.matched_by(), [new, old], self.arena)
        {
            let element = |list: &[Value<'a>], place: Option<usize>| place.map_or(Value::Missing, |place| list[place]);
            let turn = Turn::Index(new_place.or(old_place).unwrap_or_default());
            self.values(items, Trail(Some((&trail, turn))), element(new, new_place), element(old, old_place))?;
        }
        Continue(())
    }

    fn objects(
        &mut self,
        cursor: Cursor<'a>,
        trail: Trail<'a, '_>,
        new: &[Member<'a>],
        old: &[Member<'a>],
    ) -> ControlFlow<()> {
        let arena = self.arena;
        let mut member = |name: &'a str, new, old| match cursor.member(name) {
            Some(cursor) => self.values(cursor, Trail(Some((&trail, Turn::Name(name)))), new, old),
            None => Continue(()),
        };
        // Names nearly always come in the same order. Only the rest is sorted to be matched up.
        let aligned = new.iter().zip(old).take_while(|(new, old)| std::ptr::eq(new.0, old.0) || new.0 == old.0).count();
        new[..aligned].iter().zip(old).try_for_each(|(new, old)| member(new.0, new.1, old.1))?;
        let mut old = compare::by_name(&old[aligned..], arena).iter().peekable();
        for (name, value) in compare::by_name(&new[aligned..], arena) {
            while let Some((lost, value)) = old.next_if(|(other, _)| other < name) {
                member(lost, Value::Missing, *value)?;
            }
            member(name, *value, old.next_if(|(other, _)| other == name).map_or(Value::Missing, |(_, value)| *value))?;
        }
        old.try_for_each(|(lost, value)| member(lost, Value::Missing, *value))
    }
}
