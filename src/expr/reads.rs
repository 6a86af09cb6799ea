//! Which fields an expression reads.

use super::{Anchor, Expr, Fact, Field, Op, Side, Test};
use crate::value::{Path, Step};

/// A field, by its path from the top of its record.
#[derive(Clone, PartialEq)]
pub struct Read {
    /// The table that the record is in. `Side::Previous` stays as it is.
    pub side: Side,
    pub path: Path,
    pub beyond: Beyond,
    pub is_tested_for_absence: bool,
}

/// What is read past the point up to which a plain path leads.
#[derive(Clone, PartialEq)]
pub enum Beyond {
    Nothing,
    /// These steps, in the JSON that the text there holds.
    Json(Vec<Step>),
    /// Members with these names, at any depth.
    Names(Vec<String>),
    /// Members with these names, in JSON that is computed from the text there.
    Words(Vec<String>),
}

/// What the anchors stand for.
#[derive(Clone)]
pub struct Anchors<'e> {
    own: Side,
    unit: Option<&'e Read>,
    items: Vec<Option<Read>>,
}

impl<'e> Anchors<'e> {
    /// `unit` is where the elements of `for` are, and `items` where those of each `any` or `all` are, outermost first.
    pub fn new(unit: Option<&'e Read>, items: Vec<Option<Read>>) -> Self {
        Anchors { own: Side::Own, unit, items }
    }

    fn place(&self, field: &Field) -> Option<Read> {
        let side = if field.side == Side::Own { self.own.clone() } else { field.side.clone() };
        let start = match (field.anchor, &field.side, self.unit) {
            (Anchor::Item(outward), ..) => self.items.iter().rev().nth(outward)?.clone()?,
            (Anchor::Unit, Side::Own | Side::Previous, Some(unit)) => Read { side, ..unit.clone() },
            _ => Read::of_record(side),
        };
        Some(start.below(&field.path.0))
    }
}

impl Read {
    pub fn of_record(side: Side) -> Read {
        Read { side, path: Path::default(), beyond: Beyond::Nothing, is_tested_for_absence: false }
    }

    /// Stands for the elements of a list that is computed from several fields, which may lie anywhere.
    pub fn anywhere() -> Read {
        Read { beyond: Beyond::Words(Vec::new()), ..Read::of_record(Side::Own) }
    }

    pub fn below(mut self, steps: &[Step]) -> Read {
        match &mut self.beyond {
            Beyond::Nothing => self.path = self.path.join(steps),
            Beyond::Json(inner) => inner.extend_from_slice(steps),
            Beyond::Names(names) | Beyond::Words(names) => {
                names.extend(Path(steps.to_vec()).names().map(str::to_owned))
            }
        }
        self
    }

    /// The same field, when it is no longer known where in it what follows lies.
    fn loosened(self, is_parsed: bool) -> Read {
        let is_in_text = is_parsed || matches!(self.beyond, Beyond::Json(_) | Beyond::Words(_));
        let beyond = if is_in_text { Beyond::Words(Vec::new()) } else { Beyond::Names(Vec::new()) };
        Read { beyond, ..self }
    }

    /// Whether [`Read::field`] leads to the very value.
    pub fn is_exact(&self) -> bool {
        matches!(self.beyond, Beyond::Nothing | Beyond::Json(_))
    }

    /// The path by which `input.optional` and `input.nullable` name what is read.
    pub fn field(&self) -> Path {
        match &self.beyond {
            Beyond::Nothing => self.path.clone(),
            Beyond::Json(steps) => self.path.join(steps),
            Beyond::Names(names) | Beyond::Words(names) => {
                self.path.join(&Vec::from_iter(names.iter().cloned().map(Step::Name)))
            }
        }
    }
}

impl Expr {
    /// Every field read. `unit` is where the elements of `for` are.
    pub fn reads(&self, unit: Option<&Read>) -> Vec<Read> {
        self.reads_from(&Anchors::new(unit, Vec::new()))
    }

    pub fn reads_from(&self, anchors: &Anchors<'_>) -> Vec<Read> {
        let mut reads = Vec::new();
        self.collect_reads(anchors, &mut reads);
        reads
    }

    /// Where this value is, if it comes from one field.
    fn place(&self, anchors: &Anchors<'_>) -> Option<Read> {
        match self.bare() {
            Expr::Field(field) => anchors.place(field),
            Expr::Apply(Op::Walk(steps), operands) => Some(operands[0].place(anchors)?.below(steps)),
            _ if let Some([argument, ..]) = self.arguments_of("json")
                && let Expr::Field(field) = argument.bare()
                && let Some(text) = anchors.place(field).filter(|text| text.beyond == Beyond::Nothing) =>
            {
                Some(Read { beyond: Beyond::Json(Vec::new()), ..text })
            }
            computed => {
                let mut reads = computed.reads_from(anchors).into_iter();
                let first = reads.next()?;
                let is_parsed = computed.any(&|part| part.arguments_of("json").is_some());
                let is_one_field = reads.all(|other| other.side == first.side && other.path == first.path);
                is_one_field.then(|| first.loosened(is_parsed))
            }
        }
    }

    /// Where the elements of this list are, if it comes from one field.
    pub fn items(&self, anchors: &Anchors<'_>) -> Option<Read> {
        match self.bare() {
            Expr::Apply(Op::Query(query), operands) => {
                let root = operands[0].place(anchors)?;
                match query.widened() {
                    Some(path) => Some(root.below(&path.0)),
                    None => Some(root.loosened(false)),
                }
            }
            Expr::Field(Field { path: Path(steps), .. }) | Expr::Apply(Op::Walk(steps), _)
                if steps.contains(&Step::All) =>
            {
                self.place(anchors)
            }
            _ => Some(self.place(anchors)?.below(&[Step::All])),
        }
    }

    fn collect_reads(&self, anchors: &Anchors<'_>, reads: &mut Vec<Read>) {
        match self {
            Expr::Field(field) => reads.extend(anchors.place(field)),
            Expr::Aggregate(side, aggregate, arguments) => {
                let unit = anchors.unit.filter(|_| !matches!(side, Side::Source(_)));
                let mut sides = vec![if *side == Side::Own { anchors.own.clone() } else { side.clone() }];
                if aggregate.needs_baseline() {
                    sides.push(Side::Baseline);
                }
                for own in sides {
                    let anchors = Anchors { own, unit, items: Vec::new() };
                    for argument in arguments {
                        argument.collect_reads(&anchors, reads);
                    }
                }
            }
            Expr::Apply(Op::Quantify { .. }, operands) => {
                operands[0].collect_reads(anchors, reads);
                let mut inner = anchors.clone();
                inner.items.push(operands[0].items(anchors));
                operands[1].collect_reads(&inner, reads);
            }
            Expr::Apply(Op::Walk(_), operands) => {
                operands[0].collect_reads(anchors, reads);
                reads.extend(self.place(anchors));
            }
            Expr::Apply(Op::Query(query), operands) => {
                let Some(root) = operands[0].place(anchors) else { return };
                let (paths, names) = query.named();
                reads.push(root.clone());
                reads.extend(paths.iter().map(|path| root.clone().below(&path.0)));
                reads.extend(names.into_iter().map(|name| Read { beyond: Beyond::Names(vec![name]), ..root.clone() }));
            }
            Expr::Apply(Op::Is { test: Test::Missing, .. }, operands) => {
                let mut tested = operands[0].reads_from(anchors);
                // The test of a member of some JSON says nothing of the field that holds the text.
                let is_member = matches!(operands[0].bare(), Expr::Apply(Op::Walk(_), _));
                for read in &mut tested {
                    read.is_tested_for_absence = !is_member || read.beyond != Beyond::Nothing;
                }
                reads.extend(tested);
            }
            _ => {
                for operand in self.operands() {
                    operand.collect_reads(anchors, reads);
                }
            }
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

    /// Whether it needs an aggregate of the baseline.
    pub fn folds_baseline(&self) -> bool {
        self.any(&|part| match part {
            Expr::Aggregate(side, aggregate, _) => *side == Side::Baseline || aggregate.needs_baseline(),
            _ => false,
        })
    }

    pub fn reads_item(&self) -> bool {
        self.any(&|part| matches!(part, Expr::Field(Field { anchor: Anchor::Item(_), .. }) | Expr::Item(_)))
    }

    /// Whether it is the same for every record.
    pub fn is_constant(&self) -> bool {
        !self.any(&|part| {
            !matches!(part, Expr::Literal(_) | Expr::Param(_) | Expr::Apply(..))
                || matches!(part, Expr::Apply(Op::Position | Op::FileName(_), _))
        })
    }
}
