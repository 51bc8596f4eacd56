//! Each repair's effect on a project's files, with the tenant's answers given in advance.

use std::fs;
use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;

use crate::diff::IgnoreRule;
use crate::plan::Fix;
use crate::plan::testing::{Draft, LATER};
use crate::repair::{Import, Operation};
use crate::session::{Options, Request, Session, SessionError};
use crate::state::terraform::TerraformAddress;
use crate::tenant::{self, Answer, Service};
use crate::value::Value;

const OPS: &str = "00g1aaaaaaaaaaaaaaaa";
const NEW: &str = "00g2bbbbbbbbbbbbbbbb";
const OPS_BLOCK: &str = "resource \"okta_group\" \"ops\" {\n  name        = \"Ops\"\n  description = \"Old\"\n}\n";

struct Fixture {
    folder: TempDir,
    session: Session,
}

/// What staging gave.
struct Staged {
    session: Session,
    notes: String,
    listings: String,
}

fn group(id: &str, description: &str) -> Value {
    json!({"id": id, "name": "Ops", "description": description})
}

impl Fixture {
    fn new(main: &str, stored: &[(&str, Value)]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut resources: Vec<Value> = Vec::new();
        for (address, attributes) in stored {
            let TerraformAddress { type_name, name, key, .. } = address.parse().unwrap();
            let mut instance = json!({"schema_version": 0, "attributes": attributes});
            key.iter().for_each(|key| instance["index_key"] = key.into());
            match resources.last_mut().filter(|last| last["name"] == name) {
                Some(last) => last["instances"].as_array_mut().unwrap().push(instance),
                None => resources.push(json!({"mode": "managed", "type": type_name, "name": name,
                    "provider": "provider[\"registry.terraform.io/okta/okta\"]", "instances": [instance]})),
            }
        }
        let state = json!({"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "l", "outputs": {}, "resources": resources});
        let project = folder.path().join("project");
        fs::create_dir(&project).unwrap();
        fs::write(project.join("terraform.tfstate"), format!("{state:#}\n")).unwrap();
        if !main.is_empty() {
            fs::write(project.join("main.tf"), main).unwrap();
        }
        let mut options = Options { offline: true, api_share: 50, ..Options::default() };
        options.store.home = folder.path().join("home");
        Self { session: Session::open(&[project], options).unwrap(), folder }
    }

    fn live(self, path: &str, body: Value) -> Self {
        let request = tenant::Request::document(&Service::Okta.into(), path);
        self.session.live().answers().record(request, Answer::Document(Arc::new(body)));
        self
    }

    fn live_group(self, id: &str, description: &str) -> Self {
        let body = json!({"id": id, "type": "OKTA_GROUP", "profile": {"name": "Ops", "description": description}});
        self.live(&format!("/groups/{id}"), body)
    }

    fn stage(&self, operation: Operation) -> Result<Staged, SessionError> {
        stage(&self.session, Request::new(0, vec![operation]))
    }

    /// A file as it is on disk once the staged repairs are written.
    fn written(&self, staged: &Staged, name: &str) -> String {
        staged.session.write(0).unwrap();
        fs::read_to_string(self.folder.path().join("project").join(name)).unwrap()
    }
}

fn stage(session: &Session, request: Request) -> Result<Staged, SessionError> {
    let request = Request { tenant_confirmed: true, ..request };
    let (session, stage) = tokio::runtime::Runtime::new().unwrap().block_on(session.stage(request))?;
    let notes = stage.repairs.iter().flat_map(|staged| &staged.repair.notes).cloned().collect();
    Ok(Staged { session, notes, listings: stage.repairs.iter().flat_map(|it| &it.code.listings).cloned().collect() })
}

fn accept(address: &str) -> Operation {
    Operation::Accept { address: address.to_owned(), paths: Vec::new() }
}

fn ignore(address: &str, path: &str) -> Operation {
    let rule = IgnoreRule { address: address.to_owned(), path: path.parse().unwrap(), reason: None, until: None };
    Operation::Ignore { rule, in_config: true }
}

fn import(address: &str, id: &str) -> Operation {
    Operation::Import(Import { address: address.to_owned(), import_id: id.to_owned(), ..Import::default() })
}

#[test]
fn accept_changes_a_literal_and_points_at_an_expression() {
    let fixture = |main: &str| Fixture::new(main, &[("okta_group.ops", group(OPS, "Old"))]).live_group(OPS, "New");
    let literal = fixture(OPS_BLOCK);
    let staged = literal.stage(accept("okta_group.ops")).unwrap();
    assert!(
        staged.listings.contains("+  description = \"New\"") && !staged.notes.contains("reverts"),
        "{}",
        staged.notes
    );
    assert_eq!(literal.written(&staged, "main.tf"), OPS_BLOCK.replace("Old", "New"));

    let staged = fixture(&OPS_BLOCK.replace("\"Old\"", "var.text")).stage(accept("okta_group.ops")).unwrap();
    assert!(
        staged.notes.contains("main.tf:3: `description` is an expression. To keep the live value, make it \"New\".")
    );
    assert!(staged.notes.contains("reverts") && staged.session.staged_files(0).is_empty());
}

#[test]
fn without_code_the_edit_is_shown_and_the_caution_stays() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]).live_group(OPS, "New");
    let staged =
        stage(&fixture.session, Request { with_code: false, ..Request::new(0, vec![accept("okta_group.ops")]) })
            .unwrap();
    assert!(staged.listings.starts_with("# Not written:") && staged.notes.contains("reverts"));
    assert_eq!(fixture.written(&staged, "main.tf"), OPS_BLOCK);
}

#[test]
fn a_shared_block_names_its_other_instances_and_is_not_changed_against_them() {
    let main = OPS_BLOCK.replace("{\n", "{\n  count = 2\n\n");
    let stored = [("okta_group.ops[0]", group(OPS, "Old")), ("okta_group.ops[1]", group(NEW, "Old"))];
    let fixture = Fixture::new(&main, &stored).live_group(OPS, "New");
    let accepted = fixture.stage(accept("okta_group.ops[0]")).unwrap();
    assert!(
        accepted.notes.contains("would also change okta_group.ops[1]") && accepted.session.staged_files(0).is_empty()
    );
    let ignored = fixture.stage(ignore("okta_group.ops[0]", "description")).unwrap();
    assert!(
        ignored.notes.contains("also applies to okta_group.ops[1]") && !ignored.notes.contains("alone"),
        "{}",
        ignored.notes
    );
}

#[test]
fn staged_edits_stack_and_a_wildcard_gets_the_nearest_legal_path() {
    let (address, main) = ("okta_app_group_assignments.all", "resource \"okta_app_group_assignments\" \"all\" {}\n");
    let fixture =
        Fixture::new(main, &[(address, json!({"id": "0oa", "app_id": "0oa", "group": [{"id": OPS, "priority": 1}]}))]);
    let first = fixture.stage(ignore(address, "group[*].priority")).unwrap();
    assert!(first.notes.contains("It hides every change to `group`"), "{}", first.notes);
    let second =
        stage(&first.session, Request::new(0, vec![Operation::PreventDestroy { address: address.into() }])).unwrap();
    let lifecycle = "{\n  lifecycle {\n    ignore_changes  = [group]\n    prevent_destroy = true\n  }\n}";
    assert_eq!(fixture.written(&second, "main.tf"), main.replace("{}", lifecycle));
    assert!(
        fixture.stage(ignore(address, "id")).is_err_and(|refusal| refusal.to_string().contains("would do nothing"))
    );
}

#[test]
fn an_edit_that_was_asked_for_is_refused_without_a_configuration() {
    let fixture = Fixture::new("", &[("okta_group.ops", group(OPS, "Old"))]);
    assert!(fixture.stage(ignore("okta_group.ops", "name")).is_err_and(|it| it.to_string().contains("no .tf files")));
}

#[test]
fn an_import_gets_its_block_with_a_reference_and_can_be_exported() {
    let role = json!({"id": "gra1", "type": "READ_ONLY_ADMIN", "status": "ACTIVE"});
    let fixture = |main| {
        Fixture::new(main, &[("okta_group.ops", group(OPS, "Old"))])
            .live(&format!("/groups/{OPS}/roles/gra1"), role.clone())
    };
    let block = "resource \"okta_group_role\" \"read\" {\n  group_id  = okta_group.ops.id\n  role_type = \"READ_ONLY_ADMIN\"\n}\n";
    let (project, operation) = (fixture(OPS_BLOCK), import("okta_group_role.read", &format!("{OPS}/gra1")));
    let staged = project.stage(operation.clone()).unwrap();
    assert!(!staged.notes.contains("DESTROYS"), "{}", staged.notes);
    assert_eq!(
        staged.session.export(0).unwrap(),
        format!("import {{\n  to = okta_group_role.read\n  id = \"{OPS}/gra1\"\n}}\n\n{block}")
    );
    assert_eq!(project.written(&staged, "statemend.tf"), block);

    let bare = fixture("").stage(operation).unwrap();
    assert!(bare.listings == block && bare.notes.contains("DESTROYS") && bare.session.staged_files(0).is_empty());
}

#[test]
fn a_rebind_points_out_the_old_id_and_cannot_be_exported() {
    let main = format!("{OPS_BLOCK}locals {{\n  ops = \"{OPS}\"\n}}\n");
    let fixture = Fixture::new(&main, &[("okta_group.ops", group(OPS, "Old"))]).live_group(NEW, "Old");
    let request = tenant::Request::document(&Service::Okta.into(), format!("/groups/{OPS}"));
    fixture.session.live().answers().record(request, Answer::Gone);
    let staged = fixture.stage(Operation::Rebind { address: "okta_group.ops".into(), id: Some(NEW.into()) }).unwrap();
    assert!(staged.notes.contains(&format!("The old ID {OPS} is written at main.tf:6")), "{}", staged.notes);
    assert!(staged.session.export(0).unwrap_err().to_string().contains("silently skipped"));
}

#[test]
fn a_move_renames_the_block_but_a_forget_only_offers_to_remove_it() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]);
    let forgotten = fixture.stage(Operation::Forget { address: "okta_group.ops".into() }).unwrap();
    assert!(forgotten.listings.contains("-resource") && forgotten.session.staged_files(0).is_empty());
    let moved = fixture.stage(Operation::Move { from: "okta_group.ops".into(), to: "okta_group.team".into() }).unwrap();
    let record = "\nmoved {\n  from = okta_group.ops\n  to   = okta_group.team\n}\n";
    assert_eq!(fixture.written(&moved, "main.tf"), OPS_BLOCK.replace("\"ops\"", "\"team\"") + record);
}

#[test]
fn each_remedy_of_a_plan_stages_as_a_repair() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]);
    let (stored, live) = (group(OPS, "Old"), group(OPS, "Console"));
    let reverting = Draft::new().update("okta_group.ops", live.clone(), stored.clone()).drift(
        "okta_group.ops",
        stored.clone(),
        live,
    );
    let renaming = Draft::new().delete("okta_group.ops", stored).create("okta_group.team", group(LATER, "Old"));
    let listings = |draft: Draft| -> Vec<String> {
        let explained = fixture.session.explain(draft.plan());
        assert_eq!(explained.cautions, [""; 0]);
        let change = &explained.explanation.changes[0];
        let fixes = change.remedies.iter().filter_map(|remedy| remedy.fix.as_ref());
        fixes.map(|fix: &Fix| stage(&fixture.session, explained.request([(change, fix)])).unwrap().listings).collect()
    };
    let [keep, ignore] = &listings(reverting)[..] else { panic!() };
    assert!(keep.contains("+  description = \"Console\"") && ignore.contains("+    ignore_changes = [description]"));
    assert!(listings(renaming)[0].contains("+moved {\n+  from = okta_group.ops\n+  to   = okta_group.team\n"));
    let foreign = Draft::new().delete("okta_group.ops", group(NEW, "Old")).plan();
    assert!(fixture.session.explain(foreign).cautions[0].contains("another state"));
}

#[test]
fn pinning_finds_blocks_by_what_their_references_hold_and_passes_over_a_phantom() {
    let address = "okta_app_group_assignments.all";
    let main =
        "resource \"okta_app_group_assignments\" \"all\" {\n  group {\n    id = okta_group.team[\"a\"].id\n  }\n}\n";
    let assigned = |groups: Value| json!({"id": "0oa", "app_id": "0oa", "group": groups});
    let live = assigned(json!([{"id": OPS, "priority": 3}]));
    let fixture = Fixture::new(main, &[(address, live.clone()), ("okta_group.team[\"a\"]", group(OPS, ""))]);
    let planned = assigned(json!([{"id": "", "priority": 0}, {"id": OPS, "priority": null}]));
    let explained = fixture.session.explain(Draft::new().update(address, live, planned).plan());
    let (change, pin) = explained.explanation.remedies().next().unwrap();
    let staged = stage(&fixture.session, explained.request([(change, pin.fix.as_ref().unwrap())])).unwrap();
    assert!(
        fixture.written(&staged, "main.tf").contains("    id       = okta_group.team[\"a\"].id\n    priority = 3\n")
    );
}

#[test]
fn provider_blocks_name_the_tenant() {
    let fixture = Fixture::new("provider \"okta\" {\n  alias    = \"eu\"\n  org_name = \"acme\"\n}\n", &[]);
    let literals = super::provider_literals(&fixture.session.projects()[0]);
    assert_eq!(literals[&tenant::Tenant { service: Service::Okta, alias: Some("eu".into()) }]["org_name"], "acme");
}
