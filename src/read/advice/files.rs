//! The settings that read a text file which could not be read.

use std::collections::HashSet;
use std::io::Read;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::trial::Trial;
use crate::artifact::DataFile;
use crate::error::Error;
use crate::read::{Escape, Quote, ReadOptions, bytes, csv, footer, lines};
use crate::value::{Number, Time};

/// Of a longer text, only so much is tried.
const MAX_SIZE: usize = 32 << 20;
/// The longest title or footer that is looked for.
const MAX_LINES: usize = 40;

/// The input's settings with some changes, and a sentence for each.
#[derive(Clone)]
struct Proposal {
    options: ReadOptions,
    sentences: Vec<String>,
}

impl Proposal {
    fn with(&self, condition: &str, setting: &str, change: impl FnOnce(&mut ReadOptions)) -> Proposal {
        let mut proposal = self.clone();
        change(&mut proposal.options);
        proposal.sentences.push(format!("if {condition}, set `input.{setting}`"));
        proposal
    }
}

/// Puts the settings that do read the file in the place of an error's guesses, which follow its first semicolon.
#[cold]
pub fn for_file(error: Error, file: &DataFile, options: &ReadOptions) -> Error {
    let Error::NotEvaluated(reason) = &error else { return error };
    // Only a fault of the text has a line.
    let place = format!("{}:", file.location);
    let Some(cause) = reason.message.strip_prefix(&place).filter(|cause| cause.starts_with(char::is_numeric)) else {
        return error;
    };
    let Some(advice) = load(file, options).and_then(|trial| advice(&trial, options)) else {
        if place == "-:" && options.format.is_none() && cause.starts_with("1:") {
            return reason
                .code
                .because(format!("{place}{cause}; if it is not JSON, name its format, as in `input.format: csv`"));
        }
        return error;
    };
    let fact = cause.split_once("; ").map_or(cause, |(fact, _)| fact);
    reason.code.because(format!("{place}{fact}; {advice}"))
}

fn load(file: &DataFile, options: &ReadOptions) -> Option<Trial> {
    let (format, compression) = options.format_of(file).ok().filter(|(format, _)| format.is_text())?;
    let stored = file.location.open(&file.stamp).ok()?;
    let mut bytes = Vec::new();
    bytes::unpacked(stored.stream(), compression).ok()?.take(MAX_SIZE as u64).read_to_end(&mut bytes).ok()?;
    let is_whole = bytes.len() < MAX_SIZE;
    if !is_whole {
        bytes.truncate(lines::last_end(&bytes)?);
    }
    Some(Trial { bytes: bytes.into(), format, is_whole })
}

fn advice(trial: &Trial, options: &ReadOptions) -> Option<String> {
    // The fault then lies elsewhere, and any harmless setting would seem to cure it.
    if trial.records(options).is_some() {
        return None;
    }
    let given = Proposal { options: options.clone(), sentences: Vec::new() };
    let decoded = encoding(trial, &given).unwrap_or(given);
    let text = trial.text(&decoded.options);
    let mut proposals = cures(trial, &text, &decoded);
    // Padding also reads a table below a wider title, so it does not rule one out.
    if proposals.iter().all(|proposal| proposal.options.pads_short_rows) {
        let mut below_titles = titles(trial, &text, &decoded).into_iter().map(|start| cures(trial, &text, &start));
        proposals.extend(below_titles.find(|cures| !cures.is_empty()).unwrap_or_default());
    }
    // Some delimiter always makes one column of a file, so that comes last.
    if proposals.is_empty() {
        proposals.push(one_column(trial, &text, &decoded)?);
    }
    Some(in_words(&proposals))
}

/// What the proposals share is said once.
fn in_words(proposals: &[Proposal]) -> String {
    let mut said = HashSet::new();
    let mut alternatives = Vec::new();
    for proposal in proposals {
        let sentences = proposal.sentences.iter().map(String::as_str).filter(|sentence| said.insert(*sentence));
        alternatives.push(sentences.collect::<Vec<_>>().join("; "));
    }
    alternatives.join("; or, ")
}

/// The first of these kinds of change that reads the text. Where the text cannot tell two apart, both are given.
fn cures(trial: &Trial, text: &str, start: &Proposal) -> Vec<Proposal> {
    let mut kinds = vec![vec![start.clone()]];
    kinds.extend(footers(trial, text, start));
    if trial.format.has_cells() {
        kinds.extend(quotings(text, start));
        kinds.push(delimiters(trial, start));
    }
    for mut proposals in kinds {
        proposals.retain(|proposal| trial.records(&proposal.options).is_some_and(|records| records > 0));
        if !proposals.is_empty() {
            return proposals;
        }
    }
    Vec::new()
}

fn encoding(trial: &Trial, given: &Proposal) -> Option<Proposal> {
    if given.options.encoding.is_some() || Encoding::for_bom(&trial.bytes).is_some() {
        return None;
    }
    let (condition, encoding) = match trial.bytes[..] {
        [1..=255, 0, ..] => ("it is UTF-16", UTF_16LE),
        [0, 1..=255, ..] => ("it is UTF-16", UTF_16BE),
        _ if has_only_lone_high_bytes(&trial.bytes) => {
            ("it is Western European text, and in no other code page", WINDOWS_1252)
        }
        _ => return None,
    };
    let setting = format!("encoding: {}", encoding.name().to_lowercase());
    Some(given.with(condition, &setting, |options| options.encoding = Some(encoding)))
}

/// Damaged UTF-8 has whole characters too, and another script has runs of bytes above ASCII.
fn has_only_lone_high_bytes(bytes: &[u8]) -> bool {
    let is_broken = str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some());
    let has_characters = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    is_broken && !has_characters && !bytes.windows(3).any(|run| run.iter().all(|byte| !byte.is_ascii()))
}

fn titles(trial: &Trial, text: &str, start: &Proposal) -> Vec<Proposal> {
    let counts = if trial.format.has_cells() { lines_above_headers(trial, start) } else { lines_above_json(text) };
    let title = |count: u64| {
        let condition =
            if count == 1 { "line 1 is a title".to_owned() } else { format!("lines 1 to {count} are a title") };
        start.with(&condition, &format!("skip_lines: {count}"), |options| options.skip_lines = count)
    };
    counts.into_iter().map(title).collect()
}

/// A header has another number of columns than any line above it, and its names are no values.
fn lines_above_headers(trial: &Trial, start: &Proposal) -> Vec<u64> {
    let is_year = |name: &str| name.parse().is_ok_and(|year: u16| (1900..2200).contains(&year));
    let is_value = |name: &String| !is_year(name) && (Number::parse(name).is_some() || Time::parse(name).is_some());
    let mut widths = HashSet::from([0, 1]);
    // With one column more than the first line, it is likelier a record whose header lacks a name.
    let first_width = trial.names(&start.options).len();
    let is_record = |skip_lines, width| skip_lines == 1 && first_width > 1 && width == first_width + 1;
    let mut counts = Vec::new();
    for skip_lines in 0..=MAX_LINES as u64 {
        let names = trial.names(&ReadOptions { skip_lines, ..start.options.clone() });
        let is_new = widths.insert(names.len()) && skip_lines > 0;
        if is_new && !is_record(skip_lines, names.len()) && !names.iter().any(is_value) {
            counts.push(skip_lines);
        }
    }
    counts
}

/// A line with a quote or a brace in it may be what is left of a record.
fn lines_above_json(text: &str) -> Vec<u64> {
    let is_title = |line: &&str| !line.contains(['{', '}', '"']) && line.trim() != "[";
    let count = text.lines().take(MAX_LINES).take_while(is_title).count();
    if count > 0 { vec![count as u64] } else { Vec::new() }
}

/// Short rows at the end of a file may be records or a footer, unless they say which.
fn footers(trial: &Trial, text: &str, start: &Proposal) -> Vec<Vec<Proposal>> {
    let padded = |proposal: &Proposal| {
        proposal.with("rows leave out empty cells at their end", "short_rows: pad", |own| own.pads_short_rows = true)
    };
    let labelled = footer(trial, text, start, &padded(start).options);
    let any = footer(trial, text, start, &start.options);
    let mut either = Vec::from_iter(any);
    if trial.format.has_cells() {
        either.push(padded(labelled.as_ref().unwrap_or(start)));
    }
    vec![Vec::from_iter(labelled), either]
}

/// Leaves out all the last lines that could be no records under `options`.
fn footer(trial: &Trial, text: &str, start: &Proposal, options: &ReadOptions) -> Option<Proposal> {
    let syntax = trial.syntax(options).filter(|_| trial.is_whole)?;
    let last_lines = footer::filled_lines(text.as_bytes()).take(MAX_LINES);
    let count = last_lines.take_while(|line| !footer::could_be_record(text, line.start, &syntax, options)).count();
    let condition = match count {
        0 => return None,
        1 => "the last line is a footer".to_owned(),
        _ => format!("the last {count} lines that are not blank are a footer"),
    };
    Some(start.with(&condition, &format!("skip_footer: {count}"), |options| options.skip_footer = count as u64))
}

fn quotings(text: &str, start: &Proposal) -> Vec<Vec<Proposal>> {
    let escaped =
        |from: &Proposal, condition| from.with(condition, "escape: backslash", |own| own.escape = Escape::Backslash);
    let bare = start.with("quotes are text", "quote: none", |own| own.quote = Some(Quote::None));
    let mut kinds = Vec::new();
    if text.contains("\\\"") {
        kinds.push(vec![escaped(start, "a backslash escapes a quote, as Spark writes it")]);
    }
    kinds.push(vec![start.with("a quote is written twice", "escape: double", |own| own.escape = Escape::Double)]);
    // Otherwise this would pass off a file that was cut inside a quoted cell.
    if text.ends_with(['\n', '\r']) {
        if ["\\N", "\\\t", "\\\n", "\\,"].iter().any(|escape| text.contains(escape)) {
            kinds.push(vec![escaped(&bare, "it is a database's dump")]);
        }
        kinds.push(vec![
            bare,
            start.with("quotes enclose cells", "quote: double", |own| own.quote = Some(Quote::Double)),
        ]);
    }
    kinds
}

fn with_delimiter(start: &Proposal, condition: &str, delimiter: u8) -> Proposal {
    start.with(condition, &format!("delimiter: {}", csv::as_setting(delimiter)), |own| own.delimiter = Some(delimiter))
}

fn delimiters(trial: &Trial, start: &Proposal) -> Vec<Proposal> {
    let condition = |delimiter| format!("{} stands between the cells", csv::as_setting(delimiter));
    let all = csv::DELIMITERS.map(|delimiter| with_delimiter(start, &condition(delimiter), delimiter));
    all.into_iter().filter(|proposal| trial.names(&proposal.options).len() > 1).collect()
}

fn one_column(trial: &Trial, text: &str, start: &Proposal) -> Option<Proposal> {
    let header = text.lines().skip(start.options.skip_lines as usize).find(|line| !line.trim().is_empty())?;
    if !trial.format.has_cells() || header.bytes().any(|byte| csv::DELIMITERS.contains(&byte)) {
        return None;
    }
    let absent = csv::DELIMITERS.into_iter().find(|delimiter| !text.as_bytes().contains(delimiter))?;
    let proposal = with_delimiter(start, "the file has one column", absent);
    trial.records(&proposal.options).map(|_| proposal)
}
