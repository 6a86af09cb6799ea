//! Writes a draft as a person would: one case for each purpose, and `columns` where fields share a condition.

use indexmap::IndexMap;

use crate::ad_hoc::InputSettings;
use crate::profile::{Condition, Profile, Purpose};
use crate::report::words::{counted, number};
use crate::suite::spelling::{in_flow, scalar};
use crate::value::{Path, Step};

const LINE_WIDTH: usize = 116;
/// So many fields with one condition get a case of their own.
const LEAST_COLUMNS: usize = 4;
/// From so many records on, a stray value in the next run is likely and says little.
const MANY_RECORDS: u64 = 1_000;

const PURPOSES: [(Purpose, &str, &str); 5] = [
    (Purpose::Type, "types", "A field with no `is null or` was never null, and may not be."),
    (Purpose::KnownValues, "known-values", "These are only the values seen. Add those that may also occur."),
    (Purpose::Range, "ranges", "These bounds lie far beyond the values seen. Narrow them to what is possible."),
    (Purpose::Level, "levels", "The usual sign of a number, and the usual length of a text."),
    (Purpose::Variety, "variety", "None of these fields is stuck at one value."),
];

pub struct Draft<'d> {
    pub name: String,
    /// The records of each output.
    pub volumes: Vec<u64>,
    pub settings: &'d InputSettings,
    pub profile: &'d Profile,
    pub key: Option<String>,
    pub optional: Vec<String>,
    pub nullable: Vec<String>,
    pub slices: Vec<String>,
    pub conditions: Vec<(Path, Condition)>,
}

/// `key: [items]`, on as many lines as it takes.
fn flow_list(indent: usize, key: &str, items: &[String]) -> String {
    let mut lines = vec![format!("{:indent$}{key}: [", "")];
    for (index, item) in items.iter().map(|item| in_flow(item)).enumerate() {
        let last = lines.len() - 1;
        if index == 0 {
            lines[last] += &item;
        } else if lines[last].len() + item.len() < LINE_WIDTH {
            lines[last] += &format!(", {item}");
        } else {
            lines[last].push(',');
            lines.push(format!("{:indent$}  {item}", ""));
        }
    }
    lines.join("\n") + "]\n"
}

fn block_list(key: &str, items: &[&str]) -> String {
    match items {
        [only] => format!("    {key}: {}\n", scalar(only)),
        _ => format!(
            "    {key}:\n{}",
            items.iter().map(|item| format!("      - {}\n", scalar(item))).collect::<String>()
        ),
    }
}

impl Draft<'_> {
    pub fn write(&self) -> String {
        let source = match self.volumes.len() {
            1 => counted(self.profile.records, "record"),
            outputs => format!("{} records in {outputs} outputs", number(self.profile.records)),
        };
        let head = format!("# A draft from {source}. It says what they are like, not what is right: review each line.");
        let mut sections = vec![self.volume(), self.fields(), self.key_case()];
        sections.extend(PURPOSES.map(|(purpose, id, comment)| self.cases_for(purpose, id, comment)));
        sections.retain(|section| !section.is_empty());
        format!(
            "{head}\nsuite: {}\nversion: 0.1.0\n{}cases:\n{}",
            scalar(&self.name),
            self.input(),
            sections.join("\n")
        )
    }

    fn input(&self) -> String {
        let mut lines: String =
            self.settings.entries().iter().map(|(key, value)| format!("  {key}: {value}\n")).collect();
        lines.extend(self.key.iter().map(|key| format!("  key: {}\n", scalar(key))));
        let nullable: Vec<String> =
            self.nullable.iter().filter(|field| !self.optional.contains(field)).cloned().collect();
        for (key, fields) in [("optional", &self.optional), ("nullable", &nullable), ("slices", &self.slices)] {
            if !fields.is_empty() && !self.settings.has(key) {
                lines += &flow_list(2, key, fields);
            }
        }
        if lines.is_empty() { lines } else { format!("input:\n{lines}") }
    }

    fn volume(&self) -> String {
        let least = self.volumes.iter().min().unwrap_or(&1).div_ceil(2);
        let most = (self.volumes.iter().max().unwrap_or(&1) * 2).max(100);
        let comment = "From half to twice the records seen. Narrow this to what a good run gives.";
        format!("  # {comment}\n  - id: volume\n    overall: count() between {least} and {most}\n")
    }

    fn fields(&self) -> String {
        let Profile { records, members, has_more_fields } = self.profile;
        let always: Vec<String> =
            members.iter().filter(|(_, one)| one.present == *records).map(|(name, _)| name.clone()).collect();
        let list = match always.len() {
            0 => return String::new(),
            count if count == members.len() && !has_more_fields => flow_list(4, "fields", &always),
            _ => format!("    fields:\n{}", flow_list(6, "includes", &always)),
        };
        format!("  # The fields that every record has.\n  - id: fields\n{list}")
    }

    fn key_case(&self) -> String {
        let Some(key) = &self.key else { return String::new() };
        format!(
            "  # This field never repeated. Make sure that it is the key.\n  - id: key-is-unique\n    unique: {}\n",
            scalar(key)
        )
    }

    fn cases_for(&self, purpose: Purpose, id: &str, comment: &str) -> String {
        let mut by_condition: IndexMap<&str, Vec<&(Path, Condition)>> = IndexMap::new();
        for entry @ (field, condition) in self.conditions.iter().filter(|(_, condition)| condition.purpose == purpose) {
            let is_pattern = field.to_string().contains('*');
            let shared = condition.shared.as_ref().filter(|_| !is_pattern);
            by_condition.entry(shared.unwrap_or(&condition.text)).or_default().push(entry);
        }

        let kind = purpose.kind_of_case();
        let mut bodies = Vec::new();
        let mut lone = Vec::new();
        for (shared, entries) in by_condition {
            if entries.len() < LEAST_COLUMNS {
                lone.extend(entries.iter().map(|(_, condition)| condition.text.as_str()));
            } else {
                bodies.push(self.columns(entries.iter().map(|(field, _)| field)) + &block_list(kind, &[shared]));
            }
        }
        bodies.extend((!lone.is_empty()).then(|| block_list(kind, &lone)));

        let has_room = purpose == Purpose::Range && self.volumes.iter().all(|records| *records >= MANY_RECORDS);
        let allow = if has_room { "    allow: 0.5%\n" } else { "" };
        let mut cases = String::new();
        for (index, body) in bodies.iter().enumerate() {
            let head =
                if index == 0 { format!("  # {comment}\n  - id: {id}") } else { format!("  - id: {id}-{}", index + 1) };
            cases += &format!("{head}\n{body}{allow}");
        }
        cases
    }

    /// Columns that share the start of their names are one pattern, unless that would take in any other.
    fn columns<'f>(&self, fields: impl Iterator<Item = &'f Path>) -> String {
        let mut by_stem: IndexMap<&str, Vec<&Path>> = IndexMap::new();
        for field in fields {
            let stem = if let [Step::Name(name)] = &field.0[..] {
                name.trim_end_matches(|last: char| last.is_ascii_digit())
            } else {
                ""
            };
            by_stem.entry(stem).or_default().push(field);
        }
        let mut names = Vec::new();
        for (stem, fields) in by_stem {
            let matches = || self.profile.members.keys().filter(|name| name.starts_with(stem)).count();
            if fields.len() >= LEAST_COLUMNS
                && Step::is_plain_name(stem)
                && matches() == fields.len()
                && !self.has_nested(stem)
            {
                names.push(format!("{stem}*"));
            } else {
                names.extend(fields.iter().map(|field| field.to_string()));
            }
        }
        flow_list(4, "columns", &names)
    }

    fn has_nested(&self, stem: &str) -> bool {
        let mut matching = self.profile.members.iter().filter(|(name, _)| name.starts_with(stem));
        matching.any(|(_, one)| one.members.as_ref().is_none_or(|members| !members.is_empty()))
    }
}
