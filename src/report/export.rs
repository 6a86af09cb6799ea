//! The lines of `--violations`.

use std::path::Path;

use indexmap::IndexMap;

use super::spreadsheet::{FORMULA_GUARD, csv_rows, starts_formula};
use super::words::{self, printable};
use super::{Datum, Example, Labels};
use crate::error::{Error, Result};
use crate::value::render::write_string;

/// Room for a typical line. A longer one grows.
const LINE_CAPACITY: usize = 256;

#[derive(Clone, Copy)]
pub enum Export {
    JsonLines,
    Csv,
}

impl Export {
    pub fn of_path(path: &Path) -> Result<Export> {
        match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
            Some("jsonl" | "ndjson") => Ok(Export::JsonLines),
            Some("csv") => Ok(Export::Csv),
            _ => Err(Error::Usage(format!("{}: a file for --violations ends in .jsonl or .csv", path.display()))),
        }
    }

    pub fn header(self) -> &'static str {
        match self {
            Export::JsonLines => "",
            Export::Csv => "case,severity,expected,file,record,line,key,group,path,observed,note\n",
        }
    }

    pub fn line(self, case: &str, labels: &Labels, expected: &str, example: &Example) -> String {
        match self {
            Export::JsonLines => json_line(case, labels, expected, example),
            Export::Csv => csv_row(case, labels, expected, example),
        }
    }
}

/// Written directly, since a datum is JSON already and there may be millions of lines.
fn json_line(case: &str, labels: &Labels, expected: &str, example: &Example) -> String {
    let mut line = String::with_capacity(LINE_CAPACITY);
    line.push_str("{\"case\":");
    write_string(case, &mut line);

    let remark = words::remark(example);
    let texts = [
        ("severity", labels.severity.as_deref()),
        ("expected", Some(expected)),
        ("file", example.file.as_deref()),
        ("path", example.path.as_deref()),
        ("note", (!remark.is_empty()).then_some(remark.as_str())),
    ];
    for (name, text) in texts {
        if let Some(text) = text {
            start_member(name, &mut line);
            write_string(text, &mut line);
        }
    }
    for (name, number) in [("record", example.record), ("line", example.line)] {
        if let Some(number) = number {
            start_member(name, &mut line);
            line.push_str(itoa::Buffer::new().format(number));
        }
    }
    for (name, values) in [("key", &example.key), ("group", &example.group)] {
        if !values.is_empty() {
            start_member(name, &mut line);
            write_values(values, &mut line);
        }
    }
    start_member("observed", &mut line);
    write_values(&example.observed, &mut line);
    line + "}\n"
}

/// Writes what comes between one member's value and the next one's.
fn start_member(name: &str, out: &mut String) {
    out.extend([",\"", name, "\":"]);
}

fn write_values(values: &IndexMap<String, Datum>, out: &mut String) {
    out.push('{');
    for (index, (name, value)) in values.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_string(name, out);
        out.extend([":", value.as_json()]);
    }
    out.push('}');
}

fn csv_row(case: &str, labels: &Labels, expected: &str, example: &Example) -> String {
    let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
    let cells = [
        text_cell(case),
        text_cell(labels.severity.as_deref().unwrap_or_default()),
        text_cell(expected),
        text_cell(example.file.as_deref().unwrap_or_default()),
        number(example.record),
        number(example.line),
        values_cell(&example.key),
        values_cell(&example.group),
        text_cell(example.path.as_deref().unwrap_or_default()),
        values_cell(&example.observed),
        text_cell(&words::remark(example)),
    ];
    csv_record(&cells)
}

fn csv_record(cells: &[String]) -> String {
    let line = csv_rows(&[&Vec::from_iter(cells.iter().map(String::as_str))]);
    String::from_utf8(line).expect("quoting keeps text UTF-8")
}

fn values_cell(values: &IndexMap<String, Datum>) -> String {
    if values.is_empty() {
        return String::new();
    }
    let mut json = String::new();
    write_values(values, &mut json);
    text_cell(&json)
}

fn text_cell(text: &str) -> String {
    let mut cell = printable(text);
    if starts_formula(text) {
        cell.insert(0, char::from(FORMULA_GUARD));
    }
    cell
}

#[cfg(test)]
mod tests {
    use super::{csv_record, text_cell};

    fn line(texts: [&str; 3]) -> String {
        csv_record(&texts.map(text_cell))
    }

    #[test]
    fn a_cell_is_quoted_where_it_has_to_be() {
        assert_eq!(line(["x > 0", "", "a,\"b\"\n"]), "x > 0,,\"a,\"\"b\"\"\\n\"\n");
    }

    #[test]
    fn a_cell_longer_than_the_buffer_is_whole() {
        let long = "é\"".repeat(500);
        assert_eq!(line(["a", &long, "b"]), format!("a,\"{}\",b\n", long.replace('"', "\"\"")));
    }

    #[test]
    fn no_cell_opens_as_a_formula() {
        assert_eq!(line(["=1", " @a", "-b"]), "\"'=1\",\"' @a\",\"'-b\"\n");
        assert_eq!(line(["a;=1", "", "2"]), "\"a;=1\",\"\",2\n");
    }
}
