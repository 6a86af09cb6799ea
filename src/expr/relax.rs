//! A condition as it would be if letter case and outer spaces did not count.

use super::{Comparison, Expr, Op, Pattern, internal};
use crate::value::Arena;

const COMPARING_TEXT: [&str; 3] = ["same", "starts_with", "ends_with"];

impl Expr {
    /// For a bound expression. `None` if it compares no text.
    pub fn relaxed(&self) -> Option<Expr> {
        self.any(&Expr::compares_text).then(|| self.with_texts_relaxed())
    }

    fn compares_text(&self) -> bool {
        match self {
            Expr::Apply(Op::Compare(Comparison::Equal | Comparison::NotEqual) | Op::In(_) | Op::Contains, operands) => {
                !operands[..2].iter().any(Expr::gives_number)
            }
            Expr::Apply(Op::Call(function, _), _) => {
                COMPARING_TEXT.contains(&function.name()) || std::ptr::eq(*function, &internal::MATCHES)
            }
            _ => false,
        }
    }

    fn with_texts_relaxed(&self) -> Expr {
        let Expr::Apply(op, operands) = self else { return self.clone() };
        let mut operands: Vec<Expr> = operands.iter().map(Expr::with_texts_relaxed).collect();
        if !self.compares_text() {
            return Expr::Apply(op.clone(), operands);
        }
        let relax = |operand: &Expr| Expr::prepared(&Op::Call(&internal::RELAXED, None), vec![operand.clone()]);
        operands[0] = relax(&operands[0]);
        match op {
            Op::Call(function, pattern) if function.takes_pattern => {
                let caseless = caseless_pattern(&operands[1]).map(Into::into).or(pattern.clone());
                Expr::Apply(Op::Call(function, caseless), operands)
            }
            _ => {
                operands[1] = relax(&operands[1]);
                let unprepared = if matches!(op, Op::In(_)) { &Op::In(None) } else { op };
                Expr::Apply(unprepared.clone(), operands)
            }
        }
    }
}

fn caseless_pattern(source: &Expr) -> Option<Pattern> {
    let arena = Arena::new();
    let source = source.constant(&arena)?.as_str()?;
    Pattern::new(&format!("(?i){source}")).ok()
}
