//! Encodings and hashes.

use aws_lc_rs::digest::{self, SHA1_FOR_LEGACY_USE_ONLY};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256, Sha512};

use super::{Function, computes, in_context};
use crate::code::eval::decode::{Locator, decode_text};
use crate::code::eval::evaluator::Evaluator;
use crate::code::eval::origin::Form;
use crate::code::eval::source::Syntax;
use crate::code::eval::traced::{Data, Traced};
use crate::code::eval::unknown::{Outcome, Stop};
use crate::value::splice::Style;

pub static FUNCTIONS: &[Function] = &[
    computes("base64decode", 1..=1, base64decode),
    computes("base64encode", 1..=1, |it| of_text(it, base64)),
    computes("base64sha256", 1..=1, |it| of_text(it, base64sha256)),
    computes("base64sha512", 1..=1, |it| of_text(it, base64sha512)),
    in_context("csvdecode", 1..=1, |evaluator, it| decode(evaluator, &it[0], Syntax::Csv)),
    in_context("jsondecode", 1..=1, |evaluator, it| decode(evaluator, &it[0], Syntax::Json)),
    computes("jsonencode", 1..=1, |it| Ok(Data::text(&to_json_text(&it[0])?))),
    computes("md5", 1..=1, |it| of_text(it, md5)),
    computes("sha1", 1..=1, |it| of_text(it, sha1)),
    computes("sha256", 1..=1, |it| of_text(it, sha256)),
    computes("sha512", 1..=1, |it| of_text(it, sha512)),
    computes("urlencode", 1..=1, |it| of_text(it, urlencode)),
    in_context("yamldecode", 1..=1, |evaluator, it| decode(evaluator, &it[0], Syntax::Yaml)),
];

fn of_text(arguments: &[Traced], encode: fn(&str) -> String) -> Outcome<Data> {
    Ok(Data::text(&encode(&arguments[0].to_text()?)))
}

pub fn to_json_text(value: &Traced) -> Outcome<String> {
    let json = value.require_known()?.to_json().unwrap_or_default();
    Ok(Style::GO_COMPACT.render(&json, 0))
}

fn decode(evaluator: &mut Evaluator, text: &Traced, syntax: Syntax) -> Outcome<Traced> {
    let content = text.to_text()?;
    if let (Form::Literal, Some(span)) = (text.origin.form(), text.origin.span())
        && span.syntax == Syntax::Text
        && let Ok(file) = evaluator.reader.read(&span.file.path)
    {
        return file.value(syntax);
    }
    evaluator.spend(content.len() / 2)?;
    decode_text(&content, &Locator::computed(text, syntax))
}

fn base64decode(arguments: &[Traced]) -> Outcome<Data> {
    let bytes = match STANDARD.decode(arguments[0].to_text()?.replace(['\r', '\n'], "")) {
        Ok(bytes) => bytes,
        // Go accepts stray bits in the last symbol.
        Err(base64::DecodeError::InvalidLastSymbol { .. }) => return Err(Stop::unsupported("Base64 with stray bits")),
        Err(_) => return Err(Stop::error("the text is not Base64")),
    };
    Ok(Data::text(&String::from_utf8(bytes).map_err(|_| Stop::error("the decoded bytes are not UTF-8"))?))
}

fn urlencode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    utf8_percent_encode(text, RESERVED).to_string().replace(' ', "+")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn base64(text: &str) -> String {
    STANDARD.encode(text)
}

pub fn base64sha256(text: &str) -> String {
    STANDARD.encode(Sha256::digest(text))
}

pub fn base64sha512(text: &str) -> String {
    STANDARD.encode(Sha512::digest(text))
}

pub fn md5(text: &str) -> String {
    hex(&Md5::digest(text))
}

pub fn sha1(text: &str) -> String {
    hex(digest::digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes()).as_ref())
}

pub fn sha256(text: &str) -> String {
    hex(&Sha256::digest(text))
}

pub fn sha512(text: &str) -> String {
    hex(&Sha512::digest(text))
}
