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

fn random_text(rng: &mut Rng, delimiter: u8, max_length: usize) -> Vec<u8> {
    let alphabet = [&[delimiter; 3][..], b",\"\"\r\n  aabb1"].concat();
    let length = rng.usize(..=max_length);
    (0..length).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

/// Random cells as the crate writes them, often enough of them to fill several SIMD blocks.
fn written_table(rng: &mut Rng, delimiter: u8, style: QuoteStyle, line_end: Terminator) -> Vec<u8> {
    let mut builder = WriterBuilder::new();
    builder.delimiter(delimiter).quote_style(style).terminator(line_end);
    let mut writer = builder.from_writer(Vec::new());

    let width = rng.usize(2..5);
    for _ in 0..rng.usize(1..20) {
        let cells: Vec<Vec<u8>> = (0..width).map(|_| random_text(rng, delimiter, 8)).collect();
        writer.write_record(cells).unwrap();
    }
    writer.into_inner().unwrap()
}

/// The rows that the crate reads, less the lines of only spaces, which regcheck skips as blank.
fn oracle_rows(text: &[u8], delimiter: u8) -> Vec<csv::StringRecord> {
    let mut reader = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text);
    let is_blank = |row: &csv::StringRecord| row.len() == 1 && row[0].trim().is_empty();
    reader.records().map(Result::unwrap).filter(|row| !is_blank(row)).collect()
}

fn column_name(index: usize) -> String {
    format!("c{index}")
}

fn as_json_lines(rows: &[csv::StringRecord]) -> String {
    let mut lines = String::new();
    for row in rows {
        let mut record = Map::new();
        for (index, cell) in row.iter().enumerate() {
            let value = if cell.is_empty() { Json::Null } else { cell.into() };
            record.insert(column_name(index), value);
        }
        lines += &format!("{}\n", Json::Object(record));
    }
    lines
}

/// Whether regcheck accepts the text. If it does, its cells must be the oracle's.
fn is_accepted(text: &[u8], delimiter: u8, rng: &mut Rng) -> bool {
    let rows = oracle_rows(text, delimiter);
    let width = rows.first().map_or(0, |row| row.len());
    // In a file of one column, a blank line is a null to regcheck and nothing to the crate.
    if width < 2 {
        return false;
    }

    // Given names turn off the rules for spaced and padded headers, and strings are compared exactly.
    let names: Vec<String> = (0..width).map(column_name).collect();
    let types: Map<String, Json> = names.iter().map(|name| (name.clone(), "string".into())).collect();
    let delimiter = if delimiter == b'\t' { "tab".to_owned() } else { char::from(delimiter).to_string() };
    let input = json!({"delimiter": delimiter, "header": names, "types": types});
    let suite = suite(&format!("input: {input}"), "- {id: same, unchanged: true}");

    let folder = Folder::new();
    let output = folder.write("out.csv", text);
    let baseline = folder.write("oracle.jsonl", as_json_lines(&rows));
    let outcome = check(&suite, &output, |request| {
        request.baseline = Some(baseline);
        request.chunk_size = rng.usize(1..=2 * text.len());
    });
    let report = match outcome {
        Err(Error::NotEvaluated(_)) => return false,
        other => other.unwrap(),
    };

    let text = String::from_utf8_lossy(text);
    assert!(report.passed(), "{text:?}: {}", report.render(Format::Text));
    assert_eq!(report.cases[0].examined, rows.len() as u64, "{text:?}");
    true
}

#[test]
fn random_texts_are_read_as_the_csv_crate_reads_them() {
    let seeds = seeds(1_000);
    let mut accepted = 0;
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let delimiter = rng.choice(DELIMITERS).unwrap();
        let text = random_text(&mut rng, delimiter, 16);
        accepted += u64::from(is_accepted(&text, delimiter, &mut rng));
    }
    assert!(accepted * 5 > seeds.end, "only {accepted} of {} were accepted", seeds.end);
}

#[test]
fn written_tables_are_read_as_the_csv_crate_reads_them() {
    for seed in seeds(15) {
        let mut rng = Rng::with_seed(seed);
        for style in QUOTE_STYLES {
            for line_end in LINE_ENDS {
                let delimiter = rng.choice(DELIMITERS).unwrap();
                let text = written_table(&mut rng, delimiter, style, line_end);
                let is_accepted = is_accepted(&text, delimiter, &mut rng);
                // Only a writer that never quotes can make a malformed file.
                assert!(is_accepted || matches!(style, QuoteStyle::Never), "seed {seed}, {style:?}, {line_end:?}");
            }
        }
    }
}
