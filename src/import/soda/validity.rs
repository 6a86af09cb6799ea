//! Which values a check calls missing, valid and invalid. None of these conditions is ever unknown.

use crate::import::arguments::{Arguments, number, text, values};
use crate::import::check::Carried;
use crate::import::pattern::{self, Classes};
use crate::import::sql;
use crate::import::term::Term;
use crate::syntax::Node;

pub struct Validity {
    pub missing: Term,
    /// What a value that is not missing has to meet.
    demands: Vec<Term>,
    /// Whether the check has both `valid …` and `invalid …` settings.
    is_mixed: bool,
}

impl Validity {
    pub fn read(column: &Term, arguments: &mut Arguments<'_>) -> Carried<Validity> {
        let missing = Term::any([column.is_null()].into_iter().chain(marks("missing", column, arguments)?));
        let has_format = arguments.has("valid format");
        let mut demands = marks("valid", column, arguments)?;
        let length = column.under("len");
        for (key, operator) in [("valid length", "="), ("valid min length", ">="), ("valid max length", "<=")] {
            demands.extend(arguments.optional(key, number)?.map(|bound| length.infix(operator, bound)));
        }
        // Under a format, Soda has a way of its own to read numbers, so these are left unread.
        if !has_format {
            for (key, operator) in [("valid min", ">="), ("valid max", "<=")] {
                demands.extend(arguments.optional(key, number)?.map(|bound| column.infix(operator, bound)));
            }
        }
        let forbidden = marks("invalid", column, arguments)?;
        let is_mixed = !demands.is_empty() && !forbidden.is_empty();
        demands.extend(forbidden.into_iter().map(Term::negated));
        Ok(Validity { missing, demands, is_mixed })
    }

    pub fn invalid(&self) -> Carried<Term> {
        if self.demands.is_empty() {
            return Err("it does not say what is valid".into());
        }
        Ok(Term::all([self.missing.clone().negated(), Term::all(self.demands.clone()).negated()]))
    }

    pub fn valid(&self) -> Carried<Term> {
        if self.is_mixed {
            return Err("Soda counts valid values without their `invalid` settings".into());
        }
        Ok(Term::all([self.missing.clone().negated()].into_iter().chain(self.demands.clone())))
    }
}

/// The conditions under `KIND values`, `KIND regex` and `KIND format`.
fn marks(kind: &str, column: &Term, arguments: &mut Arguments<'_>) -> Carried<Vec<Term>> {
    let among = if kind == "valid" { sql::among_allowed } else { sql::among };
    let listed = arguments.optional(&format!("{kind} values"), |node| Ok(among(column, values(node)?)))?;
    let regex = |node: &Node| Ok(column.matches(pattern::regex(text(node)?, Classes::Ascii)));
    let matched = arguments.optional(&format!("{kind} regex"), regex)?;
    let formatted = arguments.optional(&format!("{kind} format"), |node| format(column, text(node)?))?;
    Ok([listed, matched, formatted].into_iter().flatten().collect())
}

fn format(column: &Term, name: &str) -> Carried<Term> {
    let regex = match name {
        "uuid" => return Ok(column.is("uuid")),
        "integer" => "^ *[+-]? *[0-9]+ *$",
        "positive integer" => "^ *[+]? *[0-9]+ *$",
        "decimal" => "^ *[+-]? *([0-9]*[.,])?[0-9]+ *$",
        "positive decimal" => "^ *[+]? *([0-9]*[.,])?[0-9]+ *$",
        "ip address" | "ipv4 address" => "^([0-9]{1,3}[.]){3}[0-9]{1,3}$",
        "email" => "^[0-9A-Za-zÀ-ȳ._%+-]+@[0-9A-Za-zÀ-ȳ._%-]+[.][A-Za-z]{2,4}$",
        _ => return Err(format!("the format `{name}` is not known")),
    };
    Ok(column.matches(regex.to_owned()))
}
