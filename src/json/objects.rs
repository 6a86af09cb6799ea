//! JSON's objects, read by guessing each member from the objects before.

use foldhash::HashSet;

use super::parser::{Passed, Place};
use super::plain::Plain;
use super::{Malformed, Parser, Shapes};
use crate::batch::{Projection, Use};
use crate::value::Value;

/// The object being read, as far as a member that was not guessed needs to know it.
struct OpenObject<'a> {
    place: Place,
    /// Its node in the projection, if fields under it go to columns.
    node: Option<usize>,
    /// Tells it from every other object, so that a repeated name shows.
    serial: u64,
    /// The names in it that `Shapes` had no room for.
    unremembered: Option<HashSet<&'a str>>,
}

enum Next {
    /// A remembered member's shape, and where its value is.
    Member(usize, usize),
    /// Where the value of a member ends that is not remembered, and has been read.
    Read(usize),
    /// Where the closing brace is.
    End(usize),
}

impl<'a> Parser<'a, '_> {
    /// With `BUILD`, the members are left at the end of `open_members`.
    #[inline(never)]
    pub(super) fn object<const BUILD: bool>(&mut self, mut at: usize, place: Place, node: Option<usize>) -> Passed {
        let serial = self.shapes.next_object();
        let mut object = OpenObject { place, node, serial, unremembered: None };
        let mut previous = None;
        loop {
            (at, previous) = self.plain_members::<BUILD>(at, previous, &object);
            if self.byte(at) != Some(b'}') {
                at = self.other_member::<BUILD>(at, &mut previous, &mut object)?;
            }
            if self.byte(at) == Some(b'}') {
                return Ok(at + 1);
            }
        }
    }

    /// Reads any member, or the space before the closing brace.
    #[inline(never)]
    fn other_member<const BUILD: bool>(
        &mut self,
        at: usize,
        previous: &mut Option<usize>,
        object: &mut OpenObject<'a>,
    ) -> Passed {
        let guess = self.shapes.guess(object.place.shape, *previous);
        let next = match guess.fits(self.text.as_bytes(), at) {
            Some(start) => Next::Member(guess.shape, start),
            None => self.unexpected_member::<BUILD>(at, *previous, object)?,
        };
        let (shape, end) = match next {
            Next::Member(shape, start) => (shape, self.remembered_member::<BUILD>(start, shape, object)?),
            Next::Read(end) => (Shapes::UNKNOWN, end),
            Next::End(brace) => return Ok(brace),
        };
        *previous = Some(shape);
        Ok(end)
    }

    /// Reads members for as long as each is guessed right and has a plain value. Nearly all time is spent here.
    #[inline(always)]
    fn plain_members<const BUILD: bool>(
        &mut self,
        mut at: usize,
        mut previous: Option<usize>,
        object: &OpenObject<'a>,
    ) -> (usize, Option<usize>) {
        let text = self.text;
        let marks = self.marks;
        let members = &self.shapes.members[..];
        let mut guess = self.shapes.guess(object.place.shape, previous);
        let serial = object.serial;

        // The last condition marks the member as seen, so it must come after all that can decline.
        while let Some(start) = guess.fits_before_the_end(text.as_bytes(), at)
            && let Some(plain) = Plain::at(text.as_bytes(), &marks, start)
            && let Some(member) = members.get(guess.shape)
            && let Some(name) = if BUILD { self.names.get(guess.shape).copied().flatten() } else { Some("") }
            && member.last_object.replace(serial) != serial
        {
            if BUILD {
                let (_, value) = self.open_members.push_mut((name, Value::Missing));
                plain.build(text, value);
            } else if let Some(column) = member.wanted.column
                && object.node.is_some()
            {
                plain.build(text, self.columns.place(column));
            }
            if member.wanted.is_undigested && object.place.depth == 1 {
                self.undigested.push(start..plain.end);
            }

            at = plain.end;
            previous = Some(guess.shape);
            guess = &member.next;
        }
        (at, previous)
    }

    #[inline(always)]
    fn remembered_member<const BUILD: bool>(&mut self, at: usize, shape: usize, object: &OpenObject<'a>) -> Passed {
        let member = &self.shapes.members[shape];
        if member.last_object.replace(object.serial) == object.serial {
            return Err(self.fail(at, Malformed::RepeatedName));
        }
        let wanted = member.wanted;
        let known = if BUILD { self.names.get(shape).copied().flatten() } else { Some("") };
        let name = known.unwrap_or_else(|| self.copy_name(shape));
        self.member_value::<BUILD>(at, shape, name, wanted, object)
    }

    #[inline(always)]
    fn member_value<const BUILD: bool>(
        &mut self,
        at: usize,
        shape: usize,
        name: &'a str,
        wanted: Use,
        object: &OpenObject<'a>,
    ) -> Passed {
        let place = Place { shape, ..object.place };
        let end = if BUILD {
            let index = self.open_members.len();
            self.open_members.push((name, Value::Missing));
            self.value::<true>(at, place, None, |parser, value| parser.open_members[index].1 = value)?
        } else {
            // The objects in a list share their shape with an object in the list's place, but are not projected.
            self.project(at, place, if object.node.is_some() { wanted } else { Use::default() })?
        };
        if wanted.is_undigested && place.depth == 1 {
            self.undigested.push(at..end);
        }
        Ok(end)
    }

    #[cold]
    fn copy_name(&mut self, shape: usize) -> &'a str {
        let name = self.arena.alloc_str(&self.shapes.members[shape].name);
        self.names.resize(self.names.len().max(shape + 1), None);
        self.names[shape] = Some(name);
        name
    }

    /// Reads what follows the `previous` member or the opening brace, and learns from it.
    #[inline(never)]
    fn unexpected_member<const BUILD: bool>(
        &mut self,
        start: usize,
        previous: Option<usize>,
        object: &mut OpenObject<'a>,
    ) -> Result<Next, Malformed> {
        let at = self.after_space(start + usize::from(previous.is_none()));
        if self.byte(at) == Some(b'}') {
            return Ok(Next::End(at));
        }
        let at = if previous.is_some() { self.after(at, b',', Malformed::Separator)? } else { at };
        let (name, at) = self.member_name(self.after_space(at))?;

        let parent = object.place.shape;
        let node = object.node.or(self.shapes.members[parent].wanted.parent_node);
        let node = node.or((parent == Shapes::RECORD).then_some(Projection::ROOT));
        let wanted = node.map(|node| self.projection.use_of_member(node, name)).unwrap_or_default();
        let shape = self.shapes.child(parent, name, wanted);
        if shape == Shapes::UNKNOWN {
            let is_new = object.unremembered.get_or_insert_default().insert(name);
            if !is_new {
                return Err(self.fail(at, Malformed::RepeatedName));
            }
            return self.member_value::<BUILD>(at, shape, name, wanted, object).map(Next::Read);
        }

        let lead = &self.text.as_bytes()[start..at];
        match previous {
            None => self.shapes.members[parent].first.learn(shape, lead),
            Some(Shapes::UNKNOWN) => {}
            Some(previous) => self.shapes.members[previous].next.learn(shape, lead),
        }
        Ok(Next::Member(shape, at))
    }

    /// The name, and where its value starts.
    fn member_name(&mut self, at: usize) -> Result<(&'a str, usize), Malformed> {
        if self.byte(at) != Some(b'"') {
            return Err(self.unless_end(at, Malformed::Name));
        }
        let mut name = "";
        let at = self.string::<true>(at, |_, text| name = text)?;
        let at = self.after(self.after_space(at), b':', Malformed::Colon)?;
        Ok((name, self.after_space(at)))
    }
}
