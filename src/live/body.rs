//! Turns a successful reply into a value, within the limits on memory.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;

use super::memory::{MemoryUse, OverMemoryLimit, Reservation};
use super::transport::{MAX_SMALL_BODY, Reply};
use crate::value::text::decode;
use crate::value::{Value, parsed_size};

/// The only XML that is read is SAML metadata, which has a few dozen nodes. This also bounds the parser's recursion.
const MAX_XML_NODES: u32 = 400;

#[derive(Clone, Copy)]
pub enum BodyFormat {
    Json,
    Xml,
    /// One or more certificates as PEM text.
    Pem,
}

impl BodyFormat {
    /// The value of a request's `Accept` header.
    pub fn media_types(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml",
            // Errors come as JSON, and PEM has no one media type.
            Self::Pem => "application/json, */*",
        }
    }
}

pub struct Body {
    pub value: Value,
    pub headers: HeaderMap,
    /// How long the response took to arrive.
    pub took: Duration,
    pub reservation: Reservation,
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("its answer ({content_type}) is not whole {expected}; check the address and any proxy")]
    Malformed { content_type: String, expected: &'static str },
    #[error("its answer is compressed ({0}), though that was not asked for; check any proxy")]
    Compressed(String),
    #[error(transparent)]
    TooLarge(#[from] OverMemoryLimit),
}

impl Body {
    /// XML or PEM becomes one string.
    pub fn parse(reply: Reply, format: BodyFormat, memory: &Arc<MemoryUse>) -> Result<Self, BodyError> {
        if let Some(encoding) = reply.header("content-encoding").filter(|name| !name.eq_ignore_ascii_case("identity")) {
            return Err(BodyError::Compressed(encoding.to_owned()));
        }
        let reservation = memory.reserve(match format {
            BodyFormat::Json => parsed_size(&reply.body),
            BodyFormat::Xml | BodyFormat::Pem => reply.body.len(),
        })?;
        let (expected, value) = match format {
            BodyFormat::Json => ("JSON", json(&reply.body)),
            BodyFormat::Xml => ("XML", xml_text(&reply.body)),
            BodyFormat::Pem => ("PEM", pem_text(&reply.body)),
        };
        let Some(value) = value else {
            let content_type = reply.header("content-type").unwrap_or("no content type").to_owned();
            return Err(BodyError::Malformed { content_type, expected });
        };
        Ok(Self { value, headers: reply.headers, took: reply.took, reservation })
    }
}

fn json(body: &[u8]) -> Option<Value> {
    serde_json::from_slice(body).ok().filter(|value: &Value| value.is_object() || value.is_array())
}

/// The body as one string, if it begins and ends as a certificate does.
fn pem_text(body: &[u8]) -> Option<Value> {
    let text = decode(body).ok()?;
    let is_whole = text.trim_start().starts_with("-----BEGIN CERTIFICATE-----")
        && text.trim_end().ends_with("-----END CERTIFICATE-----");
    if is_whole { Some(text.as_ref().into()) } else { None }
}

/// The body as one string, if it is well-formed XML and not a web page.
fn xml_text(body: &[u8]) -> Option<Value> {
    if body.len() > MAX_SMALL_BODY {
        return None;
    }
    let text = decode(body).ok()?;
    let options = roxmltree::ParsingOptions { nodes_limit: MAX_XML_NODES, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(&text, options).ok()?;
    let is_web_page = document.root_element().tag_name().name().eq_ignore_ascii_case("html");
    if is_web_page { None } else { Some(text.as_ref().into()) }
}
