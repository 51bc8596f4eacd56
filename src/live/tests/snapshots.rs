//! Saving what was read, masked, and opening it without credentials.

use serde_json::json;

use super::server::{groups, okta_error, reply};
use super::*;
use crate::live::Snapshot;
use crate::tenant::FailureKind::{Forbidden, NotConnected};
use crate::tenant::Service::Okta;
use crate::value::{MASK, Secrets};

#[tokio::test]
async fn a_snapshot_answers_as_the_tenant_did_without_its_secrets() {
    let server = Server::start(|seen| match seen.path.as_str() {
        "/api/v1/idps" => reply(200, json!([{"id": "i1", "client_secret": "marker-named"}])),
        "/api/v1/org" => {
            let exact: Value = serde_json::from_str("12345678901234567890123.10").unwrap();
            reply(200, json!({"notes": ["marker-named", "marker-stored", TOKEN], "exact": exact}))
        }
        "/api/v1/zones/z1" => okta_error(403, "E0000006", "marker-stored"),
        _ => groups(10, seen),
    })
    .await;
    let live = okta(&server);
    assert_eq!(tally(&read_groups(&live, 5..11).await), [5, 1, 0]);
    list(&live, Okta, "/idps", None).await.unwrap();
    read_each(&live, Okta, ["/org", "/zones/z1"].map(str::to_owned)).await;
    let saved = String::from_utf8(live.snapshot(&Secrets::new(["marker-stored".to_owned()])).to_bytes()).unwrap();
    assert!(!saved.contains("marker"), "{saved}");

    let requests = server.count();
    let resaved = format!("\u{feff}{}", saved.replace('\n', "\r\n"));
    let later = Live::from_snapshot(Snapshot::read(resaved.as_bytes(), MemoryLimit::default()).unwrap());
    later.refresh();
    assert_eq!(tally(&read_groups(&later, 0..11).await), [10, 1, 0]);
    let org = get(&later, Okta, "/org").await.unwrap().unwrap();
    assert_eq!(
        (&org["notes"], org["exact"].to_string().as_str()),
        (&json!([MASK, MASK, MASK]), "12345678901234567890123.10")
    );
    assert_fails(get(&later, Okta, "/zones/z1").await, Forbidden, "E0000006");
    for read in read_groups(&later, 11..20).await {
        assert_fails(read, NotConnected, "snapshot does not hold");
    }
    assert_fails(later.who_changed(&Okta.into(), "g1", None).await, NotConnected, "snapshot");
    assert_eq!(later.connection(&Okta.into()), live.connection(&Okta.into()));
    assert!(later.snapshot_taken().is_some() && live.snapshot_taken().is_none());
    assert_eq!(later.snapshot(&Secrets::default()).to_bytes(), saved.as_bytes());
    assert_eq!(server.count(), requests);
}

#[test]
fn other_files_are_refused_by_name() {
    for (file, words) in [
        ("", "not a statemend snapshot"),
        (r#"{"version": 4, "resources": []}"#, "not a statemend snapshot"),
        (r#"{"statemend_snapshot": 2, "reads": {}}"#, "version 2 snapshot"),
        (r#"{"statemend_snapshot": 1, "taken": "#, "cut off or damaged at line 1"),
    ] {
        let message = Snapshot::read(file.as_bytes(), MemoryLimit::default()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
