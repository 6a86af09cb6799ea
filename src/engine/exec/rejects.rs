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
use crate::exchange::{Sorted, Sorter};
use crate::read::Rows;
use crate::rejects::{CASES, Record, Records};
use crate::value::pack::{Unpacker, write_bytes, write_size, write_value};
use crate::value::{Arena, ArenaVec, Value};

/// A thread gets about so many bytes of chunks in each round.
const TASK_SIZE: usize = 1 << 20;
/// So many unpacked records stay in the cache.
const RECORDS_AT_ONCE: usize = 512;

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
    unpacker: RecordUnpacker<'r>,
    chunks: Sorter,
}

struct RecordUnpacker<'r> {
    run: &'r RunContext,
    rejected: &'r Rejected,
    /// For each of the output's files of which all is masked, its name.
    masked_files: Vec<Option<String>>,
}

/// Some chunks, each after its length, and what they were encoded to.
struct Task<T> {
    chunks: Vec<u8>,
    encoded: Vec<T>,
    arena: Arena,
}

impl<'r> RejectedRecords<'r> {
    pub fn new(run: &'r RunContext, rejected: &'r Rejected, masking: &Masking<'_>, chunks: Sorter) -> Self {
        let is_masked =
            |file| masking.for_file(file).hides_everything() || run.inputs.redactor_of(OUTPUT).hides_everything();
        let files = run.inputs.table(OUTPUT).splits.clone();
        let masked_files = files.map(|file| is_masked(file).then(|| masking.file_name(file))).collect();
        RejectedRecords { unpacker: RecordUnpacker { run, rejected, masked_files }, chunks }
    }
}

impl Records for RejectedRecords<'_> {
    fn for_each<T: Send>(
        &mut self,
        encode: impl Fn(&[Record<'_>], &Arena) -> io::Result<T> + Sync,
        mut take: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        let unpacker = &self.unpacker;
        let task = |_| Task { chunks: Vec::new(), encoded: Vec::new(), arena: Arena::new() };
        let mut pool = Pool::new((0..unpacker.run.threads).map(task).collect()).map_err(io::Error::other)?;
        let mut sorted = self.chunks.sorted();
        let mut encoded: Vec<T> = Vec::new();
        while hand_out(&mut sorted, pool.states()).map_err(io::Error::other)? {
            // The last round is written while this one is encoded.
            let mut encoding = Ok(());
            std::thread::scope(|scope| {
                scope.spawn(|| encoding = pool.on_each(|task| unpacker.encode(task, &encode)));
                encoded.drain(..).try_for_each(&mut take)
            })?;
            encoding.map_err(io::Error::other)?;
            encoded.extend(pool.states().iter_mut().flat_map(|task| task.encoded.drain(..)));
        }
        encoded.into_iter().try_for_each(take)
    }
}

/// Gives the tasks the next chunks, and says whether there were any.
fn hand_out<T>(sorted: &mut Sorted<'_>, tasks: &mut [Task<T>]) -> Result<bool> {
    for task in tasks.iter_mut() {
        task.chunks.clear();
        while task.chunks.len() < TASK_SIZE
            && let Some(chunk) = sorted.next()?
        {
            write_bytes(chunk, &mut task.chunks);
        }
    }
    Ok(!tasks[0].chunks.is_empty())
}

impl RecordUnpacker<'_> {
    fn encode<T>(&self, task: &mut Task<T>, encode: impl Fn(&[Record<'_>], &Arena) -> io::Result<T>) -> Result<()> {
        self.run.may_go_on()?;
        let mut chunks = Unpacker(&task.chunks).each_bytes().peekable();
        while chunks.peek().is_some() {
            task.arena.reset();
            let mut records = Vec::new();
            while records.len() < RECORDS_AT_ONCE
                && let Some(chunk) = chunks.next()
            {
                self.unpack(Unpacker(chunk), &mut records, &task.arena);
            }
            if !records.is_empty() {
                task.encoded.push(encode(&records, &task.arena).map_err(|cause| Error::Write(cause.to_string()))?);
            }
        }
        Ok(())
    }

    fn unpack<'a>(&'a self, mut chunk: Unpacker<'a>, records: &mut Vec<Record<'a>>, arena: &'a Arena) {
        let file = u32::from_be_bytes(chunk.array());
        let _rest_of_position: [u8; 12] = chunk.array();
        while !chunk.0.is_empty() {
            let number = chunk.size();
            let cases = self.rejected.cases_of(file, number).map(|case| Value::Text(&self.run.case(case).id));
            let cases = ArenaVec::from_iter_in(cases, arena).into_bump_slice();
            let value = chunk.value(arena);
            if cases.is_empty() {
                continue;
            }
            let own: Record<'a> = match &self.masked_files[file as usize] {
                Some(name) => {
                    arena.alloc([("_masked", Value::Text(arena.alloc_str(&format!("{name} record {number}"))))])
                }
                None => match self.run.inputs.redactor_of(OUTPUT).mask(value, arena) {
                    Value::Object(members) => members,
                    other => arena.alloc([("value", other)]),
                },
            };
            records.push(arena.alloc_slice_fill_with(own.len() + 1, |index| match own.get(index) {
                Some(&(CASES, earlier)) => ("_cases_before", earlier),
                Some(member) => *member,
                None => (CASES, Value::List(cases)),
            }));
        }
    }
}
