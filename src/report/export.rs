//! The lines of `--violations`.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use indexmap::IndexMap;

use super::words::{self, printable};
use super::{Datum, Example, Labels};
use crate::error::{Error, Result};
use crate::value::render::write_string;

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
    let (mut line, remark) =
        (String::with_capacity(256), Some(words::remark(example)).filter(|remark| !remark.is_empty()));
    let texts = [
        ("{\"case\":", Some(case)),
        (",\"severity\":", labels.severity.as_deref()),
        (",\"expected\":", Some(expected)),
    ];
    let more = [
        (",\"file\":", example.file.as_deref()),
        (",\"path\":", example.path.as_deref()),
        (",\"note\":", remark.as_deref()),
    ];
    for (lead, text) in texts.into_iter().chain(more).filter_map(|(lead, text)| Some((lead, text?))) {
        line.push_str(lead);
        write_string(text, &mut line);
    }
    for (lead, number) in [(",\"record\":", example.record), (",\"line\":", example.line)] {
        number.into_iter().for_each(|number| line.extend([lead, itoa::Buffer::new().format(number)]));
    }
    for (name, values) in [("key", &example.key), ("group", &example.group), ("observed", &example.observed)] {
        if !values.is_empty() || name == "observed" {
            _ = write!(line, ",\"{name}\":");
            write_values(values, &mut line);
        }
    }
    line + "}\n"
}

fn write_values(values: &IndexMap<String, Datum>, out: &mut String) {
    out.push('{');
    for (index, (name, value)) in values.iter().enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        write_string(name, out);
        out.extend([":", value.as_json()]);
    }
    out.push('}');
}

fn csv_row(case: &str, labels: &Labels, expected: &str, example: &Example) -> String {
    let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
    let values = |values: &IndexMap<String, Datum>| {
        let mut json = String::new();
        write_values(values, &mut json);
        if values.is_empty() { String::new() } else { json }
    };
    let cells: [Cow<'_, str>; 11] = [
        case.into(),
        labels.severity.as_deref().unwrap_or_default().into(),
        expected.into(),
        example.file.as_deref().unwrap_or_default().into(),
        number(example.record).into(),
        number(example.line).into(),
        values(&example.key).into(),
        values(&example.group).into(),
        example.path.as_deref().unwrap_or_default().into(),
        values(&example.observed).into(),
        words::remark(example).into(),
    ];
    cells.map(|cell| csv_cell(&cell)).join(",") + "\n"
}

/// An apostrophe keeps a spreadsheet from opening the cell as a formula.
fn csv_cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_plain { format!("{guard}{text}") } else { format!("\"{guard}{}\"", printable(text).replace('"', "\"\"")) }
}
