//! What a condition comes to, in one byte.

use super::{Fault, Reading};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    False,
    True,
    Unknown,
    Error(Fault),
}

impl Truth {
    #[inline(always)]
    pub fn is_true(self) -> bool {
        matches!(self, Truth::True)
    }

    #[inline(always)]
    pub fn reading(self) -> Reading<bool> {
        match self {
            Truth::False => Ok(false),
            Truth::True => Ok(true),
            Truth::Unknown => Err(None),
            Truth::Error(fault) => Err(Some(fault)),
        }
    }
}

impl From<bool> for Truth {
    #[inline(always)]
    fn from(holds: bool) -> Truth {
        if holds { Truth::True } else { Truth::False }
    }
}

impl From<Reading<bool>> for Truth {
    #[inline(always)]
    fn from(reading: Reading<bool>) -> Truth {
        match reading {
            Ok(holds) => Truth::from(holds),
            Err(None) => Truth::Unknown,
            Err(Some(fault)) => Truth::Error(fault),
        }
    }
}
