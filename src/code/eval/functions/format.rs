//! `format` and `formatlist`.

use std::iter::Peekable;
use std::str::Chars;

use rust_decimal::{Decimal, RoundingStrategy};
use unicode_segmentation::UnicodeSegmentation;

use super::encoding::to_json_text;
use super::{Function, MANY, check_length, computes, text_list};
use crate::code::eval::traced::{Data, Traced};
use crate::code::eval::unknown::{Outcome, Stop};

pub static FUNCTIONS: &[Function] = &[
    computes("format", 1..=MANY, |it| Ok(Data::text(&format(&it[0].to_text()?, &it[1..])?))),
    computes("formatlist", 1..=MANY, formatlist),
];

fn formatlist(arguments: &[Traced]) -> Outcome<Data> {
    let (pattern, values) = (arguments[0].to_text()?, &arguments[1..]);
    let mut length = None;
    for value in values {
        if value.require_known()?.list_kind().is_some() && *length.get_or_insert(value.width()) != value.width() {
            return Err(Stop::error("the lists of formatlist() differ in length"));
        }
    }
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for at in 0..length.unwrap_or(1) {
        let row: Vec<Traced> = values.iter().map(|value| value.item(at).unwrap_or_else(|| value.clone())).collect();
        let line = format(&pattern, &row)?;
        bytes += line.len();
        check_length(bytes)?;
        lines.push(line);
    }
    Ok(text_list(lines.iter().map(String::as_str)))
}

struct Verb {
    flags: String,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

fn format(pattern: &str, values: &[Traced]) -> Outcome<String> {
    let (mut output, mut characters) = (String::new(), pattern.chars().peekable());
    let (mut next, mut used) = (0, 0);
    while let Some(character) = characters.next() {
        if character != '%' || characters.next_if_eq(&'%').is_some() {
            output.push(character);
            continue;
        }
        let flags = std::iter::from_fn(|| characters.next_if(|flag| "0#-+ ".contains(*flag))).collect();
        let width = digits(&mut characters);
        let precision = characters.next_if_eq(&'.').map(|_| digits(&mut characters));
        if characters.next_if_eq(&'[').is_some() {
            next = digits(&mut characters).checked_sub(1).ok_or_else(malformed)?;
            characters.next_if_eq(&']').ok_or_else(malformed)?;
        }
        let verb = Verb { flags, width, precision, letter: characters.next().ok_or_else(malformed)? };
        check_length(output.len().saturating_add(width).saturating_add(precision.unwrap_or(0)))?;
        output.push_str(&verb.render(values.get(next).ok_or_else(|| Stop::error("format() has too few arguments"))?)?);
        next += 1;
        used = used.max(next);
    }
    if used < values.len() { Err(Stop::error("format() has too many arguments")) } else { Ok(output) }
}

fn malformed() -> Stop {
    Stop::error("the format string is malformed")
}

fn digits(characters: &mut Peekable<Chars>) -> usize {
    let digits = std::iter::from_fn(|| characters.next_if(char::is_ascii_digit)?.to_digit(10));
    digits.fold(0, |number: usize, digit| number.saturating_mul(10).saturating_add(digit as usize))
}

impl Verb {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn render(&self, value: &Traced) -> Outcome<String> {
        let unsupported = || Stop::unsupported("this verb of format()");
        let text = match (self.letter, &value.data) {
            ('v', Data::Text(text)) if !self.has('#') => text.to_string(),
            // Other numbers get an exponent.
            ('v', Data::Number(it))
                if !it.is_zero() && !(Decimal::new(1, 4)..Decimal::new(1_000_000, 0)).contains(&it.abs()) =>
            {
                return Err(unsupported());
            }
            ('v', _) => to_json_text(value)?,
            ('t', _) => return Ok(value.to_bool()?.to_string()),
            ('s' | 'q', _) if self.precision == Some(0) => return Err(unsupported()),
            ('s' | 'q', _) => {
                let text: String =
                    value.to_text()?.graphemes(true).take(self.precision.unwrap_or(usize::MAX)).collect();
                if self.letter == 'q' { to_json_text(&Data::text(&text).bare())? } else { text }
            }
            ('d' | 'b' | 'o' | 'x' | 'X', _) if self.precision.is_none() && !self.has('#') => {
                let number = value.to_integer()?;
                let magnitude = number.unsigned_abs();
                let digits = match self.letter {
                    'b' => format!("{magnitude:b}"),
                    'o' => format!("{magnitude:o}"),
                    'x' => format!("{magnitude:x}"),
                    'X' => format!("{magnitude:X}"),
                    _ => magnitude.to_string(),
                };
                return Ok(self.pad_number(number < 0, &digits));
            }
            ('f', _) if self.precision.is_none_or(|places| places <= 12) && !(self.has('-') && self.has('0')) => {
                let (number, places) = (value.to_number()?, self.precision.unwrap_or(6));
                let round = |strategy| number.abs().round_dp_with_strategy(places as u32, strategy);
                let rounded = round(RoundingStrategy::MidpointTowardZero);
                // Which way a tie goes depends on the binary value.
                if rounded != round(RoundingStrategy::MidpointAwayFromZero) || rounded > Decimal::from(1_u64 << 40) {
                    return Err(unsupported());
                }
                return Ok(self.pad_number(number < Decimal::ZERO, &format!("{rounded:.places$}")));
            }
            _ => return Err(unsupported()),
        };
        let padding =
            if self.has('0') { "0" } else { " " }.repeat(self.width.saturating_sub(text.graphemes(true).count()));
        Ok(if self.has('-') { text + &padding } else { padding + &text })
    }

    fn pad_number(&self, is_negative: bool, digits: &str) -> String {
        let sign = match (is_negative, self.has('+'), self.has(' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        };
        let room = self.width.saturating_sub(sign.len() + digits.len());
        match (self.has('-'), self.has('0')) {
            (true, _) => format!("{sign}{digits}{}", " ".repeat(room)),
            (_, true) => format!("{sign}{}{digits}", "0".repeat(room)),
            _ => format!("{}{sign}{digits}", " ".repeat(room)),
        }
    }
}
