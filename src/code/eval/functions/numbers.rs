//! Functions of numbers and of IPv4 networks.

use core::net::Ipv4Addr;
use std::num::IntErrorKind;

use rust_decimal::Decimal;

use super::{Function, MANY, computes, to_size};
use crate::code::eval::number::{exactly, multiply};
use crate::code::eval::traced::{Data, ListKind, Traced};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Stop};

pub static FUNCTIONS: &[Function] = &[
    computes("abs", 1..=1, |it| Ok(Data::Number(it[0].to_number()?.abs()))),
    computes("ceil", 1..=1, |it| Ok(Data::Number(it[0].to_number()?.ceil()))),
    computes("cidrhost", 2..=2, cidrhost),
    computes("cidrnetmask", 1..=1, |it| Ok(address_text(!0 << (32 - network(&it[0])?.1), ""))),
    computes("cidrsubnet", 3..=3, cidrsubnet),
    computes("floor", 1..=1, |it| Ok(Data::Number(it[0].to_number()?.floor()))),
    computes("max", 1..=MANY, |it| reduce(it, |left, right| Ok(left.max(right)))),
    computes("min", 1..=MANY, |it| reduce(it, |left, right| Ok(left.min(right)))),
    computes("parseint", 2..=2, parseint),
    computes("pow", 2..=2, pow),
    computes("range", 1..=3, range),
    computes("signum", 1..=1, |it| Ok(Data::Number(it[0].to_integer()?.signum().into()))),
    computes("sum", 1..=1, |it| reduce(&it[0].to_items()?, |left, right| exactly(left, right, Decimal::checked_add))),
];

fn reduce(values: &[Traced], combine: fn(Decimal, Decimal) -> Outcome<Decimal>) -> Outcome<Data> {
    let (first, rest) = values.split_first().ok_or_else(|| Stop::error("at least one number is needed"))?;
    rest.iter().try_fold(first.to_number()?, |result, next| combine(result, next.to_number()?)).map(Data::Number)
}

fn parseint(arguments: &[Traced]) -> Outcome<Data> {
    let digits = arguments[0].text().ok_or_else(|| arguments[0].mismatch("a string"))?;
    let base @ 2..=36 = arguments[1].to_integer()? else { return Err(Stop::unsupported("parseint() in this base")) };
    match i64::from_str_radix(digits, base as u32) {
        Ok(number) => Ok(Data::Number(number.into())),
        Err(error) if matches!(error.kind(), IntErrorKind::Empty | IntErrorKind::InvalidDigit) => {
            Err(Stop::error("parseint() is not given a whole number"))
        }
        Err(_) => Err(Stop::unsupported("so large a number")),
    }
}

fn pow(arguments: &[Traced]) -> Outcome<Data> {
    let (base, exponent) = (arguments[0].to_number()?, arguments[1].to_number()?);
    match arguments[1].to_integer() {
        Ok(times @ 0..=64) if exponent.is_integer() => {
            (0..times).try_fold(Decimal::ONE, |it, _| multiply(it, base)).map(Data::Number)
        }
        _ => Err(Stop::unsupported("pow() with this exponent")),
    }
}

fn range(arguments: &[Traced]) -> Outcome<Data> {
    let numbers: Vec<Decimal> = arguments.iter().map(Traced::to_number).collect::<Outcome<_>>()?;
    let (mut next, end) = if let [end] = numbers[..] { (Decimal::ZERO, end) } else { (numbers[0], numbers[1]) };
    let step = numbers.get(2).copied().unwrap_or(if end < next { Decimal::NEGATIVE_ONE } else { Decimal::ONE });
    let is_rising = step > Decimal::ZERO;
    if step.is_zero() || (next != end && is_rising != (next < end)) {
        return Err(Stop::error("the step of range() does not lead to its end"));
    }
    let mut items = Vec::new();
    while next != end && is_rising == (next < end) {
        if items.len() == 1024 {
            return Err(Stop::error("range() gives more than 1024 numbers"));
        }
        items.push(Data::Number(next).bare());
        next = exactly(next, step, Decimal::checked_add)?;
    }
    Ok(Data::list(ListKind::List(Type::Number), items))
}

/// The first address and the prefix length.
fn network(prefix: &Traced) -> Outcome<(u64, usize)> {
    let text = prefix.to_text()?;
    let (address, length) = text.split_once('/').ok_or_else(|| Stop::error("a network needs a prefix length"))?;
    match (address.parse::<Ipv4Addr>(), length.parse::<usize>()) {
        (Ok(address), Ok(bits @ 0..=32)) if !length.starts_with('+') => {
            Ok((u64::from(address.to_bits()) & !0 << (32 - bits), bits))
        }
        _ => Err(Stop::unsupported("networks other than plain IPv4")),
    }
}

fn address_text(bits: u64, suffix: &str) -> Data {
    Data::text(&format!("{}{suffix}", Ipv4Addr::from_bits(bits as u32)))
}

fn cidrhost(arguments: &[Traced]) -> Outcome<Data> {
    let ((first, length), host) = (network(&arguments[0])?, arguments[1].to_integer()?);
    let size = 1_i64 << (32 - length);
    if !(-size..size).contains(&host) {
        return Err(Stop::error("the network has no such host"));
    }
    Ok(address_text(first + host.rem_euclid(size).unsigned_abs(), ""))
}

fn cidrsubnet(arguments: &[Traced]) -> Outcome<Data> {
    let ((first, length), extra, number) =
        (network(&arguments[0])?, to_size(&arguments[1])?, to_size(&arguments[2])? as u64);
    if extra > 32 - length || number >> extra != 0 {
        return Err(Stop::error("the network has no such subnet"));
    }
    Ok(address_text(first + (number << (32 - length - extra)), &format!("/{}", length + extra)))
}
