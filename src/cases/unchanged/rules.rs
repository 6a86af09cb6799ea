//! What the options say of each place in a record, and a cursor that follows a record down.

use super::automaton::{self, State, StateNumber};
use super::ignored::Ignored;
use super::options::{Bound, Options};
use super::selector::Selector;
use crate::json::{self, Shapes};
use crate::value::{Arena, Path, Step, Value};

/// What one option says of the places that its path leads to.
#[derive(Clone)]
pub enum Mark {
    Chosen,
    Excepted,
    Unordered,
    Json,
    Within(Bound),
    Ignoring(Ignored),
    MatchedBy(Vec<Path>),
    /// The baseline's name for a member of this place, and the output's.
    Renaming {
        old: String,
        new: String,
    },
}

pub struct Rules {
    places: Vec<Place>,
}

#[derive(Default)]
struct Place {
    next: State,
    is_chosen: bool,
    is_excepted: bool,
    is_unordered: bool,
    holds_json: bool,
    bound: Option<Bound>,
    ignored: Ignored,
    matched_by: Vec<Path>,
    renamings: Vec<(String, String)>,
}

impl Place {
    fn take(&mut self, mark: Mark) {
        match mark {
            Mark::Chosen => self.is_chosen = true,
            Mark::Excepted => self.is_excepted = true,
            Mark::Unordered => self.is_unordered = true,
            Mark::Json => self.holds_json = true,
            Mark::Within(bound) => self.bound = Some(bound),
            Mark::Ignoring(ignored) => self.ignored = self.ignored.and(ignored),
            Mark::MatchedBy(fields) => self.matched_by = fields,
            Mark::Renaming { old, new } => self.renamings.push((old, new)),
        }
    }
}

impl Rules {
    pub fn new(options: &Options, also_except: &[Path]) -> Rules {
        let mut marks = options.marks();
        marks.extend(also_except.iter().map(|path| (path.clone().into(), Mark::Excepted)));
        Rules::of_marks(marks)
    }

    /// Where two disagree, the path that says more wins.
    pub fn of_marks(mut marks: Vec<(Selector, Mark)>) -> Rules {
        if !marks.iter().any(|(_, mark)| matches!(mark, Mark::Chosen)) {
            marks.push((Selector::default(), Mark::Chosen));
        }
        marks.sort_by_key(|(selector, _)| {
            (selector.plain().is_some(), selector.steps().filter(|step| **step != Step::All).count())
        });
        let mut places = Vec::new();
        for state in automaton::build(marks.iter().map(|(selector, _)| selector)) {
            let mut place = Place::default();
            state.ends.iter().for_each(|number| place.take(marks[*number].1.clone()));
            places.push(Place { next: state, ..place });
        }
        Rules { places }
    }

    /// The options in force at the top of a record.
    pub fn start(&self) -> Cursor<'_> {
        let top = &self.places[0];
        Cursor {
            rules: self,
            place: Some(top),
            bound: top.bound.as_ref(),
            ignored: top.ignored,
            is_compared: top.is_chosen,
        }
    }
}

/// The options in force at one place of a record.
#[derive(Clone, Copy)]
pub struct Cursor<'r> {
    rules: &'r Rules,
    /// `None` where no path leads.
    place: Option<&'r Place>,
    pub bound: Option<&'r Bound>,
    pub ignored: Ignored,
    /// False on the way to a field under `only`.
    pub is_compared: bool,
}

impl<'r> Cursor<'r> {
    /// `None` if nothing at or below the next place is compared.
    #[inline]
    fn enter(self, next: Option<StateNumber>) -> Option<Cursor<'r>> {
        match next.map(|number| &self.rules.places[number]) {
            None => self.is_compared.then_some(Cursor { place: None, ..self }),
            Some(place) if place.is_excepted => None,
            Some(place) => Some(Cursor {
                rules: self.rules,
                place: Some(place),
                bound: place.bound.as_ref().or(self.bound),
                ignored: place.ignored.and(self.ignored),
                is_compared: self.is_compared || place.is_chosen,
            }),
        }
    }

    #[inline]
    pub fn member(self, name: &str) -> Option<Cursor<'r>> {
        if self.place.is_none() {
            return Some(self);
        }
        name.split('.').try_fold(self, |cursor, part| {
            cursor.enter(
                cursor.place.and_then(|place| place.next.members.get(part).copied().or(place.next.other_members)),
            )
        })
    }

    #[inline]
    pub fn item(self, index: Option<usize>) -> Option<Cursor<'r>> {
        self.enter(self.place.and_then(|place| {
            let own = place.next.positions.iter().find(|(position, _)| Some(*position) == index);
            own.map(|(_, next)| *next).or(place.next.other_items)
        }))
    }

    pub fn at(self, steps: &[Step]) -> Option<Cursor<'r>> {
        steps.iter().try_fold(self, |cursor, step| match step {
            Step::Name(name) => cursor.member(name),
            Step::Index(index) => cursor.item(usize::try_from(*index).ok()),
            Step::All => cursor.item(None),
        })
    }

    /// Whether anything at or below these steps is compared.
    pub fn reaches(self, steps: &[Step]) -> bool {
        let Some((step, rest)) = steps.split_first() else { return true };
        let leads_on = |cursor: Option<Cursor<'r>>| cursor.is_some_and(|cursor| cursor.reaches(rest));
        match step {
            Step::Name(name) => leads_on(self.member(name)),
            Step::Index(_) | Step::All => {
                let mut named = self.place.iter().flat_map(|place| &place.next.positions);
                leads_on(self.item(None)) || named.any(|(_, next)| leads_on(self.enter(Some(*next))))
            }
        }
    }

    /// Whether the order of a list's items is free, by `unordered` or by `match`.
    pub fn is_unordered(self) -> bool {
        self.place.is_some_and(|place| place.is_unordered || !place.matched_by.is_empty())
    }

    pub fn matched_by(self) -> &'r [Path] {
        self.place.map_or(&[], |place| &place.matched_by)
    }

    /// What the JSON in this text holds, if `as_json` names this place and it is JSON.
    #[inline]
    pub fn parsed<'a>(self, value: Value<'a>, arena: &'a Arena) -> Option<Value<'a>> {
        self.place.filter(|place| place.holds_json)?;
        json::parse(value.as_str()?, &mut Shapes::default(), arena).ok()
    }

    /// A text under `as_json` that is no JSON is compared whole, since the fields under `only` may be in it.
    #[inline]
    pub fn for_unparsed(self, value: Value<'_>) -> Cursor<'r> {
        let is_unparsed = self.place.is_some_and(|place| place.holds_json) && value.as_str().is_some();
        Cursor { is_compared: self.is_compared || is_unparsed, ..self }
    }

    /// The output's name for the member that the baseline calls so, if that is another.
    pub fn new_name(self, old: &str) -> Option<&'r str> {
        self.place?.renamings.iter().find(|(own, _)| own == old).map(|(_, new)| new.as_str())
    }

    /// The other way round.
    pub fn old_name(self, new: &str) -> Option<&'r str> {
        self.place?.renamings.iter().find(|(_, own)| own == new).map(|(old, _)| old.as_str())
    }

    pub fn has_rules_below(self) -> bool {
        self.place.is_some_and(|Place { next, .. }| {
            !next.members.is_empty() || !next.positions.is_empty() || next.other_items.is_some()
        })
    }

    pub fn has_rules(self) -> bool {
        self.place.is_some() || self.bound.is_some()
    }
}
