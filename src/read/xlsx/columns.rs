//! Finds a sheet's header, and names its columns.

use std::collections::{BTreeMap, HashSet};

use super::cells::{self, SheetRow, SheetRows};
use crate::error::{Code, Error, Result};
use crate::read::Context;
use crate::value::{Arena, render};

/// The header is looked for among this many rows, for the advice on a title.
const FIRST_ROWS: usize = 20;

pub struct Columns {
    pub names: Vec<String>,
    /// The index in `names` of each column of the sheet that has one.
    indexes: BTreeMap<u32, usize>,
    /// The records are below this row.
    pub header_row: u32,
    /// The row that looks most like a header, if that is a later one.
    likelier_header: Option<u32>,
}

impl Columns {
    pub fn find(context: &Context<'_>, rows: &mut SheetRows<'_, '_>) -> Result<Columns> {
        let options = context.request.options;
        let skipped = u32::try_from(options.skip_lines).unwrap_or(u32::MAX);
        let mut first_rows = Vec::new();
        while first_rows.len() < FIRST_ROWS
            && let Some(row) = rows.next_row()?
        {
            first_rows.extend(Some(row).filter(|row| row.number > skipped));
        }
        let mut columns =
            Columns { names: Vec::new(), indexes: BTreeMap::new(), header_row: skipped, likelier_header: None };
        let Some(first) = first_rows.first() else { return Ok(columns) };
        let leftmost = first_rows.iter().map(|row| row.cells[0].0).min().unwrap_or(0);
        if let Some(names) = &options.header {
            columns.header_row = first.number - 1;
            for (column, name) in (leftmost..).zip(names) {
                columns.add(column, name.clone());
            }
            return Ok(columns);
        }

        let widest = first_rows.iter().min_by_key(|row| std::cmp::Reverse(row.cells.len())).unwrap_or(first);
        columns.header_row = first.number;
        columns.likelier_header = (widest.cells.len() > first.cells.len()).then_some(widest.number);
        // pandas writes its index to the left of the names, as it does in CSV.
        if leftmost + 1 == first.cells[0].0 {
            columns.add(leftmost, String::new());
        }
        columns.add_names(context, first)?;
        Ok(columns)
    }

    fn add(&mut self, column: u32, name: String) {
        self.indexes.insert(column, self.names.len());
        self.names.push(name);
    }

    fn add_names(&mut self, context: &Context<'_>, header: &SheetRow<'_>) -> Result<()> {
        let arena = Arena::new();
        let mut seen: HashSet<&str> = self.names.iter().map(|_| "").collect();
        for (column, cell) in &header.cells {
            let name = render::plain(cells::value(cell, &arena), &arena).unwrap_or_default().trim();
            if !seen.insert(name) {
                let cause = format!(
                    "{} repeats the name of an earlier column; if the sheet has no header, name its columns in \
                     `input.header`",
                    cells::cell_name(header.number, *column)
                );
                return Err(context.error(Code::Unreadable, 0, cause));
            }
            self.add(*column, name.to_owned());
        }
        Ok(())
    }

    /// The index of the name of a cell that has a value.
    pub fn index_of(&self, context: &Context<'_>, row: u32, column: u32) -> Result<usize> {
        self.indexes.get(&column).copied().ok_or_else(|| self.nameless(context, row, column))
    }

    fn nameless(&self, context: &Context<'_>, row: u32, column: u32) -> Error {
        let advice = match self.likelier_header {
            Some(header) => format!("if the header is row {header}, set `input.skip_lines: {}`", header - 1),
            None => "give the column a name, or empty the cell".to_owned(),
        };
        let cell = cells::cell_name(row, column);
        context.error(Code::Unreadable, 0, format!("{cell} has a value, and its column has no name; {advice}"))
    }
}
