//! Whether a slice has more than its share of violations, by a G-test against the rest.

use crate::report::Rate;

/// Past the allowance for the number of slices that were tried, chance reaches this about once in a thousand times.
const LEAST_STRENGTH: f64 = 10.0;

fn share(rate: Rate) -> f64 {
    rate.violations as f64 / rate.examined as f64
}

/// The log-likelihood of the rows under their own rate of violations.
fn fit(rate: Rate) -> f64 {
    let term =
        |count: u64| if count == 0 { 0.0 } else { count as f64 * libm::log(count as f64 / rate.examined as f64) };
    term(rate.violations) + term(rate.examined - rate.violations)
}

/// How much it explains to tell the slice from the rest of the whole.
pub fn strength(slice: Rate, whole: Rate) -> f64 {
    2.0 * (fit(slice) + fit(whole.without(slice)) - fit(whole))
}

/// Among millions of rows any difference is significant, so it has to be large as well.
pub fn is_concentrated(slice: Rate, whole: Rate, tried: usize) -> bool {
    let own = share(slice);
    let rest = share(whole.without(slice));
    let is_large = own >= 2.0 * rest || own >= rest + 0.25;
    is_large && strength(slice, whole) >= LEAST_STRENGTH + 2.0 * libm::log(tried as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(violations: u64, examined: u64) -> Rate {
        Rate { violations, examined }
    }

    #[test]
    fn only_a_large_and_sure_difference_counts() {
        assert!(is_concentrated(rate(630, 2_000), rate(649, 20_000), 10));
        assert!(is_concentrated(rate(1_000, 1_000), rate(1_600, 2_000), 10));
        assert!(!is_concentrated(rate(3, 100), rate(4, 200), 10), "it may be chance");
        assert!(!is_concentrated(rate(11_000, 1_000_000), rate(21_000, 2_000_000), 10), "it is slight");
        assert!(!is_concentrated(rate(50, 100), rate(50, 100), 10), "there is no rest");
    }
}
