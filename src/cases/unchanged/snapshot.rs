//! A record packed for its way to the record that it pairs with.
//!
//! The fields that must be exactly equal are packed apart from those with options. Equal bytes settle
//! a part without unpacking it. Unequal bytes prove nothing, and the part is then compared in full.

use std::sync::Arc;

use foldhash::HashMap;

use super::compare::Comparison;
use super::rules::Cursor;
use crate::column::Column;
use crate::expr::Transform;
use crate::value::pack::{Unpacker, write_bytes, write_size, write_value};
use crate::value::{Arena, ArenaVec, Member, Value};

/// A name that is spelled out. Known names have the codes after these.
const SPELLED: u64 = 0;
/// A record that is no object.
const NAMELESS: u64 = 1;
const EXACT: usize = 0;
const LOOSE: usize = 1;

pub struct Snapshots {
    comparison: Arc<Comparison>,
    names: Vec<String>,
    codes: HashMap<String, u64>,
}

/// What is done with the members of one name.
#[derive(Clone, Copy)]
struct Treatment<'a> {
    name: &'a str,
    code: u64,
    part: Option<usize>,
}

impl Snapshots {
    pub fn new(comparison: Arc<Comparison>, names: &[String]) -> Snapshots {
        Snapshots { comparison, names: names.to_vec(), codes: names.iter().cloned().zip(NAMELESS + 1..).collect() }
    }

    #[cold]
    fn treatment<'a>(&self, name: &'a str) -> Treatment<'a> {
        let is_loose = |cursor: Cursor<'_>| cursor.has_rules() || self.comparison.tolerates_all_numbers();
        let part = self.comparison.start().member(name).map(|cursor| if is_loose(cursor) { LOOSE } else { EXACT });
        Treatment { name, code: self.codes.get(name).copied().unwrap_or(SPELLED), part }
    }

    /// `recent` holds the last record's treatments, which nearly always fit the next.
    #[inline(always)]
    fn pack<'a>(&self, members: &[Member<'a>], recent: &mut Vec<Treatment<'a>>, parts: &mut [Vec<u8>; 2]) {
        for (index, (name, value)) in members.iter().enumerate() {
            match recent.get_mut(index) {
                Some(known) if std::ptr::eq(known.name, *name) || known.name == *name => known.name = name,
                Some(other) => *other = self.treatment(name),
                None => recent.push(self.treatment(name)),
            }
            let Treatment { code, part: Some(part), .. } = recent[index] else { continue };
            write_size(code, &mut parts[part]);
            if code == SPELLED {
                write_bytes(name.as_bytes(), &mut parts[part]);
            }
            write_value(value, &mut parts[part]);
        }
    }

    fn unpack<'a>(&'a self, part: &'a [u8], arena: &'a Arena) -> Value<'a> {
        let mut bytes = Unpacker(part);
        let mut members = ArenaVec::with_capacity_in(part.len().div_ceil(8).min(64), arena);
        while !bytes.0.is_empty() {
            let name = match bytes.size() {
                NAMELESS => return bytes.value(arena),
                SPELLED => bytes.text(),
                code => &self.names[(code - NAMELESS - 1) as usize],
            };
            let index = members.len();
            members.push((name, Value::Missing));
            bytes.value_into(&mut members[index].1, arena);
        }
        Value::Object(members.into_bump_slice())
    }

    /// The new and old value of each part whose bytes differ.
    #[inline(always)]
    pub fn parts_to_compare<'a>(
        &'a self,
        new: &'a [u8],
        old: &'a [u8],
        arena: &'a Arena,
    ) -> impl Iterator<Item = (Value<'a>, Value<'a>)> {
        let differing = split(new).into_iter().zip(split(old)).enumerate().filter(|(_, (new, old))| new != old);
        differing.map(move |(part, (new, old))| {
            let [new, old] = if part == EXACT { without_equal_members(new, old, arena) } else { [new, old] };
            (self.unpack(new, arena), self.unpack(old, arena))
        })
    }

    /// The compared fields of a record, or the record itself if it is no object.
    pub fn members<'a>(&'a self, snapshot: &'a [u8], arena: &'a Arena) -> Vec<(Option<&'a str>, Value<'a>)> {
        let members = split(snapshot).into_iter().flat_map(|part| match self.unpack(part, arena) {
            Value::Object(members) => members.iter().map(|(name, value)| (Some(*name), *value)).collect(),
            whole => vec![(None, whole)],
        });
        members.collect()
    }
}

/// The bytes of the next member.
#[inline(always)]
fn take_member<'a>(bytes: &mut Unpacker<'a>, arena: &'a Arena) -> &'a [u8] {
    let all = bytes.0;
    if bytes.size() == SPELLED {
        bytes.bytes();
    }
    bytes.skip_value(arena);
    &all[..all.len() - bytes.0.len()]
}

/// Two exact parts without the members that have the same place and bytes in both.
fn without_equal_members<'a>(new: &'a [u8], old: &'a [u8], arena: &'a Arena) -> [&'a [u8]; 2] {
    let mut rests = [Unpacker(new), Unpacker(old)];
    let mut kept = [new, old].map(|part| ArenaVec::with_capacity_in(part.len(), arena));
    while rests.iter().all(|rest| !rest.0.is_empty()) {
        let members = rests.each_mut().map(|rest| take_member(rest, arena));
        if members[0] != members[1] {
            kept.iter_mut().zip(members).for_each(|(kept, member)| kept.extend_from_slice_copy(member));
            // One change is the usual case, and then the rest needs no closer look.
            if rests[0].0 == rests[1].0 {
                rests = [Unpacker(&[]); 2];
            }
        }
    }
    kept.iter_mut().zip(rests).for_each(|(kept, rest)| kept.extend_from_slice_copy(rest.0));
    kept.map(ArenaVec::into_bump_slice)
}

/// A snapshot is its exact part, its loose part, and the length of that.
#[inline(always)]
fn split(snapshot: &[u8]) -> [&[u8]; 2] {
    let (parts, loose_length) = snapshot.split_last_chunk().expect("a snapshot ends in a length");
    parts.split_at(parts.len() - u32::from_le_bytes(*loose_length) as usize).into()
}

impl Transform for Snapshots {
    fn apply<'a>(&'a self, records: Column<'a>, arena: &'a Arena) -> Column<'a> {
        let mut recent = Vec::new();
        let mut parts = [Vec::new(), Vec::new()];
        records.map(arena, |record| {
            parts.iter_mut().for_each(Vec::clear);
            match self.comparison.flattened(record, arena) {
                Value::Object(members) => self.pack(members, &mut recent, &mut parts),
                whole => {
                    write_size(NAMELESS, &mut parts[LOOSE]);
                    write_value(&whole, &mut parts[LOOSE]);
                }
            }
            let [exact, loose] = &mut parts;
            exact.extend_from_slice(loose);
            exact.extend((loose.len() as u32).to_le_bytes());
            Value::Packed(arena.alloc_slice_copy(exact))
        })
    }
}
