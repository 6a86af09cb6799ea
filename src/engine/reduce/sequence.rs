//! Puts each row beside the one ahead of it in its group.
//!
//! A row's bytes sort as the row does: the kinds of its `order_by` values, those values, and its position.
//! Then come whether it is to be judged, the packed row, and last the length of the part that sorts.

use super::{BATCH_ROWS, Buffers, Part, Row};
use crate::batch::{Batch, Column, Slot};
use crate::engine::plan::{Reducer, Send, Stage};
use crate::engine::worker::{Worker, pack_row};
use crate::error::Result;
use crate::exchange::{self, Sorter};
use crate::expr::{Fact, evaluate};
use crate::value::key::{Fingerprint, NO_KEY};
use crate::value::order::Ordered;
use crate::value::ordinal::write_sort_key;
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

#[inline(always)]
fn write_row(
    batch: &Batch<'_>,
    row: usize,
    order: &[(Ordered<'_>, bool)],
    is_judged: bool,
    slots: &[Slot],
    out: &mut Vec<u8>,
) {
    let (start, position) = (out.len(), batch.positions[row]);
    out.extend(order.iter().map(|(value, _)| match value {
        Ordered::Number(_) => 0,
        Ordered::Time(_) => 1,
        Ordered::Text(_) => 2,
    }));
    order.iter().for_each(|(value, descending)| write_sort_key(*value, *descending, out));
    out.extend(position.sort_key());
    let sort_length = (out.len() - start) as u32;
    out.push(is_judged.into());
    pack_row(batch, row, slots, out);
    out.extend(sort_length.to_le_bytes());
}

fn read_row(bytes: &[u8]) -> (bool, Row<'_>) {
    let sort_length = bytes.last_chunk().map_or(0, |length| u32::from_le_bytes(*length)) as usize;
    (bytes[sort_length] == 1, Row::new(Unpacker(&bytes[sort_length + 1..])))
}

/// The rows `judged` of `batch`, each with its neighbours' part in it. `group` gives a row's group.
fn with_neighbours<'a>(
    batch: &Batch<'a>,
    group: impl Fn(usize) -> Fingerprint,
    judged: &[u32],
    previous: &[(Slot, Slot)],
    arena: &'a Arena,
) -> Batch<'a> {
    let mut rows = batch.gather(judged, arena);
    let is_first = |row: usize| row == 0 || group(row - 1) != group(row);
    let column =
        |value: &dyn Fn(usize) -> Value<'a>| Column::from_fn(judged.len(), arena, |at| value(judged[at] as usize));
    rows.columns[Fact::FirstInGroup as Slot] = column(&|row| Value::Bool(is_first(row)));
    rows.columns[Fact::LastInGroup as Slot] = column(&|row| Value::Bool(row + 1 == batch.len() || is_first(row + 1)));
    for (to, from) in previous {
        rows.columns[*to] =
            column(&|row| if is_first(row) { Value::Missing } else { batch.columns[*from].get(row - 1) });
    }
    rows
}

/// Sorted rows that wait to be made into a batch.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    /// Each row's group, and where it ends.
    rows: Vec<(Fingerprint, usize)>,
    /// Whether the first row is there only as the one ahead of the second.
    has_lead: bool,
}

impl Window {
    fn row(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.rows[before].1)..self.rows[index].1]
    }

    fn push(&mut self, group: Fingerprint, row: &[u8]) {
        self.bytes.extend_from_slice(row);
        self.rows.push((group, self.bytes.len()));
    }

    /// The last row is judged only when the next is known, and it needs the one ahead of it then.
    fn keep_last_two(&mut self) {
        let mut next = Window {
            has_lead: true,
            bytes: Vec::with_capacity(self.bytes.len()),
            rows: Vec::with_capacity(self.rows.len()),
        };
        (self.rows.len() - 2..self.rows.len()).for_each(|index| next.push(self.rows[index].0, self.row(index)));
        *self = next;
    }
}

impl<'j> Worker<'j> {
    pub fn send_in_sequence<'a>(
        &mut self,
        send: &'a Send,
        keys: &[Fingerprint],
        batch: &Batch<'a>,
        arena: &'a Arena,
    ) -> Result<()> {
        let columns: Vec<_> = send
            .order
            .iter()
            .flatten()
            .map(|(value, descending)| (evaluate(value, batch, arena), *descending))
            .collect();
        let mut order = Vec::new();
        for (row, key) in keys.iter().enumerate() {
            order.clear();
            order.extend(
                columns
                    .iter()
                    .filter_map(|(column, descending)| Some((Ordered::of(column.get(row)).ok()?, *descending))),
            );
            self.outboxes[send.exchange].push(*key, |out| write_row(batch, row, &order, true, &send.slots, out));
        }
        self.seal_if_full(send.exchange)
    }

    /// Judges the inner rows of a batch at once, and sends the rows at its edges to meet their neighbours.
    pub fn follow_in_order<'a>(
        &mut self,
        edges: &Send,
        stage: &'j Stage,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<()>
    where
        'j: 'a,
    {
        let Reducer::Sequence { previous, .. } = &stage.reducer else { return Ok(()) };
        let last = batch.len() - 1;
        for row in (0..1).chain(last.saturating_sub(1).max(1)..=last) {
            self.outboxes[edges.exchange]
                .push(NO_KEY, |out| write_row(&batch, row, &[], row == 0 || row == last, &edges.slots, out));
        }
        self.seal_if_full(edges.exchange)?;
        let inner: Vec<u32> = (1..last as u32).collect();
        self.flow(&stage.then, with_neighbours(&batch, |_| NO_KEY, &inner, previous, arena), arena)
    }

    pub(super) fn sequence(&mut self, stage: &'j Stage, part: &Part<'_>, buffers: &mut Buffers) -> Result<()> {
        let (Buffers { bytes: [bytes, _], arena }, exchange) = (buffers, stage.reducer.exchanges()[0]);
        let mut window = Window::default();
        if part.size(exchange) <= exchange::SORTED_AT_ONCE.min(self.job.memory.share()) {
            part.load(exchange, bytes)?;
            exchange::in_order(bytes).try_for_each(|row| self.follow(stage, row, &mut window, arena))?;
        } else {
            let mut sorter = Sorter::default();
            part.for_each_piece(exchange, bytes, |piece| {
                sorter.push_all(piece);
                sorter.spill_if_full(&self.job.memory)
            })?;
            let mut sorted = sorter.sorted();
            while let Some(row) = sorted.next()? {
                self.follow(stage, row, &mut window, arena)?;
            }
        }
        self.judge_window(stage, &window, window.rows.len(), arena)
    }

    /// Takes the next row in order, as the exchange holds it.
    #[inline(always)]
    fn follow(&mut self, stage: &'j Stage, row: &[u8], window: &mut Window, arena: &mut Arena) -> Result<()> {
        let Reducer::Sequence { rows: inlet, order_keys, on_mixed, .. } = &stage.reducer else { return Ok(()) };
        let (group, Unpacker(row)) = exchange::split_key(row);
        let last = window.rows.len().checked_sub(1).filter(|last| window.rows[*last].0 == group);
        if last.is_some_and(|last| window.row(last).iter().zip(row).take(*order_keys).any(|(one, other)| one != other))
        {
            return self.set_aside(on_mixed.as_ref(), &stage.then, inlet, &[read_row(row).1], arena);
        }
        window.push(group, row);
        if window.rows.len() == BATCH_ROWS {
            self.judge_window(stage, window, BATCH_ROWS - 1, arena)?;
            window.keep_last_two();
        }
        Ok(())
    }

    fn judge_window(&mut self, stage: &'j Stage, window: &Window, end: usize, arena: &mut Arena) -> Result<()> {
        let Reducer::Sequence { rows: inlet, previous, .. } = &stage.reducer else { return Ok(()) };
        self.job.may_go_on()?;
        arena.reset();
        let (flags, rows): (Vec<bool>, Vec<Row<'_>>) =
            (0..window.rows.len()).map(|index| read_row(window.row(index))).unzip();
        let judged: Vec<u32> =
            (usize::from(window.has_lead)..end).filter(|row| flags[*row]).map(|row| row as u32).collect();
        let batch = self.unpacked(&stage.then, inlet, &rows, arena);
        self.flow(&stage.then, with_neighbours(&batch, |row| window.rows[row].0, &judged, previous, arena), arena)
    }
}
