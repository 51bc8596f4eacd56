//! Renames, moves and removals, judged by the exact text that results.

use super::tests::{at, edited, only_edit};
use super::*;
use crate::code::testing::{MemoryFiles, project};

impl Configuration {
    fn rename(
        &mut self,
        address: &crate::state::terraform::TerraformAddress,
        name: &str,
    ) -> Result<Vec<std::path::PathBuf>, CodeError> {
        self.rename_all(&[(Renamable::Resource(address), name)]).remove(0)
    }
}

fn resource(name: &str) -> String {
    format!("resource \"a_b\" \"{name}\" {{}}\n")
}

fn moved(from: &str, to: &str) -> String {
    format!("\nmoved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

#[test]
fn a_rename_follows_every_form_of_reference_but_no_look_alike() {
    let text = r#"resource "a_b" "NAME" {} /* one
two */
# a_b.c
output "o" {
  depends_on = ["a_b.NAME", a_b.NAME]
  value = [a_b.NAME.id, "${a_b.NAME[0].id} a_b.c", resource.a_b.NAME[*].id, data.a_b.c.id, a_b.cd.id, <<-EOT
    x ${a_b.NAME.id} %{for it in a_b.NAME}${it.id}%{endfor}
  EOT
    , [for a_b in a_b.NAME : a_b.c], { (a_b.NAME.id) = 1 }, local.a_b.c
  ]
}
import {
  to = a_b.NAME["k"]
  id = "1"
}
"#;
    let history = moved("a_b.old", "a_b.c");
    assert_eq!(
        edited(&(text.replace("NAME", "c") + &history), |it| drop(it.rename(&at("a_b.c"), "new").unwrap())),
        text.replace("NAME", "new") + &history + &moved("a_b.c", "a_b.new")
    );
}

#[test]
fn a_rename_in_a_module_is_recorded_there_and_followed_by_the_callers_imports() {
    let root = "module \"m\" { source = \"./m\" }\nimport {\n  to = module.m.a_b.c\n  id = a_b.c.id\n}\n";
    let mut configuration = project(&[("main.tf", &(resource("c") + root)), ("m/main.tf", &resource("c"))]);
    configuration.rename(&at("module.m.a_b.c"), "d").unwrap();
    let [module, caller] = &configuration.edits()[..] else { panic!() };
    assert_eq!(module.after, resource("d") + &moved("a_b.c", "a_b.d"));
    assert_eq!(caller.after, resource("c") + &root.replace("m.a_b.c", "m.a_b.d"));
}

#[test]
fn moving_back_keeps_one_chain_without_a_cycle() {
    let mut configuration = project(&[("main.tf", &resource("x"))]);
    for (old, new) in [("x", "a"), ("a", "b"), ("b", "a")] {
        configuration.rename(&at(&format!("a_b.{old}")), new).unwrap();
    }
    assert_eq!(only_edit(&configuration), resource("a") + &moved("a_b.x", "a_b.b") + &moved("a_b.b", "a_b.a"));
}

#[test]
fn a_name_with_another_history_is_refused_and_nothing_changes() {
    let removed = "removed {\n  from = a_b.new\n}\n".to_owned();
    for history in [moved("a_b.new", "a_b.other"), moved("a_b.new[0]", "a_b.c[0]"), moved("a_b.x", "a_b.new"), removed]
    {
        let mut configuration = project(&[("main.tf", &(resource("c") + &history))]);
        let refusal = configuration.rename(&at("a_b.c"), "new").unwrap_err().to_string();
        assert!(refusal.contains("conflicts with") && configuration.edits().is_empty(), "{refusal}");
    }
}

#[test]
fn a_module_call_is_renamed_with_its_references() {
    let text = |name: &str| format!("module \"{name}\" {{ source = \"./m\" }}\nlocals {{ id = module.{name}.id }}\n");
    let mut configuration = project(&[("main.tf", &text("old")), ("m/main.tf", &resource("c"))]);
    configuration.rename_all(&[(Renamable::ModuleCall(&at("module.old.a_b.c").module), "new")]).remove(0).unwrap();
    assert_eq!(only_edit(&configuration), text("new") + &moved("module.old", "module.new"));
    assert!(configuration.place_of(&at("module.new.a_b.c")).is_ok());
}

#[test]
fn a_moved_key_is_recorded_in_the_root_and_a_renamed_block_in_its_module() {
    let mut configuration = project(&[("main.tf", "module \"m\" { source = \"./m\" }\n"), ("m/a.tf", &resource("c"))]);
    let mut add = |from, to| configuration.add_moved(&at(from), &at(to)).unwrap().map(|place| place.to_string());
    assert_eq!(add("module.m.a_b.c[0]", "module.m.a_b.c[\"k\"]").unwrap(), "statemend.tf:1");
    assert_eq!(add("module.m.a_b.c[0]", "module.m.a_b.c[\"k\"]"), None);
    assert_eq!(add("module.m.a_b.old", "module.m.a_b.c").unwrap(), "m/statemend.tf:1");
}

#[test]
fn a_removed_block_takes_the_place_of_one_that_nothing_refers_to() {
    let kept = "resource \"a_b\" \"a\" {} # stays\n\n# About c.\n";
    let text = format!("{kept}resource \"a_b\" \"c\" {{\n  x = a_b.a.id\n}}\n");
    assert_eq!(
        edited(&text, |it| it.remove_resource(&at("a_b.c")).unwrap()),
        kept.to_owned() + &removed_block(&at("a_b.c"))
    );
    let refusal = project(&[("main.tf", &text)]).remove_resource(&at("a_b.a")).unwrap_err();
    assert!(refusal.to_string().starts_with("main.tf:5: this still refers to a_b.a"), "{refusal}");
}

#[test]
fn a_file_that_is_not_utf8_or_unreadable_costs_only_its_own_edits() {
    let mut files = MemoryFiles::of(&[("main.tf", &(resource("c") + &resource("used")))]);
    let latin = b"# caf\xe9\nresource \"a_b\" \"there\" { x = a_b.used.id }\n";
    files
        .0
        .extend([("latin.tf".into(), Ok(latin.to_vec())), ("locked.tf".into(), Err(crate::code::FileError::TooLarge))]);
    let mut configuration = files.load();
    assert_eq!(configuration.place_of(&at("a_b.there")).unwrap().to_string(), "latin.tf:2");
    assert!(matches!(configuration.prevent_destroy(&at("a_b.there")), Err(CodeError::NotUtf8(_))));
    assert!(matches!(configuration.rename(&at("a_b.used"), "new"), Err(CodeError::NotUtf8(_))));
    assert!(configuration.edits().is_empty());
    assert_eq!(configuration.rename(&at("a_b.c"), "d").unwrap(), [std::path::Path::new("locked.tf")]);
}

#[test]
fn an_edit_can_be_shown_apart_from_earlier_ones() {
    let mut configuration = project(&[("main.tf", &(resource("a") + "\n" + &resource("b")))]);
    configuration.prevent_destroy(&at("a_b.a")).unwrap();
    let earlier = configuration.clone();
    configuration.prevent_destroy(&at("a_b.b")).unwrap();
    let [edit] = &configuration.edits_since(&earlier)[..] else { panic!() };

    assert!(edit.diff().contains("@@ -2,2 +2,6 @@\n \n-resource \"a_b\" \"b\" {}\n"), "{}", edit.diff());
}

#[test]
fn a_batch_of_renames_may_pass_a_block_on_and_skips_what_it_refuses() {
    let text = |one: &str, two: &str| {
        format!("{}{}{}locals {{ all = [a_b.{one}, a_b.{two}, a_b.z] }}\n", resource(one), resource(two), resource("z"))
    };
    let mut configuration = project(&[("main.tf", &text("a", "x"))]);
    let [a, b, x, z] = ["a_b.a", "a_b.b", "a_b.x", "a_b.z"].map(at);
    let renames = [(&a, "b"), (&x, "y"), (&b, "c"), (&z, "c")].map(|(old, new)| (Renamable::Resource(old), new));
    assert_eq!(
        configuration.rename_all(&renames).iter().map(Result::is_ok).collect::<Vec<_>>(),
        [true, true, true, false]
    );
    let history = moved("a_b.a", "a_b.b") + &moved("a_b.x", "a_b.y") + &moved("a_b.b", "a_b.c");
    assert_eq!(only_edit(&configuration), text("c", "y") + &history);
}
