//! The comparison of a state with a copy and of the tenant with a snapshot, and the restores that start there.

use std::fs;

use super::{Driver, World};
use crate::session::Options;
use crate::value::Value;

const STATE: &str = "failed-apply/terraform.tfstate";
const ERRORED: &str = "failed-apply/errored.tfstate";

impl Driver<'_> {
    /// Only the dialog, without its blank rows. The header has the port and a snapshot's age.
    #[track_caller]
    fn dialog_looks_like(&mut self, name: &str) -> &mut Self {
        let is_dialog = |row: &&str| row.starts_with(['┌', '│', '└']) && !row.trim_matches(['│', ' ']).is_empty();
        // These rows change whenever the catalog gains a type.
        let is_steady = |row: &&str| !row.contains("not compared") && !row.contains("not wholly compared");
        let dialog =
            |size| self.screen(size).lines().filter(is_dialog).filter(is_steady).collect::<Vec<_>>().join("\n");
        let screens = [(80, 24), (140, 24)].map(dialog);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, screens.join("\n\n"));
        });
        self
    }
}

fn after_failed_apply(world: &World, options: Options) -> Driver<'_> {
    world.open_with(&[world.project.failed_apply()], options, None)
}

#[test]
fn a_failed_apply_is_pointed_out_compared_and_restored() {
    let world = World::new();
    let mut ui = after_failed_apply(&world, world.options());
    ui.shows("errored.tfstate").press(":compare Enter").dialog_looks_like("compare_with_copy");
    ui.press("a w").shows("restore 3 resources from errored.tfstate").press("y").hides("could not store");
    assert_eq!(world.read(STATE), world.read(ERRORED));
}

#[test]
fn marked_entries_of_another_lineage_are_restored_after_a_question() {
    let world = World::new();
    fs::write(world.path("foreign"), world.read(ERRORED).replace("7c2e9b54", "00000000")).unwrap();
    fs::remove_file(world.path(ERRORED)).unwrap();
    let mut ui = after_failed_apply(&world, world.options());
    ui.press(":compare").paste("foreign").press("Enter j Space Enter").shows("another lineage").press("y w y");
    let state = world.read(STATE);
    assert!(state.contains("store-03") && !state.contains("store-04") && state.contains("7c2e9b54"), "{state}");
}

#[test]
fn an_empty_state_opens_and_is_restored() {
    let world = World::new();
    fs::write(world.path(STATE), "").unwrap();
    let mut options = world.options();
    options.store.allows_lost = true;
    after_failed_apply(&world, options).shows("is empty").press(":compare Enter a w y");
    assert_eq!(world.read(STATE), world.read(ERRORED).replace("\"serial\": 7", "\"serial\": 8"));
}

#[test]
fn a_snapshot_shows_what_changed_and_what_another_tenant_has() {
    let world = World::new();
    after_failed_apply(&world, world.options()).press(":snapshot Enter").shows("Saved");
    fs::remove_file(world.path(ERRORED)).unwrap();
    // The port and the time differ from run to run.
    let mut saved: Value = serde_json::from_str(&world.read("tenant.snapshot.json")).unwrap();
    saved["taken"] = "2026-01-15T12:00:00Z".into();
    saved["tenants"].as_array_mut().unwrap().retain(|tenant| tenant[0]["service"] == "okta");
    saved["tenants"][0][1]["host"] = "prod.okta.com".into();
    let now = saved.to_string();
    let then = now.replace("Staff of store 2\"", "Closed\"").replace("00g8y70t9YIIcdrbH", "00g8y70t9YIIcdrb0");
    fs::write(world.path("now"), &now).unwrap();
    fs::write(world.path("monday"), &then).unwrap();
    fs::write(world.path("staging"), then.replace("5d7", "9z9").replace("prod.okta", "staging.okta")).unwrap();

    let mut ui = after_failed_apply(&world, Options { snapshot: Some(world.path("now")), ..world.options() });
    ui.press(":compare").paste("monday").press("Enter").shows("1 gone, 1 changed, 1 new").hides("restore");
    ui.press("/").paste("store").press("Enter").dialog_looks_like("compare_with_past");
    ui.press("Esc :compare")
        .paste("staging")
        .press("Enter")
        .shows("another tenant")
        .shows("1 differs")
        .hides("only here");
}
