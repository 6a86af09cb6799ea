//! Which names in a folder are data.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};

/// A glob over paths within a folder. One that matches a folder takes what is in it.
#[derive(Clone, Debug)]
pub struct Pattern(GlobMatcher);

impl Pattern {
    pub fn new(glob: &str) -> Result<Pattern, String> {
        let glob =
            GlobBuilder::new(glob.trim_start_matches("./").trim_end_matches('/')).literal_separator(true).build();
        glob.map(|glob| Pattern(glob.compile_matcher())).map_err(|error| error.to_string())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }

    fn covers(&self, path: &str) -> bool {
        self.matches(path) || path.match_indices('/').any(|(end, _)| self.matches(&path[..end]))
    }

    fn spells_out(&self, name: &str) -> bool {
        self.0.glob().glob().split('/').any(|part| part == name)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.glob().fmt(formatter)
    }
}

/// The file that says that a job has finished.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Marker {
    /// `_SUCCESS`, which only Hadoop's `part-00000` names need.
    #[default]
    Usual,
    None,
    Named(String),
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub pattern: Option<Pattern>,
    /// The paths of other sources in the same folder.
    pub others: Vec<Pattern>,
    pub marker: Marker,
}

impl Layout {
    /// Whether the file at this path within an output folder is data.
    pub fn includes(&self, path: &str) -> bool {
        let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
        let is_hidden = |name: &str| name.starts_with(['.', '_']) && !self.spells_out(name);
        let hidden = is_hidden(file) || folders.split('/').any(|folder| is_hidden(folder) && !folder.contains('='));
        let is_marker = matches!(&self.marker, Marker::Named(marker) if marker == path || marker == file);
        match &self.pattern {
            _ if hidden || file.ends_with(".pin.json") => false,
            Some(pattern) => pattern.covers(path) && (!is_marker || pattern.spells_out(file)),
            None => !is_marker && !self.others.iter().any(|other| other.covers(path)),
        }
    }

    /// Whether the pattern has this very name, with no wildcard.
    pub fn spells_out(&self, name: &str) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.spells_out(name))
    }

    /// Whether this path is data, or could be a folder that holds some.
    pub fn may_hold_data(&self, path: &str) -> bool {
        let looks_into_folders = self.pattern.as_ref().is_some_and(|pattern| pattern.to_string().contains('/'));
        self.includes(path) || looks_into_folders && Layout::default().includes(path)
    }
}

/// Whether a file of this name shares its folder's pin, even when it is named on its own.
pub fn is_part(name: &str) -> bool {
    name.starts_with("part-")
}
