//! A schema as it was written, and the validators that it compiles to. Whatever JSON Schema allows compiles.

use std::path::{Path, PathBuf};

use jsonschema::Validator;
use serde_json::Value as Json;

use super::by_id::Home;
use super::instance::Ours;
use super::keywords::{self, ExactNumbers};
use super::local_files::{LocalFiles, ReadFile};
use super::{document, formats};
use crate::error::Result;
use crate::syntax::Node;

pub struct WrittenSchema<'n> {
    pub root: &'n Node,
    pub json: Json,
    /// What a relative `$ref` starts from.
    pub base_uri: String,
    pub read: ReadFile,
    pub home: Option<Home>,
    exact: ExactNumbers,
}

pub struct Validators {
    pub for_typed_values: Validator<Ours>,
    /// Its `type`, `enum` and `const` can read cells.
    pub for_cells: Validator<Ours>,
}

pub struct Compiled {
    pub validators: Validators,
    /// The files that `$ref` reached.
    pub referred: Vec<(PathBuf, Node)>,
}

impl<'n> WrittenSchema<'n> {
    /// The schema `root`, which lies in `file`.
    pub fn new(root: &'n Node, file: &Path, read: ReadFile) -> Result<WrittenSchema<'n>> {
        let exact = ExactNumbers::default();
        let json = document::to_json(root, &exact)?;
        let base_uri = file_uri(file).unwrap_or_else(|| "file:///".to_owned());
        Ok(WrittenSchema { root, json, base_uri, read, home: Home::new(file, root), exact })
    }

    pub fn compile(&self) -> Result<Compiled> {
        let files = LocalFiles::new(self.read, self.home.clone(), self.exact.clone());
        let validators = self.validators(&files);
        // A file that cannot be read is the better explanation, so its error comes first.
        let referred = files.take_referred()?;
        let referred = referred.into_iter().map(|file| (file.path, file.root)).collect();
        Ok(Compiled { validators: validators?, referred })
    }

    fn validators(&self, files: &LocalFiles) -> Result<Validators> {
        // Whether exact constants are needed is known only once every file has been read.
        let for_cells = self.validator(files, true)?;
        let for_typed_values = self.validator(files, false)?;
        Ok(Validators { for_typed_values, for_cells })
    }

    fn validator(&self, files: &LocalFiles, for_cells: bool) -> Result<Validator<Ours>> {
        let options = jsonschema::options_for::<Ours>()
            .should_validate_formats(true)
            .should_ignore_unknown_formats(false)
            .with_retriever(files.clone())
            .with_base_uri(self.base_uri.clone());
        let options = keywords::register(formats::register(options), &self.exact, for_cells);
        options.build(&self.json).map_err(|error| {
            let place = document::find(self.root, error.instance_path().as_str());
            place.span.error(format!("invalid schema: {error}")).into()
        })
    }
}

fn file_uri(file: &Path) -> Option<String> {
    let path = std::path::absolute(file).ok()?;
    let url = url::Url::from_file_path(path).ok()?;
    Some(url.into())
}
