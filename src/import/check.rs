//! What every reader gives: the checks of a file, each with its cases or the reason why it has none.

use super::term::Term;
use crate::syntax::Node;

/// The error says why a check cannot be carried.
pub type Carried<T> = Result<T, String>;

pub struct Check {
    pub line: u64,
    /// What the file calls it.
    pub label: String,
    pub cases: Carried<Vec<Case>>,
}

impl Check {
    pub fn new(node: &Node, label: impl Into<String>, cases: Carried<Vec<Case>>) -> Check {
        Check { line: node.span.line, label: label.into(), cases }
    }

    pub fn declined(node: &Node, label: impl Into<String>, reason: &str) -> Check {
        Check::new(node, label, Err(reason.to_owned()))
    }
}

pub fn label(name: &str, column: Option<&str>) -> String {
    column.map_or_else(|| name.to_owned(), |column| format!("{name} on {column}"))
}

#[derive(Clone)]
pub enum Rule {
    Each(Term),
    Overall(Term),
    Unique(Vec<Term>),
    Sorted {
        key: Term,
        descending: bool,
    },
    /// `relation` is `exactly`, `includes` or `excludes`.
    Fields {
        relation: &'static str,
        names: Vec<String>,
        in_order: bool,
    },
}

#[derive(Clone)]
pub struct Case {
    /// The words of its id.
    pub name: String,
    pub title: Option<String>,
    /// A comment on where its meaning differs from the original's.
    pub note: Option<&'static str>,
    pub rule: Rule,
    /// All of these select a record.
    pub when: Vec<Term>,
    pub by: Vec<Term>,
    pub per: Vec<Term>,
    pub allow: Option<String>,
    pub incidental: bool,
}

impl Case {
    pub fn new(rule: Rule) -> Case {
        Case {
            name: String::new(),
            title: None,
            note: None,
            rule,
            when: Vec::new(),
            by: Vec::new(),
            per: Vec::new(),
            allow: None,
            incidental: false,
        }
    }

    pub fn each(condition: Term) -> Case {
        Case::new(Rule::Each(condition))
    }

    pub fn overall(condition: Term) -> Case {
        Case::new(Rule::Overall(condition))
    }

    pub fn fields(relation: &'static str, names: Vec<String>) -> Case {
        Case::new(Rule::Fields { relation, names, in_order: false })
    }

    /// Only a record of which the condition is false is a violation, as under SQL's `where not (…)`.
    pub fn never_false(condition: Term) -> Case {
        if matches!(condition, Term::All(_) | Term::Any(_)) {
            return Case::each(condition.or_unknown());
        }
        let known = condition.null_causes().iter().map(Term::is_not_null).collect();
        Case { when: known, ..Case::each(condition) }
    }

    /// Judges the values that are there.
    pub fn of_values(column: &Term, condition: Term) -> Case {
        Case::each(condition).when([column.is_not_null()])
    }

    /// No two records with a whole key share it.
    pub fn unique_values(key: &[Term]) -> Case {
        Case::new(Rule::Unique(key.to_vec())).when(key.iter().map(Term::is_not_null))
    }

    /// The key occurs in another table, unless all of it is null.
    pub fn reference(key: &[Term], table: &str, target: &[Term]) -> Carried<Case> {
        let values = |key: Term| Term::of_source(table, Term::call("values", [key]));
        match (key, target) {
            ([key], [target]) => Ok(Case::of_values(key, key.infix("in", values(target.clone())))),
            _ if key.is_empty() || key.len() != target.len() => Err("its two lists of columns do not pair up".into()),
            _ => {
                let present: Vec<Term> = key.iter().map(Term::is_not_null).collect();
                let found = Term::Array(key.to_vec()).infix("in", values(Term::Array(target.to_vec())));
                let whole_and_found = Term::all(present.iter().cloned().chain([found]));
                Ok(Case::each(whole_and_found).when([Term::any(present)]))
            }
        }
    }

    /// Such a case has to be judged though no record is selected.
    pub fn is_about_columns(&self) -> bool {
        match &self.rule {
            Rule::Fields { .. } => true,
            Rule::Each(condition) => condition.reads_whole_record(),
            Rule::Overall(_) | Rule::Unique(_) | Rule::Sorted { .. } => false,
        }
    }

    /// Puts these conditions ahead of those that it has.
    pub fn when(mut self, conditions: impl IntoIterator<Item = Term>) -> Case {
        self.when.splice(0..0, conditions);
        self
    }

    pub fn allowing(self, count: u64) -> Case {
        Case { allow: (count > 0).then(|| count.to_string()), ..self }
    }

    pub fn named(self, column: Option<&str>, name: &str) -> Case {
        Case { name: format!("{} {name}", column.unwrap_or_default()), ..self }
    }
}
