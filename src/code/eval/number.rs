//! Numbers. The tools compute in binary floating point of 512 bits, so only results that are exact there are given.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::unknown::{Outcome, Stop};

fn inexact() -> Stop {
    Stop::unsupported("numbers of over 28 digits, or arithmetic that rounds")
}

/// Whether the text is a decimal number: a sign, digits with a point, and an exponent.
pub fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    let are_digits = [whole, fraction, exponent].iter().all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
    are_digits && !exponent.is_empty() && whole.len() + fraction.len() > 0
}

pub fn parse(text: &str) -> Outcome<Decimal> {
    if !is_decimal(text) {
        // Go also reads infinities and binary exponents.
        let lower = text.trim_start_matches(['+', '-']).to_ascii_lowercase();
        let is_exotic = lower == "inf" || is_decimal(&lower.replace('p', "e"));
        return Err(if is_exotic { inexact() } else { Stop::error("a number is needed") });
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let exact = || {
        let digits = format!("0{}{fraction}", whole.trim_start_matches(['+', '-'])).parse::<i128>().ok()?;
        let scale = i64::try_from(fraction.len()).ok()? - i64::from(exponent.parse::<i32>().ok()?);
        let digits = digits.checked_mul(10_i128.checked_pow(u32::try_from((-scale).max(0)).ok()?)?)?;
        let number = Decimal::try_from_i128_with_scale(digits, u32::try_from(scale.max(0)).ok()?).ok()?;
        if text.starts_with('-') { negate(number).ok() } else { Some(number) }
    };
    exact().ok_or_else(inexact)
}

pub fn to_text(number: Decimal) -> String {
    number.normalize().to_string()
}

pub fn to_integer(number: Decimal) -> Outcome<i64> {
    if !number.is_integer() {
        return Err(Stop::error("a whole number is needed"));
    }
    number.to_i64().ok_or_else(inexact)
}

/// The tools have a negative zero, which prints as `-0`.
pub fn negate(number: Decimal) -> Outcome<Decimal> {
    if number.is_zero() { Err(inexact()) } else { Ok(-number) }
}

/// Whether a 64-bit float holds the number exactly, with room to spare.
fn is_exact_in_binary(number: Decimal) -> bool {
    let number = number.normalize();
    number.scale() <= 9 && number.mantissa().abs() < 1 << 53 && number.mantissa() % 5_i128.pow(number.scale()) == 0
}

/// The result of an operation, provided that it and its operands are exact in binary too.
pub fn exactly(left: Decimal, right: Decimal, operation: fn(Decimal, Decimal) -> Option<Decimal>) -> Outcome<Decimal> {
    match operation(left, right) {
        Some(result) if [left, right, result].into_iter().all(is_exact_in_binary) => Ok(result),
        _ => Err(inexact()),
    }
}

pub fn multiply(left: Decimal, right: Decimal) -> Outcome<Decimal> {
    let product = exactly(left, right, Decimal::checked_mul)?;
    if product.is_zero() && left.min(right) < Decimal::ZERO { Err(inexact()) } else { Ok(product) }
}

/// A quotient such as 1/10 is rounded in binary, but to the same number as the literal 0.1.
pub fn divide(left: Decimal, right: Decimal) -> Outcome<Decimal> {
    let quotient = left.checked_div(right).ok_or_else(inexact)?.normalize();
    let is_negative_zero = left.is_zero() && right < Decimal::ZERO;
    let is_short = quotient.scale() <= 9 && quotient.mantissa().abs() < 1 << 48;
    let is_exact = is_exact_in_binary(left) && is_exact_in_binary(right) && quotient.checked_mul(right) == Some(left);
    if is_short && is_exact && !is_negative_zero { Ok(quotient) } else { Err(inexact()) }
}
