//! The code as the third side: its findings, its column, the editor and the variables.

use std::fs;

use super::World;
use crate::session::Options;
use crate::tui::jobs::{Job, Slot};
use crate::tui::message::{Command, Message};

const CODE: &str = "directory.tf";

impl World {
    fn replace_in_code(&self, old: &str, new: &str) {
        let code = self.read(CODE);
        assert!(code.contains(old), "{old}");
        fs::write(self.path(CODE), code.replacen(old, new, 1)).unwrap();
    }

    /// One value differs, one group is only in the state, and one is only in the code and the tenant.
    pub(super) fn with_code_findings() -> Self {
        let world = Self::new();
        world.replace_in_code("Packs and ships orders", "Packs orders");
        world.replace_in_code("resource \"okta_group\" \"on_call\"", "resource \"okta_group\" \"pager\"");
        let declared = "\nresource \"okta_group\" \"fair\" {\n  name = \"Trade Fair Crew\"\n}\n";
        fs::write(world.path(CODE), world.read(CODE) + declared).unwrap();
        world
    }

    pub(super) fn with_missing_variable() -> Self {
        let world = Self::new();
        world.replace_in_code("\"Packs and ships orders\"", "var.duty");
        fs::write(world.path("variables.tf"), "variable \"duty\" {}\n").unwrap();
        fs::write(world.path("prod.tfvars"), "duty = \"Packs and ships orders\"\n").unwrap();
        fs::write(world.path("staging.tfvars"), "duty = \"Tries things out\"\n").unwrap();
        world
    }
}

#[test]
fn a_value_that_differs_is_edited_at_its_line_and_then_read_again() {
    let world = World::with_code_findings();
    let mut ui = world.open_state();
    ui.find("status:differs type:okta")
        .shows("1 of ")
        .shows("okta_group.warehouse · code differs")
        .shows("directory.tf:23");
    ui.press("v").go_to("name").press("v");
    let places: Vec<_> =
        ui.edits.iter().map(|edit| (edit.file.file_name().unwrap().to_str().unwrap(), edit.line)).collect();
    assert_eq!(places, [(CODE, 23), (CODE, 22)]);

    world.replace_in_code("Packs orders", "Packs and ships orders");
    ui.send(Message::EditorClosed(Ok(())));
    ui.run_jobs().shows("Nothing matches");
    ui.send(Message::EditorClosed(Err("the editor vi ended with exit status: 1".to_owned())));
    ui.run_jobs().shows("The editor vi ended");
}

#[test]
fn a_declared_address_comes_first_from_either_row_and_gets_no_second_block() {
    let world = World::with_code_findings();
    let (mut ui, code) = (world.open_state(), world.read(CODE));
    ui.find("Trade Fair Crew status:unmanaged").press("i").shows("[x] okta_group.fair  declared").press("Esc");
    ui.find("okta_group.fair").shows("not in state").press("i").shows("[x] okta_group.fair  declared");
    ui.press("Enter w y").shows("Written").hides("not in state");
    assert!(world.read("terraform.tfstate").contains("\"fair\""));
    assert_eq!(world.read(CODE), code);
}

#[test]
fn a_resource_that_left_the_code_is_moved_to_its_declared_address() {
    let world = World::with_code_findings();
    let mut ui = world.open_state();
    ui.find("status:not_in_code")
        .shows("okta_group.on_call · not in code")
        .press("v")
        .shows("no code that declares it");
    ui.press(":move").shows("okta_group.pager").press("Ctrl-u").paste("okta_group.pager").press("Enter");
    ui.shows("1 staged").shows("Nothing matches");
}

#[test]
fn a_missing_variable_is_named_and_the_chosen_file_is_remembered() {
    let world = World::with_missing_variable();
    let before = world.files();
    let read_only = Options { read_only: true, ..world.options() };
    let mut ui = world.open_with(&[world.path("terraform.tfstate")], read_only, None);
    ui.shows("No value for var.duty").shows(":variables offers prod.tfvars and staging.tfvars");
    ui.press(":variables j Enter").hides("No value for").find("status:differs").shows("staging.tfvars:1");
    assert!(world.files() == before);

    world.open_state().press(":variables Enter").hides("No value for");
    world.open_state().hides("No value for").find("okta_group.warehouse").go_to("description").shows("prod.tfvars:1");
}

#[test]
fn the_first_frame_and_its_table_do_not_wait_for_the_code() {
    let world = World::new();
    let mut ui = world.start(&[world.path("terraform.tfstate")], world.options(), None);
    let mut commands = ui.model.prepare();
    assert!(commands.iter().any(|command| matches!(command, Command::Run(Job::Attributes { with_code: false, .. }))));
    commands.retain(|command| matches!(command, Command::Run(Job::Attributes { .. })));
    ui.obey(commands);
    assert!(ui.run_jobs().model.cx.is_running(Slot::Evaluate) && !ui.model.main.pane.visible.is_empty());
}
