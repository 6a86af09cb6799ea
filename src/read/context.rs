//! What every part of a reader knows about its split, and what is done to rows whatever their format.

use std::fmt::Display;

use super::partitions::{Contradiction, Partitions};
use super::typing::Typing;
use super::{Request, Rows};
use crate::artifact::Partition;
use crate::batch::{Header, Locator, Projection};
use crate::error::{Code, Error, Result};

pub struct Context<'r> {
    pub request: &'r Request<'r>,
    /// How messages name the split.
    place: String,
    /// The split's number in the positions of its rows.
    pub number: u32,
    partitions: Partitions,
    /// The request's projection and, after its columns, those that may contradict a partition folder.
    widened: Option<Projection>,
    typing: Option<Typing<'r>>,
}

impl<'r> Context<'r> {
    /// `has_cells` if the reader gives cells their types itself, as it reads them.
    pub fn new(request: &'r Request<'r>, place: String, number: u32, folders: Vec<Partition>, has_cells: bool) -> Self {
        let typing = if has_cells { None } else { Typing::new(&request.options.cells) };
        Context { request, place, number, partitions: Partitions::new(folders), widened: None, typing }
    }

    /// This split's part of `Request::only`.
    pub fn only(&self) -> Option<&'r [Locator]> {
        let all = self.request.only?;
        let start = all.partition_point(|only| only.position.file < self.number);
        let end = all.partition_point(|only| only.position.file <= self.number);
        Some(&all[start..end])
    }

    /// The request as the parsers are to see it.
    pub fn widened_request(&self) -> Request<'_> {
        Request { projection: self.widened.as_ref().unwrap_or(self.request.projection), ..*self.request }
    }

    /// Asks for the columns that may contradict a partition folder, unless a first reading has checked them.
    pub fn watch_partitions(&mut self, header: Option<&Header>) {
        if self.request.only.is_none() {
            self.widened = self.partitions.watch(header, self.request.projection);
        }
    }

    /// For a split of a table, which has no format to be held against the settings.
    pub fn refuse_records_path(&self) -> Result<()> {
        match self.request.options.records {
            Some(_) => {
                Err(self.error(Code::Unreadable, 0, "`input.records` picks records from JSON, and this is a table"))
            }
            None => Ok(()),
        }
    }

    /// An error at a line of the split, or at the split if `line` is 0.
    pub fn error(&self, code: Code, line: u64, cause: impl Display) -> Error {
        let line = if line > 0 { format!(":{line}") } else { String::new() };
        code.because(format!("{}{line}: {cause}", self.place))
    }

    /// Gives the parsed values their declared types, and holds them against the partition folders.
    pub fn interpret(&self, rows: &mut Rows<'_>) -> Result<(), Contradiction> {
        if let Some(typing) = &self.typing {
            typing.apply(rows, self.widened_request().projection);
        }
        let contradiction = self.partitions.first_contradiction(rows, &self.request.options.cells);
        rows.columns.truncate(self.request.projection.paths().len());
        contradiction.map_or(Ok(()), Err)
    }

    /// The rows with the fields of the partition folders.
    pub fn completed<'a>(&'a self, mut rows: Rows<'a>) -> Rows<'a> {
        self.partitions.add_fields(&mut rows, self.request);
        rows
    }

    /// The stored header as the suite's types and the partition folders make it.
    pub fn restated(&self, mut header: Header) -> Header {
        if let Some(typing) = &self.typing {
            typing.restate(&mut header);
        }
        self.partitions.add_columns(&mut header);
        header
    }
}
