//! Loads a suite, checks it, and gives it its digest.

mod case;
mod columns;
mod digest;
mod files;
mod history;
mod input;
mod slicing;
pub mod spelling;
#[cfg(test)]
mod tests;
mod validate;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use case::Case;
pub use columns::{ColumnChoice, ColumnPattern};
use files::Files;
pub use history::{HISTORY, Window};
pub use input::{InputSpec, Origin, Selection, Source};
pub use slicing::Slicing;

use crate::error::{Code, Result};
use crate::expr::{Expr, Fact, Level, Metric, Scope};
use crate::report::{Redactor, SuiteIdentity};
use crate::syntax::{Content, Document, Invalid, Mapping, Node};
use crate::value::{Path as FieldPath, Step};

const SUITE_KEYS: [&str; 12] = [
    "suite",
    "version",
    "description",
    "input",
    "params",
    "baseline",
    "sources",
    "include",
    "require_pin",
    "metrics",
    "history",
    "cases",
];

/// A valid suite. It is cheap to clone.
#[derive(Clone)]
pub struct Suite(pub(crate) Arc<Definition>);

pub struct Definition {
    pub identity: SuiteIdentity,
    pub folder: PathBuf,
    /// The files that it was read from: itself, its includes, schemas and fixtures.
    pub files: Vec<PathBuf>,
    pub input: InputSpec,
    pub params: Vec<Param>,
    pub baseline: Option<PathBuf>,
    pub sources: Vec<Source>,
    pub require_pin: bool,
    pub history: Option<Window>,
    pub cases: Vec<Case>,
    pub gauges: Vec<Gauge>,
}

/// The value of a metric on one side, which every report shows.
pub struct Gauge {
    pub metric: String,
    pub is_of_baseline: bool,
    /// Computes it, unless one of the suite's cases does anyway. Its id is the gauge's label.
    pub case: Case,
}

pub struct Param {
    pub name: String,
    pub default: Option<String>,
    /// A default in quotes is text. Any other value is a cell.
    pub is_quoted: bool,
}

impl Suite {
    /// Loads a YAML or JSON suite, with the includes, schemas and fixtures that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Suite> {
        Suite::load_with(path.as_ref(), &mut Files::default())
    }

    /// Loads a suite from its text. Messages call it `path`, and its own paths start from that file's folder.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Suite> {
        let root = files::parse(Document { name: path.as_ref().display().to_string(), text: text.to_owned() })?;
        Suite::build(&root, path.as_ref(), &mut Files::default())
    }

    /// The suite's name, version and digest.
    pub fn identity(&self) -> &SuiteIdentity {
        &self.0.identity
    }

    /// The number of cases, those of includes too.
    pub fn case_count(&self) -> usize {
        self.0.cases.len()
    }

    /// The params that the suite declares.
    pub fn param_names(&self) -> impl Iterator<Item = &str> {
        self.0.params.iter().map(|param| param.name.as_str())
    }

    /// Also returns each file that the suite names, as far as it could be read.
    pub(crate) fn load_and_list(path: &Path) -> (Result<Suite>, Vec<PathBuf>) {
        let mut files = Files::default();
        let loaded = Suite::load_with(path, &mut files);
        let mut named = files.read;
        match &loaded {
            Ok(suite) => named.extend(suite.0.baseline.clone()),
            Err(_) => named.extend(files::mentioned(path)),
        }
        (loaded, named)
    }

    fn load_with(path: &Path, files: &mut Files) -> Result<Suite> {
        Suite::build(&files::read(path)?, path, files)
    }

    fn build(root: &Node, path: &Path, files: &mut Files) -> Result<Suite> {
        files.add(root);
        let keys = Mapping::new(root, &SUITE_KEYS)?;
        let name = keys.require("suite")?.string()?;
        let version = keys.require("version")?.string()?;
        // Nothing shows the description, but it has to be text.
        keys.read("description", Node::string)?;
        let input = keys.read("input", InputSpec::parse)?.unwrap_or_default();
        let params = keys.read("params", params)?.unwrap_or_default();
        let mut sources = match keys.get("sources") {
            Some(node) => input::sources(node, &input, path, files)?,
            None => Vec::new(),
        };
        let history = keys.read("history", Window::parse)?;
        if history.is_some() {
            if sources.iter().map(|source| &source.name).chain(&input.name).any(|name| name == HISTORY) {
                return Err(keys.error("history", "this brings the source `history`; rename the other one").into());
            }
            sources.push(history::source(keys.get("metrics"))?);
        }

        let param_names: Vec<&str> = params.iter().map(|param| param.name.as_str()).collect();
        let source_names: Vec<&str> =
            sources.iter().map(|source| source.name.as_str()).chain(input.name.as_deref()).collect();
        let scope = Scope { params: &param_names, sources: &source_names, ..Scope::default() };
        let metrics = keys.read("metrics", |node| metrics(node, scope))?.unwrap_or_default();
        let scope = Scope { metrics: &metrics, ..scope };
        let mut cases = Vec::new();
        collect_cases(&keys, path, scope, files, &mut cases)?;
        if cases.is_empty() {
            return Err(Code::SuiteMissing.because(format!("{}: the suite has no cases", path.display())));
        }

        let definition = Definition {
            identity: SuiteIdentity { name, version, sha256: files.digest.finish() },
            folder: files::beside(path, ""),
            files: files.read.iter().cloned().chain([path.to_owned()]).collect(),
            baseline: keys.read("baseline", Node::text)?.map(|written| files::beside(path, written)),
            require_pin: keys.flag("require_pin")?,
            history,
            input,
            params,
            sources,
            cases,
            gauges: gauges(&metrics),
        };
        validate::suite(&definition)?;
        Ok(Suite(Arc::new(definition)))
    }
}

fn params(node: &Node) -> Result<Vec<Param>, Invalid> {
    let mut params = Vec::new();
    for (name, value) in node.entries()? {
        let is_null = matches!(&value.content, Content::Scalar { text, plain: true } if text == "null");
        let is_quoted = matches!(value.content, Content::Scalar { plain: false, .. });
        let default = if value.is_blank() || is_null { None } else { Some(value.string()?) };
        params.push(Param { name: name.string()?, default, is_quoted });
    }
    Ok(params)
}

/// Each can use those before it.
fn metrics(node: &Node, scope: Scope<'_>) -> Result<Vec<Metric>, Invalid> {
    let mut metrics = Vec::new();
    for (name, value) in node.entries()? {
        if !Step::is_plain_name(name.text()?) {
            return Err(name.span.error("a metric's name is letters, digits and `_`, and is no keyword"));
        }
        let written = case::varying(value, Scope { metrics: &metrics, level: Level::Whole, ..scope })?;
        metrics.push(Metric::new(name.string()?, written)?);
    }
    Ok(metrics)
}

fn gauges(metrics: &[Metric]) -> Vec<Gauge> {
    let mut gauges = Vec::new();
    for metric in metrics {
        let gauge = |written, is_of_baseline| Gauge {
            metric: metric.name.clone(),
            is_of_baseline,
            case: Case::of_metric(written),
        };
        gauges.push(gauge(&metric.own, false));
        gauges.extend(metric.of_baseline.iter().map(|written| gauge(written, true)));
    }
    gauges
}

/// The cases of a file, and then those of the files that it includes.
fn collect_cases(
    keys: &Mapping<'_>,
    path: &Path,
    scope: Scope<'_>,
    files: &mut Files,
    cases: &mut Vec<Case>,
) -> Result<()> {
    if let Some(list) = keys.get("cases").filter(|list| !list.is_blank()) {
        let Content::List(items) = &list.content else {
            return Err(list.span.error("`cases` is a list; start each case with `- id:`").into());
        };
        for item in items {
            cases.push(Case::parse(item, path, scope, files)?);
        }
    }
    for named in keys.get("include").map_or(&[][..], Node::items) {
        let included = files::beside(path, named.text()?);
        let mut root = files.include(&included, path, &named.span)?;
        if matches!(root.content, Content::List(_)) {
            // A bare list is short for `cases:` and that list.
            let key = Node { content: Content::Scalar { text: "cases".into(), plain: true }, span: root.span.clone() };
            root = Node { span: root.span.clone(), content: Content::Map(vec![(key, root)]) };
        }
        let before = cases.len();
        collect_cases(&Mapping::new(&root, &["cases", "include", "description"])?, &included, scope, files, cases)?;
        if cases.len() == before {
            return Err(Code::SuiteMissing.because(format!("{}: this include has no cases", included.display())));
        }
    }
    Ok(())
}

impl Definition {
    /// The cases of the gauges have the numbers after those of the suite's own.
    pub fn case(&self, number: usize) -> &Case {
        self.cases.get(number).unwrap_or_else(|| &self.gauges[number - self.cases.len()].case)
    }

    /// The suite's own cases, and those of its gauges.
    pub fn all_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().chain(self.gauges.iter().map(|gauge| &gauge.case))
    }

    pub fn reads_clock(&self) -> bool {
        let mut written = self.all_cases().flat_map(Case::written);
        written.any(|written| written.expr.any(&|part| matches!(part, Expr::Fact(Fact::Now))))
    }

    /// The `input` settings, by which the sources in the output's folder are no part of the output.
    pub fn output_spec(&self) -> InputSpec {
        let mut spec = self.input.clone();
        spec.layout.others = self.sources.iter().filter_map(|source| source.spec.layout.pattern.clone()).collect();
        spec
    }

    /// A field that is redacted in one table is redacted in all, and so is a key that it is joined with.
    pub fn redactor(&self) -> Redactor {
        let specs = self.sources.iter().map(|source| &source.spec).chain([&self.input]);
        let mut redacted: Vec<&FieldPath> = specs.flat_map(|spec| &spec.redact).collect();

        // Each join in both directions. Redacting one field can reach another, so this repeats.
        let mut joins: Vec<(&FieldPath, &FieldPath)> = Vec::new();
        for source in &self.sources {
            for (key, field) in source.spec.key.iter().zip(&source.joins_on) {
                joins.push((key, field));
                joins.push((field, key));
            }
        }
        while let Some(at) = joins.iter().position(|(field, _)| may_be_redacted(field, &redacted)) {
            let (_, partner) = joins.swap_remove(at);
            redacted.push(partner);
        }
        Redactor::new(redacted)
    }
}

/// Under `for`, a join reads its field from the element, so the end of a redacted path counts too.
fn may_be_redacted(field: &FieldPath, redacted: &[&FieldPath]) -> bool {
    let mut ends = Vec::new();
    for path in redacted {
        for start in 0..path.0.len().max(1) {
            let end = FieldPath(path.0[start..].to_vec());
            if end.0.is_empty() || end.names().next().is_some() {
                ends.push(end);
            }
        }
    }
    Redactor::new(&ends).clear(field).is_none()
}
