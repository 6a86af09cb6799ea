//! Work on a bound expression that is done once, and not for each row.

use std::sync::Arc;

use super::{Arithmetic, Comparison, Expr, Gives, Interval, Op, Pattern, evaluate};
use crate::batch::{Batch, Position};
use crate::value::{Arena, Time, Types, Value};

/// A longer list is looked up by hash.
const SHORT_LIST: usize = 6;

pub struct TextSet {
    listed: Vec<String>,
    hashed: foldhash::HashSet<String>,
}

impl TextSet {
    #[inline(always)]
    pub fn contains(&self, text: &str) -> bool {
        if self.listed.len() <= SHORT_LIST {
            self.listed.iter().any(|listed| listed == text)
        } else {
            self.hashed.contains(text)
        }
    }
}

impl Expr {
    /// The value of an expression that reads only literals.
    pub fn constant<'a>(&'a self, arena: &'a Arena) -> Option<Value<'a>> {
        let is_known = self.is_constant() && !self.any(&|part| matches!(part, Expr::Param(_)));
        is_known.then(|| evaluate(self, &Batch::new(arena.alloc([Position::default()]), 0), arena).get(0, arena))
    }

    pub(super) fn gives_number(&self) -> bool {
        match self.bare() {
            Expr::Literal(value) => match value.get(&Arena::new()) {
                Value::List(items) => items.iter().all(|item| matches!(item, Value::Number(_))),
                value => matches!(value, Value::Number(_)),
            },
            Expr::Apply(Op::Percent | Op::Position | Op::Arithmetic(Arithmetic::Multiply | Arithmetic::Divide), _) => {
                true
            }
            Expr::Apply(Op::Arithmetic(_), operands) => operands.iter().all(Expr::gives_number),
            Expr::Apply(Op::Call(function, _), _) => function.gives == Gives::Only(Types::NUMBER),
            Expr::Apply(Op::Fold { aggregate, .. }, _) => aggregate.gives_number(),
            _ => false,
        }
    }

    /// Says that the cells of this operand will be read as numbers.
    pub fn marked_numeric(self) -> Expr {
        if let Expr::Slot(slot) = self { Expr::NumericSlot(slot) } else { self }
    }

    /// `op` on operands that are bound and prepared.
    pub fn prepared(op: &Op, operands: Vec<Expr>) -> Expr {
        let mut op = op.clone();
        let arena = Arena::new();
        let reads_numbers = match op {
            Op::Arithmetic(_) => true,
            Op::Compare(_) => operands[..2].iter().any(Expr::gives_number),
            Op::Between | Op::In(_) => operands[1..].iter().all(Expr::gives_number),
            _ => false,
        };
        match (&mut op, operands.get(1).and_then(|second| second.constant(&arena))) {
            (Op::In(texts), Some(Value::List(items))) => {
                let text =
                    |item: &Value<'_>| if let Value::Text(text) = item { Some((*text).to_owned()) } else { None };
                let listed: Option<Vec<String>> = items.iter().map(text).collect();
                *texts = listed.map(|listed| Arc::new(TextSet { hashed: listed.iter().cloned().collect(), listed }));
            }
            (Op::Call(function, pattern @ None), Some(Value::Text(source) | Value::Cell(source)))
                if function.takes_pattern =>
            {
                *pattern = Pattern::new(source).ok().map(Arc::new);
            }
            _ => {}
        }
        let orders = matches!(op, Op::Between)
            || matches!(op, Op::Compare(comparison) if !matches!(comparison, Comparison::Equal | Comparison::NotEqual));
        let operands = operands.into_iter().map(|operand| match operand {
            _ if reads_numbers => operand.marked_numeric(),
            Expr::Literal(_) if orders => operand.with_time_parsed(),
            _ => operand,
        });
        let expr = Expr::Apply(op, operands.collect());
        // A percentage stays as it is, since that is what makes a tolerance relative.
        let folded = expr.constant(&arena).filter(|_| !matches!(expr, Expr::Apply(Op::Percent, _))).map(Expr::literal);
        folded.or_else(|| expr.as_interval(&arena)).unwrap_or(expr)
    }

    fn as_interval(&self, arena: &Arena) -> Option<Expr> {
        let Expr::Apply(op, operands) = self else { return None };
        let number = |operand: &Expr| operand.constant(arena)?.small();
        let bounds = match (op, &operands[..]) {
            (Op::Compare(comparison), [_, bound]) => vec![(*comparison, number(bound)?)],
            (Op::Between, [_, low, high]) => {
                vec![(Comparison::AtLeast, number(low)?), (Comparison::AtMost, number(high)?)]
            }
            _ => return None,
        };
        Some(operands[0].clone().then(Op::InInterval(Arc::new(Interval::new(bounds)?))))
    }

    fn with_time_parsed(self) -> Expr {
        let arena = Arena::new();
        let time = match self.constant(&arena) {
            Some(Value::Text(text) | Value::Cell(text)) => Time::parse(text),
            _ => None,
        };
        time.map_or(self, |time| Expr::literal(Value::Time(time)))
    }
}
