//! Writes the damaged outputs that passed, in a form that the suite reads, so that anyone can confirm them with `check`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path as FilePath;

use super::faults::Planted;
use super::judge::Judge;
use crate::batch::Header;
use crate::destinations::Protected;
use crate::engine::{Job, OUTPUT, Request};
use crate::error::{Error, Result};
use crate::read::{Family, Format, ReadOptions};
use crate::rejects::{self, Record, Records};
use crate::report::PlantedFault;
use crate::report::words::counted;
use crate::snapshot::SnapshotTable;
use crate::store::write_atomically;
use crate::suite::{Origin, Suite};
use crate::value::render::{plain, write_json};
use crate::value::{Arena, Path, Value};

const MAX_STEM_BYTES: usize = 200;

pub fn prepare(folder: &FilePath, suite: &Suite, request: &Request) -> Result<()> {
    let refuse = |why: &str| Err(Error::Usage(format!("will not save into {}: {why}", folder.display())));
    let mut protected = Protected::default();
    protected.add_run(Some(suite), request);
    if suite.0.redactor().clear_all().is_none() {
        return refuse("the suite has `redact`, and a damaged output holds every field");
    }
    if let Some(why) = protected.objection_to(&folder.join("damaged.csv")) {
        return refuse(why);
    }
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return refuse("it is not empty");
    }
    std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder.display(), cause))
}

/// Returns a note if some could not be saved.
pub fn write_all(
    folder: &FilePath,
    judge: &Judge<'_>,
    missed: &mut [(&Planted, &mut PlantedFault)],
) -> Result<Option<String>> {
    let options = &judge.inputs.table(OUTPUT).spec.read;
    let family = judge.snapshot.splits.first().and_then(|split| split.family);
    let mut names = HashSet::new();
    let mut unsaved = 0;
    for (planted, fault) in missed {
        let mut stem = fault.name();
        stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
        while !names.insert(stem.to_lowercase()) {
            stem.push('_');
        }
        let path = folder.join(format!("{stem}.{}", ending(family, options)));
        let table = SnapshotTable { snapshot: judge.snapshot.clone(), damage: Some(planted.damage.clone()) };
        let is_written = write_atomically(&path, |out| write(&table, family, options, out));
        if let Err(cause) = &is_written
            && cause.raw_os_error().is_some()
        {
            return is_written.map(|()| None).map_err(|cause| Error::writing(path.display(), cause));
        }

        let mut request = Request { outputs: vec![path.clone()], ..judge.request.clone() };
        for view in judge.suite.0.sources.iter().filter(|source| matches!(source.origin, Origin::View)) {
            request.tables.sources.remove(&view.name);
        }
        if is_written.is_ok() && Job::new(judge.suite, &request).and_then(Job::run).is_ok_and(|report| report.passed())
        {
            fault.saved = Some(path.display().to_string());
        } else {
            request.may_go_on()?;
            crate::store::discard(&path).map_err(|cause| Error::writing(path.display(), cause))?;
            unsaved += 1;
        }
    }
    let cause = "the suite's `input` settings or its files do not carry over to one plain file";
    Ok((unsaved > 0).then(|| format!("{} could not be saved, since {cause}.", counted(unsaved, "missed fault"))))
}

fn ending(family: Option<Family>, options: &ReadOptions) -> &'static str {
    match family {
        Some(Family::Delimited | Family::Sheet) => "csv",
        Some(Family::Arrow) => "parquet",
        _ if options.records.is_some() => "json",
        _ => "jsonl",
    }
}

pub fn write(
    table: &SnapshotTable,
    family: Option<Family>,
    options: &ReadOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let headers: Vec<Header> = (0..table.snapshot.parts.len()).filter_map(|split| table.header(split)).collect();
    out.write_all("title\n".repeat(options.skip_lines as usize).as_bytes())?;
    match family {
        Some(Family::Delimited | Family::Sheet) => write_cells(table, &headers, options, out)?,
        Some(Family::Arrow) => rejects::write_parquet(&headers, None, &mut Damaged(table), out)?,
        _ => write_documents(table, options, out)?,
    }
    out.write_all("end\n".repeat(options.skip_footer as usize).as_bytes())
}

fn for_each_chunk(
    table: &SnapshotTable,
    mut take: impl FnMut(&[Value<'_>], &Arena) -> io::Result<()>,
) -> io::Result<()> {
    let mut arena = Arena::new();
    for split in 0..table.snapshot.parts.len() {
        for chunk in table.chunks(split) {
            arena.reset();
            let rows = table.rows(split, chunk, &[Path::default()], &arena).map_err(io::Error::other)?;
            take(rows.values(0).stored(), &arena)?;
        }
    }
    Ok(())
}

fn write_cells(
    table: &SnapshotTable,
    headers: &[Header],
    options: &ReadOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let names: indexmap::IndexSet<&str> = headers.iter().flat_map(Header::names).collect();
    let usual = if options.format == Some(Format::Tsv) { b'\t' } else { b',' };
    let mut writer = csv::WriterBuilder::new().delimiter(options.delimiter.unwrap_or(usual)).from_writer(out);
    if options.header.is_none() {
        writer.write_record(&names)?;
    }
    for_each_chunk(table, |records, arena| {
        for record in records {
            writer.write_record(names.iter().map(|name| plain(record.member(name), arena).unwrap_or_default()))?;
        }
        Ok(())
    })?;
    writer.flush()
}

/// JSON Lines, or one document if `records` leads by plain names to a list.
fn write_documents(table: &SnapshotTable, options: &ReadOptions, out: &mut dyn Write) -> io::Result<()> {
    let parents = options.records.as_ref().map(|query| query.split_names().0);
    let opening: String =
        parents.iter().flat_map(Path::names).map(|name| format!("{{{}: ", serde_json::json!(name))).collect();
    let mut separator = if parents.is_some() { opening + "[\n" } else { String::new() };
    for_each_chunk(table, |records, _| {
        let mut text = String::new();
        for record in records {
            text += &separator;
            write_json(*record, usize::MAX, &mut text);
            separator = if parents.is_some() { ",\n" } else { "\n" }.to_owned();
        }
        out.write_all(text.as_bytes())
    })?;
    let closing = parents.map(|names| format!("\n]{}", "}".repeat(names.0.len()))).unwrap_or_default();
    writeln!(out, "{closing}")
}

struct Damaged<'d>(&'d SnapshotTable);

impl Records for Damaged<'_> {
    fn for_each<T: Send>(
        &mut self,
        encode: impl Fn(&[Record<'_>], &Arena) -> io::Result<T> + Sync,
        mut take: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        for_each_chunk(self.0, |records, arena| {
            let members = records
                .iter()
                .filter_map(|record| if let Value::Object(members) = record { Some(*members) } else { None });
            take(encode(&Vec::from_iter(members), arena)?)
        })
    }
}
