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
    /// XML becomes one string.
    pub fn parse(reply: Reply, is_xml: bool, memory: &Arc<MemoryUse>) -> Result<Self, BodyError> {
        if let Some(encoding) = reply.header("content-encoding").filter(|name| !name.eq_ignore_ascii_case("identity")) {
            return Err(BodyError::Compressed(encoding.to_owned()));
        }
        let reservation = memory.reserve(if is_xml { reply.body.len() } else { parsed_size(&reply.body) })?;
        let (expected, value) = if is_xml { ("XML", xml_text(&reply.body)) } else { ("JSON", json(&reply.body)) };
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
