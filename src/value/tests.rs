//! The fast forms of numbers, held against `bigdecimal`.

use bigdecimal::{BigDecimal, RoundingMode};
use fastrand::Rng;

use super::ordinal::Ordinal;
use super::pack::Owned;
use super::{Arena, Number, Small, Time, Value};

fn written(rng: &mut Rng) -> String {
    let mut digits = |most: usize| (0..rng.usize(1..=most)).map(|_| rng.digit(10)).collect::<String>();
    let short = digits(3);
    let long = digits(42);
    let fraction = digits(22);
    let exponent = digits(2);
    let forms = [
        short.clone(),
        long,
        format!("{short}.{fraction}"),
        format!("{short}.{exponent}"),
        format!("{short}e-{exponent}"),
    ];
    format!("{}{}", if rng.bool() { "-" } else { "" }, forms[rng.usize(..forms.len())])
}

fn big(number: Number<'_>) -> BigDecimal {
    number.to_string().parse().unwrap()
}

#[test]
fn arithmetic_and_order_agree_with_bigdecimal() {
    let mut rng = Rng::with_seed(1);
    let arena = Arena::new();
    for _ in 0..5_000 {
        let texts = [written(&mut rng), written(&mut rng)].map(|text| &*arena.alloc_str(&text));
        let [a, b] = texts.map(|text| Number::parse(text).unwrap());
        let [x, y] = texts.map(|text| text.parse::<BigDecimal>().unwrap());
        assert_eq!(a.compare(b), Some(x.cmp(&y)), "{texts:?}");
        assert_eq!(Ordinal::of_number(a).cmp(&Ordinal::of_number(b)), x.cmp(&y), "{texts:?}");
        assert_eq!(big(Ordinal::of_number(a).to_number(&arena)), x);
        assert_eq!(big(Owned::new(Value::Number(a)).copy_to(&arena).number().unwrap()), x);
        assert_eq!(big(a.plus(b, &arena).unwrap()), &x + &y, "{texts:?}");
        assert_eq!(big(a.times(b, &arena).unwrap()), &x * &y, "{texts:?}");
        assert_eq!(big(a.round(2, RoundingMode::HalfUp, &arena).unwrap()), x.with_scale_round(2, RoundingMode::HalfUp));
        if let Ok(quotient) = a.divided_by(b, &arena) {
            assert_eq!(
                big(quotient),
                (&x / &y).with_precision_round(34.try_into().unwrap(), RoundingMode::HalfUp),
                "{texts:?}"
            );
        }
        if let [Some(a), Some(b)] = texts.map(Small::parse) {
            assert!(a.compare(b).is_none_or(|order| order == x.cmp(&y)), "{texts:?}");
            assert!(a.minus(b).is_none_or(|difference| big(difference.into()) == &x - &y), "{texts:?}");
            assert!(a.times(b).is_none_or(|product| big(product.into()) == &x * &y), "{texts:?}");
        }
    }
}

#[test]
fn short_cells_read_as_any_other_number() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..50_000 {
        let text: String = (0..rng.usize(..10))
            .map(|_| rng.choice("0123456789012345..-e ,é/:".chars().collect::<Vec<_>>()).unwrap())
            .collect();
        let general = Number::parse(&text).map(Value::Number).and_then(|value| value.small());
        assert_eq!(Small::parse(&text), general, "{text:?}");
    }
}

#[test]
fn a_float_stands_for_its_shortest_decimal() {
    let mut rng = Rng::with_seed(3);
    let written = |float: &str| float.parse::<BigDecimal>().unwrap();
    for _ in 0..std::env::var("REGCHECK_FUZZ").map_or(1, |factor| factor.parse().unwrap()) * 20_000 {
        let near_a_power_of_two = f64::from_bits((rng.u64(960..1_090) << 52) + rng.u64(..5) - 2);
        let few_bits = f64::from(rng.i32(..)) / 2f64.powi(rng.i32(0..60));
        let short = f64::from(rng.i32(..)) / 10f64.powi(rng.i32(0..12));
        let any_size = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-25..25));
        let float = rng.choice([near_a_power_of_two, few_bits, short, any_size]).unwrap();
        assert_eq!(big(Number::from_f64(float)), written(zmij::Buffer::new().format(float)));
        assert_eq!(big(Number::from_f32(float as f32)), written(zmij::Buffer::new().format(float as f32)));
    }
    assert_eq!(Number::from_f32(0.1).to_string(), "0.1");
}

#[test]
fn a_date_is_as_far_from_1970_as_jiff_says() {
    let first = jiff::civil::date(0, 1, 1);
    let epoch = jiff::civil::date(1970, 1, 1);
    for date in first.series(jiff::Span::new().days(97)) {
        assert_eq!(Time::parse(&date.to_string()).unwrap().nanos(), date.duration_since(epoch).as_nanos(), "{date}");
    }
}
