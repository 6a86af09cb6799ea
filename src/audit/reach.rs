//! Which cases a fault can reach. It may name too many, and never too few.

use crate::report::Fault;
use crate::snapshot::Damage;
use crate::suite::{Case, Definition};
use crate::value::Path;

pub fn cases<'s>(suite: &'s Definition, damage: &Damage) -> Vec<&'s Case> {
    let Damage::Field(damage) = damage else { return suite.cases.iter().collect() };
    let field = &damage.path;
    // A field that the settings name is missed by any case once it is gone.
    let named = suite.input.key.iter().chain(suite.input.read.cells.typed_paths.iter().map(|(path, _)| path));
    if damage.fault == Fault::Dropped && named.into_iter().any(|path| path.overlaps(field)) {
        return suite.cases.iter().collect();
    }
    let any_reads = suite.cases.iter().any(|case| reads(suite, case, field));
    suite.cases.iter().filter(|case| reads(suite, case, field) || any_reads && !case.needs.is_empty()).collect()
}

fn reads(suite: &Definition, case: &Case, field: &Path) -> bool {
    let reads_whole_records = case.kind.written().is_empty() || !case.columns.is_empty();
    let reads_by_name = suite.input.name.as_ref().is_some_and(|name| case.reads_source(name));
    let key = suite.input.key.iter().filter(|_| case.is_paired() || reads_by_name);
    let joined =
        suite.sources.iter().filter(|source| case.reads_source(&source.name)).flat_map(|source| &source.joins_on);
    let mut written = case.written().flat_map(|written| written.expr.reads(None));
    reads_whole_records
        || key.chain(joined).any(|path| path.overlaps(field))
        || written.any(|read| read.path.overlaps(field))
}
