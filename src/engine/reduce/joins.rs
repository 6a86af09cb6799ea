//! The stages that match rows by key: repeats, lookups and pairs.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::{BATCH_ROWS, Buffers, Part, Row, packed_position, unpack};
use crate::batch::{Batch, Column, Position, Slot};
use crate::cases::unchanged::SPELLING_BITS;
use crate::engine::plan::{Check, Flow, Inlet, Join, Pairing};
use crate::engine::worker::Worker;
use crate::error::Result;
use crate::exchange;
use crate::expr::Fact;
use crate::value::key::{self, Fingerprint};
use crate::value::pack::Owned;
use crate::value::{Arena, Value};

type Keyed<'a> = (Fingerprint, Row<'a>);

fn keyed_rows(bytes: &[u8]) -> impl Iterator<Item = Keyed<'_>> {
    exchange::rows(bytes).map(|(key, row)| (key, Row::new(row)))
}

/// The first row of each key, and the rows that repeat one.
struct Index<'a> {
    numbers: HashMap<Fingerprint, u32>,
    firsts: Vec<Row<'a>>,
    repeats: Vec<Row<'a>>,
}

impl<'a> Index<'a> {
    fn new(rows: impl Iterator<Item = Keyed<'a>>, capacity: usize) -> Self {
        let mut index = Index {
            numbers: HashMap::with_capacity(capacity),
            firsts: Vec::with_capacity(capacity),
            repeats: Vec::new(),
        };
        for (key, row) in rows {
            match index.numbers.entry(key) {
                Entry::Vacant(place) => {
                    place.insert(index.firsts.len() as u32);
                    index.firsts.push(row);
                }
                Entry::Occupied(known) => {
                    let first = &mut index.firsts[*known.get() as usize];
                    index.repeats.push(if row.position < first.position { std::mem::replace(first, row) } else { row });
                }
            }
        }
        index
    }
}

/// Gives the n-th row of a key a key of its own, so that multisets pair off one by one.
fn number(rows: &mut [Keyed<'_>]) {
    rows.sort_unstable_by_key(|(key, row)| (*key, row.position));
    for same in rows.chunk_by_mut(|left, right| left.0 == right.0) {
        same.iter_mut().zip(0..).skip(1).for_each(|((key, _), rank)| *key = key::extend(*key, rank));
    }
}

/// Keys by which the rows of two multisets pair: first those that are spelled alike, and then the rest of each class.
fn multiset_keys<'a>(sides: [&'a [u8]; 2]) -> [Vec<Keyed<'a>>; 2] {
    let mut sides = sides.map(|bytes| Vec::from_iter(keyed_rows(bytes)));
    if sides.iter().flatten().any(|(key, _)| key & SPELLING_BITS != 0) {
        let counts = sides.each_ref().map(|rows| {
            let mut counts: HashMap<Fingerprint, usize> = HashMap::new();
            rows.iter().for_each(|(key, _)| *counts.entry(*key).or_default() += 1);
            counts
        });
        for (rows, others) in sides.iter_mut().zip(counts.iter().rev()) {
            rows.sort_unstable_by_key(|(key, row)| (*key, row.position));
            for same in rows.chunk_by_mut(|left, right| left.0 == right.0) {
                let spelled_alike = others.get(&same[0].0).copied().unwrap_or(0);
                same.iter_mut().skip(spelled_alike).for_each(|(key, _)| *key &= !SPELLING_BITS);
            }
        }
    }
    sides.iter_mut().for_each(|rows| number(rows));
    sides
}

/// How many different keys there are, and where each that may repeat comes first.
fn count_keys(part: &Part<'_>, exchange: usize, bytes: &mut Vec<u8>) -> Result<(u64, HashMap<Fingerprint, Position>)> {
    // Repeats are rare, so a small set of half keys finds the suspects before any position is read.
    let mut halves = HashSet::with_capacity(part.rows(exchange).min(1 << 16));
    let (mut suspects, mut firsts) = (HashSet::new(), HashMap::new());
    part.for_each_piece(exchange, bytes, |piece| {
        suspects.extend(exchange::rows(piece).map(|(key, _)| key as u64).filter(|half| !halves.insert(*half)));
        Ok(())
    })?;
    if !suspects.is_empty() {
        part.for_each_piece(exchange, bytes, |piece| {
            for (key, Row { position, .. }) in keyed_rows(piece).filter(|(key, _)| suspects.contains(&(*key as u64))) {
                firsts.entry(key).and_modify(|first: &mut Position| *first = position.min(*first)).or_insert(position);
            }
            Ok(())
        })?;
    }
    let single_keys = halves.len() - suspects.len();
    Ok(((single_keys + firsts.len()) as u64, firsts))
}

struct Pair<'a, 'r> {
    new: Option<&'r Row<'a>>,
    old: Option<&'r Row<'a>>,
    repeats: bool,
}

/// The full outer join, in which every new row but the first of its key is marked as a repeat.
fn pair_up<'a, 'r>(new: &'r [Keyed<'a>], old: &'r mut Index<'a>) -> Vec<Pair<'a, 'r>> {
    // Keys that only the output has are numbered after the baseline's.
    let number_of = |(key, _): &Keyed<'a>| {
        let next = old.numbers.len() as u32;
        *old.numbers.entry(*key).or_insert(next) as usize
    };
    let numbers: Vec<usize> = new.iter().map(number_of).collect();
    let mut firsts: Vec<Option<&Row<'a>>> = vec![None; old.numbers.len()];
    for ((_, row), number) in new.iter().zip(&numbers) {
        firsts[*number] = firsts[*number].filter(|first| first.position < row.position).or(Some(row));
    }
    let present = new.iter().zip(numbers).map(|((_, row), number)| Pair {
        new: Some(row),
        old: old.firsts.get(number),
        repeats: !firsts[number].is_some_and(|first| std::ptr::eq(first, row)),
    });
    let lost = old.firsts.iter().zip(&firsts).filter(|(_, new)| new.is_none());
    present.chain(lost.map(|(old, _)| Pair { new: None, old: Some(old), repeats: false })).collect()
}

impl<'j> Worker<'j> {
    pub(super) fn repeats(
        &mut self,
        inlet: &Inlet,
        check: &Check,
        flow: &Flow,
        part: &Part<'_>,
        buffers: &mut Buffers,
    ) -> Result<()> {
        let Buffers { bytes: [bytes, _], arena } = buffers;
        let (keys, firsts) = count_keys(part, inlet.exchange, bytes)?;
        let tally = &mut self.state.tallies[check.case];
        tally.examined += keys;
        tally.counts[check.tests[0].expectation].judged += keys;
        if firsts.is_empty() {
            return Ok(());
        }
        part.for_each_piece(inlet.exchange, bytes, |piece| {
            let repeated = keyed_rows(piece)
                .filter_map(|(key, row)| Some((row, *firsts.get(&key)?)))
                .filter(|(row, first)| row.position != *first);
            let (rows, earlier): (Vec<Row<'_>>, Vec<Position>) = repeated.unzip();
            rows.chunks(BATCH_ROWS).zip(earlier.chunks(BATCH_ROWS)).try_for_each(|(rows, earlier)| {
                arena.reset();
                let (mut batch, mut scratch) = (self.unpacked(flow, inlet, rows, arena), Vec::new());
                batch.columns[Fact::OtherPosition as Slot] =
                    Column::from_fn(rows.len(), arena, |row| packed_position(&earlier[row], &mut scratch, arena));
                self.check(check, &batch, arena)
            })
        })
    }

    pub(super) fn lookup(
        &mut self,
        [inlet, table]: [&Inlet; 2],
        absent: &[Owned],
        join: Option<&Join>,
        flow: &'j Flow,
        part: &Part<'_>,
        buffers: &mut Buffers,
    ) -> Result<()> {
        let Buffers { bytes: [bytes, table_bytes], arena } = buffers;
        part.load(table.exchange, table_bytes)?;
        let index = Index::new(keyed_rows(table_bytes), part.rows(table.exchange));
        self.set_aside(join.map(|join| &join.on_repeat), flow, table, &index.repeats, arena)?;
        part.for_each_piece(inlet.exchange, bytes, |piece| {
            let (keys, rows): (Vec<Fingerprint>, Vec<Row<'_>>) = keyed_rows(piece).unzip();
            keys.chunks(BATCH_ROWS).zip(rows.chunks(BATCH_ROWS)).try_for_each(|(keys, rows)| {
                arena.reset();
                let mut batch = self.unpacked(flow, inlet, rows, arena);
                let partner = |key| index.numbers.get(key).map(|number| index.firsts[*number as usize].values);
                let partners: Vec<_> = keys.iter().map(partner).collect();
                if let Some(join) = join {
                    let matches = rows.iter().zip(&partners).map(|(row, partner)| (row.position, partner.is_some()));
                    self.count_matches(flow, join, matches);
                }
                unpack(&mut batch, &table.slots, partners.into_iter(), |slot| absent[slot].get(arena), arena);
                self.flow(flow, batch, arena)
            })
        })
    }

    pub(super) fn pairs(
        &mut self,
        inlets: [&Inlet; 2],
        pairing: &Pairing,
        flow: &'j Flow,
        part: &Part<'_>,
        buffers: &mut Buffers,
    ) -> Result<()> {
        let Buffers { bytes, arena } = buffers;
        inlets.iter().zip(bytes.iter_mut()).try_for_each(|(inlet, bytes)| part.load(inlet.exchange, bytes))?;
        let (new, mut old) = match pairing {
            Pairing::ByKey(join) => {
                let new: Vec<Keyed<'_>> = keyed_rows(&bytes[0]).collect();
                let old = Index::new(keyed_rows(&bytes[1]), new.len() * 9 / 8);
                self.set_aside(Some(&join.on_repeat), flow, inlets[1], &old.repeats, arena)?;
                (new, old)
            }
            Pairing::Multisets => {
                let [new, old] = multiset_keys([&bytes[0], &bytes[1]]);
                let old = Index::new(old.into_iter(), new.len());
                (new, old)
            }
        };
        pair_up(&new, &mut old).chunks(BATCH_ROWS).try_for_each(|pairs| {
            arena.reset();
            let batch = self.paired(flow, inlets, pairs, arena);
            if let Pairing::ByKey(join) = pairing {
                let are_paired = pairs.iter().map(|pair| pair.new.is_some() && pair.old.is_some());
                self.count_matches(flow, join, batch.positions.iter().copied().zip(are_paired));
            }
            self.flow(flow, batch, arena)
        })
    }

    /// Counts each row by whether it has found a partner.
    fn count_matches(&mut self, flow: &Flow, join: &Join, rows: impl Iterator<Item = (Position, bool)>) {
        let entry = self.entry(flow.case, join.account);
        for (position, has_partner) in rows {
            if has_partner { entry.kept += 1 } else { entry.drop_at(position, 1) }
        }
    }

    fn paired<'a>(&self, flow: &Flow, [new, old]: [&Inlet; 2], pairs: &[Pair<'a, '_>], arena: &'a Arena) -> Batch<'a> {
        let positions = pairs.iter().map(|pair| pair.new.or(pair.old).map(|row| row.position).unwrap_or_default());
        let (mut batch, mut scratch) = (self.batch(flow, arena.alloc_slice_fill_iter(positions)), Vec::new());
        unpack(
            &mut batch,
            &new.slots,
            pairs.iter().map(|pair| pair.new.map(|row| row.values)),
            |_| Value::Missing,
            arena,
        );
        unpack(
            &mut batch,
            &old.slots,
            pairs.iter().map(|pair| pair.old.map(|row| row.values)),
            |_| Value::Missing,
            arena,
        );
        let flag =
            |of: fn(&Pair<'_, '_>) -> bool| Column::from_fn(pairs.len(), arena, |row| Value::Bool(of(&pairs[row])));
        batch.columns[Fact::InOutput as Slot] = flag(|pair| pair.new.is_some());
        batch.columns[Fact::InBaseline as Slot] = flag(|pair| pair.old.is_some());
        batch.columns[Fact::Repeats as Slot] = flag(|pair| pair.repeats);
        batch.columns[Fact::OtherPosition as Slot] = Column::from_fn(pairs.len(), arena, |row| {
            pairs[row].old.map_or(Value::Missing, |old| packed_position(&old.position, &mut scratch, arena))
        });
        batch
    }
}
