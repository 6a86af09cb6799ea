//! `schema`: every record is valid under a JSON Schema.

mod assertions;
mod by_id;
#[cfg(test)]
mod conformance;
mod dialects;
mod document;
mod formats;
mod graph;
mod instance;
mod keywords;
mod local_files;
mod properties;
mod refusals;
mod source;
mod vocabulary;

use std::collections::HashSet;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use graph::{Documents, Graph};
use instance::Ours;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use local_files::ReadFile;
use source::{Compiled, Validators, WrittenSchema};

use super::{Expectation, Notes, Rule, whole_unit};
use crate::error::Result;
use crate::report::{Example, Redactor};
use crate::syntax::{Node, Span};
use crate::value::{Arena, Fault, Member, Path, Step, Value, walk};

const MAX_ERRORS_SHOWN: usize = 5;

#[derive(Clone)]
pub struct Schema {
    span: Span,
    text: String,
    validators: Arc<Validators>,
    /// Every name and text in the schema's files.
    words: Arc<HashSet<String>>,
    properties: Arc<[String]>,
    pub judges_only_lists: bool,
}

impl Schema {
    /// Compiles `root`, which lies in `file`, and also returns the files that it refers to.
    /// A schema that cannot fail, or that holds an assertion with no effect, is an error.
    pub fn compile(
        root: &Node,
        file: &FilePath,
        text: String,
        span: &Span,
        read: ReadFile,
    ) -> Result<(Schema, Vec<(PathBuf, Node)>)> {
        let source = WrittenSchema::new(root, file, read)?;
        // First, since the library's complaint about another tool's file does not say what to write.
        let documents = Documents::load(&source)?;
        let graph = Graph::new(&documents);
        refusals::check(&graph)?;

        let Compiled { validators, referred } = source.compile()?;
        let nodes = referred.iter().map(|(_, node)| node).chain([root]);
        let schema = Schema {
            span: span.clone(),
            text,
            validators: Arc::new(validators),
            words: Arc::new(nodes.flat_map(document::words).collect()),
            properties: properties::top_level(&graph).into(),
            judges_only_lists: properties::judges_only_lists(&graph),
        };
        Ok((schema, referred))
    }

    /// The top-level names under `properties`, sorted. There are none if the schema also judges members of other names.
    pub fn properties(&self) -> &[String] {
        &self.properties
    }

    pub fn expectation(&self) -> Expectation {
        Expectation::rule(&self.text, &self.span, self.clone(), vec![whole_unit()])
    }

    /// The validator for this record, and the record as the schema expects it.
    fn prepare<'a>(&self, record: Value<'a>, arena: &'a Arena) -> (&Validator<Ours>, Value<'a>) {
        if let Value::Object(members) = record
            && members.iter().any(|(_, value)| matches!(value, Value::Cell(_) | Value::Blank))
        {
            return (&self.validators.for_cells, self.nested(members, arena));
        }
        (&self.validators.for_typed_values, record)
    }

    /// Puts a column such as `usage.tokens` under `usage`, if the schema speaks of that and not of the whole name.
    fn nested<'a>(&self, members: &'a [Member<'a>], arena: &'a Arena) -> Value<'a> {
        let split = |name: &'a str| {
            name.split_once('.').filter(|(parent, _)| self.words.contains(*parent) && !self.words.contains(name))
        };
        if !members.iter().any(|(name, _)| split(name).is_some()) {
            return Value::Object(members);
        }

        let has_column = |name: &str| !matches!(Value::Object(members).member(name), Value::Missing);
        let mut own = Vec::new();
        let mut parents = indexmap::IndexMap::<&str, Vec<Member<'a>>>::new();
        for (name, value) in members {
            match split(name) {
                Some((parent, rest)) if !has_column(parent) => parents.entry(parent).or_default().push((rest, *value)),
                _ => own.push((*name, *value)),
            }
        }
        for (parent, inner) in parents {
            own.push((parent, self.nested(arena.alloc_slice_copy(&inner), arena)));
        }
        Value::Object(arena.alloc_slice_copy(&own))
    }
}

/// The first value that is not of its declared type, and the steps to it from the last to the first.
fn misfit(value: &Value<'_>) -> Option<(Fault, Vec<Step>)> {
    // This runs on every record, so a scalar is spared the call.
    let may_hold_one = |value: &Value<'_>| matches!(value, Value::Error(..) | Value::Object(_) | Value::List(_));
    match value {
        Value::Error(fault, _) => return Some((*fault, Vec::new())),
        Value::Object(members) => {
            for (name, member) in *members {
                if may_hold_one(member)
                    && let Some((fault, mut steps)) = misfit(member)
                {
                    steps.push(Step::Name((*name).into()));
                    return Some((fault, steps));
                }
            }
        }
        Value::List(items) => {
            for (index, item) in (0..).zip(*items) {
                if may_hold_one(item)
                    && let Some((fault, mut steps)) = misfit(item)
                {
                    steps.push(Step::Index(index));
                    return Some((fault, steps));
                }
            }
        }
        _ => {}
    }
    None
}

impl Rule for Schema {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, arena: &'a Arena) -> bool {
        let (validator, record) = self.prepare(arguments[0], arena);
        misfit(&arguments[0]).is_none() && validator.is_valid(instance::Instance(&record))
    }

    fn explain<'a>(&'a self, arguments: &[Value<'a>], redactor: &Redactor, example: &mut Example, arena: &'a Arena) {
        if let Some((fault, mut steps)) = misfit(&arguments[0]) {
            steps.reverse();
            return example.add_note(format!("{} does not fit `input.types`: {fault}", redactor.field(&Path(steps))));
        }
        let (validator, record) = self.prepare(arguments[0], arena);
        for error in validator.iter_errors(instance::Instance(&record)).take(MAX_ERRORS_SHOWN) {
            let path = path_of(record, error.instance_path().as_str(), arena);
            let label = redactor.path(&path);
            example.add_note(format!("{label} breaks {}", describe(&error, &path, redactor)));
            example.path.get_or_insert_with(|| label.clone());
            if !path.0.is_empty() || !matches!(record, Value::Object(_)) {
                example.observed.insert(label, redactor.value(&path, walk(record, &path.0, arena)));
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
fn describe(error: &ValidationError<'_>, path: &Path, redactor: &Redactor) -> String {
    if redactor.encloses(&path.0) {
        return format!("`{}`", error.kind().keyword());
    }
    let detail = match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
            let inside = redactor.below(path, true);
            let names: Vec<String> = unexpected.iter().map(|name| inside.field(&Path::name(name))).collect();
            format!("{} is not allowed", names.join(", "))
        }
        ValidationErrorKind::PropertyNames { .. } => "a name is not allowed".to_owned(),
        _ => error.masked_with("it").to_string(),
    };
    format!("`{}`: {}", error.kind().keyword(), &detail[..detail.floor_char_boundary(200)])
}
