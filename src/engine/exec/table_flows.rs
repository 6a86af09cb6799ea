//! The flows that start at one table's scan, as one thread runs them.

use super::check::check_form;
use super::operator::Operator;
use super::pipeline::Pipeline;
use super::prefilter::Feeder;
use super::rejects;
use super::results::Results;
use crate::batch::{Header, Position};
use crate::column::Column;
use crate::engine::context::RunContext;
use crate::engine::plan::Scan;
use crate::engine::slices::Counted;
use crate::error::Result;
use crate::read::Rows;
use crate::value::{Arena, Value};

/// From this many flows on, it pays to bring a column's numbers to one scale once for all.
const MANY_USES: usize = 4;

pub struct TableFlows<'r> {
    scan: &'r Scan,
    /// One for each flow of the scan.
    pipelines: Vec<Pipeline<'r>>,
    prefilter: Option<Feeder<'r>>,
}

impl<'r> TableFlows<'r> {
    pub fn new(run: &'r RunContext, scan: &'r Scan) -> Self {
        TableFlows {
            scan,
            pipelines: scan.flows.iter().map(|from| Pipeline::new(run, &from.flow)).collect(),
            prefilter: scan.prefilter.as_ref().map(|feed| Feeder::new(run, feed)),
        }
    }

    /// Takes a chunk's rows through every flow. `arena` is cleared for each, to stay in the cache.
    pub fn push(&mut self, rows: &Rows<'_>, results: &mut Results<'_>, arena: &mut Arena) -> Result<()> {
        if !self.scan.is_second {
            results.state.empty_rows += rows.empty_rows;
        }
        for check in &self.scan.well_formed {
            check_form(check, rows.records(), &rows.malformed, results)?;
        }
        if let Some(kept) = &self.scan.kept_records {
            rejects::keep(kept, rows, results)?;
        }
        if rows.positions.is_empty() {
            return Ok(());
        }
        self.note_shape(rows, results);
        self.count_slices(rows, results);
        if let Some(prefilter) = &mut self.prefilter {
            arena.reset();
            prefilter.push(rows, results, arena)?;
        }
        let columns: Vec<Column<'_>> = (0..rows.columns.len()).map(|column| self.shared(column, rows)).collect();
        for (from, pipeline) in self.scan.flows.iter().zip(&mut self.pipelines) {
            arena.reset();
            let mut batch = pipeline.batch(&rows.positions);
            for (slot, column) in &from.columns {
                batch.columns[*slot] = columns[*column];
            }
            pipeline.push(batch, results, arena)?;
        }
        Ok(())
    }

    fn note_shape(&self, rows: &Rows<'_>, results: &mut Results<'_>) {
        let inputs = &results.run.inputs;
        let split = rows.positions[0].file as usize;
        if let Some(records) = self.scan.shape.filter(|_| !inputs.split(split).has_header()) {
            let shape = results.state.shapes.entry(inputs.owner(split)).or_default();
            rows.values(records).stored().iter().for_each(|record| shape.add(record));
        }
    }

    fn count_slices(&self, rows: &Rows<'_>, results: &mut Results<'_>) {
        let Some(fields) = &self.scan.slice_fields else { return };
        let file = rows.positions[0].file;
        let counts = results.slices(results.run.inputs.owner(file as usize));
        if fields.is_empty() {
            return counts.add_to_file(Counted::Records, file, rows.positions.len() as u64);
        }
        let columns = fields.iter().map(|(column, steps)| rows.columns[*column].walk(steps, rows.arena()));
        counts.add(Counted::Records, &rows.positions, &Vec::from_iter(columns), rows.arena());
    }

    fn shared<'a>(&self, column: usize, rows: &Rows<'a>) -> Column<'a> {
        let own = rows.columns[column];
        if self.scan.projection.numeric_uses(column) >= MANY_USES { own.for_many_uses(rows.arena()) } else { own }
    }

    /// Shows the `fields` cases a header as if it were a record of nulls.
    pub fn push_header(&mut self, split: u32, header: &Header, results: &mut Results<'_>) -> Result<()> {
        let arena = Arena::new();
        let names = header.names();
        if names.is_empty() {
            return Ok(());
        }
        let record = Value::Object(arena.alloc_slice_fill_iter(names.iter().map(|name| (*name, Value::Null))));
        let positions = [Position { file: split, ..Position::default() }];
        for (from, pipeline) in self.scan.flows.iter().zip(&mut self.pipelines).filter(|(from, _)| from.judges_header) {
            let mut batch = pipeline.batch(&positions);
            for (slot, column) in &from.columns {
                if self.scan.projection.paths()[*column].0.is_empty() {
                    batch.columns[*slot] = Column::constant(record, &arena);
                }
            }
            pipeline.push(batch, results, &arena)?;
        }
        Ok(())
    }

    pub fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        if let Some(prefilter) = &mut self.prefilter {
            prefilter.flush(results)?;
        }
        self.pipelines.iter_mut().try_for_each(|pipeline| pipeline.flush(results))
    }
}
