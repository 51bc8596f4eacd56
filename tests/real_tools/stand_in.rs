//! A provider with one resource type whose objects are exactly what the state says, for plans of a type that no
//! installable provider has. It speaks just enough of the plugin protocol, version 6.

use std::error::Error;

use axum::body::Bytes;
use axum::http::{HeaderMap, Request, Response};
use h2::RecvStream;
use h2::server::SendResponse;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

type Fallible = Result<(), Box<dyn Error + Send + Sync>>;

pub struct StandIn {
    _runtime: Runtime,
    /// The value of `TF_REATTACH_PROVIDERS` that makes the tools use it.
    pub reattach: String,
}

impl StandIn {
    /// Every attribute is optional text.
    pub fn start(source: &str, type_name: &str, attributes: &[&str]) -> Self {
        const OPTIONAL_AND_COMPUTED: &[u8] = &[5 << 3, 1, 6 << 3, 1];
        let attribute = |name: &&str| {
            field(2, &[&field(1, name.as_bytes()), &field(2, b"\"string\""), OPTIONAL_AND_COMPUTED].concat())
        };
        let block: Vec<u8> = attributes.iter().flat_map(attribute).collect();
        let resource = [field(1, type_name.as_bytes()), field(2, &field(2, &block))].concat();
        let schema = [field(1, &field(2, &[])), field(2, &resource)].concat();

        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = json!({"Network": "tcp", "String": listener.local_addr().unwrap().to_string()});
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let schema = schema.clone();
                tokio::spawn(async move {
                    let mut connection = h2::server::handshake(socket).await?;
                    while let Some((request, reply)) = connection.accept().await.transpose()? {
                        tokio::spawn(answer(request, reply, schema.clone()));
                    }
                    Fallible::Ok(())
                });
            }
        });
        let plugin =
            json!({"Protocol": "grpc", "ProtocolVersion": 6, "Pid": std::process::id(), "Test": true, "Addr": address});
        Self { _runtime: runtime, reattach: json!({source: plugin}).to_string() }
    }
}

async fn answer(request: Request<RecvStream>, mut reply: SendResponse<Bytes>, schema: Vec<u8>) -> Fallible {
    const UNIMPLEMENTED: u16 = 12;
    let head = Response::builder().header("content-type", "application/grpc");
    let (parts, mut stream) = request.into_parts();
    let Some(method) = parts.uri.path().strip_prefix("/tfplugin6.Provider/") else {
        reply.send_response(head.header("grpc-status", UNIMPLEMENTED).body(())?, true)?;
        return Ok(());
    };
    let mut frame = Vec::new();
    while let Some(chunk) = stream.data().await {
        frame.extend(chunk?);
    }
    // A frame starts with a compression flag and a length of four bytes.
    let message = match (method, &frame[5..]) {
        ("GetProviderSchema", _) => schema,
        ("UpgradeResourceState", asked) => field(1, &field(2, find(find(asked, 3), 1))),
        ("ReadResource", asked) => field(1, find(asked, 2)),
        ("PlanResourceChange", asked) => field(1, find(asked, 3)),
        _ => Vec::new(),
    };
    let mut body = reply.send_response(head.body(())?, false)?;
    body.send_data([&[0], &u32::try_from(message.len())?.to_be_bytes()[..], &message].concat().into(), false)?;
    Ok(body.send_trailers(HeaderMap::from_iter([("grpc-status".parse()?, 0.into())]))?)
}

/// A Protocol Buffers field that holds bytes or a message.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], content.len());
    while length > 0x7f {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&bytes, &[length as u8][..], content].concat()
}

/// The content of such a field. The fields before it hold bytes or whole numbers.
fn find(mut message: &[u8], number: u8) -> &[u8] {
    loop {
        let width = message[1..].iter().position(|byte| *byte < 0x80).unwrap() + 1;
        let value = message[1..=width].iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
        let (content, rest) = message[1 + width..].split_at(if message[0] & 7 == 2 { value } else { 0 });
        if message[0] >> 3 == number {
            return content;
        }
        message = rest;
    }
}
