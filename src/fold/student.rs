//! Student's t distribution. It uses only `libm`, so its digits are the same on every machine.

use std::f64::consts::{PI, SQRT_2};

/// From so many degrees of freedom on, a corrected normal distribution is closer than the continued fraction.
const NEARLY_NORMAL: f64 = 1e6;
const MAX_STEPS: usize = 10_000;

/// The probability of a value at least as far from 0 as `t`.
pub fn two_sided_p(t: f64, freedom: f64) -> f64 {
    let ratio = t * t / freedom;
    if ratio.is_infinite() {
        return 0.0;
    }
    if freedom >= NEARLY_NORMAL {
        let z = libm::sqrt((freedom - 0.5) * libm::log1p(ratio));
        return libm::erfc(z / SQRT_2);
    }

    // This is the regularised incomplete beta function of x, for `half` and 1/2.
    let half = freedom / 2.0;
    let x = 1.0 / (1.0 + ratio);
    let rest = ratio / (1.0 + ratio);
    let front = libm::exp(ln_gamma_step(half) - half * libm::log1p(ratio)) * libm::sqrt(rest / PI);
    if x < (half + 1.0) / (half + 2.5) {
        front * beta_fraction(half, 0.5, x) / half
    } else {
        1.0 - front * beta_fraction(0.5, half, rest) / 0.5
    }
}

/// The `t` that has this share of the distribution between it and its negative.
pub fn critical_value(level: f64, freedom: f64) -> f64 {
    // The tail is convex, so Newton's steps from 0 never overshoot.
    let mut t = 0.0;
    for _ in 0..MAX_STEPS {
        let step = (two_sided_p(t, freedom) - (1.0 - level)) / (2.0 * density(t, freedom));
        t += step;
        if step.is_nan() || step <= t * 1e-13 {
            break;
        }
    }
    t
}

fn density(t: f64, freedom: f64) -> f64 {
    let decay = (freedom + 1.0) / 2.0 * libm::log1p(t * t / freedom);
    libm::exp(ln_gamma_step(freedom / 2.0) - decay) / libm::sqrt(freedom * PI)
}

/// ln Γ(a + 1/2) − ln Γ(a). For a large `a`, subtracting would leave few digits.
fn ln_gamma_step(a: f64) -> f64 {
    if a < 100.0 {
        return libm::lgamma(a + 0.5) - libm::lgamma(a);
    }
    let cube = a * a * a;
    libm::log(a) / 2.0 - 1.0 / (8.0 * a) + 1.0 / (192.0 * cube) - 1.0 / (640.0 * cube * a * a)
}

/// The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method.
fn beta_fraction(a: f64, b: f64, x: f64) -> f64 {
    let mut value = 1.0;
    let mut numerators = 1.0;
    let mut denominators = 0.0;
    let mut is_settled = false;
    for index in 1..MAX_STEPS {
        let m = (index / 2) as f64;
        let top = if index % 2 == 0 { m * (b - m) } else { -(a + m) * (a + b + m) };
        let term = top * x / ((a + index as f64 - 1.0) * (a + index as f64));
        denominators = 1.0 / (1.0 + term * denominators);
        numerators = 1.0 + term / numerators;
        let change = numerators * denominators;
        value *= change;

        // Every other term can be tiny, so one small change proves nothing.
        let is_small = (change - 1.0).abs() < 4.0 * f64::EPSILON;
        if is_small && is_settled {
            break;
        }
        is_settled = is_small;
    }
    1.0 / value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_degree_of_freedom_is_the_cauchy_distribution() {
        for t in [0.0, 0.3, 1.0, 12.7, 1e5] {
            assert!((two_sided_p(t, 1.0) - (1.0 - libm::atan(t) * 2.0 / PI)).abs() < 1e-14, "{t}");
        }
        assert!((critical_value(0.5, 1.0) - 1.0).abs() < 1e-13);
    }

    #[test]
    fn the_two_methods_meet() {
        for t in [0.1, 1.0, 1.96, 3.0, 6.0] {
            let ratio = two_sided_p(t, NEARLY_NORMAL - 1.0) / two_sided_p(t, NEARLY_NORMAL);
            assert!((ratio - 1.0).abs() < 1e-9, "{t}: {ratio}");
        }
    }
}
