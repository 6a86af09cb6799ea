//! A JSON parser that checks every byte and builds only what is asked for.
//!
//! Inside it, each step takes the place where it starts and gives the place where it ends. That keeps the
//! place in a register. `at` is brought up to date when a value is done, or is found malformed.

use std::ops::Range;

use super::marks::Marks;
use super::plain::Plain;
use super::{MAX_DEPTH, Malformed, Shapes};
use crate::batch::{Collector, Projection, Use};
use crate::value::{Arena, Member, Value};

/// Where a step ended.
pub(super) type Passed = Result<usize, Malformed>;

pub struct Parser<'a, 's> {
    pub text: &'a str,
    pub at: usize,
    /// The projection's columns, with a value for each record that has been read.
    pub columns: Collector<'a>,
    /// Where the values are in the last record that its digest leaves out.
    pub undigested: Vec<Range<usize>>,
    pub(super) marks: Marks<'a>,
    pub(super) arena: &'a Arena,
    pub(super) unescaped: Vec<u8>,
    pub(super) shapes: &'s mut Shapes,
    pub(super) projection: &'s Projection,
    /// The remembered members' names, copied once so that objects can borrow them.
    pub(super) names: Vec<Option<&'a str>>,
    pub(super) open_members: Vec<Member<'a>>,
    open_items: Vec<Value<'a>>,
    /// Whether a value may span lines.
    multiline: bool,
}

/// Where in the record's tree a value is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub shape: usize,
    pub depth: usize,
}

impl Place {
    const RECORD: Place = Place { shape: Shapes::RECORD, depth: 0 };
    const WHOLE: Place = Place { shape: Shapes::WHOLE, depth: 0 };
}

impl<'a, 's> Parser<'a, 's> {
    pub fn new(
        text: &'a str,
        multiline: bool,
        shapes: &'s mut Shapes,
        projection: &'s Projection,
        arena: &'a Arena,
    ) -> Self {
        Parser {
            text,
            at: 0,
            columns: Collector::default(),
            undigested: Vec::new(),
            marks: Marks::of(text.as_bytes(), arena),
            arena,
            unescaped: Vec::new(),
            shapes,
            projection,
            names: Vec::new(),
            open_members: Vec::new(),
            open_items: Vec::new(),
            multiline,
        }
    }

    /// Reads one value into the columns. They grow by a row even if it is malformed.
    #[inline]
    pub fn record(&mut self) -> Result<(), Malformed> {
        self.columns.add_row(self.arena);
        self.undigested.clear();
        self.at = self.project(self.at, Place::RECORD, self.projection.use_of_record())?;
        Ok(())
    }

    pub fn whole(&mut self) -> Result<Value<'a>, Malformed> {
        let (value, end) = self.build(self.at, Place::WHOLE)?;
        self.at = end;
        Ok(value)
    }

    pub fn skip(&mut self) -> Result<(), Malformed> {
        self.at = self.value::<false>(self.at, Place::WHOLE, None, |_, _| {})?;
        Ok(())
    }

    #[inline(always)]
    pub fn peek(&self) -> Option<u8> {
        self.byte(self.at)
    }

    #[inline(always)]
    pub fn skip_space(&mut self) {
        self.at = self.after_space(self.at);
    }

    pub fn expect(&mut self, wanted: u8, otherwise: Malformed) -> Result<(), Malformed> {
        self.at = self.after(self.at, wanted, otherwise)?;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    #[inline(always)]
    pub(super) fn after_space(&self, mut at: usize) -> usize {
        while self.byte(at).is_some_and(|byte| self.is_space(byte)) {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn is_space(&self, byte: u8) -> bool {
        byte <= b' ' && (matches!(byte, b' ' | b'\t') || self.multiline && matches!(byte, b'\n' | b'\r'))
    }

    #[inline(always)]
    pub(super) fn after(&mut self, at: usize, wanted: u8, otherwise: Malformed) -> Passed {
        if self.byte(at) == Some(wanted) { Ok(at + 1) } else { Err(self.unless_end(at, otherwise)) }
    }

    #[cold]
    pub(super) fn fail(&mut self, at: usize, cause: Malformed) -> Malformed {
        self.at = at.min(self.text.len());
        cause
    }

    #[cold]
    pub(super) fn unless_end(&mut self, at: usize, cause: Malformed) -> Malformed {
        self.fail(at, if at >= self.text.len() { Malformed::End } else { cause })
    }

    #[inline(never)]
    fn build(&mut self, at: usize, place: Place) -> Result<(Value<'a>, usize), Malformed> {
        let mut built = Value::Missing;
        let end = self.value::<true>(at, place, None, |_, value| built = value)?;
        Ok((built, end))
    }

    #[inline(always)]
    pub(super) fn project(&mut self, at: usize, place: Place, wanted: Use) -> Passed {
        match (wanted.column, wanted.parent_node) {
            (None, node) => self.value::<false>(at, place, node, |_, _| {}),
            (Some(column), None) => {
                self.value::<true>(at, place, None, |parser, value| *parser.columns.place(column) = value)
            }
            (Some(_), Some(node)) => self.build_and_spread(at, place, node),
        }
    }

    #[inline(never)]
    fn build_and_spread(&mut self, at: usize, place: Place, node: usize) -> Passed {
        let (value, end) = self.build(at, place)?;
        self.projection.spread(node, value, &mut self.columns);
        Ok(end)
    }

    /// With `BUILD` false the value is only checked, and the fields under `node` go to the columns.
    ///
    /// Each kind of value is handed to `store` in its own branch. Returning it would copy what was
    /// just written piece by piece, and that stalls the processor.
    #[inline(always)]
    pub(super) fn value<const BUILD: bool>(
        &mut self,
        mut at: usize,
        place: Place,
        node: Option<usize>,
        store: impl FnOnce(&mut Self, Value<'a>),
    ) -> Passed {
        let inner = Place { depth: place.depth + 1, ..place };
        loop {
            return match self.byte(at) {
                Some(b'"') => self.string::<BUILD>(at, |parser, text| store(parser, Value::Text(text))),
                Some(first @ (b'0'..=b'9' | b'-')) => self.number::<BUILD>(at, first == b'-', store),
                Some(b'n') => self.literal(at, "null", Value::Null, store),
                Some(b't') => self.literal(at, "true", Value::Bool(true), store),
                Some(b'f') => self.literal(at, "false", Value::Bool(false), store),
                Some(b'{' | b'[') if place.depth >= MAX_DEPTH => Err(self.fail(at, Malformed::TooDeep)),
                Some(b'{') => {
                    let start = self.open_members.len();
                    let end = self.object::<BUILD>(at, inner, node)?;
                    let members = if BUILD { close(&mut self.open_members, start, self.arena) } else { &[] };
                    store(self, Value::Object(members));
                    Ok(end)
                }
                Some(b'[') => {
                    let start = self.open_items.len();
                    let end = self.list::<BUILD>(at, inner)?;
                    let items = if BUILD { close(&mut self.open_items, start, self.arena) } else { &[] };
                    store(self, Value::List(items));
                    Ok(end)
                }
                Some(byte) if self.is_space(byte) => {
                    at += 1;
                    continue;
                }
                _ => self.not_finite(at, store),
            };
        }
    }

    /// With `BUILD`, the items are left at the end of `open_items`.
    fn list<const BUILD: bool>(&mut self, start: usize, place: Place) -> Passed {
        let mut at = self.after_space(start + 1);
        let mut more = self.byte(at) != Some(b']');
        while more {
            at = self.plain_items::<BUILD>(at);
            let index = self.open_items.len();
            if BUILD {
                self.open_items.push(Value::Missing);
            }
            at = self.value::<BUILD>(at, place, None, |parser, item| {
                if BUILD {
                    parser.open_items[index] = item;
                }
            })?;
            at = self.after_space(at);
            more = self.byte(at) == Some(b',');
            at += usize::from(more);
        }
        self.after(at, b']', Malformed::Separator)
    }

    /// Reads items for as long as each is plain and has a comma after it.
    #[inline(always)]
    fn plain_items<const BUILD: bool>(&mut self, mut at: usize) -> usize {
        let text = self.text;
        let marks = self.marks;
        while let Some(plain) = Plain::at(text.as_bytes(), &marks, at)
            && let Some([b',', after]) = text.as_bytes().get(plain.end..plain.end + 2)
        {
            if BUILD {
                plain.build(text, self.open_items.push_mut(Value::Missing));
            }
            at = plain.end + 1 + usize::from(*after == b' ');
        }
        at
    }
}

/// Moves the end of `open` to the arena.
#[inline(always)]
fn close<'a, T: Copy>(open: &mut Vec<T>, start: usize, arena: &'a Arena) -> &'a [T] {
    let closed = arena.alloc_slice_copy(&open[start..]);
    open.truncate(start);
    closed
}
