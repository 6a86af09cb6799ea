//! The `csv` crate as the oracle of the CSV reader: wherever regcheck accepts a text, both read the same cells.

use csv::{QuoteStyle, ReaderBuilder, Terminator, WriterBuilder};
use fastrand::Rng;
use regcheck::{Error, Format};
use serde_json::{Map, Value as Json, json};

use crate::support::{Folder, check, seeds, suite};

const DELIMITERS: [u8; 4] = *b",;\t|";
const QUOTE_STYLES: [QuoteStyle; 4] =
    [QuoteStyle::Always, QuoteStyle::Necessary, QuoteStyle::NonNumeric, QuoteStyle::Never];
const LINE_ENDS: [Terminator; 3] = [Terminator::CRLF, Terminator::Any(b'\n'), Terminator::Any(b'\r')];

/// The settings of regcheck, and those of the crate, for one way to hold a delimiter in a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Quoting {
    Doubled,
    Backslashed,
    Bare,
}

#[derive(Clone, Copy, Debug)]
struct Dialect {
    delimiter: u8,
    quoting: Quoting,
    pads: bool,
}

impl Dialect {
    fn random(rng: &mut Rng, quoting: Quoting) -> Dialect {
        Dialect { delimiter: rng.choice(DELIMITERS).unwrap(), quoting, pads: rng.bool() }
    }

    fn settings(self) -> Json {
        json!({
            "delimiter": char::from(self.delimiter),
            "quote": if self.quoting == Quoting::Bare { "none" } else { "double" },
            "escape": if self.quoting == Quoting::Backslashed { "backslash" } else { "double" },
            "short_rows": if self.pads { "pad" } else { "refuse" },
        })
    }
}

fn random_text(rng: &mut Rng, dialect: Dialect, max_length: usize) -> Vec<u8> {
    // The crate drops a backslash that escapes nothing, and regcheck keeps it. So none is made.
    let backslash: &[u8] = if dialect.quoting == Quoting::Backslashed { b"\\\\" } else { b"\\" };
    let escaped_quote = b"\\\"";
    let single = [&[dialect.delimiter; 3][..], b",\"\"\r\n  aabb1"].concat();
    let pieces: Vec<&[u8]> = single.chunks(1).chain([backslash, escaped_quote]).collect();
    let length = rng.usize(..=max_length);
    (0..length).flat_map(|_| pieces[rng.usize(..pieces.len())]).copied().collect()
}

/// Random cells as the crate writes them, often enough of them to fill several SIMD blocks.
fn written_table(rng: &mut Rng, dialect: Dialect, style: QuoteStyle, line_end: Terminator) -> Vec<u8> {
    let mut builder = WriterBuilder::new();
    builder.delimiter(dialect.delimiter).quote_style(style).terminator(line_end).flexible(true);
    builder.double_quote(dialect.quoting != Quoting::Backslashed);
    let mut writer = builder.from_writer(Vec::new());

    let width = rng.usize(2..5);
    for row in 0..rng.usize(1..20) {
        let count = if dialect.pads && row > 0 { rng.usize(2..=width) } else { width };
        let mut cells: Vec<Vec<u8>> = (0..count).map(|_| random_text(rng, dialect, 8)).collect();
        if dialect.quoting == Quoting::Backslashed {
            // The crate's writer leaves backslashes as they are.
            let doubled = |cell: &Vec<u8>| String::from_utf8_lossy(cell).replace('\\', "\\\\").into_bytes();
            cells = cells.iter().map(doubled).collect();
        }
        writer.write_record(cells).unwrap();
    }
    writer.into_inner().unwrap()
}

/// The rows that the crate reads, less the lines of only spaces, which regcheck skips as blank.
fn oracle_rows(text: &[u8], dialect: Dialect) -> Vec<csv::StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(dialect.delimiter).has_headers(false).flexible(true).quoting(dialect.quoting != Quoting::Bare);
    if dialect.quoting == Quoting::Backslashed {
        builder.escape(Some(b'\\')).double_quote(false);
    }
    let is_blank = |row: &csv::StringRecord| {
        let start = row.position().unwrap().byte() as usize;
        let is_quoted = text[start..].iter().find(|byte| !b"\r\n".contains(byte)) == Some(&b'"');
        row.len() == 1 && row[0].trim().is_empty() && !is_quoted
    };
    builder.from_reader(text).records().map(Result::unwrap).filter(|row| !is_blank(row)).collect()
}

fn column_name(index: usize) -> String {
    format!("c{index}")
}

fn as_json_lines(rows: &[csv::StringRecord], width: usize) -> String {
    let mut lines = String::new();
    for row in rows {
        let value = |index| row.get(index).filter(|cell| !cell.is_empty()).map_or(Json::Null, Json::from);
        let record: Map<String, Json> = (0..width).map(|index| (column_name(index), value(index))).collect();
        lines += &format!("{}\n", Json::Object(record));
    }
    lines
}

/// Whether regcheck accepts the text. If it does, its cells must be those of `rows`.
fn is_read_as(rows: &[csv::StringRecord], text: &[u8], mut input: Json, rng: &mut Rng) -> bool {
    let width = rows.first().map_or(0, |row| row.len());
    // In a file of one column, a blank line is a null to regcheck and nothing to the crate.
    if width < 2 {
        return false;
    }

    // Given names turn off the rules for spaced and padded headers, and strings are compared exactly.
    let names: Vec<String> = (0..width).map(column_name).collect();
    input["types"] = names.iter().map(|name| (name.clone(), Json::from("string"))).collect();
    input["header"] = names.into();
    let suite = suite(&format!("input: {input}"), "- {id: same, unchanged: true}");

    let folder = Folder::new();
    let output = folder.write("out.csv", text);
    let baseline = folder.write("oracle.jsonl", as_json_lines(rows, width));
    let outcome = check(&suite, &output, |request| {
        request.baseline = Some(baseline);
        request.chunk_size = rng.usize(1..=2 * text.len());
        request.threads = rng.usize(1..4);
    });
    let report = match outcome {
        Err(Error::NotEvaluated(_)) => return false,
        other => other.unwrap(),
    };

    let text = String::from_utf8_lossy(text);
    assert!(report.passed(), "{input} {text:?}: {}", report.render(Format::Text));
    assert_eq!(report.cases[0].examined, rows.len() as u64, "{input} {text:?}");
    true
}

fn is_accepted(text: &[u8], dialect: Dialect, rng: &mut Rng) -> bool {
    is_read_as(&oracle_rows(text, dialect), text, dialect.settings(), rng)
}

#[test]
fn random_texts_are_read_as_the_csv_crate_reads_them() {
    for quoting in [Quoting::Doubled, Quoting::Backslashed, Quoting::Bare] {
        let seeds = seeds(700);
        let mut accepted = 0;
        for seed in seeds.clone() {
            let mut rng = Rng::with_seed(seed);
            let dialect = Dialect::random(&mut rng, quoting);
            let text = random_text(&mut rng, dialect, 16);
            accepted += u64::from(is_accepted(&text, dialect, &mut rng));
        }
        assert!(accepted * 6 > seeds.end, "{quoting:?}: only {accepted} of {} were accepted", seeds.end);
    }
}

#[test]
fn written_tables_are_read_as_the_csv_crate_reads_them() {
    for seed in seeds(45) {
        let mut rng = Rng::with_seed(seed);
        let quoting = [Quoting::Doubled, Quoting::Backslashed, Quoting::Bare][seed as usize % 3];
        for style in QUOTE_STYLES {
            for line_end in LINE_ENDS {
                let dialect = Dialect::random(&mut rng, quoting);
                let text = written_table(&mut rng, dialect, style, line_end);
                let is_accepted = is_accepted(&text, dialect, &mut rng);
                // A file is malformed only if the writer or the reader knows no quotes.
                let may_be_malformed = matches!(style, QuoteStyle::Never) || quoting == Quoting::Bare;
                assert!(is_accepted || may_be_malformed, "seed {seed}, {dialect:?}, {style:?}, {line_end:?}");
            }
        }
    }
}

/// A cell as PostgreSQL's `COPY` writes it, or as MySQL's `INTO OUTFILE` does.
fn dumped(cell: &str, delimiter: u8, is_postgres: bool) -> String {
    let escaped = |letter: char| match letter {
        '\t' if is_postgres => "\\t".to_owned(),
        '\n' if is_postgres => "\\n".to_owned(),
        '\r' if is_postgres => "\\r".to_owned(),
        _ if ['\\', '\n', delimiter.into()].contains(&letter) => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    if cell.is_empty() { "\\N".to_owned() } else { cell.chars().map(escaped).collect() }
}

/// The crate cannot read these, so they are held against the cells that were written.
#[test]
fn dumps_are_read_as_they_were_written() {
    for seed in seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let dialect = Dialect::random(&mut rng, Quoting::Bare);
        let is_postgres = rng.bool();
        let mut rows = Vec::new();
        let mut text = String::new();
        for number in 0..rng.usize(1..20) {
            let mut cell = || String::from_utf8(random_text(&mut rng, dialect, 8)).unwrap();
            let row = csv::StringRecord::from(vec![cell(), cell(), format!("\\N{number}")]);
            let cells: Vec<String> = row.iter().map(|cell| dumped(cell, dialect.delimiter, is_postgres)).collect();
            text += &(cells.join(&char::from(dialect.delimiter).to_string()) + "\n");
            rows.push(row);
        }
        let mut input = dialect.settings();
        input["escape"] = "backslash".into();
        assert!(is_read_as(&rows, text.as_bytes(), input, &mut rng), "{text:?}");
    }
}
