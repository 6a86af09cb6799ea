//! The functions of numbers. Those that go through floats use `libm`, which gives the same digits on every machine.

use bigdecimal::RoundingMode;

use super::{Call, Outcome};
use crate::value::{Fault, Number, Value};

/// A whole power up to this one is exact.
const MAX_EXACT_POWER: u64 = 64;

pub fn round<'a>(args: &[Value<'a>], mode: RoundingMode, call: &Call<'a>) -> Outcome<'a> {
    let places = args.get(1).map_or(Ok(Number::from(0)), |places| places.number())?;
    Ok(Value::Number(args[0].number()?.round(places.to_i64().ok_or(Fault::OutOfRange)?, mode, call.arena)?))
}

pub fn sqrt<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let number = args[0].number()?;
    if number.sign().ok_or(Fault::NaN)?.is_lt() {
        return Err(Some(Fault::OutOfRange));
    }
    let float = number.to_f64();
    Ok(Value::Number(if float.is_normal() { Number::approximate(float.sqrt()) } else { number.sqrt(call.arena) }))
}

pub fn of_float<'a>(value: Value<'a>, function: fn(f64) -> f64) -> Outcome<'a> {
    finite(function(value.number()?.to_f64()))
}

fn finite<'a>(result: f64) -> Outcome<'a> {
    if result.is_finite() { Ok(Value::Number(Number::approximate(result))) } else { Err(Some(Fault::OutOfRange)) }
}

pub fn pow<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let base = args[0].number()?;
    let exponent = args[1].number()?;
    if base.sign().and(exponent.sign()).is_none() {
        return Err(Some(Fault::NaN));
    }
    let Some(whole) = exponent.to_i64().filter(|whole| whole.unsigned_abs() <= MAX_EXACT_POWER) else {
        return finite(libm::pow(base.to_f64(), exponent.to_f64()));
    };
    let mut power = Number::from(1);
    for _ in 0..whole.unsigned_abs() {
        power = power.times(base, call.arena)?;
    }
    Ok(Value::Number(if whole < 0 { Number::from(1).divided_by(power, call.arena)? } else { power }))
}
