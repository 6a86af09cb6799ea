//! Sorts the rows of each group, and puts each beside the one ahead of it.

use super::task::{BATCH_ROWS, Task};
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::exec::sequence_rows;
use crate::engine::plan::Sequence;
use crate::error::Result;
use crate::exchange::{self, Sorter};
use crate::value::Arena;
use crate::value::key::Fingerprint;
use crate::value::pack::Unpacker;

pub fn reduce<'r>(plan: &'r Sequence, part: &Part<'_>, task: &mut Task<'_, 'r>, buffers: &mut Buffers) -> Result<()> {
    let Buffers { rows: bytes, arena, .. } = buffers;
    let exchange = plan.rows.exchange;
    let memory = &task.results.run.memory;
    let mut window = Window { plan, bytes: Vec::new(), rows: Vec::new(), has_lead: false };
    if part.size(exchange) <= exchange::SORTED_AT_ONCE.min(memory.share()) {
        part.load(exchange, bytes)?;
        for row in exchange::in_order(bytes) {
            window.take(row, task, arena)?;
        }
    } else {
        let mut sorter = Sorter::default();
        part.for_each_piece(exchange, bytes, |piece| {
            sorter.push_all(piece);
            sorter.spill_if_full(memory)
        })?;
        let mut sorted = sorter.sorted();
        while let Some(row) = sorted.next()? {
            window.take(row, task, arena)?;
        }
    }
    window.judge(window.rows.len(), task, arena)
}

/// Sorted rows that wait to be made into a batch.
struct Window<'r> {
    plan: &'r Sequence,
    bytes: Vec<u8>,
    rows: Vec<WaitingRow>,
    /// Whether the first row is there only as the one ahead of the second.
    has_lead: bool,
}

struct WaitingRow {
    group: Fingerprint,
    /// Where it is in the window's bytes.
    start: usize,
    end: usize,
}

impl<'r> Window<'r> {
    /// Takes the next row in order, as the exchange holds it.
    #[inline(always)]
    fn take(&mut self, row: &[u8], task: &mut Task<'_, 'r>, arena: &mut Arena) -> Result<()> {
        let (group, Unpacker(row)) = exchange::split_key(row);
        if self.mixes_types(group, row) {
            let (_, row) = sequence_rows::read(row);
            return self
                .plan
                .on_mixed
                .iter()
                .try_for_each(|check| task.set_aside(check, &self.plan.rows, &[row], arena));
        }
        let start = self.bytes.len();
        self.bytes.extend_from_slice(row);
        self.rows.push(WaitingRow { group, start, end: self.bytes.len() });
        if self.rows.len() == BATCH_ROWS {
            self.judge(BATCH_ROWS - 1, task, arena)?;
            self.keep_last_two();
        }
        Ok(())
    }

    /// Whether the row's `order_by` values have other types than those of the one ahead of it in its group.
    #[inline(always)]
    fn mixes_types(&self, group: Fingerprint, row: &[u8]) -> bool {
        let Some(last) = self.rows.last().filter(|last| last.group == group) else { return false };
        let mut types = self.bytes[last.start..].iter().zip(row).take(self.plan.order_keys);
        types.any(|(ahead, own)| ahead != own)
    }

    /// The last row is judged only when the next is known, and it needs the one ahead of it then.
    fn keep_last_two(&mut self) {
        self.rows.drain(..self.rows.len() - 2);
        let dropped = self.rows[0].start;
        self.bytes.drain(..dropped);
        for row in &mut self.rows {
            row.start -= dropped;
            row.end -= dropped;
        }
        self.has_lead = true;
    }

    /// Judges the rows up to `end`.
    fn judge(&self, end: usize, task: &mut Task<'_, 'r>, arena: &mut Arena) -> Result<()> {
        task.results.run.may_go_on()?;
        let first = usize::from(self.has_lead);
        let mut rows = Vec::with_capacity(self.rows.len());
        let mut judged = Vec::with_capacity(self.rows.len());
        for (index, waiting) in self.rows.iter().enumerate() {
            let (is_judged, row) = sequence_rows::read(&self.bytes[waiting.start..waiting.end]);
            rows.push(row);
            if is_judged && (first..end).contains(&index) {
                judged.push(index as u32);
            }
        }
        arena.reset();
        let batch = task.unpacked(&self.plan.rows, &rows, arena);
        let group = |row: usize| self.rows[row].group;
        task.push(sequence_rows::with_neighbours(&batch, group, &judged, &self.plan.previous, arena), arena)
    }
}
