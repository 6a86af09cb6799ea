//! Asks the Delta kernel what one version of a table consists of.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Fields, Schema};
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::expressions::Scalar;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::schema::StructField;
use delta_kernel::table_features::ColumnMappingMode;
use delta_kernel::{Engine, KernelError, KernelResult, Snapshot, SnapshotRef};
use delta_kernel_default_engine::DefaultEngineBuilder;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use url::Url;

use super::overlay::{FileOverlay, Mapping};
use crate::artifact::delta::LOG_FOLDER;
use crate::error::{Code, Error, Result};
use crate::read::catch_quietly;
use crate::store::{Entry, Location};

pub struct Log {
    root: Location,
    engine: Box<dyn Engine>,
    snapshot: SnapshotRef,
    fields: Fields,
    mapping: Mapping,
}

impl Log {
    /// With no `version`, the latest.
    pub fn open(root: &Location, version: Option<u64>) -> Result<Log> {
        let (store, url) = store_of(root)?;
        let engine = Box::new(DefaultEngineBuilder::new(store).build());
        let mut builder = Snapshot::builder_for(url);
        if let Some(version) = version {
            builder = builder.at_version(version);
        }
        let snapshot = attempt(root, || builder.build(&*engine))?;
        refuse_empty_commit(root, snapshot.version())?;
        let schema: Schema = attempt(root, || Ok(snapshot.schema().as_ref().try_into_arrow()?))?;
        let mapping = match snapshot.table_properties().column_mapping_mode {
            None | Some(ColumnMappingMode::None) => Mapping::None,
            Some(ColumnMappingMode::Name) => Mapping::ByName,
            Some(ColumnMappingMode::Id) => Mapping::ById,
        };
        Ok(Log { root: root.clone(), engine, snapshot, fields: schema.fields, mapping })
    }

    pub fn version(&self) -> u64 {
        self.snapshot.version()
    }

    pub fn live_files(&self) -> Result<Vec<ScanFile>> {
        attempt(&self.root, || {
            let scan = self.snapshot.clone().scan_builder().build()?;
            let mut files = Vec::new();
            for metadata in scan.scan_metadata(&*self.engine)? {
                files = metadata?.visit_scan_files(files, Vec::push)?;
            }
            Ok(files)
        })
    }

    pub fn overlay(&self, file: &ScanFile) -> Result<FileOverlay> {
        attempt(&self.root, || {
            let mut deleted =
                file.dv_info.get_row_indexes(&*self.engine, self.snapshot.table_root())?.unwrap_or_default();
            deleted.sort_unstable();
            let mut constants = HashMap::new();
            for (column, field) in self.snapshot.schema().fields().enumerate() {
                if let Some(written) = file.partition_values.get(self.mapping.stored_name(&self.fields[column])) {
                    constants.insert(column, partition_value(field, written)?);
                }
            }
            Ok(FileOverlay { fields: self.fields.clone(), mapping: self.mapping, constants, deleted })
        })
    }
}

/// The kernel would take a commit whose writer died for one that changes nothing.
fn refuse_empty_commit(root: &Location, version: u64) -> Result<()> {
    let commit = root.join(LOG_FOLDER).join(&format!("{version:020}.json"));
    match commit.stat()? {
        Some(Entry::File(stamp)) if stamp.size == 0 => {
            Err(Code::Incomplete.because(format!("{commit}: this commit is empty, so its writer did not finish")))
        }
        _ => Ok(()),
    }
}

fn partition_value(field: &StructField, written: &str) -> KernelResult<ArrayRef> {
    let value = match field.data_type().as_primitive_opt() {
        Some(primitive) => primitive.parse_scalar(written)?,
        None => Scalar::Null(field.data_type().clone()),
    };
    value.to_array(1)
}

fn store_of(root: &Location) -> Result<(Arc<dyn ObjectStore>, Url)> {
    let unreadable = || Code::Unreadable.because(format!("{root}: this path cannot be read as a Delta table's"));
    let Location::Remote(remote) = root else {
        let path = root.to_path().canonicalize().map_err(|_| unreadable())?;
        return Ok((Arc::new(LocalFileSystem::new()), Url::from_directory_path(path).map_err(|()| unreadable())?));
    };
    // The client knows its bucket, so only the path of this URL counts.
    let (store, key) = remote.client();
    let mut url = Url::parse("s3://bucket").map_err(|_| unreadable())?;
    url.path_segments_mut().map_err(|()| unreadable())?.extend(key.split_terminator('/')).push("");
    Ok((store, url))
}

fn attempt<T>(root: &Location, call: impl FnOnce() -> KernelResult<T>) -> Result<T> {
    let damaged = || Code::Unreadable.because(format!("{root}: the log of this Delta table is damaged"));
    catch_quietly(call).ok_or_else(damaged)?.map_err(|cause| describe(root, &cause))
}

fn describe(root: &Location, cause: &KernelError) -> Error {
    let (code, cause) = match (cause.without_backtrace(), root) {
        (KernelError::ObjectStore(cause), Location::Remote(remote)) => {
            (Code::Unreadable, remote.describe(cause).to_string())
        }
        (KernelError::EmptyLog, _) => (Code::Unreadable, "its log has no commit".to_owned()),
        (KernelError::MissingVersion(version), _) => (Code::Incomplete, format!("its log has no version {version}")),
        (cause @ KernelError::FileNotFound(_), _) => (Code::Incomplete, cause.to_string()),
        (cause, _) => (Code::Unreadable, cause.to_string()),
    };
    code.because(format!("{root}: cannot read this Delta table: {cause}"))
}
