//! Keeps whole records for `--rejects`, and gives them back in file order with the cases that they broke.
//!
//! A chunk starts with the sort key of its first position. Each record's number and value follow.

use std::io;

use super::pool::Pool;
use super::results::Results;
use crate::batch::Position;
use crate::engine::context::RunContext;
use crate::engine::inputs::OUTPUT;
use crate::engine::masking::Masking;
use crate::engine::plan::KeptRecords;
use crate::engine::rejected::Rejected;
use crate::error::{Error, Result};
use crate::exchange::Sorter;
use crate::read::Rows;
use crate::rejects::{CASES, Record, Records};
use crate::value::pack::{Unpacker, write_bytes, write_size, write_value};
use crate::value::{Arena, ArenaVec, Value};

/// A thread encodes about so many bytes of chunks at a time.
const TASK_SIZE: usize = 1 << 20;

pub fn keep(kept: &KeptRecords, rows: &Rows<'_>, results: &mut Results<'_>) -> Result<()> {
    let arena = rows.arena();
    let is_wanted = |position: &Position| {
        kept.only.as_ref().is_none_or(|only| only.cases_of(position.file, position.record).next().is_some())
    };
    let wanted: Vec<u32> =
        (0..rows.positions.len() as u32).filter(|row| is_wanted(&rows.positions[*row as usize])).collect();
    let mut records: Vec<(Position, Value<'_>)> = Vec::new();
    if !wanted.is_empty() {
        let column = rows.columns[kept.column];
        let values =
            if wanted.len() == rows.positions.len() { column } else { column.gather(&wanted, arena) }.values(arena);
        records.extend(wanted.iter().enumerate().map(|(at, row)| (rows.positions[*row as usize], values.get(at))));
    }
    for (position, cause) in rows.malformed.iter().filter(|(position, _)| is_wanted(position)) {
        let place = results.run.place(position, &results.run.inputs.redactor);
        let note = Value::Verbatim(arena.alloc_str(&format!("{place}: {cause}")));
        records.push((*position, Value::Object(arena.alloc([("_malformed", note)]))));
    }
    records.sort_by_key(|(position, _)| *position);

    let Some((first, _)) = records.first() else { return Ok(()) };
    results.exports.records.push(|out| {
        out.extend(first.sort_key());
        for (position, value) in &records {
            write_size(position.record, out);
            write_value(value, out);
        }
    });
    results.exports.records.spill_if_full(&results.run.memory)
}

pub struct RejectedRecords<'r> {
    run: &'r RunContext,
    rejected: &'r Rejected,
    /// For each of the output's files, whether all of it is masked.
    is_masked: Vec<bool>,
    chunks: Sorter,
}

/// Some chunks, each after its length, and what they were encoded to.
struct Task<T> {
    chunks: Vec<u8>,
    encoded: Option<T>,
    arena: Arena,
}

impl<'r> RejectedRecords<'r> {
    pub fn new(run: &'r RunContext, rejected: &'r Rejected, masking: &Masking<'_>, chunks: Sorter) -> Self {
        let is_masked = run.inputs.table(OUTPUT).splits.clone().map(|file| masking.for_file(file).hides_everything());
        RejectedRecords { run, rejected, is_masked: is_masked.collect(), chunks }
    }
}

impl Records for RejectedRecords<'_> {
    fn for_each<T: Send>(
        &mut self,
        encode: impl Fn(&[Record<'_>], &Arena) -> io::Result<T> + Sync,
        mut take: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        let RejectedRecords { run, rejected, is_masked, chunks } = self;
        let tasks = (0..run.threads).map(|_| Task { chunks: Vec::new(), encoded: None, arena: Arena::new() });
        let mut pool = Pool::new(tasks.collect()).map_err(io::Error::other)?;
        let mut sorted = chunks.sorted();
        let mut has_more = true;
        while has_more {
            for task in pool.states() {
                task.chunks.clear();
                while has_more && task.chunks.len() < TASK_SIZE {
                    match sorted.next().map_err(io::Error::other)? {
                        Some(chunk) => write_bytes(chunk, &mut task.chunks),
                        None => has_more = false,
                    }
                }
            }
            let encoding = pool.on_each(|task| {
                run.may_go_on()?;
                task.arena.reset();
                let records = unpack(&task.chunks, run, rejected, is_masked, &task.arena);
                let encoded = (!records.is_empty()).then(|| encode(&records, &task.arena)).transpose();
                task.encoded = encoded.map_err(|cause| Error::Write(cause.to_string()))?;
                Ok(())
            });
            encoding.map_err(io::Error::other)?;
            pool.states().iter_mut().filter_map(|task| task.encoded.take()).try_for_each(&mut take)?;
        }
        Ok(())
    }
}

fn unpack<'a>(
    chunks: &'a [u8],
    run: &'a RunContext,
    rejected: &Rejected,
    is_masked: &[bool],
    arena: &'a Arena,
) -> Vec<Record<'a>> {
    let redactor = run.inputs.redactor_of(OUTPUT);
    let mut records = Vec::new();
    for mut chunk in Unpacker(chunks).each_bytes().map(Unpacker) {
        let file = u32::from_be_bytes(chunk.array());
        let _rest_of_position: [u8; 12] = chunk.array();
        while !chunk.0.is_empty() {
            let cases = rejected.cases_of(file, chunk.size()).map(|case| Value::Text(&run.case(case).id));
            let cases = ArenaVec::from_iter_in(cases, arena).into_bump_slice();
            if cases.is_empty() {
                chunk.skip_value(arena);
                continue;
            }
            let mut members = ArenaVec::new_in(arena);
            match redactor.mask(chunk.value(arena), arena) {
                _ if is_masked[file as usize] || redactor.hides_everything() => {}
                Value::Object(own) => members.extend(own.iter().filter(|(name, _)| *name != CASES)),
                other => members.push(("value", other)),
            }
            members.push((CASES, Value::List(cases)));
            records.push(members.into_bump_slice());
        }
    }
    records
}
