//! One case: its kind, and the keys around it.

use std::path::Path;

use super::columns::ColumnChoice;
use super::files::Files;
use super::validate;
use crate::cases::{Fields, Kind, OrderKey, Transitions, unchanged};
use crate::error::Result;
use crate::expr::{self, Expr, Level, Scope, Side, Written};
use crate::report::Labels;
use crate::syntax::{Invalid, Mapping, Node, Span, unknown};
use crate::value::{Arena, Number, Path as FieldPath};

pub const KINDS: [&str; 9] =
    ["each", "overall", "schema", "fields", "unique", "sorted", "transitions", "unchanged", "well_formed"];
#[rustfmt::skip]
pub const CASE_KEYS: [&str; 17] = [
    "id", "title", "section", "severity", "tags", "when", "find", "for", "by", "order_by", "allow", "incidental",
    "needs", "precondition", "source", "per", "columns",
];

#[derive(Clone)]
pub struct Case {
    pub id: String,
    pub span: Span,
    pub labels: Labels,
    pub kind: Kind,
    pub when: Option<Written>,
    pub find: Option<Written>,
    pub elements: Option<Written>,
    pub by: Vec<Written>,
    pub per: Vec<Written>,
    pub columns: Vec<ColumnChoice>,
    pub order_by: Vec<OrderKey>,
    pub allow: Option<Allowance>,
    pub incidental: bool,
    pub needs: Vec<(String, Span)>,
    pub precondition: bool,
    pub source: Option<String>,
}

/// A count such as `5`, or a share such as `0.1%`.
#[derive(Clone)]
pub struct Allowance(pub String);

impl Allowance {
    fn parse(node: &Node) -> Result<Allowance, Invalid> {
        let text = node.text()?;
        let is_valid = match text.strip_suffix('%') {
            Some(share) => Number::parse(share.trim()).is_some_and(|share| (0.0..=100.0).contains(&share.to_f64())),
            None => text.parse::<u64>().is_ok(),
        };
        if !is_valid {
            return Err(node.span.error("`allow` is a whole number such as 5, or a share such as 0.1%"));
        }
        Ok(Allowance(text.to_owned()))
    }

    pub fn covers(&self, violations: u64, examined: u64) -> bool {
        let Some(share) = self.0.strip_suffix('%') else {
            return self.0.parse().is_ok_and(|count: u64| violations <= count);
        };
        let Some(percent) = Number::parse(share.trim()) else { return false };

        // Both sides are a hundred times as large, so that nothing is divided.
        let arena = Arena::new();
        let Ok(allowed) = percent.times(Number::from(examined as i64), &arena) else { return false };
        let found = Number::Small { mantissa: violations as i64, scale: -2 };
        found.compare(allowed).is_some_and(|order| order.is_le())
    }
}

fn expression(node: &Node, scope: Scope<'_>) -> Result<Written, Invalid> {
    expr::parse(node, node.text()?, scope)
}

/// An expression that must depend on the data.
pub(super) fn varying(node: &Node, scope: Scope<'_>) -> Result<Written, Invalid> {
    let written = expression(node, scope)?;
    validate::refuse_constant(&written)?;
    Ok(written)
}

impl Case {
    pub(super) fn parse(node: &Node, file: &Path, scope: Scope<'_>, files: &mut Files) -> Result<Case> {
        let keys = Mapping::new(node, &[&CASE_KEYS[..], &KINDS].concat())?;
        let elements = keys.read("for", |node| varying(node, scope))?;
        let scope = Scope { has_elements: elements.is_some(), ..scope };
        let source = |node: &Node| match node.text()? {
            name if scope.sources.contains(&name) => node.string(),
            name => Err(node.span.error(unknown("source", name, scope.sources))),
        };
        let id = keys.require("id")?;
        let case = Case {
            id: id.string()?,
            span: id.span.clone(),
            labels: Labels {
                title: keys.read("title", Node::string)?,
                section: keys.read("section", Node::string)?,
                severity: keys.read("severity", Node::string)?,
                tags: keys.read("tags", |node| node.items().iter().map(Node::string).collect())?.unwrap_or_default(),
            },
            kind: kind(&keys, file, scope, files)?,
            when: keys.read("when", |node| varying(node, scope))?,
            find: keys.read("find", |node| varying(node, scope))?,
            elements,
            by: keys.each("by", |node| varying(node, scope))?,
            per: keys.each("per", |node| varying(node, scope))?,
            columns: keys.each("columns", ColumnChoice::parse)?,
            order_by: keys.each("order_by", |node| OrderKey::parse(node, scope))?,
            allow: keys.read("allow", Allowance::parse)?,
            incidental: keys.flag("incidental")?,
            needs: keys.each("needs", |node| Ok((node.string()?, node.span.clone())))?,
            precondition: keys.flag("precondition")?,
            source: keys.read("source", source)?,
        };
        validate::case(&case, &keys)?;
        Ok(case)
    }

    /// A case that judges nothing, and only computes a metric for the report.
    pub(super) fn of_metric(metric: &Written) -> Case {
        Case {
            id: metric.text.clone(),
            span: metric.span.clone(),
            labels: Labels::default(),
            kind: Kind::Metric(metric.clone()),
            when: None,
            find: None,
            elements: None,
            by: Vec::new(),
            per: Vec::new(),
            columns: Vec::new(),
            order_by: Vec::new(),
            allow: None,
            incidental: true,
            needs: Vec::new(),
            precondition: false,
            source: None,
        }
    }

    /// `by` and `per`.
    pub fn grouping(&self) -> impl Iterator<Item = &Written> {
        self.by.iter().chain(&self.per)
    }

    /// `when` and `find`.
    pub fn filters(&self) -> impl Iterator<Item = &Written> {
        self.when.iter().chain(&self.find)
    }

    /// Every expression that the user wrote for this case.
    pub fn written(&self) -> impl Iterator<Item = &Written> {
        let order = self.order_by.iter().map(|key| &key.written);
        self.elements.iter().chain(self.filters()).chain(self.grouping()).chain(order).chain(self.kind.written())
    }

    /// Whether its rows are other than all records, each once.
    pub fn selects_rows(&self) -> bool {
        self.elements.is_some() || self.filters().next().is_some()
    }

    pub fn params(&self) -> Vec<&str> {
        let mut params = Vec::new();
        for written in self.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Param(name) = part {
                    params.push(name.as_str());
                }
            });
        }
        params.extend(self.kind.comparison().into_iter().flat_map(unchanged::Options::params));
        params
    }

    pub fn reads_source(&self, name: &str) -> bool {
        let is_of_it = |part: &Expr| match part {
            Expr::Field(expr::Field { side: Side::Source(own), .. }) | Expr::Aggregate(Side::Source(own), ..) => {
                own == name
            }
            _ => false,
        };
        self.source.as_deref() == Some(name) || self.written().any(|written| written.expr.any(&is_of_it))
    }

    pub fn reads_previous(&self) -> bool {
        self.written().any(|written| written.expr.reads_previous())
    }

    /// Whether its records are put in order.
    pub fn is_sequence(&self) -> bool {
        self.kind.traits().is_sequence || self.reads_previous()
    }

    /// Whether its records have to be paired with the baseline's.
    pub fn is_paired(&self) -> bool {
        self.kind.comparison().is_some() || self.written().any(|written| written.expr.reads_pair())
    }

    /// Whether it compares the records as multisets, with no key.
    pub fn is_multiset(&self) -> bool {
        self.kind.comparison().is_some_and(|options| options.any_order)
    }

    /// What the baseline calls this field.
    pub fn old_path(&self, path: &FieldPath) -> FieldPath {
        let renamer = self.kind.comparison().and_then(unchanged::Options::renamer);
        renamer.map_or_else(|| path.clone(), |renamer| renamer.old_path(path))
    }

    pub fn reads_baseline(&self) -> bool {
        self.is_paired() || self.folds_baseline() || self.kind.traits().compares_shapes
    }

    /// Whether an example of it shows values of one record only.
    pub fn stays_within_record(&self) -> bool {
        let reads_others = |part: &Expr| match part {
            Expr::Field(field) => field.side != Side::Own,
            _ => matches!(part, Expr::Aggregate(..)),
        };
        let has_groups = self.find.is_some() && !self.by.is_empty();
        !has_groups
            && !self.kind.traits().compares_shapes
            && !self.is_paired()
            && !self.is_sequence()
            && !self.written().any(|written| written.expr.any(&reads_others))
    }

    /// Whether it folds the baseline under its own `when` and `by`.
    pub fn folds_baseline(&self) -> bool {
        self.written().any(|written| written.expr.folds_baseline())
    }
}

fn kind(keys: &Mapping<'_>, file: &Path, scope: Scope<'_>, files: &mut Files) -> Result<Kind> {
    let mut given = KINDS.iter().filter_map(|name| Some((*name, keys.get(name)?)));
    let Some((name, node)) = given.next() else {
        if keys.get("find").is_some() {
            return Ok(Kind::Present);
        }
        let message = format!("this case asserts nothing; give it one of: {}", KINDS.join(", "));
        return Err(keys.error("id", message).into());
    };
    if let Some((second, _)) = given.next() {
        return Err(keys.error(second, format!("a case has one kind, and this one has `{name}` too")).into());
    }

    let has_columns = keys.get("columns").is_some();
    let level = if keys.get("per").is_some() { Level::Groups } else { Level::Whole };
    Ok(match name {
        "each" => Kind::Each(node.each(|node| varying(node, Scope { has_columns, ..scope }))?),
        "overall" => Kind::Overall(node.each(|node| varying(node, Scope { has_columns, level, ..scope }))?),
        "schema" => Kind::Schema(files.schema(node, file)?),
        "fields" => Fields::parse(node)?,
        "unique" => Kind::Unique(node.each(|node| varying(node, scope))?),
        "sorted" => Kind::Sorted(node.each(|node| OrderKey::parse(node, scope))?),
        "transitions" => Kind::Transitions(Transitions::parse(node, scope)?.into()),
        "unchanged" => Kind::Unchanged(unchanged::Options::parse(node, scope.params)?),
        "well_formed" if node.boolean()? => Kind::WellFormed(node.span.clone()),
        "well_formed" => return Err(node.span.error("`well_formed: false` asserts nothing").into()),
        _ => unreachable!("`{name}` is in `KINDS`, and has no parser"),
    })
}
