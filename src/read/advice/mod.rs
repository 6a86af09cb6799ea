//! Finds the setting that would read a file or a value. Nothing is advised that was not tried on it.

mod files;
mod time_formats;
mod trial;
mod values;

pub use files::for_file;
pub use values::for_value;
