//! `regcheck import`.

use std::io::{self, Write};
use std::path::Path;

use super::terminal::print;
use crate::Result;
use crate::report::words::counted;

/// The suite checks less than the file did.
const INCOMPLETE: u8 = 4;

pub fn run(file: &Path, table: Option<&str>) -> Result<u8> {
    let imported = crate::import(file, table)?;
    print(&imported.suite)?;
    if imported.uncarried.is_empty() {
        return Ok(0);
    }
    let left = imported.uncarried.len();
    let total = counted((left + imported.carried) as u64, "check");
    let list: String = imported.uncarried.iter().map(|check| format!("  {check}\n")).collect();
    let _ = write!(io::stderr(), "{left} of {total} not carried:\n{list}");
    Ok(INCOMPLETE)
}
