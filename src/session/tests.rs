//! Staging and writing, with the tenant's answers given in advance.

use std::fs;
use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;

use crate::diff::IgnoreRule;
use crate::inspect::{ProjectId, Status};
use crate::live::Urgency;
use crate::plan::Fix;
use crate::plan::testing::{LATER, TestPlan};
use crate::repair::{Accept, Apply, Forget, Ignore, Import, ImportItem, Move, NewId, Operation, Protect, Rebind, Step};
use crate::session::{Filter, Options, Request, Session, SessionError, Work, read_repair_file};
use crate::state::terraform::TerraformAddress;
use crate::tenant::{self, Answer, Service};
use crate::tool::Cancel;
use crate::value::Value;

mod remedies;

const FIRST: ProjectId = ProjectId::FIRST;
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
        self.session.live.answers().record(request, Answer::Document(Arc::new(body)));
        self
    }

    fn live_group(self, id: &str, description: &str) -> Self {
        let body = json!({"id": id, "type": "OKTA_GROUP", "profile": {"name": "Ops", "description": description}});
        self.live(&format!("/groups/{id}"), body)
    }

    fn stage(&self, operation: impl Operation + 'static) -> Result<Staged, String> {
        stage(&self.session, Request::one(FIRST, operation))
    }

    /// A file as it is on disk once the staged repairs are written.
    fn written(&self, staged: &Staged, name: &str) -> String {
        staged.session.write(FIRST).unwrap();
        fs::read_to_string(self.folder.path().join("project").join(name)).unwrap()
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(work)
}

fn stage(session: &Session, request: Request) -> Result<Staged, String> {
    let request = Request { tenant_confirmed: true, ..request };
    let staged = block_on(session.stage(request, Work::silent(&Cancel::default())));
    let (session, stage) = staged.map_err(|error| session.notice(&error).text.clone())?;
    let notes = stage.repairs.iter().flat_map(|staged| staged.notes.iter()).map(|note| note.worded(|_| "")).collect();
    Ok(Staged { session, notes, listings: stage.repairs.iter().flat_map(|it| it.listings.iter()).cloned().collect() })
}

fn accept(address: &str) -> Accept {
    Accept { addresses: vec![address.into()], paths: Vec::new() }
}

fn ignore(address: &str, path: &str) -> Ignore {
    let rule = IgnoreRule { address: address.to_owned(), path: path.parse().unwrap(), reason: None, until: None };
    Ignore { rule, in_config: true }
}

fn import(address: &str, id: &str) -> Import {
    Import::of(vec![ImportItem::typed(address.into(), id.to_owned())])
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
    assert!(staged.notes.contains("reverts") && staged.session.staged_code(FIRST).is_empty());
}

#[test]
fn without_code_the_edit_is_shown_and_the_caution_stays() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]).live_group(OPS, "New");
    let staged =
        stage(&fixture.session, Request { with_code: false, ..Request::one(FIRST, accept("okta_group.ops")) }).unwrap();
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
        accepted.notes.contains("would also change `description` of okta_group.ops[1]")
            && accepted.session.staged_code(FIRST).is_empty()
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
    let second = stage(&first.session, Request::one(FIRST, Protect { addresses: vec![address.into()] })).unwrap();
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
    let (project, operation) = (fixture(OPS_BLOCK), || import("okta_group_role.read", &format!("{OPS}/gra1")));
    let staged = project.stage(operation()).unwrap();
    assert!(!staged.notes.contains("DESTROYS"), "{}", staged.notes);
    let (exported, arguments) = (staged.session.export(FIRST).unwrap(), block.trim_end_matches("}\n"));
    let start = format!("import {{\n  to = okta_group_role.read\n  id = \"{OPS}/gra1\"\n}}\n\n{arguments}");
    assert!(exported.text.starts_with(&start) && exported.notes.is_empty(), "{}", exported.text);
    assert!(exported.text.ends_with("    ignore_changes = [disable_notifications]\n  }\n}\n"), "{}", exported.text);
    assert_eq!(project.written(&staged, "statemend.tf"), block);

    let bare = fixture("").stage(operation()).unwrap();
    assert!(bare.listings == block && bare.notes.contains("DESTROYS") && bare.session.staged_code(FIRST).is_empty());
}

#[test]
fn a_rebind_replaces_an_old_id_only_if_its_object_is_gone_and_cannot_be_exported() {
    let main = format!("{OPS_BLOCK}locals {{\n  ops = \"{OPS}\"\n}}\n");
    let fixture = Fixture::new(&main, &[("okta_group.ops", group(OPS, "Old"))]).live_group(NEW, "Old");
    let rebind = || Rebind::one("okta_group.ops".into(), NewId::Typed(NEW.into()));
    let alive =
        Fixture::new(&main, &[("okta_group.ops", group(OPS, "Old"))]).live_group(OPS, "Old").live_group(NEW, "Old");
    let kept = alive.stage(rebind()).unwrap();
    assert!(kept.notes.contains(&format!("The old ID {OPS} is written at main.tf:6")), "{}", kept.notes);
    assert!(kept.session.staged_code(FIRST).is_empty());
    fixture.lose_group(OPS);
    let staged = fixture.stage(rebind()).unwrap();
    assert!(staged.listings.contains(&format!("+  ops = \"{NEW}\"")), "{}", staged.notes);
    assert!(staged.session.notice(&staged.session.export(FIRST).unwrap_err()).text.contains("silently skipped"));
}

#[test]
fn a_move_renames_the_block_but_a_forget_only_offers_to_remove_it() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]);
    let forgotten = fixture.stage(Forget { addresses: vec!["okta_group.ops".into()] }).unwrap();
    assert!(forgotten.listings.contains("-resource") && forgotten.session.staged_code(FIRST).is_empty());
    let moved = fixture.stage(Move::one("okta_group.ops".into(), "okta_group.team".into())).unwrap();
    let record = "\nmoved {\n  from = okta_group.ops\n  to   = okta_group.team\n}\n";
    assert_eq!(fixture.written(&moved, "main.tf"), OPS_BLOCK.replace("\"ops\"", "\"team\"") + record);
}

const TEAMS: &str = "resource \"okta_group\" \"team\" {\n  for_each = {\n    a = \"Old\"\n    b = \"Other\"\n  }\n  \
                     name        = \"Ops\"\n  description = each.value\n}\n";

fn teams() -> Fixture {
    Fixture::new(
        TEAMS,
        &[("okta_group.team[\"a\"]", group(OPS, "Old")), ("okta_group.team[\"b\"]", group("00g3", "Other"))],
    )
}

#[test]
fn a_key_is_added_by_an_import_renamed_by_a_move_and_only_offered_for_removal() {
    let fixture = teams().live_group(NEW, "New");
    let imported = fixture.stage(import("okta_group.team[\"c\"]", NEW)).unwrap();
    assert!(imported.notes.contains("now declares it") && !imported.notes.contains("DESTROYS"), "{}", imported.notes);
    assert_eq!(fixture.written(&imported, "main.tf"), TEAMS.replace("\"Other\"\n", "\"Other\"\n    c = \"New\"\n"));

    let fixture = teams();
    let forgotten = fixture.stage(Forget { addresses: vec!["okta_group.team[\"a\"]".into()] }).unwrap();
    assert!(forgotten.listings.contains("-    a = \"Old\"") && forgotten.session.staged_code(FIRST).is_empty());
    let moved = fixture.stage(Move::one("okta_group.team[\"a\"]".into(), "okta_group.team[\"z\"]".into())).unwrap();
    assert!(
        moved.listings.contains("+  from = okta_group.team[\"a\"]\n+  to   = okta_group.team[\"z\"]"),
        "{}",
        moved.notes
    );
    assert_eq!(fixture.written(&moved, "main.tf"), TEAMS.replace("a = ", "z = "));
}

#[test]
fn each_remedy_of_a_plan_stages_as_a_repair() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]);
    let (stored, live) = (group(OPS, "Old"), group(OPS, "Console"));
    let reverting = TestPlan::new().update("okta_group.ops", live.clone(), stored.clone()).drift(
        "okta_group.ops",
        stored.clone(),
        live,
    );
    let renaming = TestPlan::new().delete("okta_group.ops", stored).create("okta_group.team", group(LATER, "Old"));
    let listings = |draft: TestPlan| -> Vec<String> {
        let explained = fixture.session.plans().explain(draft.plan(), &Cancel::default());
        assert_eq!(*explained.cautions, [""; 0]);
        let change = &explained.explanation.changes[0];
        let fixes = change.remedies.iter().filter_map(|remedy| remedy.fix.as_ref());
        fixes.map(|fix: &Fix| stage(&fixture.session, explained.request([(change, fix)])).unwrap().listings).collect()
    };
    let [keep, ignore] = &listings(reverting)[..] else { panic!() };
    assert!(keep.contains("+  description = \"Console\"") && ignore.contains("+    ignore_changes = [description]"));
    assert!(listings(renaming)[0].contains("+moved {\n+  from = okta_group.ops\n+  to   = okta_group.team\n"));
    let foreign = TestPlan::new().delete("okta_group.ops", group(NEW, "Old")).plan();
    assert!(fixture.session.plans().explain(foreign, &Cancel::default()).cautions[0].contains("another state"));
}

#[test]
fn pinning_finds_blocks_by_what_their_references_hold_and_passes_over_a_phantom() {
    let address = "okta_app_group_assignments.all";
    let main = "resource \"okta_app_group_assignments\" \"all\" {\n  group {\n    id = okta_group.team[\"a\"].id\n  }\n}\n\
                resource \"okta_group\" \"team\" {\n  for_each = toset([\"a\"])\n}\n";
    let assigned = |groups: Value| json!({"id": "0oa", "app_id": "0oa", "group": groups});
    let live = assigned(json!([{"id": OPS, "priority": 3}]));
    let fixture = Fixture::new(main, &[(address, live.clone()), ("okta_group.team[\"a\"]", group(OPS, ""))]);
    let planned = assigned(json!([{"id": "", "priority": 0}, {"id": OPS, "priority": null}]));
    let explained =
        fixture.session.plans().explain(TestPlan::new().update(address, live, planned).plan(), &Cancel::default());
    let (change, pin) = explained.explanation.remedies().next().unwrap();
    let staged = stage(&fixture.session, explained.request([(change, pin.fix.as_ref().unwrap())])).unwrap();
    assert!(
        fixture.written(&staged, "main.tf").contains("    id       = okta_group.team[\"a\"].id\n    priority = 3\n")
    );
}

#[test]
fn provider_blocks_name_the_tenant() {
    let fixture = Fixture::new("provider \"okta\" {\n  alias    = \"eu\"\n  org_name = \"acme\"\n}\n", &[]);
    let literals = fixture.session.projects[0].provider_literals();
    assert_eq!(literals[&tenant::Tenant { service: Service::Okta, alias: Some("eu".into()) }]["org_name"], "acme");
}

#[test]
fn accepting_every_instance_of_a_block_alike_edits_it_once() {
    let main = OPS_BLOCK.replace("{\n", "{\n  count = 2\n\n");
    let stored = [("okta_group.ops[0]", group(OPS, "Old")), ("okta_group.ops[1]", group(NEW, "Old"))];
    let fixture = Fixture::new(&main, &stored).live_group(OPS, "New").live_group(NEW, "New");
    let both = Accept { addresses: stored.iter().map(|(address, _)| (*address).into()).collect(), paths: Vec::new() };
    let staged = fixture.stage(both).unwrap();
    assert!(staged.notes.contains("The configuration agrees") && !staged.notes.contains("shared"), "{}", staged.notes);
    assert_eq!(fixture.written(&staged, "main.tf"), main.replace("Old", "New"));
}

#[test]
fn cancelling_stops_a_batch_at_its_next_report() {
    let addresses: Vec<String> = (0..1000).map(|at| format!("okta_group.ops[{at}]")).collect();
    let stored: Vec<_> = addresses.iter().map(|address| (address.as_str(), group(address, ""))).collect();
    let fixture = Fixture::new("", &stored);
    let (cancel, reports) = (Cancel::default(), std::sync::Mutex::new(Vec::new()));
    let report = |progress: crate::repair::Progress| {
        reports.lock().unwrap().push((progress.step, progress.done, progress.total));
        if progress.done > 0 {
            cancel.cancel();
        }
    };
    let request = Request::one(FIRST, Forget { addresses: addresses.into_iter().map(Into::into).collect() });
    let staged = block_on(fixture.session.stage(request, Work { cancel: &cancel, report: &report }));
    assert!(matches!(staged, Err(SessionError::Cancelled)));
    assert_eq!(*reports.lock().unwrap(), [(Step::Planning, 0, 1000), (Step::Planning, 64, 1000)]);
}

#[test]
fn a_doubted_preview_cannot_be_written_saved_or_exported() {
    let ids = ["00g1aaaaaaaaaaaaaaaa", "00g3aaaaaaaaaaaaaaaa", "00g4aaaaaaaaaaaaaaaa"];
    let stored =
        [("okta_group.a", group(ids[0], "")), ("okta_group.b", group(ids[1], "")), ("okta_group.c", group(ids[2], ""))];
    let fixture = Fixture::new("", &stored).live_group(NEW, "");
    ids.iter().for_each(|id| fixture.lose_group(id));
    let cancel = Cancel::default();
    let requests = [
        Request::one(FIRST, Rebind::one("okta_group.a".into(), NewId::Picked(NEW.into()))),
        Request::one(FIRST, Rebind::one("okta_group.a".into(), NewId::Typed(NEW.into()))),
        Request::one(FIRST, import("okta_group.d", NEW)),
        Request::one(FIRST, Forget { addresses: vec!["okta_group.a".into()] }),
    ];
    for request in requests {
        let is_refused = |error: Option<SessionError>| matches!(error, Some(SessionError::WrongTenant(_)));
        assert!(is_refused(block_on(fixture.session.stage(request.clone(), Work::silent(&cancel))).err()));
        let (previewed, _) = block_on(fixture.session.preview(request.clone(), Work::silent(&cancel))).unwrap();
        assert!(is_refused(previewed.write(FIRST).err()) && is_refused(previewed.export(FIRST).err()));
        assert!(is_refused(previewed.save_repair_file(FIRST, &fixture.folder.path().join("r.json")).err()));
        assert_eq!(stage(&fixture.session, request).unwrap().session.changed_projects(), [FIRST]);
    }
}

#[test]
fn candidates_are_found_again_once_the_tenant_is_read_afresh() {
    let fixture = Fixture::new("", &[("okta_group.ops", group(OPS, ""))]);
    let status_with = |groups: Value| {
        fixture.lose_group(OPS);
        let inspector = fixture.session.inspector(fixture.session.live.answers());
        let managed = inspector.inventory.get(FIRST, "okta_group.ops").unwrap();
        if let Err(tenant::Halt::Pending(needs)) = inspector.finding(managed) {
            let listing =
                Arc::new(tenant::Listing::new(groups.as_array().unwrap().iter().cloned().map(Arc::new).collect()));
            needs
                .into_iter()
                .for_each(|need| inspector.answers.record(need.request, Answer::List(Arc::clone(&listing))));
        }
        let (inspection, mut status) = (fixture.session.inspection(), None);
        block_on(
            inspection.check(&inspection.targets(&Filter::new(None)), Urgency::First, |_, it| status = Some(it.status)),
        );
        status.unwrap()
    };
    assert_eq!(status_with(json!([{"id": NEW, "type": "OKTA_GROUP", "profile": {"name": "Ops"}}])), Status::IdChanged);
    fixture.session.inspection().refresh();
    assert_eq!(status_with(json!([])), Status::Missing);
}

#[test]
fn a_write_keeps_rules_added_meanwhile_and_succeeds_beside_broken_settings() {
    let fixture = Fixture::new("", &[("okta_group.ops", group(OPS, "Old"))]);
    let settings = fixture.folder.path().join("project/statemend.toml");
    let staged = fixture.stage(Ignore { in_config: false, ..ignore("okta_group.ops", "name") }).unwrap();
    fs::write(&settings, "[[ignore]]\naddress = \"a.b\"\npath = \"c\"\n").unwrap();
    let session = staged.session.write(FIRST).unwrap().session;
    assert_eq!(session.rules()[FIRST].iter().map(|rule| &rule.address).collect::<Vec<_>>(), ["a.b", "okta_group.ops"]);

    let staged = stage(&session, Request::one(FIRST, Forget { addresses: vec!["okta_group.ops".into()] })).unwrap();
    fs::write(&settings, "not toml [").unwrap();
    assert_eq!(staged.session.write(FIRST).unwrap().session.states()[FIRST].managed().count(), 0);
}

#[test]
fn a_repair_file_edits_code_only_when_asked_to() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]).live_group(NEW, "New");
    let operations: Vec<Arc<dyn Operation>> = vec![
        Arc::new(Move::one("okta_group.ops".into(), "okta_group.team".into())),
        Arc::new(import("okta_group.new", NEW)),
    ];
    let path = fixture.folder.path().join("r.json");
    stage(&fixture.session, Request::new(FIRST, operations)).unwrap().session.save_repair_file(FIRST, &path).unwrap();
    let apply =
        |derives_code| fixture.stage(Apply { file: read_repair_file(&path).unwrap().unwrap(), derives_code }).unwrap();
    assert!(apply(false).session.staged_code(FIRST).is_empty());
    let main = fixture.written(&apply(true), "main.tf");
    assert!(main.contains("\"okta_group\" \"team\"") && main.contains("\"okta_group\" \"new\""), "{main}");
}

impl Fixture {
    fn lose_group(&self, id: &str) {
        let request = tenant::Request::document(&Service::Okta.into(), format!("/groups/{id}"));
        self.session.live.answers().record(request, Answer::Gone);
    }
}

#[test]
fn the_code_of_a_repair_file_follows_its_result_and_not_its_steps() {
    let fixture = Fixture::new(OPS_BLOCK, &[("okta_group.ops", group(OPS, "Old"))]).live_group(NEW, "New");
    let moved = |from: &str, to: &str| Arc::new(Move::one(format!("okta_group.{from}"), format!("okta_group.{to}")));
    let operations: Vec<Arc<dyn Operation>> = vec![
        Arc::new(import("okta_group.dropped", NEW)),
        Arc::new(Forget { addresses: vec!["okta_group.dropped".into()] }),
        Arc::new(import("okta_group.first", NEW)),
        moved("first", "last"),
        moved("ops", "between"),
        moved("between", "team"),
    ];
    let (path, request) = (fixture.folder.path().join("r.json"), Request::new(FIRST, operations));
    stage(&fixture.session, Request { with_code: false, ..request })
        .unwrap()
        .session
        .save_repair_file(FIRST, &path)
        .unwrap();
    let staged = fixture.stage(Apply { file: read_repair_file(&path).unwrap().unwrap(), derives_code: true }).unwrap();
    let main = fixture.written(&staged, "main.tf");
    let declared: Vec<&str> = main.lines().filter_map(|line| line.strip_prefix("resource \"okta_group\" ")).collect();
    assert_eq!(declared, ["\"team\" {", "\"last\" {"], "{main}");
}
