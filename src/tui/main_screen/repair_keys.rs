//! The keys that stage repairs. Most act on the marked rows, or on the selected row if none is marked.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Focus, MainScreen, as_typed, require, revert_keys};
use crate::detail::AttributeRow;
use crate::inspect::{Finding, Handle, ProjectId, Status, Target};
use crate::repair::{
    Accept, AcceptRenamingKeys, AcceptViaProvider, Forget, ImportItem, Move, NewId, Operation, Protect, Rebind, Set,
    Unprotect, Unset, Untaint,
};
use crate::session::Request;
use crate::state::Address;
use crate::tui::context::Context;
use crate::tui::dialogs::{self, IgnoreDialog, Prompt, RebindDialog, Review, required};
use crate::tui::items::{Item, ItemKey, Source};
use crate::tui::jobs::{Job, Slot};
use crate::tui::keys::{Action, BrowseAction, ProjectAction, RepairAction};
use crate::tui::text::hidden;
use crate::value::text::listed;
use crate::value::{Path, Pattern, is_secret_name};

const SELECT_A_RESOURCE: &str = "Select a resource of the state first.";

pub fn check(screen: &MainScreen, action: RepairAction, cx: &Context) -> Result<(), String> {
    let any_chosen = |holds: fn(&Item) -> bool| screen.list.samples(&cx.items).any(holds);
    let selected = |holds: fn(&Item) -> bool| screen.selected(cx).is_some_and(holds);
    match action {
        RepairAction::Remedy => require(
            lead(screen, cx).is_some_and(|item| item.numbered_remedies().next().is_some()),
            format!("No plan offers a remedy for it; {} runs a plan.", ProjectAction::Plan.key()),
        ),
        RepairAction::Revert => revert_keys::check(screen, cx),
        RepairAction::Rebind | RepairAction::Forget | RepairAction::Unset => {
            require(any_chosen(Item::is_stored), SELECT_A_RESOURCE)
        }
        RepairAction::Move | RepairAction::Protect => require(selected(Item::is_stored), SELECT_A_RESOURCE),
        RepairAction::Unprotect => require(
            selected(|item| item.is_stored() && item.finding.dialect.conventions().stores_protection),
            "Select a resource of a Pulumi stack first.",
        ),
        RepairAction::Untaint => require(any_chosen(|item| item.finding.tainted), "It is not tainted."),
        RepairAction::Accept | RepairAction::Ignore if let Some(row) = screen.focused_row() => {
            let is_candidate = selected(|item| item.finding.status == Status::IdChanged);
            require(!is_candidate, "This is a candidate, not its own object; rebind it first.")?;
            let contents = row.contents;
            let differs = contents.drift
                || contents.noise
                || contents.ignored
                || contents.planned && action == RepairAction::Ignore;
            require(differs && selected(Item::is_stored), "This value does not differ.")
        }
        RepairAction::Accept | RepairAction::RenameKeys => {
            require(any_chosen(|item| item.finding.status == Status::Drifted), "It has no drift to accept.")?;
            let revert = RepairAction::Revert.key();
            require(any_chosen(is_acceptable), format!("It is marked to revert; {revert} takes the mark off."))
        }
        RepairAction::Ignore => require(
            lead(screen, cx).is_some_and(|item| !item.finding.changes.is_empty()),
            "It has no difference to ignore.",
        ),
        RepairAction::Import => require(
            any_chosen(|item| item.is_unmanaged() || item.is_only_declared()),
            format!("Select or mark unmanaged objects first; {} imports by ID.", RepairAction::ImportById.key()),
        ),
        RepairAction::Mend => {
            require(cx.issues().any(|issue| issue.operation.is_some()), "Nothing is broken that has a safe mend.")
        }
        RepairAction::Set => require(
            selected(Item::is_stored) && screen.focused_row().is_some_and(|row| row.stored.is_some()),
            format!("Select a stored value in the diff first; {} goes there.", BrowseAction::SwitchPane.key()),
        ),
        RepairAction::Review if cx.items.counts.reverted > 0 => Ok(()),
        RepairAction::Review | RepairAction::Undo => require(
            cx.session.staged_count() > 0 || cx.is_running(Slot::Stage),
            format!("Nothing is staged. {} lists past writes.", ProjectAction::History.key()),
        ),
        RepairAction::ImportById | RepairAction::Redo => Ok(()),
    }
}

/// The selected item, or the first of the selected fold.
fn lead<'c>(screen: &MainScreen, cx: &'c Context) -> Option<&'c Item> {
    screen.selected(cx).or_else(|| screen.list.selected_fold()?.items(&cx.items).next())
}

/// Accepting all the rest must not take what was marked to revert.
fn is_acceptable(item: &Item) -> bool {
    item.finding.status == Status::Drifted && !item.is_reverted
}

/// Rebinding, forgetting and ignoring work on many rows, but are suggested only where they fit the finding.
pub fn is_suggested(screen: &MainScreen, action: RepairAction, cx: &Context) -> bool {
    let fitting: &[Status] = match action {
        RepairAction::Rebind => &[Status::IdChanged, Status::Missing],
        RepairAction::Forget if screen.list.samples(&cx.items).any(Item::is_undeclared) => return true,
        RepairAction::Forget => &[Status::Missing],
        RepairAction::Ignore if screen.focus == Focus::List => &[Status::Drifted],
        _ => return true,
    };
    screen.list.samples(&cx.items).any(|item| fitting.contains(&item.finding.status))
}

pub fn perform(screen: &mut MainScreen, action: RepairAction, cx: &mut Context) {
    let selected = lead(screen, cx).cloned();
    let (target, row) = (selected.as_ref().and_then(Item::target), screen.focused_row());
    match action {
        RepairAction::Remedy => stage_remedy(screen, 1, cx),
        RepairAction::Rebind => rebind(screen, cx),
        RepairAction::Untaint => {
            stage_chosen(screen, cx, |item| item.finding.tainted, |addresses| Untaint { addresses });
        }
        RepairAction::Accept if let Some((item, row)) = selected.as_ref().zip(row) => {
            cx.run(Job::Stage(accept_requests([item], &[Pattern::from(changed_path(row))])));
        }
        RepairAction::Accept => {
            let requests = accept_requests(screen.list.chosen(&cx.items).filter(|item| is_acceptable(item)), &[]);
            cx.run(Job::Stage(requests));
        }
        RepairAction::RenameKeys => stage_chosen(screen, cx, is_acceptable, |addresses| {
            AcceptRenamingKeys(Accept { addresses, paths: Vec::new() })
        }),
        RepairAction::Revert => revert_keys::toggle(screen, cx),
        RepairAction::Unset => {
            let prompt = unset_prompt(by_project(screen.list.chosen(&cx.items)), row);
            cx.open(prompt);
        }
        RepairAction::Import => import(screen, cx),
        RepairAction::Ignore => {
            if let Some((item, target)) = selected.zip(target) {
                let dialog = IgnoreDialog::new(&item.finding, target, row.map(changed_path).cloned(), cx);
                cx.open(dialog);
            }
        }
        RepairAction::Mend => mend_all(cx),
        RepairAction::Set => {
            if let Some((target, row)) = target.zip(row) {
                cx.open(set_prompt(target, row));
            }
        }
        RepairAction::Forget => stage_chosen(screen, cx, Item::is_stored, |addresses| Forget { addresses }),
        RepairAction::ImportById => cx.open(import_prompt(screen.project(cx), selected.as_ref(), cx)),
        RepairAction::Move => {
            if let Some(target) = target {
                cx.open(move_prompt(target, cx));
            }
        }
        RepairAction::Protect => {
            stage_chosen(screen, cx, Item::is_stored, |addresses| Protect { addresses });
        }
        RepairAction::Unprotect => {
            stage_chosen(screen, cx, Item::is_stored, |addresses| Unprotect { addresses });
        }
        RepairAction::Review => cx.open(Review::new(cx)),
        RepairAction::Undo => cx.run(Job::Undo),
        RepairAction::Redo => cx.run(Job::Redo),
    }
}

/// The path of the whole difference that the row is a part of.
fn changed_path(row: &AttributeRow) -> &Path {
    row.change.as_ref().map_or(&row.path, |change| &change.path)
}

/// Stages the operation for each chosen resource that it applies to, as one batch for each project.
fn stage_chosen<O: Operation + 'static>(
    screen: &MainScreen,
    cx: &mut Context,
    applies: fn(&Item) -> bool,
    operation: fn(Vec<Address>) -> O,
) {
    let by_project = by_project(screen.list.chosen(&cx.items).filter(|item| applies(item)));
    if by_project.is_empty() {
        return cx.complain("That applies to none of the marked rows.");
    }
    let requests = by_project.into_iter().map(|(project, addresses)| Request::one(project, operation(addresses)));
    cx.run(Job::Stage(requests.collect()));
}

fn by_project<'i>(items: impl IntoIterator<Item = &'i Item>) -> BTreeMap<ProjectId, Vec<Address>> {
    let mut by_project: BTreeMap<ProjectId, Vec<Address>> = BTreeMap::new();
    for target in items.into_iter().filter_map(Item::target) {
        by_project.entry(target.project).or_default().push(target.address);
    }
    by_project
}

/// Drift that only the provider saw is taken through the provider.
fn accept_requests<'i>(items: impl IntoIterator<Item = &'i Item>, paths: &[Pattern]) -> Vec<Request> {
    let (via_provider, own): (Vec<&Item>, Vec<&Item>) = items.into_iter().partition(|item| item.needs_provider);
    let accept = |addresses| Accept { addresses, paths: paths.to_vec() };
    let own = by_project(own).into_iter().map(|(project, addresses)| Request::one(project, accept(addresses)));
    let via_provider = by_project(via_provider).into_iter();
    own.chain(via_provider.map(|(project, addresses)| Request::one(project, AcceptViaProvider(accept(addresses)))))
        .collect()
}

/// One request for each project, so that one write mends it.
fn mend_all(cx: &mut Context) {
    let mut by_project: BTreeMap<ProjectId, Vec<Arc<dyn Operation>>> = BTreeMap::new();
    for issue in cx.issues() {
        by_project.entry(issue.project).or_default().extend(issue.operation.clone());
    }
    by_project.retain(|_, operations| !operations.is_empty());
    cx.run(Job::Stage(by_project.into_iter().map(|(project, all)| Request::new(project, all)).collect()));
}

/// The number picks among the selected row's remedies. Each chosen row gets its own remedy of that sort.
pub fn stage_remedy(screen: &MainScreen, number: usize, cx: &mut Context) {
    let fix = lead(screen, cx).and_then(|item| item.numbered_remedies().nth(number.checked_sub(1)?)?.fix.as_ref());
    let Some((fix, plan)) = fix.zip(cx.plan.as_ref()) else {
        return cx.complain(&format!("It has no remedy {number}."));
    };
    let rows: Vec<&Item> = match screen.focus {
        Focus::Diff => Vec::from_iter(screen.selected(cx)),
        Focus::List | Focus::Filter => screen.list.chosen(&cx.items).collect(),
    };
    let planned = rows.into_iter().filter_map(|item| item.planned.as_deref());
    let fixes: Vec<_> = planned.filter_map(|planned| Some((planned, planned.fix_like(fix)?))).collect();
    if fixes.is_empty() {
        return cx.complain("None of the marked rows has a remedy like that.");
    }
    let request = plan.request(fixes);
    cx.run(Job::Stage(vec![request]));
}

fn unset_prompt(chosen: BTreeMap<ProjectId, Vec<Address>>, row: Option<&AttributeRow>) -> Prompt<Path> {
    let parse = |text: &str, _: &Context| required(text)?.parse::<Path>().map_err(|error| error.to_string());
    let submit = move |path: Path, cx: &mut Context| {
        let request = |(project, addresses)| Request::one(project, Unset { addresses, path: path.clone() });
        cx.run(Job::Stage(chosen.into_iter().map(request).collect()));
    };
    Prompt::new("Unset", "The attribute to remove from the stored entry.", parse, submit)
        .with_text(row.map(|row| row.path.to_string()).unwrap_or_default())
}

fn rebind(screen: &MainScreen, cx: &mut Context) {
    let chosen: Vec<Item> = screen.list.chosen(&cx.items).take(2).cloned().collect();
    let [item] = &chosen[..] else {
        let has_certain_match = |item: &Item| matches!(&item.finding.candidates[..], [only] if only.certain);
        return stage_chosen(screen, cx, has_certain_match, Rebind::to_certain);
    };
    let Some(target) = item.target() else { return };
    let is_known_to_provider_only = item.is_checked() && item.finding.tenant.is_none();
    if is_known_to_provider_only {
        let help = "The import ID. The project's own provider reads the object.";
        cx.open(Prompt::for_text("Rebind to", help, move |id, cx| {
            cx.stage(target.project, Rebind::one(target.address, NewId::Typed(id)));
        }));
    } else {
        let dialog = RebindDialog::new(item, target, cx);
        cx.open(dialog);
    }
}

fn import(screen: &MainScreen, cx: &mut Context) {
    let mut objects = Vec::new();
    for item in screen.list.chosen(&cx.items) {
        if item.is_unmanaged() {
            objects.push(Finding::clone(&item.finding));
        } else if let Some(object) = item.declared_match() {
            let listed = cx.items.all().get(&ItemKey::Finding(Handle::Unmanaged(object.clone())));
            objects.extend(listed.map(|it| Finding::clone(&it.finding)).or_else(|| item.code[0].matched_object()));
        }
    }
    if !objects.is_empty() {
        return dialogs::open_import(objects, cx);
    }
    match screen.list.chosen(&cx.items).take(2).collect::<Vec<_>>()[..] {
        [only] => cx.open(import_prompt(only.finding.project().unwrap_or_default(), Some(only), cx)),
        _ => cx.complain("None of the marked rows has a live object that matches it."),
    }
}

fn set_prompt(Target { project, address }: Target, row: &AttributeRow) -> Prompt<String> {
    let (path, is_secret) = (row.path.clone(), row.is_secret() || is_secret_name(&row.label));
    let prompt = Prompt::new(
        format!("Set {path}"),
        "Text for a text attribute, and JSON for any other.",
        |text, _| Ok(text.to_owned()),
        move |value, cx| cx.stage(project, Set { addresses: vec![address], path, value, is_secret }),
    );
    if is_secret {
        prompt.with_mask(hidden)
    } else {
        prompt.with_text(row.stored.as_ref().map(as_typed).unwrap_or_default())
    }
}

fn move_prompt(target: Target, cx: &Context) -> Prompt<Move> {
    let type_name = cx.items.all().get(&ItemKey::at(target.clone())).map(|item| &item.finding.type_name);
    let free = cx.items.all().values().filter(|item| {
        item.is_only_declared()
            && item.finding.project() == Some(target.project)
            && Some(&item.finding.type_name) == type_name
    });
    let help = match listed(free.filter_map(|item| item.finding.address())) {
        free if free.is_empty() => "The new address. The configuration must use it too.".to_owned(),
        free => format!("The new address. The code declares these, and the state lacks them: {free}."),
    };
    let (project, current) = (target.project, target.address.clone());
    let parse = move |text: &str, cx: &Context| {
        let to = required(text)?;
        cx.session.check_move(&target, to)?;
        Ok(Move::one(target.address.to_string(), to.to_owned()))
    };
    Prompt::new("Move to", help, parse, move |operation, cx| cx.stage(project, operation)).with_text(current)
}

/// Starts with as much as the selected row tells: its address or a free one, and its import ID.
fn import_prompt(project: ProjectId, selected: Option<&Item>, cx: &Context) -> Prompt<ImportItem> {
    let start = selected.and_then(|item| match (item.source, item.finding.address()) {
        (Source::NotInState, Some(address)) => {
            let id = item.code.first().and_then(|code| code.matched_object()?.import_id.clone());
            Some(format!("{address} {}", id.unwrap_or_default()))
        }
        (Source::Unmanaged(_), _) => {
            let object = cx.session.as_importable(project, &item.finding)?;
            let address = cx.session.suggest_addresses(project, std::slice::from_ref(&object), Vec::new()).pop()?;
            Some(format!("{address} {}", object.import_id.as_deref().unwrap_or_default()))
        }
        (Source::StateIssue, _) | (_, None) => None,
        // The state has this address, so the operator changes its end.
        (_, Some(address)) => Some(address.to_string()),
    });
    let parse = move |text: &str, cx: &Context| {
        // An address may have a space in its key, so the ID is the last word.
        let (address, id) = required(text)?.rsplit_once(' ').ok_or("add a space and the import ID")?;
        cx.session.check_address(project, address.trim())?;
        Ok(ImportItem::typed(address.trim().into(), id.to_owned()))
    };
    Prompt::new("Import", "The new address, a space, and the import ID.", parse, move |import, cx| {
        cx.run(Job::ImportById(project, import));
    })
    .with_text(start.unwrap_or_default())
}
