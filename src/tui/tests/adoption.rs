//! The adoption dialog, from a folder with no state to a project.

use std::fs;

use super::World;

#[test]
fn a_tenant_that_is_only_browsed_becomes_a_project() {
    let world = World::new();
    fs::remove_dir_all(world.path("")).unwrap();
    fs::create_dir(world.path("")).unwrap();
    let mut ui = world.open_with(&[], world.options(), None);
    ui.press(":adopt").shows("This includes").press("p").shows("with their memberships");
    ui.press("/").find("okta_app_bookmark").shows("okta_app_bookmark").looks_like("adoption");
    ui.press("b").shows("as import blocks").press("b Enter").shows("Staged: adopt");
    assert_eq!(fs::read_dir(world.path("")).unwrap().count(), 0);

    ui.press("w").shows("versions.tf").hides("must be restored").press("y").shows("Written");
    assert!(world.read("terraform.tfstate").contains("okta_app_bookmark"));
    assert!(world.read(".gitignore").contains("*.tfstate"));
}
