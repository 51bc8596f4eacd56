//! What the keys do, judged by the screen and by the files.

use std::fs;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Driver, SECRET, World, key};
use crate::inspect::{Finding, FindingView, Handle};
use crate::repair::{Progress, Step};
use crate::session::Options;
use crate::tenant::{Answer, Listing, Service};
use crate::tui::jobs::{Job, Slot};
use crate::tui::message::{Message, SessionChange};
use crate::value::Secrets;

const STATE: &str = "terraform.tfstate";
const NEW_ROLE: &str = "gra7o3n3hiJGzAlnn5d7";

impl World {
    pub(super) fn edit(&self, file: &str, edit: impl FnOnce(&mut Value)) {
        let mut state: Value = serde_json::from_str(&self.read(file)).unwrap();
        edit(&mut state);
        fs::write(self.path(file), format!("{state:#}\n")).unwrap();
    }
}

#[test]
fn only_y_writes_and_undo_redo_and_rollback_take_it_back() {
    let world = World::new();
    let (mut ui, before) = (world.open_state(), world.files());
    ui.press("w").shows("Nothing is staged").press("r Enter").shows("1 staged").press("u").hides("1 staged");
    ui.press("U").shows("1 staged").press("w Enter Space Esc q").shows("drop 1 staged repair").press("Enter Esc");
    assert!(!ui.has_quit && world.files() == before);
    ui.press("w y").shows("serial 42");
    assert!(world.read(STATE).contains(NEW_ROLE));
    ui.press(":history Enter y").shows("serial 43").shows("ID changed");
    assert!(!world.read(STATE).contains(NEW_ROLE));
    assert!(ui.press("q").has_quit);
}

#[test]
fn keys_typed_while_staging_wait_for_it_and_are_dropped_if_it_fails() {
    let world = World::new();
    let mut ui = world.open_state();
    let type_at_once =
        |ui: &mut Driver| ["Enter", "w", "y"].into_iter().for_each(|name| ui.send(Message::Input(key(name))));
    ui.find("okta_group.interns").press("d Esc g r").paste("gra0000000000000none").press("Enter");
    type_at_once(&mut ui);
    ui.run_jobs().shows("1 staged");
    assert!(!ui.started.contains(&Slot::Write));
    ui.press("r");
    type_at_once(&mut ui);
    ui.run_jobs().shows("Written");
    assert!(world.read(STATE).contains(NEW_ROLE));
}

#[test]
fn another_writer_is_noticed_and_the_repairs_are_replayed_on_its_state() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.press("r Enter");
    world.edit(STATE, |state| {
        state["serial"] = json!(50);
        state["outputs"]["theirs"] = json!({"value": "kept", "type": "string"});
    });
    ui.press("w y").shows("nothing was written").shows("still staged").press("y").shows("Ctrl-r replays");
    ui.press("Ctrl-r").shows("serial 50").press("y").shows("serial 51");
    assert!(world.read(STATE).contains(NEW_ROLE) && world.read(STATE).contains("\"theirs\""));

    world.edit(STATE, |state| state["serial"] = json!(60));
    ui.workers.start(Job::Watch, ui.model.cx.session.clone());
    let noticed = world.runtime.block_on(ui.workers.next());
    ui.send(noticed);
    ui.run_jobs().shows("changed after it was loaded");
}

#[test]
fn a_secret_is_shown_only_when_asked_for_and_reaches_no_copy_or_file() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("okta_app_oauth.portal")
        .press(":raw_state")
        .shows("client_secret")
        .hides(SECRET)
        .press("c Esc :raw_response c Esc");
    ui.go_to("client_secret")
        .hides(SECRET)
        .press("c :reveal")
        .hides(SECRET)
        .press("y")
        .shows(SECRET)
        .press("Esc")
        .hides(SECRET);
    ui.press("s")
        .paste("typed-secret-value")
        .hides("typed-secret")
        .press("Enter w")
        .hides("typed-secret")
        .hides(SECRET);
    ui.press("e")
        .shows("Saved")
        .press("Esc Esc :snapshot Enter")
        .shows("Saved")
        .press("Esc")
        .paste(SECRET)
        .shows("Nothing matches");
    let files = world.files();
    let saved = |part: &str| files.iter().find(|(path, _)| path.to_string_lossy().contains(part)).unwrap().1;
    let [report, snapshot] =
        ["statemend-report-", "tenant.snapshot"].map(|part| String::from_utf8_lossy(saved(part)).into_owned());
    assert!(report.contains("okta_group_role.read_only") && report.contains("Staged, not yet written"));
    assert_eq!(ui.copied.len(), 3);
    for text in ui.copied.iter().chain([&report, &snapshot]) {
        assert!(!text.contains(SECRET) && !text.contains("typed-secret"));
    }

    let options = Options {
        snapshot: Some(world.path("tenant.snapshot.json")),
        variables: Default::default(),
        ..world.options()
    };
    let mut later = world.open_with(&[world.path(STATE)], options, None);
    later.shows("SNAPSHOT, ").press("r Enter w").shows("rests on a snapshot");
}

#[test]
fn a_copy_of_a_secret_that_only_the_response_holds_is_masked() {
    let world = World::new();
    let mut ui = world.open_state();
    let plant = |group: &Arc<Value>| {
        let mut group = Value::clone(group);
        group["profile"]["description"] = json!("sign in with planted-secret");
        group["credentials"] = json!({"password": "planted-secret"});
        Arc::new(group)
    };
    let answers = ui.model.cx.session.session().answers();
    for (request, answer) in answers.all().into_iter().filter(|(request, _)| request.path.starts_with("/groups")) {
        match answer {
            Answer::Document(group) if group["profile"].is_object() => {
                answers.record(request, Answer::Document(plant(&group)))
            }
            Answer::List(list) => answers.record(
                request,
                Answer::List(Arc::new(Listing::new(list.values().map(|item| plant(&item)).collect()))),
            ),
            _ => {}
        }
    }
    ui.find("Trade Fair Crew")
        .shows("sign in with (secret)")
        .press(":raw_response")
        .shows("sign in with (secret)")
        .hides("planted");
    ui.press("Esc").find("okta_group.interns").press("r").paste("00g33rppsVLjsiAMR5d7").press("Enter");
    ui.shows("sign in with (secret)").hides("planted");
}

#[test]
fn an_id_leads_to_its_object_its_users_and_back() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("00g6e0zazcRowzNcL5d7").shows("┌ okta_group.support").shows("okta_group_role.read_only");
    ui.find("role.read_only").go_to("group_id").shows("(Support)").press("f").shows("┌ okta_group.support");
    ui.press("Backspace").shows("┌ okta_group_role.read_only");
    ui.find("okta_group.finance").press("L").shows("@example.com").press("Esc");
    ui.find("type:okta_group status:drifted").shows("1 of ").press("t").shows("It is not tainted");
}

#[test]
fn marks_repair_in_bulk_and_code_can_be_left_alone() {
    let world = World::new();
    let (mut ui, code) = (world.open_state(), world.read("directory.tf"));
    ui.find("status:drifted type:okta").press("* a").shows("4 staged").press("w").shows("directory.tf");
    ui.press("c").shows("left alone").press("y").shows("Nothing matches");
    assert_eq!(world.read("directory.tf"), code);
}

#[test]
fn bulk_repairs_in_the_wrong_tenant_wait_for_consent() {
    let world = World::new();
    world.edit(STATE, |state| {
        let resources = state["resources"].as_array_mut().unwrap();
        resources.retain(|resource| resource["type"] == "okta_group" && resource["mode"] == "managed");
        for (number, instance) in
            resources.iter_mut().flat_map(|it| it["instances"].as_array_mut().unwrap()).enumerate()
        {
            instance["attributes"]["id"] = json!(format!("00gstaging{number:010}"));
        }
    });
    let mut ui = world.open_state();
    ui.shows("WRONG TENANT").find("okta_group.finance").press("r Enter w y").shows("type that name").press("Esc");
    ui.press(":targets").shows("would create everything again");
    ui.find("status:missing").press("R").shows("would create everything again");
    ui.find("Trade Fair Crew").press("i b").shows("type that name").press("Esc Esc Esc");
    ui.find("status:id").press("* r").shows("type that name").press("y Enter").shows("in full to go on");
    assert_eq!(ui.model.cx.session.staged_count(), 0);
    let host = ui.model.cx.session.session().tenant_host(&Service::Okta.into()).unwrap();
    assert!(ui.press("Ctrl-u").paste(&host).press("Enter").model.cx.session.staged_count() > 2);
}

#[test]
fn the_cheap_plan_names_what_differs() {
    World::new().open_state().press(":targets").shows("-target=okta_group.finance");
}

#[test]
fn unmanaged_objects_of_two_tenants_are_both_listed_although_they_share_an_id() {
    let world = World::new();
    let mut ui = world.open_state();
    let original =
        Finding::clone(ui.model.cx.items.findings().find(|it| it.label.as_deref() == Some("Trade Fair Crew")).unwrap());
    let Handle::Unmanaged(mut object) = original.handle.clone() else { panic!("it is managed") };
    object.tenant.alias = Some("customers".to_owned());
    let view = FindingView { tenant: Some(object.tenant.clone()), ..FindingView::clone(&original) };
    ui.send(Message::Found(vec![Finding::new(Handle::Unmanaged(object), Secrets::default().mask(view))]));
    ui.find("Trade Fair Crew").shows("2 of ").shows("Crew (in customers)").press("* i").shows("2 of 2 objects");
}

#[test]
fn marked_rows_are_one_batch_that_shows_progress_and_that_esc_cancels() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("status:drifted type:okta").press("*").send(Message::Input(key("a")));
    ui.send(Message::Progress(Slot::Stage, Progress { step: Step::Planning, done: 2, total: 4 }));
    ui.shows("2 of 4. Esc cancels");
    for name in ["w", "y", "Esc"] {
        ui.send(Message::Input(key(name)));
    }
    ui.run_jobs().shows("Cancelled").shows("4 marked").hides(" staged");

    let stages: Vec<_> = ui.press("a").shows("4 staged").model.cx.session.stages().collect();
    assert!(matches!(stages[..], [only] if only.request.operations.len() == 1));
    ui.press("u").hides("4 staged");
    assert!(!ui.started.contains(&Slot::Write));
}

#[test]
fn a_failed_unlock_gets_a_page_and_is_printed_on_exit() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.press("r Enter w").send(Message::Input(key("y")));
    while ui.model.cx.is_running(Slot::Write) {
        let mut message = world.runtime.block_on(ui.workers.next());
        if let Message::SessionChanged(_, SessionChange::Written(outcome)) = &mut message {
            outcome.cautions.push("the lock is still held; run `terraform force-unlock 42`".into());
        }
        ui.send(message);
    }
    ui.run_jobs().press("j").shows("Written: ").shows("force-unlock 42");
    assert!(ui.model.exit_messages().iter().any(|message| message.contains("force-unlock 42")));
}

#[test]
fn quitting_during_a_write_waits_for_it() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.press("r Enter w");
    for name in ["y", "Ctrl-c"] {
        ui.send(Message::Input(key(name)));
    }
    assert!(!ui.shows("Finishing the write").has_quit);
    assert!(ui.run_jobs().has_quit && world.read(STATE).contains(NEW_ROLE));
}

#[test]
fn an_import_checks_addresses_and_can_end_as_blocks_or_a_repair_file() {
    let world = World::new();
    world.edit(STATE, |state| state["resources"].as_array_mut().unwrap().retain(|it| it["module"].is_null()));
    // Otherwise the module's own addresses would be proposed.
    fs::write(world.path("modules/api/main.tf"), "").unwrap();
    let (mut ui, state) = (world.open_state(), world.read(STATE));
    ui.find("Orders API")
        .press(":children")
        .find("orders.read")
        .press("i f")
        .shows("okta_auth_server.orders_api")
        .shows("referred to");
    ui.press("c")
        .shows("okta_auth_server_scope.orders_write")
        .press("c")
        .shows("okta_auth_server_policy_rule.signed_in_users");
    ui.press("g e Ctrl-u")
        .paste("okta_group.orders")
        .shows("must name the type")
        .press("Enter")
        .shows("must name the type");
    ui.press("Ctrl-u").paste("okta_auth_server.orders").press("Enter b").shows("to = okta_auth_server.orders");
    ui.press("o Enter").shows("Saved").press("o Enter").hides("Saved").press("Esc");
    ui.press("o Enter").shows("Saved");
    assert!(world.read("repairs.tf").contains("to = okta_auth_server_claim.department"));
    assert!(world.read("repairs.statemend.json").contains("okta_auth_server_scope.orders_read"));
    assert_eq!(world.read(STATE), state);
    fs::remove_file(world.path("repairs.tf")).unwrap();
    ui.press("Enter w y").shows("Written");
    assert!(world.files().values().any(|file| String::from_utf8_lossy(file).contains("= okta_auth_server.orders.id")));
}

#[test]
fn a_pending_operation_of_a_stack_is_listed_and_mended() {
    let world = World::new();
    world.edit("pulumi/stack.json", |stack| {
        let last = stack["deployment"]["resources"].as_array().unwrap().last().unwrap().clone();
        stack["deployment"]["pending_operations"] = json!([{"resource": last, "type": "updating"}]);
    });
    let mut ui = world.open_with(&[world.path("pulumi/stack.json")], world.options(), None);
    ui.shows("· broken").press(":mend w y").shows("Written").hides("· broken");
    assert!(!world.read("pulumi/stack.json").contains("updating"));
}

#[test]
fn a_move_is_checked_as_it_is_typed() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.find("okta_group.finance")
        .press(":move Ctrl-u")
        .paste("okta_group.support")
        .shows("already has okta_group.support");
    ui.paste("_two").press("Enter w y").shows("Written");
    assert!(world.read(STATE).contains("support_two"));
}

#[test]
fn a_missing_tool_is_reported_and_loses_nothing() {
    let world = World::new();
    let mut ui = world.open_state();
    ui.press("r Enter w v").shows("still staged").hides("the plan is clean").press("y").shows("Written");
}
