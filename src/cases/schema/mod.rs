//! `schema`: every record is valid under a JSON Schema.

mod document;
mod instance;
mod keywords;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path as FilePath, PathBuf};
use std::sync::{Arc, Mutex};

use instance::Ours;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Retrieve, Uri, ValidationError, Validator};
use keywords::ExactNumbers;

use super::{Expectation, Notes, Rule, whole_unit};
use crate::error::{Error, Result};
use crate::report::{Datum, Example, Redaction};
use crate::sync::lock;
use crate::syntax::{Node, Span};
use crate::value::{Arena, Fault, Member, Path, Step, Value, walk};

const MAX_ERRORS_SHOWN: usize = 5;

/// Reads a file that a `$ref` names.
pub type ReadFile = fn(&FilePath) -> Result<Node>;

#[derive(Clone)]
pub struct Schema {
    span: Span,
    text: String,
    /// One for typed values, and one whose `type`, `enum` and `const` can read cells.
    validators: Arc<[Validator<Ours>; 2]>,
    /// Every name and text in the schema's files.
    words: Arc<HashSet<String>>,
}

/// Serves `$ref` from local files, and from nothing else.
#[derive(Clone)]
struct LocalFiles {
    read: ReadFile,
    exact: ExactNumbers,
    found: Arc<Mutex<BTreeMap<PathBuf, Result<Node>>>>,
}

impl Retrieve for LocalFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<serde_json::Value, Box<dyn std::error::Error + Send + Sync>> {
        let url = url::Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file" && url.host().is_none());
        let path = url
            .and_then(|url| url.to_file_path().ok())
            .ok_or("`$ref` reaches only local files and the standard metaschemas")?;
        let loaded = (self.read)(&path).and_then(|node| Ok((document::to_json(&node, &self.exact)?, node)));
        let mut found = lock(&self.found);
        found.insert(path, loaded.clone().map(|(_, node)| node));
        Ok(loaded?.0)
    }
}

impl Schema {
    /// Compiles `root`, which lies in `file`, and also returns the files that it refers to.
    pub fn compile(
        root: &Node,
        file: &FilePath,
        text: String,
        span: &Span,
        read: ReadFile,
    ) -> Result<(Schema, Vec<(PathBuf, Node)>)> {
        let files = LocalFiles { read, exact: ExactNumbers::default(), found: Arc::default() };
        let json = document::to_json(root, &files.exact)?;
        let base = std::path::absolute(file).ok().and_then(|path| url::Url::from_file_path(path).ok());
        let build = |for_cells: bool| {
            let options =
                jsonschema::options_for::<Ours>().should_validate_formats(true).should_ignore_unknown_formats(false);
            let options = options
                .with_retriever(files.clone())
                .with_base_uri(base.as_ref().map_or("file:///", |url| url.as_str()).to_owned());
            keywords::register(options, &files.exact, for_cells).build(&json).map_err(|error| {
                let place = document::find(root, error.instance_path().as_str());
                Error::from(place.span.error(format!("invalid schema: {error}")))
            })
        };
        // Whether exact constants are needed is known only once every file has been read.
        let validators = build(true).and_then(|for_cells| Ok(Arc::new([build(false)?, for_cells])));
        let found = std::mem::take(&mut *lock(&files.found));
        let referred: Vec<(PathBuf, Node)> =
            found.into_iter().map(|(path, node)| Ok((path, node?))).collect::<Result<_>>()?;
        let words = referred.iter().map(|(_, node)| node).chain([root]).flat_map(document::words).collect();
        Ok((Schema { span: span.clone(), text, validators: validators?, words: Arc::new(words) }, referred))
    }

    pub fn expectation(&self) -> Expectation {
        Expectation::rule(&self.text, &self.span, self.clone(), vec![whole_unit()])
    }

    /// The validator for this record, and the record as the schema expects it.
    fn prepare<'a>(&self, record: Value<'a>, arena: &'a Arena) -> (&Validator<Ours>, Value<'a>) {
        match record {
            Value::Object(members)
                if members.iter().any(|(_, value)| matches!(value, Value::Cell(_) | Value::Blank)) =>
            {
                (&self.validators[1], self.nested(members, arena))
            }
            _ => (&self.validators[0], record),
        }
    }

    /// Puts a column such as `usage.tokens` under `usage`, if the schema speaks of that and not of the whole name.
    fn nested<'a>(&self, members: &'a [Member<'a>], arena: &'a Arena) -> Value<'a> {
        let split = |name: &'a str| {
            name.split_once('.').filter(|(parent, _)| self.words.contains(*parent) && !self.words.contains(name))
        };
        if !members.iter().any(|(name, _)| split(name).is_some()) {
            return Value::Object(members);
        }
        let (mut own, mut parents) = (Vec::new(), indexmap::IndexMap::<&str, Vec<Member<'a>>>::new());
        for (name, value) in members {
            match split(name).filter(|(parent, _)| matches!(Value::Object(members).member(parent), Value::Missing)) {
                Some((parent, rest)) => parents.entry(parent).or_default().push((rest, *value)),
                None => own.push((*name, *value)),
            }
        }
        own.extend(
            parents.into_iter().map(|(parent, inner)| (parent, self.nested(arena.alloc_slice_copy(&inner), arena))),
        );
        Value::Object(arena.alloc_slice_copy(&own))
    }
}

/// A cell that is not of its declared type.
fn misfit(record: Value<'_>) -> Option<(&str, Fault)> {
    let Value::Object(members) = record else { return None };
    members
        .iter()
        .find_map(|(name, value)| if let Value::Error(fault, _) = value { Some((*name, *fault)) } else { None })
}

impl Rule for Schema {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, arena: &'a Arena) -> bool {
        let (validator, record) = self.prepare(arguments[0], arena);
        misfit(arguments[0]).is_none() && validator.is_valid(instance::Instance(&record))
    }

    fn explain<'a>(&'a self, arguments: &[Value<'a>], redaction: &Redaction, example: &mut Example, arena: &'a Arena) {
        if let Some((name, fault)) = misfit(arguments[0]) {
            return example.add_note(format!("{name} does not fit `input.types`: {fault}"));
        }
        let (validator, record) = self.prepare(arguments[0], arena);
        for error in validator.iter_errors(instance::Instance(&record)).take(MAX_ERRORS_SHOWN) {
            let path = path_of(record, error.instance_path().as_str(), arena);
            let label = redaction.visible(&path).to_string();
            let is_secret = redaction.everything || redaction.paths.iter().any(|redacted| path.is_within(redacted));
            example.add_note(format!("{label} breaks {}", describe(&error, is_secret)));
            example.path.get_or_insert_with(|| label.clone());
            if !path.0.is_empty() || !matches!(record, Value::Object(_)) {
                let value =
                    if redaction.covers(&path) { Datum::masked() } else { Datum::new(walk(record, &path.0, arena)) };
                example.observed.insert(label, value);
            }
        }
    }
}

fn path_of<'a>(record: Value<'a>, pointer: &str, arena: &'a Arena) -> Path {
    let mut path = Path::default();
    for token in document::tokens(pointer) {
        let index = token.parse().ok().filter(|_| matches!(walk(record, &path.0, arena), Value::List(_)));
        path.0.push(index.map_or(Step::Name(token), Step::Index));
    }
    path
}

/// The keyword, and what it asks for. The value itself is never quoted.
fn describe(error: &ValidationError<'_>, is_secret: bool) -> String {
    let detail = match error.kind() {
        _ if is_secret => return format!("`{}`", error.kind().keyword()),
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
            format!("{} is not allowed", unexpected.join(", "))
        }
        ValidationErrorKind::PropertyNames { .. } => "a name is not allowed".to_owned(),
        _ => error.masked_with("it").to_string(),
    };
    format!("`{}`: {}", error.kind().keyword(), &detail[..detail.floor_char_boundary(200)])
}
