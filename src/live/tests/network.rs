//! TLS with a private CA, and forward proxies.

use std::net::SocketAddr;
use std::sync::Mutex;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::server::{bind, reply};
use super::*;
use crate::live::sign_in::basic;
use crate::tenant::FailureKind::{NotConnected, Unavailable};
use crate::tenant::Service::{Okta, PingFederate, PingOne};

struct TlsListener(TcpListener, TlsAcceptor);

impl axum::serve::Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, address) = self.0.accept().await.unwrap();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// A server with a certificate for `name`, and its CA in a file as Windows would save it.
async fn tls_server(name: &str) -> (Server, NamedTempFile) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, format!("CA {}", uuid::Uuid::new_v4()));
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    serve_tls(&certificate, &key, &authority.pem()).await
}

/// A server whose certificate is its own CA, as `openssl req -x509` makes it, and that certificate in a file.
async fn self_signed_server(name: &str, last_year: i32) -> (Server, NamedTempFile) {
    let (mut parameters, key) = (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let certificate = parameters.self_signed(&key).unwrap();
    serve_tls(&certificate, &key, &certificate.pem()).await
}

async fn serve_tls(certificate: &rcgen::Certificate, key: &KeyPair, trusted: &str) -> (Server, NamedTempFile) {
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key);
    let listener = TlsListener(bind().await, Arc::new(config.unwrap()).into());
    let mut server = Server::on(listener, |_| reply(200, json!({"id": "one"})));
    server.url = server.url.replace("http:", "https:");
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{}", trusted.replace('\n', "\r\n"))).unwrap();
    (server, file)
}

/// Tunnels every CONNECT to one loopback port, whatever it names, and keeps the requests.
async fn proxy_to(port: u16) -> (SocketAddr, Arc<Mutex<Vec<String>>>) {
    let (listener, heads) = (bind().await, Arc::new(Mutex::new(Vec::new())));
    let (address, log) = (listener.local_addr().unwrap(), Arc::clone(&heads));
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(client.read_u8().await.unwrap().into());
            }
            log.lock().unwrap().push(head);
            let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (address, heads)
}

fn name_of(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

async fn read_okta(server: &Server, more: &[(&str, &str)]) -> Read {
    get(
        &live(&[&[("STATEMEND_OKTA_URL", server.url.as_str()), ("OKTA_API_TOKEN", TOKEN)], more].concat()),
        Okta,
        "/org",
    )
    .await
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_when_named_and_only_for_the_right_host() {
    let ((server, ca), (misnamed, other_ca)) = (tls_server("127.0.0.1").await, tls_server("other.example").await);
    assert_fails(read_okta(&server, &[("STATEMEND_CA_FILE", name_of(&other_ca))]).await, Unavailable, "not trusted");
    assert_fails(read_okta(&misnamed, &[("STATEMEND_CA_FILE", name_of(&other_ca))]).await, Unavailable, "not trusted");
    let ignored = [("STATEMEND_CA_FILE", name_of(&other_ca)), ("PINGFEDERATE_PROVIDER_INSECURE_TRUST_ALL_TLS", "true")];
    assert_fails(read_okta(&server, &ignored).await, Unavailable, "STATEMEND_CA_FILE");
    assert_eq!(server.count() + misnamed.count(), 0);
    assert!(read_okta(&server, &[("STATEMEND_CA_FILE", name_of(&ca))]).await.is_ok());
    std::fs::write(&ca, "no certificate").unwrap();
    assert_fails(read_okta(&server, &[("STATEMEND_CA_FILE", name_of(&ca))]).await, NotConnected, "no PEM certificate");
    let absent = format!("{}.absent", name_of(&ca));
    assert_fails(read_okta(&server, &[("STATEMEND_CA_FILE", &absent)]).await, NotConnected, "cannot be read");
}

#[tokio::test]
async fn a_self_signed_ca_may_serve_only_if_it_is_named_in_date_and_for_the_host() {
    let read = async |server: &Server, file: &NamedTempFile| {
        let variables = [
            ("PINGFEDERATE_PROVIDER_HTTPS_HOST", server.url.as_str()),
            ("PINGFEDERATE_PROVIDER_ACCESS_TOKEN", TOKEN),
            ("PINGFEDERATE_PROVIDER_CA_CERTIFICATE_PEM_FILES", name_of(file)),
        ];
        get(&live(&variables), PingFederate, "/serverSettings").await
    };
    let (server, own) = self_signed_server("127.0.0.1", 2999).await;
    for (name, last_year, why) in [("127.0.0.1", 2001, "expired"), ("other.example", 2999, "not valid for name")] {
        let (flawed, named) = self_signed_server(name, last_year).await;
        assert_fails(read(&flawed, &named).await, Unavailable, why);
        assert_fails(read(&server, &named).await, Unavailable, "not trusted");
        assert_eq!(server.count() + flawed.count(), 0);
    }
    assert!(read(&server, &own).await.unwrap().is_some());
}

#[tokio::test]
async fn pingone_goes_through_the_proxy_of_its_provider_block() {
    let (server, ca) = tls_server("api.pingone.example").await;
    let (proxy, heads) = proxy_to(server.port).await;
    let mut settings = settings(&[
        ("PINGONE_API_SERVICE_HOSTNAME", "api.pingone.example"),
        ("PINGONE_API_ACCESS_TOKEN", TOKEN),
        ("STATEMEND_CA_FILE", name_of(&ca)),
    ]);
    settings.literals.insert(PingOne.into(), [("http_proxy".to_owned(), format!("http://{proxy}"))].into());
    assert!(get(&Live::with_limits(settings, BRISK), PingOne, "/environments/e1").await.unwrap().is_some());
    assert!(heads.lock().unwrap()[0].starts_with("CONNECT api.pingone.example:443"));
}

#[tokio::test]
async fn pingfederate_has_its_own_ca_files_and_a_switch_that_warns() {
    let ((server, ca), (_, other_ca)) = (tls_server("127.0.0.1").await, tls_server("other.example").await);
    let files = format!("{}, {}", name_of(&other_ca), name_of(&ca));
    for (setting, warnings) in [
        (("PINGFEDERATE_PROVIDER_CA_CERTIFICATE_PEM_FILES", files.as_str()), 0),
        (("PINGFEDERATE_PROVIDER_INSECURE_TRUST_ALL_TLS", "t"), 1),
    ] {
        let live = live(&[
            ("PINGFEDERATE_PROVIDER_HTTPS_HOST", &server.url),
            ("PINGFEDERATE_PROVIDER_ACCESS_TOKEN", TOKEN),
            setting,
        ]);
        assert!(get(&live, PingFederate, "/serverSettings").await.is_ok());
        assert_eq!(live.connection(&PingFederate.into()).unwrap().warnings.len(), warnings);
    }
}

#[tokio::test]
async fn a_forward_proxy_carries_a_tunnel_and_never_sees_the_token() {
    let (server, ca) = tls_server("acme.okta.example").await;
    let (proxy, heads) = proxy_to(server.port).await;
    let live = live(&[
        ("OKTA_ORG_NAME", "acme"),
        ("OKTA_BASE_URL", "okta.example"),
        ("OKTA_API_TOKEN", TOKEN),
        ("STATEMEND_CA_FILE", name_of(&ca)),
        ("HTTPS_PROXY", &format!("http://gate:open%20sesame@{proxy}")),
        ("NO_PROXY", "internal.example"),
    ]);
    assert!(get(&live, Okta, "/org").await.is_ok());
    let head = heads.lock().unwrap().concat();
    assert!(
        head.starts_with("CONNECT acme.okta.example:443 ") && head.contains(&basic("gate", "open sesame")),
        "{head}"
    );
    assert!(!head.contains(TOKEN) && live.hides("open sesame"));
}

#[tokio::test]
async fn loopback_never_goes_through_a_proxy() {
    let server = Server::start(|_| reply(200, json!({}))).await;
    let (proxy, heads) = proxy_to(server.port).await;
    assert!(read_okta(&server, &[("ALL_PROXY", &format!("http://{proxy}"))]).await.is_ok());
    assert!(heads.lock().unwrap().is_empty());
}
