//! The `input` settings, and the sources that share them.

use std::path::{Path as FilePath, PathBuf};

use super::Slicing;
use super::files::{self, Files};
use crate::artifact::{Layout, Marker, Pattern};
use crate::error::Result;
use crate::expr::parse_path;
use crate::json::Query;
use crate::read::{CellRules, CellType, Escape, Format, Marks, Quote, ReadOptions};
use crate::syntax::{Content, Invalid, Mapping, Node, unknown};
use crate::value::{Path, Step};

#[rustfmt::skip]
pub const INPUT_KEYS: [&str; 27] = [
    "name", "format", "path", "records", "key", "optional", "nullable", "types", "redact", "allow_empty", "marker",
    "encoding", "delimiter", "header", "skip_lines", "nulls", "decimal", "thousands", "empty_rows",
    "quote", "escape", "short_rows", "skip_footer",
    "sheet", "table", "query", "slices",
];
/// What a source takes besides the keys of `input`.
pub const SOURCE_KEYS: [&str; 2] = ["fixture", "joins_on"];
const QUOTES: [(&str, Quote); 2] = [("double", Quote::Double), ("none", Quote::None)];
const ESCAPES: [(&str, Escape); 2] = [("double", Escape::Double), ("backslash", Escape::Backslash)];
const RESERVED_NAMES: [&str; 3] = ["baseline", "previous", "it"];

#[derive(Clone, Default)]
pub struct InputSpec {
    pub name: Option<String>,
    pub key: Vec<Path>,
    pub optional: Vec<Path>,
    pub nullable: Vec<Path>,
    pub redact: Vec<Path>,
    pub slices: Option<Slicing>,
    pub allow_empty: bool,
    pub layout: Layout,
    pub read: ReadOptions,
    pub selection: Option<Selection>,
}

/// What to read from a database.
#[derive(Clone)]
pub enum Selection {
    Table(String),
    Query(String),
}

pub struct Source {
    pub name: String,
    pub origin: Origin,
    /// The fields of a record that the source's key is held against.
    pub joins_on: Vec<Path>,
    pub spec: InputSpec,
}

pub enum Origin {
    Fixture(PathBuf),
    /// In the output's folder, at `path`.
    Within(Pattern),
    /// Other records of the output's own files.
    View,
    Given,
    /// The metrics of earlier runs.
    History,
}

fn path(node: &Node) -> Result<Path, Invalid> {
    parse_path(node.text()?).map_err(|message| node.span.error(message))
}

fn choice<T: Clone>(node: &Node, what: &str, choices: &[(&str, T)]) -> Result<T, Invalid> {
    let text = node.text()?;
    if let Some((_, value)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
        return Ok(value.clone());
    }
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    Err(node.span.error(unknown(what, text, &names)))
}

fn table_name(node: &Node) -> Result<String, Invalid> {
    match node.text()? {
        name if RESERVED_NAMES.contains(&name.to_lowercase().as_str()) => {
            Err(node.span.error(format!("`{name}` already has a meaning in expressions")))
        }
        name if Step::is_plain_name(name) => Ok(name.to_owned()),
        _ => Err(node.span.error("this name is used in expressions, so it takes only letters, digits and `_`")),
    }
}

impl InputSpec {
    /// Whether no record need have the field.
    pub fn is_optional(&self, field: &Path) -> bool {
        self.optional.iter().any(|listed| field.is_within(listed))
    }

    /// Whether aggregates may skip the field's nulls.
    pub fn is_nullable(&self, field: &Path) -> bool {
        self.is_optional(field) || self.nullable.iter().any(|listed| field.is_within(listed))
    }

    pub(super) fn parse(node: &Node) -> Result<InputSpec, Invalid> {
        InputSpec::from_keys(&Mapping::new(node, &INPUT_KEYS)?)
    }

    fn from_keys(keys: &Mapping<'_>) -> Result<InputSpec, Invalid> {
        let pattern =
            keys.read("path", |node| Pattern::new(node.text()?).map_err(|message| node.span.error(message)))?;
        let marker = keys.read("marker", |node| {
            Ok(if node.text()? == "none" { Marker::None } else { Marker::Named(node.string()?) })
        })?;
        Ok(InputSpec {
            name: keys.read("name", table_name)?,
            key: keys.each("key", path)?,
            optional: keys.each("optional", path)?,
            nullable: keys.each("nullable", path)?,
            redact: keys.each("redact", path)?,
            slices: keys.read("slices", slicing)?,
            allow_empty: keys.flag("allow_empty")?,
            layout: Layout { pattern, others: Vec::new(), marker: marker.unwrap_or_default() },
            read: read_options(keys)?,
            selection: selection(keys)?,
        })
    }
}

fn slicing(node: &Node) -> Result<Slicing, Invalid> {
    Slicing::parse(&node.each(Node::string)?).map_err(|message| node.span.error(message))
}

fn selection(keys: &Mapping<'_>) -> Result<Option<Selection>, Invalid> {
    match (keys.read("table", Node::string)?, keys.read("query", Node::string)?) {
        (Some(_), Some(_)) => Err(keys.error("query", "give a `table` or a `query`, not both")),
        (table, query) => Ok(table.map(Selection::Table).or(query.map(Selection::Query))),
    }
}

/// Whether the key has any effect on a file of this format.
fn applies_to(key: &str, format: Format) -> bool {
    let is_workbook = format == Format::Xlsx;
    match key {
        "delimiter" | "quote" | "escape" | "short_rows" => format.has_cells(),
        "header" | "empty_rows" => format.has_cells() || is_workbook,
        // Stored suites may have these, and have to keep opening.
        "skip_lines" | "encoding" if format == Format::Parquet => true,
        "skip_lines" | "skip_footer" => format.is_text() || is_workbook,
        "encoding" => format.is_text(),
        "sheet" => is_workbook,
        _ => true,
    }
}

fn read_options(keys: &Mapping<'_>) -> Result<ReadOptions, Invalid> {
    let format = keys.read("format", |node| choice(node, "format", &Format::NAMED))?;
    let is_idle = |key: &&str| keys.get(key).is_some() && format.is_some_and(|format| !applies_to(key, format));
    if let Some(key) = INPUT_KEYS.into_iter().find(is_idle) {
        return Err(keys.error(key, format!("`{key}` does nothing for this format")));
    }
    let delimiter = keys.read("delimiter", delimiter)?;
    let escape = keys.read("escape", |node| choice(node, "escape", &ESCAPES))?.unwrap_or_default();
    if escape == Escape::Backslash && delimiter == Some(b'\\') {
        return Err(keys.error("escape", "a backslash cannot be both the delimiter and the escape"));
    }
    let pads = |node: &Node| choice(node, "setting", &[("pad", true), ("refuse", false)]);
    let cells = cell_rules(keys)?;
    let count = |node: &Node| node.text()?.parse().map_err(|_| node.span.error("expected a number of lines"));
    Ok(ReadOptions {
        format,
        records: keys.read("records", records)?,
        encoding: keys.read("encoding", encoding)?,
        delimiter,
        quote: keys.read("quote", |node| choice(node, "quote", &QUOTES))?,
        escape,
        pads_short_rows: keys.read("short_rows", pads)?.unwrap_or(false),
        header: keys.read("header", header)?,
        skip_lines: keys.read("skip_lines", count)?.unwrap_or(0),
        skip_footer: keys.read("skip_footer", count)?.unwrap_or(0),
        sheet: keys.read("sheet", Node::string)?,
        cells,
    })
}

fn records(node: &Node) -> Result<Query, Invalid> {
    Query::parse(node.text()?).map_err(|message| node.span.error(message).help("it looks like `$.results[*]`"))
}

fn cell_rules(keys: &Mapping<'_>) -> Result<CellRules, Invalid> {
    let typed_paths = keys.read("types", typed_paths)?.unwrap_or_default();
    let skips = |node: &Node| choice(node, "setting", &[("skip", true), ("keep", false)]);
    Ok(CellRules {
        nulls: keys.each("nulls", Node::string)?,
        marks: marks(keys)?,
        types: typed_paths.iter().map(|(path, fixed)| (path.column_name(), fixed.clone())).collect(),
        typed_paths,
        skips_empty_rows: keys.read("empty_rows", skips)?.unwrap_or(false),
    })
}

fn marks(keys: &Mapping<'_>) -> Result<Marks, Invalid> {
    let decimal = keys.read("decimal", |node| choice(node, "decimal mark", &[(".", '.'), (",", ',')]))?;
    let thousands = keys.read("thousands", thousands)?;
    if decimal.is_some() && decimal == thousands {
        return Err(keys.error("thousands", "`thousands` and `decimal` need different marks"));
    }
    Ok(Marks { decimal_comma: decimal == Some(',') || thousands == Some('.'), thousands })
}

fn thousands(node: &Node) -> Result<char, Invalid> {
    match node.text()? {
        "," => Ok(','),
        "." => Ok('.'),
        " " | "\u{a0}" | "\u{202f}" => Ok(' '),
        "'" | "’" => Ok('\''),
        _ => Err(node.span.error(r#"`thousands` is ',', '.', ' ' or "'""#)),
    }
}

fn typed_paths(node: &Node) -> Result<Vec<(Path, CellType)>, Invalid> {
    let mut typed: Vec<(Path, CellType)> = Vec::new();
    for (name, fixed) in node.entries()? {
        let field = path(name)?;
        if field.names().next().is_none() {
            return Err(name.span.error("`types` takes the name of a field"));
        }
        if field.0.iter().any(|step| matches!(step, Step::Index(_))) {
            let message = "a type is for all of a list's items; write `[*]`, or put a column's whole name in backticks";
            return Err(name.span.error(message));
        }
        if typed.iter().any(|(earlier, _)| earlier.column_name() == field.column_name()) {
            return Err(name.span.error("this field already has a type"));
        }
        typed.push((field, cell_type(fixed)?));
    }
    Ok(typed)
}

fn cell_type(node: &Node) -> Result<CellType, Invalid> {
    let plain = [
        ("string", CellType::String),
        ("number", CellType::Number),
        ("percent", CellType::Percent),
        ("boolean", CellType::Boolean),
        ("date", CellType::Time(None)),
        ("timestamp", CellType::Time(None)),
    ];
    match node.text()?.split_once(' ') {
        Some(("date" | "timestamp", format)) => Ok(CellType::Time(Some(format.trim().to_owned()))),
        Some(("number", unit)) if is_unit(unit.trim()) => Ok(CellType::Quantity(unit.trim().to_owned())),
        Some(("number", _)) => Err(node.span.error("a unit follows `number`, as in 'number $' or 'number ms'")),
        _ => choice(node, "type", &plain),
    }
}

/// One that starts as a number does could be taken from the number's own digits.
fn is_unit(unit: &str) -> bool {
    unit.starts_with(|first: char| !first.is_ascii_digit() && !"+-.,".contains(first))
}

fn encoding(node: &Node) -> Result<&'static encoding_rs::Encoding, Invalid> {
    let label = node.text()?.to_lowercase().replace("latin-", "latin").replace("-sig", "");
    let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
    known.ok_or_else(|| {
        node.span.error("unknown encoding; expected a label such as utf-8, utf-16le, latin1, windows-1252 or shift_jis")
    })
}

fn delimiter(node: &Node) -> Result<u8, Invalid> {
    match node.text()?.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err(node.span.error("a delimiter is `tab` or one ASCII character, other than a quote or line end")),
    }
}

fn header(node: &Node) -> Result<Vec<String>, Invalid> {
    let names = node.each(Node::string)?;
    if !matches!(node.content, Content::List(_)) {
        return Err(node.span.error("`header` lists the column names of a file that has no header line"));
    }
    let is_repeated = names.iter().collect::<std::collections::HashSet<_>>().len() < names.len();
    if is_repeated { Err(node.span.error("a column name is repeated")) } else { Ok(names) }
}

pub(super) fn sources(node: &Node, input: &InputSpec, suite: &FilePath, files: &mut Files) -> Result<Vec<Source>> {
    // A source's name is its key in the mapping, so it takes no `name`.
    let known = [&INPUT_KEYS[1..], &SOURCE_KEYS].concat();
    let mut sources = Vec::new();
    for (name, settings) in node.entries()? {
        if input.name.as_deref().unwrap_or("output") == name.text()? {
            return Err(name.span.error("this is the name of the main output").into());
        }
        let no_keys = Node { content: Content::Map(Vec::new()), span: settings.span.clone() };
        let keys = Mapping::new(if settings.is_blank() { &no_keys } else { settings }, &known)?;
        let source = source(table_name(name)?, &keys, suite)?;
        if let Origin::Fixture(path) = &source.origin {
            files.fixture(path)?;
        }
        sources.push(source);
    }
    Ok(sources)
}

fn source(name: String, keys: &Mapping<'_>, suite: &FilePath) -> Result<Source, Invalid> {
    let mut spec = InputSpec::from_keys(keys)?;
    let origin = match (keys.read("fixture", Node::text)?, &spec.layout.pattern) {
        (Some(_), Some(_)) => return Err(keys.error("path", "a source has a `fixture` or a `path`, not both")),
        (Some(fixture), None) => Origin::Fixture(files::beside(suite, fixture)),
        (None, Some(pattern)) => Origin::Within(pattern.clone()),
        (None, None) if spec.read.records.is_some() => Origin::View,
        (None, None) => Origin::Given,
    };
    if matches!(origin, Origin::Fixture(_)) && spec.layout.marker == Marker::Usual {
        spec.layout.marker = Marker::None;
    }
    let joins_on = keys.read("joins_on", |node| node.each(path))?.unwrap_or_else(|| spec.key.clone());
    if joins_on.len() != spec.key.len() {
        return Err(keys.error("joins_on", "`joins_on` needs as many fields as this source's `key`"));
    }
    Ok(Source { name, origin, joins_on, spec })
}
