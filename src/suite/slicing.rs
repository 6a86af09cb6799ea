//! The fields by which a failure's violations are sliced.

use indexmap::IndexSet;

use crate::expr::parse_path;
use crate::value::Path;

#[derive(Clone)]
pub enum Slicing {
    /// Every field with few values.
    Auto,
    Fields(Vec<Path>),
}

impl Slicing {
    pub const MAX_FIELDS: usize = 32;

    pub fn parse(names: &[String]) -> Result<Slicing, String> {
        if names.iter().any(|name| name.trim() == "auto") {
            let advice = "`auto` stands alone; for a field of that name, write $.auto";
            return if names.len() == 1 { Ok(Slicing::Auto) } else { Err(advice.into()) };
        }
        let fields: IndexSet<Path> = names.iter().map(|name| parse_path(name.trim())).collect::<Result<_, _>>()?;
        if fields.len() > Slicing::MAX_FIELDS {
            return Err(format!("at most {} fields make slices", Slicing::MAX_FIELDS));
        }
        Ok(Slicing::Fields(fields.into_iter().collect()))
    }
}
