//! The tests that use regcheck from outside: as a library and as a command.

mod cluster;
mod corpora;
mod csv_oracle;
mod damage;
mod docs;
mod evidence;
mod folder;
mod formats;
mod gate;
mod parquet;
mod prefilter;
mod properties;
mod redaction;
mod support;
mod tables;
