//! The tests that use regcheck from outside: as a library and as a command.

mod advice;
mod cluster;
mod compression;
mod corpora;
mod csv_oracle;
mod damage;
mod docs;
mod evidence;
mod folder;
mod footers;
mod formats;
mod gate;
mod parquet;
mod prefilter;
mod properties;
mod redaction;
mod slices;
mod support;
mod tables;
