//! `browse` gives the facts of the UI's browser.

use crate::support::Demo;

#[test]
fn a_path_of_names_and_an_address_reach_the_same_members() {
    let demo = Demo::start();
    let rows =
        |path: &[&str]| demo.run(&[&["browse", "--format", "json"], path].concat()).exits(0).json()["rows"].clone();
    let members = rows(&["okta_group.it_admins", "members"]);
    assert_eq!(members.as_array().unwrap().len(), 2);
    assert_eq!(members, rows(&["okta", "groups", "it admins", "members"]));
    demo.run(&["browse", "okta", "groups", "nobody"]).exits(1).says("there is no `nobody` under groups");
    demo.run(&["browse", "okta", "groups", "store"]).exits(1).says("could mean");
}

#[test]
fn administrators_and_the_timeline_name_their_resources() {
    let demo = Demo::start();
    demo.run(&["browse", "administrators", "okta"]).exits(0).says("Super").says("okta_group.it_admins");
    demo.run(&["browse", "timeline", "okta"]).exits(0).says("group.profile.update").says("okta_group.finance");
    demo.run(&["browse", "timeline", "pingfederate"]).exits(1).says("log/admin.log");
}
