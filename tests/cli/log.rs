//! The debug log says what happened, and holds no secret.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::project::{Project, group};
use crate::support::STATE;
use crate::tenant::{TOKEN, error, group_id, live_group};

#[test]
fn the_log_has_requests_retries_and_failures_but_no_credential_or_body() {
    let stored = [group("a", 1, "A", "stored-words"), group("b", 2, "B", "")];
    let project = Project::new(&stored, [live_group(1, "A", "words-in-a-body")]);
    let has_failed = AtomicBool::new(false);
    project.tenant.fail(move |seen| {
        if seen.uri.contains(&group_id(2)) {
            return Some(error(403, "E0000006", &format!("Not for {}\nforged line", seen.authorization)));
        }
        (!has_failed.swap(true, Ordering::Relaxed)).then(|| error(503, "E0000010", "Down"))
    });
    project.run(&["check", "--log", "debug.log"]).exits(1);
    let log = project.read("debug.log");
    for expected in [&format!("/api/v1/groups/{}", group_id(1)), "status=503", "trying again", "status=200", "E0000006"]
    {
        assert!(log.contains(expected), "{expected} is not in:\n{log}");
    }
    for planted in [TOKEN, "words-in-a-body", "stored-words", "\nforged"] {
        assert!(!log.contains(planted), "{planted} is in:\n{log}");
    }
}

#[test]
fn a_credential_is_masked_wherever_an_event_repeats_it() {
    let mut stored = group("a", 1, "A", "");
    stored["instances"][0]["attributes"]["id"] = TOKEN.into();
    let project = Project::new(&[stored], []);
    project.run(&["check", "--log", "debug.log"]);
    let log = project.read("debug.log");
    assert!(log.contains("path=/api/v1/groups/(secret)") && !log.contains(TOKEN), "{log}");
}

#[test]
fn the_log_is_private_and_is_appended_only_to_an_earlier_log() {
    let project = Project::new(&[group("a", 1, "A", "")], []);
    project.write("debug.log", "");
    for _ in 0..2 {
        project.run(&["list", "--log", "debug.log"]).exits(0);
    }
    assert_eq!(project.read("debug.log").matches("started").count(), 2);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&project.folder().join("debug.log").metadata().unwrap()) & 0o777,
        0o600
    );
    let before = project.read(STATE);
    project.run(&["list", "--log", STATE]).exits(1).says("not a statemend log");
    assert_eq!(project.read(STATE), before);
}
