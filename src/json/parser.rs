//! A JSON parser that checks every byte and builds only what is asked for.

use foldhash::HashSet;

use super::{MAX_DEPTH, Malformed, Shapes};
use crate::batch::Projection;
use crate::value::{Arena, Member, Value};

pub struct Parser<'a, 's> {
    pub text: &'a str,
    pub at: usize,
    /// The projection's columns for the record that was read last.
    pub row: Vec<Value<'a>>,
    pub(super) arena: &'a Arena,
    pub(super) unescaped: String,
    /// Whether a value may span lines.
    multiline: bool,
    shapes: &'s mut Shapes,
    projection: &'s Projection,
    /// The remembered members' names, copied once so that objects can borrow them.
    names: Vec<Option<&'a str>>,
    open_items: Vec<Value<'a>>,
    open_members: Vec<Member<'a>>,
}

/// What is known about the object being read.
struct OpenObject<'a> {
    shape: usize,
    node: Option<usize>,
    serial: u64,
    previous: Option<usize>,
    unremembered: Option<HashSet<&'a str>>,
}

/// A member whose value is at the cursor.
struct Found<'a> {
    shape: usize,
    node: Option<usize>,
    name: Option<&'a str>,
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
            row: vec![Value::Missing; projection.paths().len()],
            arena,
            unescaped: String::new(),
            multiline,
            shapes,
            projection,
            names: Vec::new(),
            open_items: Vec::new(),
            open_members: Vec::new(),
        }
    }

    /// Reads one value into `row`.
    #[inline]
    pub fn record(&mut self) -> Result<(), Malformed> {
        self.row.fill(Value::Missing);
        self.project(Shapes::RECORD, Projection::ROOT, 0)
    }

    pub fn whole(&mut self) -> Result<Value<'a>, Malformed> {
        self.build(Shapes::WHOLE, 0)
    }

    pub fn skip(&mut self) -> Result<(), Malformed> {
        self.value::<false>(Shapes::WHOLE, None, 0, |_, _| {})
    }

    #[inline(never)]
    fn build(&mut self, shape: usize, depth: usize) -> Result<Value<'a>, Malformed> {
        let mut built = Value::Missing;
        self.value::<true>(shape, None, depth, |_, value| built = value).map(|()| built)
    }

    #[inline(always)]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline(always)]
    pub fn skip_space(&mut self) {
        while self.peek().is_some_and(|byte| self.is_space(byte)) {
            self.at += 1;
        }
    }

    #[inline(always)]
    fn is_space(&self, byte: u8) -> bool {
        byte <= b' ' && (matches!(byte, b' ' | b'\t') || self.multiline && matches!(byte, b'\n' | b'\r'))
    }

    #[inline(always)]
    pub fn expect(&mut self, wanted: u8, otherwise: Malformed) -> Result<(), Malformed> {
        if self.peek() != Some(wanted) {
            return Err(self.unless_end(otherwise));
        }
        self.at += 1;
        Ok(())
    }

    #[cold]
    pub(super) fn unless_end(&self, cause: Malformed) -> Malformed {
        if self.peek().is_none() { Malformed::End } else { cause }
    }

    #[inline(always)]
    fn project(&mut self, shape: usize, node: usize, depth: usize) -> Result<(), Malformed> {
        let wanted = self.projection.node(node);
        match wanted.column {
            None => self.value::<false>(shape, Some(node), depth, |_, _| {}),
            Some(column) if wanted.is_leaf() => {
                self.value::<true>(shape, None, depth, |parser, value| parser.row[column] = value)
            }
            Some(_) => {
                let value = self.build(shape, depth)?;
                self.projection.spread(node, value, &mut |column, value| self.row[column] = value);
                Ok(())
            }
        }
    }

    /// With `BUILD` false the value is only checked, and the fields under `node` go to `row`.
    ///
    /// Each kind of value is handed to `store` in its own branch. Returning it would copy what was
    /// just written piece by piece, and that stalls the processor.
    #[inline(always)]
    fn value<const BUILD: bool>(
        &mut self,
        shape: usize,
        node: Option<usize>,
        depth: usize,
        store: impl FnOnce(&mut Self, Value<'a>),
    ) -> Result<(), Malformed> {
        self.skip_space();
        match self.peek().ok_or(Malformed::End)? {
            b'"' => self.string::<BUILD>().map(|text| store(self, Value::Text(text))),
            first @ (b'0'..=b'9' | b'-') => self.number::<BUILD>(first == b'-', store),
            b'n' => self.word("null").map(|()| store(self, Value::Null)),
            b't' => self.word("true").map(|()| store(self, Value::Bool(true))),
            b'f' => self.word("false").map(|()| store(self, Value::Bool(false))),
            b'{' | b'[' if depth >= MAX_DEPTH => Err(Malformed::TooDeep),
            b'{' => self.object::<BUILD>(shape, node, depth + 1).map(|members| store(self, Value::Object(members))),
            b'[' => self.list::<BUILD>(shape, depth + 1).map(|items| store(self, Value::List(items))),
            _ => self.not_finite().map(|number| store(self, Value::Number(number))),
        }
    }

    fn list<const BUILD: bool>(&mut self, shape: usize, depth: usize) -> Result<&'a [Value<'a>], Malformed> {
        let start = self.open_items.len();
        self.at += 1;
        self.skip_space();
        let mut more = self.peek() != Some(b']');
        while more {
            let index = self.open_items.len();
            if BUILD {
                self.open_items.push(Value::Missing);
            }
            self.value::<BUILD>(shape, None, depth, |parser, item| {
                if BUILD {
                    parser.open_items[index] = item;
                }
            })?;
            self.skip_space();
            more = self.peek() == Some(b',');
            self.at += usize::from(more);
        }
        self.expect(b']', Malformed::Separator)?;
        Ok(if BUILD { close(&mut self.open_items, start, self.arena) } else { &[] })
    }

    fn object<const BUILD: bool>(
        &mut self,
        shape: usize,
        node: Option<usize>,
        depth: usize,
    ) -> Result<&'a [Member<'a>], Malformed> {
        let start = self.open_members.len();
        let mut object =
            OpenObject { shape, node, serial: self.shapes.next_object(), previous: None, unremembered: None };
        let mut expected = self.shapes.members[shape].first;
        loop {
            let member = &self.shapes.members[expected];
            let found = match member.lead_in(&self.text.as_bytes()[self.at..]) {
                Some(length) if member.leads_object == object.previous.is_none() => {
                    self.at += length;
                    Found { shape: expected, node: member.node, name: None }
                }
                _ if self.peek() == Some(b'}') => break,
                _ => match self.unexpected_member(&mut object)? {
                    Some(found) => found,
                    None => break,
                },
            };
            let member = &mut self.shapes.members[found.shape];
            if std::mem::replace(&mut member.last_object, object.serial) == object.serial
                && found.shape != Shapes::UNKNOWN
            {
                return Err(Malformed::RepeatedName);
            }
            (expected, object.previous) = (member.next, Some(found.shape));
            self.member_value::<BUILD>(found, node.is_some(), depth)?;
        }
        self.at += 1;
        Ok(if BUILD { close(&mut self.open_members, start, self.arena) } else { &[] })
    }

    #[inline(always)]
    fn member_value<const BUILD: bool>(
        &mut self,
        found: Found<'a>,
        projected: bool,
        depth: usize,
    ) -> Result<(), Malformed> {
        match found.node {
            Some(node) if !BUILD && projected => self.project(found.shape, node, depth),
            _ if !BUILD => self.value::<false>(found.shape, None, depth, |_, _| {}),
            _ => {
                let name = found.name.or_else(|| *self.names.get(found.shape)?);
                let (name, index) = (name.unwrap_or_else(|| self.copy_name(found.shape)), self.open_members.len());
                self.open_members.push((name, Value::Missing));
                self.value::<true>(found.shape, None, depth, |parser, value| parser.open_members[index].1 = value)
            }
        }
    }

    #[cold]
    fn copy_name(&mut self, shape: usize) -> &'a str {
        let name = self.arena.alloc_str(&self.shapes.members[shape].name);
        self.names.resize(self.names.len().max(shape + 1), None);
        self.names[shape] = Some(name);
        name
    }

    /// Reads up to the next member's value and learns from it, or up to the closing brace.
    #[inline(never)]
    fn unexpected_member(&mut self, object: &mut OpenObject<'a>) -> Result<Option<Found<'a>>, Malformed> {
        let lead_start = self.at;
        let Some(name) = self.member_name(object.previous.is_none())? else { return Ok(None) };
        // The objects in a list share their shape with an object in the list's place, but are not projected.
        let parent = object.node.or(self.shapes.members[object.shape].node);
        let parent = parent.or((object.shape == Shapes::RECORD).then_some(Projection::ROOT));
        let node = parent.and_then(|parent| self.projection.node(parent).child(name));
        let shape = self.shapes.child(object.shape, name);
        if shape != Shapes::UNKNOWN {
            let members = &mut self.shapes.members;
            members[shape].set_lead(&self.text.as_bytes()[lead_start..self.at]);
            members[shape].leads_object = object.previous.is_none();
            members[shape].node = node;
            match object.previous {
                None => members[object.shape].first = shape,
                Some(Shapes::UNKNOWN) => {}
                Some(previous) => members[previous].next = shape,
            }
        } else if !object.unremembered.get_or_insert_default().insert(name) {
            return Err(Malformed::RepeatedName);
        }
        Ok(Some(Found { shape, node, name: Some(name) }))
    }

    fn member_name(&mut self, first: bool) -> Result<Option<&'a str>, Malformed> {
        self.at += usize::from(first);
        self.skip_space();
        if self.peek() == Some(b'}') {
            return Ok(None);
        }
        if !first {
            self.expect(b',', Malformed::Separator)?;
            self.skip_space();
        }
        if self.peek() != Some(b'"') {
            return Err(self.unless_end(Malformed::Name));
        }
        let name = self.string::<true>()?;
        self.skip_space();
        self.expect(b':', Malformed::Colon)?;
        self.skip_space();
        Ok(Some(name))
    }
}

/// Moves the end of `open` to the arena.
#[inline(always)]
fn close<'a, T: Copy>(open: &mut Vec<T>, start: usize, arena: &'a Arena) -> &'a [T] {
    let closed = arena.alloc_slice_copy(&open[start..]);
    open.truncate(start);
    closed
}
