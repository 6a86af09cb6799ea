//! Which fields an expression reads.

use super::{Anchor, Expr, Fact, Field, Op, Side, Test};
use crate::value::{Path, Step};

/// A field, by its path from the top of its record.
#[derive(Clone, PartialEq)]
pub struct Read {
    /// The table that the record is in. `Side::Previous` stays as it is.
    pub side: Side,
    pub path: Path,
    /// False if the path leads only to something that holds the field.
    pub is_exact: bool,
    pub is_tested_for_absence: bool,
}

/// What the anchors stand for.
#[derive(Clone)]
struct Anchors<'e> {
    own: Side,
    unit: Option<&'e Read>,
    item: Option<Read>,
}

impl Expr {
    /// Every field read. `unit` is where the elements of `for` are.
    pub fn reads(&self, unit: Option<&Read>) -> Vec<Read> {
        let mut reads = Vec::new();
        self.collect_reads(&Anchors { own: Side::Own, unit, item: None }, &mut reads);
        reads
    }

    /// Where the elements of this list are.
    pub fn items(&self) -> Option<Read> {
        self.items_from(&Anchors { own: Side::Own, unit: None, item: None })
    }

    fn items_from(&self, anchors: &Anchors<'_>) -> Option<Read> {
        let below = |read: Read, steps: Option<&[Step]>| match steps {
            Some(steps) if read.is_exact => Read { path: read.path.join(steps), ..read },
            _ => Read { is_exact: false, ..read },
        };
        match self.bare() {
            Expr::Field(field) if field.path.0.contains(&Step::All) => anchors.place(field),
            Expr::Field(field) => Some(below(anchors.place(field)?, Some(&[Step::All]))),
            Expr::Apply(Op::Query(query), operands) => {
                let Expr::Field(field) = &operands[0] else { return None };
                Some(below(anchors.place(field)?, query.widened().as_ref().map(|path| path.0.as_slice())))
            }
            _ => None,
        }
    }

    fn collect_reads(&self, anchors: &Anchors<'_>, reads: &mut Vec<Read>) {
        let start = reads.len();
        match self {
            Expr::Field(field) => reads.extend(anchors.place(field)),
            Expr::Aggregate(side, aggregate, arguments) => {
                let unit = anchors.unit.filter(|_| !matches!(side, Side::Source(_)));
                let sides = [side].into_iter().chain(aggregate.needs_baseline().then_some(&Side::Baseline));
                for anchors in sides.map(|side| Anchors { own: side.clone(), unit, item: None }) {
                    arguments.iter().for_each(|argument| argument.collect_reads(&anchors, reads));
                }
            }
            Expr::Apply(Op::Quantify { .. }, operands) => {
                operands[0].collect_reads(anchors, reads);
                operands[1].collect_reads(&Anchors { item: operands[0].items_from(anchors), ..anchors.clone() }, reads);
            }
            _ => self.operands().iter().for_each(|operand| operand.collect_reads(anchors, reads)),
        }
        match (self, reads.get(start).cloned()) {
            (Expr::Apply(Op::Is { test: Test::Missing, .. }, _), _) => {
                reads[start..].iter_mut().for_each(|read| read.is_tested_for_absence = true);
            }
            (Expr::Apply(Op::Query(query), operands), Some(root))
                if matches!(operands[0], Expr::Field(_)) && root.is_exact =>
            {
                reads.extend(
                    query.named_paths().iter().map(|path| Read { path: root.path.join(&path.0), ..root.clone() }),
                );
            }
            _ => {}
        }
    }

    pub fn reads_previous(&self) -> bool {
        self.any(&|part| matches!(part, Expr::Field(Field { side: Side::Previous, .. })))
    }

    /// The rows that it is about, if not all: what reads `previous.` skips a group's first record.
    pub fn reach(&self) -> Option<Expr> {
        self.reads_previous_itself().then(|| Expr::Fact(Fact::FirstInGroup).then(Op::Not))
    }

    fn reads_previous_itself(&self) -> bool {
        match self {
            Expr::Field(field) => field.side == Side::Previous,
            Expr::Apply(_, operands) => operands.iter().any(Expr::reads_previous_itself),
            _ => false,
        }
    }

    /// A JSONPath such as `$.items[*]` as a plain path, which is missing and not empty where there is no list.
    pub fn as_plain_path(&self) -> Expr {
        match self {
            Expr::Apply(op @ Op::Shown(_), operands) => operands[0].as_plain_path().then(op.clone()),
            Expr::Apply(Op::Query(query), operands) => match (&operands[0], query.as_path()) {
                (Expr::Field(field), Some(rest)) => {
                    Expr::Field(Field { path: field.path.join(&rest.0), ..field.clone() })
                }
                _ => self.clone(),
            },
            _ => self.clone(),
        }
    }

    /// Whether it needs records to be paired with the baseline's.
    pub fn reads_pair(&self) -> bool {
        self.any(&|part| matches!(part, Expr::Field(Field { side: Side::Baseline, .. }) | Expr::Fact(Fact::InBaseline)))
    }

    /// Whether it is the same for every record.
    pub fn is_constant(&self) -> bool {
        !self.any(&|part| {
            !matches!(part, Expr::Literal(_) | Expr::Param(_) | Expr::Apply(..))
                || matches!(part, Expr::Apply(Op::Position | Op::FileName(_), _))
        })
    }
}

impl Anchors<'_> {
    fn place(&self, field: &Field) -> Option<Read> {
        let side = if field.side == Side::Own { self.own.clone() } else { field.side.clone() };
        let (side, base) = match (field.anchor, &field.side) {
            (Anchor::Item, _) => (self.item.as_ref()?.side.clone(), self.item.as_ref()),
            (Anchor::Unit, Side::Own | Side::Previous) => (side, self.unit),
            _ => (side, None),
        };
        let (path, is_exact) = match base {
            None => (field.path.clone(), true),
            Some(base) if base.is_exact => (base.path.join(&field.path.0), true),
            Some(base) => (base.path.clone(), false),
        };
        Some(Read { side, path, is_exact, is_tested_for_absence: false })
    }
}

impl Read {
    /// Stands for the elements of a list that is computed, which lie somewhere in what it reads.
    pub fn unknown(list: &Expr) -> Read {
        let path = match list.reads(None).as_slice() {
            [only] => only.path.clone(),
            _ => Path::default(),
        };
        Read { side: Side::Own, path, is_exact: false, is_tested_for_absence: false }
    }
}
