//! The keys that the pane offers for the selected row, each with what it does.

use super::MainAction::{self, Browse, Diff, Project, Repair};
use super::groups::{Group, Head};
use super::{Focus, MainScreen};
use crate::diff::ChangeKind;
use crate::inspect::Status;
use crate::tui::component::Keys;
use crate::tui::context::Context;
use crate::tui::items::Item;
use crate::tui::keys::{Action, BrowseAction, Class, DiffAction, ProjectAction, RepairAction};
use crate::tui::text::{KEY, Line, PLAIN, span};

type Offer = (MainAction, &'static str);

/// Only what works just now is offered.
pub fn line(screen: &MainScreen, cx: &Context) -> Option<Line> {
    let (item, group) = (screen.selected(cx), screen.list.selected_group());
    let mut offers = match (item, group) {
        // In the list, the keys would act on the marked rows instead of this one.
        _ if screen.focus != Focus::Diff && screen.list.mark_count() > 0 => Vec::new(),
        (Some(item), _) => repairs(item, cx),
        (None, Some(group)) if group.head == Head::Alike => for_fold(screen, cx),
        (None, _) => Vec::new(),
    };
    offers.extend(group.filter(|_| screen.focus != Focus::Diff).map(for_group).unwrap_or_default());
    offers.extend(item.map(|item| toggles(screen, item)).unwrap_or_default());
    offers.retain(|(action, _)| screen.refusal(*action, cx).is_none());
    let spans =
        |(action, effect): &Offer| [span(format!(" {}", action.key()), KEY), span(format!(" {effect} "), PLAIN)];
    (!offers.is_empty()).then(|| offers.iter().flat_map(spans).collect())
}

fn repairs(item: &Item, cx: &Context) -> Vec<Offer> {
    let (finding, mut offers) = (&item.finding, Vec::new());
    if item.is_reverted {
        return vec![(Repair(RepairAction::Revert), "takes the mark off"), (Repair(RepairAction::Review), "reviews")];
    }
    if finding.tainted {
        offers.push((Repair(RepairAction::Untaint), "untaints it"));
    }
    if item.state_mend().is_some() && cx.why_not(Class::Change).is_none() {
        offers.push((Browse(BrowseAction::Open), "mends it"));
        offers.push((Repair(RepairAction::Mend), "mends all that is broken"));
    }
    if item.is_checked() && !item.is_unconnected() {
        offers.extend(match finding.status {
            Status::IdChanged => vec![(Repair(RepairAction::Rebind), "rebinds it")],
            Status::Missing => vec![
                (Repair(RepairAction::Forget), "forgets it"),
                (Repair(RepairAction::Revert), "has the apply recreate it"),
                (Repair(RepairAction::Rebind), "rebinds it"),
            ],
            Status::Drifted => vec![
                (Repair(RepairAction::Accept), "keeps the live value"),
                (Repair(RepairAction::Revert), "reverts it"),
                (Repair(RepairAction::Ignore), "ignores"),
                (Browse(BrowseAction::WhoChanged), "shows the log"),
            ],
            Status::Unmanaged if finding.is_unheld_admin_role() => {
                vec![(Repair(RepairAction::Import), "imports it"), (Browse(BrowseAction::WhoChanged), "shows the log")]
            }
            Status::Unmanaged => {
                vec![(Repair(RepairAction::Import), "imports it"), (Browse(BrowseAction::Children), "looks below it")]
            }
            Status::Unsupported if finding.is_one_off() => Vec::new(),
            Status::Unsupported => vec![(Project(ProjectAction::ViaProvider), "reads it")],
            Status::Unreadable => vec![(Project(ProjectAction::Reload), "tries again")],
            Status::InSync if item.code.is_empty() => Vec::new(),
            Status::InSync => vec![(Repair(RepairAction::Revert), "has the apply set it")],
        });
    }
    if item.is_only_declared() {
        let effect = if item.declared_match().is_some() { "imports it" } else { "imports it by ID" };
        offers.push((Repair(RepairAction::Import), effect));
    }
    if item.is_undeclared() && finding.status != Status::Missing {
        offers.push((Repair(RepairAction::Forget), "forgets it, and keeps the object"));
        offers.push((Repair(RepairAction::Move), "gives it another address"));
    }
    if item.code.iter().any(|finding| finding.place.is_some()) {
        offers.push((Diff(DiffAction::EditCode), "edits the code"));
    }
    if item.is_staged {
        offers.push((Repair(RepairAction::Review), "reviews and writes"));
    }
    offers
}

fn for_fold(screen: &MainScreen, cx: &Context) -> Vec<Offer> {
    let offers = [
        (RepairAction::Accept, "keeps all"),
        (RepairAction::Rebind, "rebinds all"),
        (RepairAction::Untaint, "untaints all"),
        (RepairAction::Forget, "forgets all"),
        (RepairAction::Import, "imports all"),
        (RepairAction::Revert, "reverts all"),
        (RepairAction::Ignore, "ignores"),
    ];
    let offers = offers.into_iter().map(|(action, effect)| (Repair(action), effect));
    offers.filter(|(action, _)| screen.is_suggested(*action, cx)).collect()
}

fn for_group(group: &Group) -> Vec<Offer> {
    let open = match group.head {
        _ if group.is_open => "folds it",
        Head::Cause => "lists what follows",
        _ => "lists them",
    };
    let mut offers = vec![(Browse(BrowseAction::Open), open)];
    if let Head::Heading(_) = group.head {
        offers.extend([(Browse(BrowseAction::Mark), "marks all"), (Browse(BrowseAction::Group), "groups otherwise")]);
    }
    offers
}

fn toggles(screen: &MainScreen, item: &Item) -> Vec<Offer> {
    let (toggles, mut offers) = (screen.pane.toggles, Vec::new());
    if !toggles.shows_noise && item.finding.count(ChangeKind::Noise) > 0 {
        offers.push((Diff(DiffAction::ToggleNoise), "explains the noise"));
    }
    if toggles.hides_ignored && item.finding.count(ChangeKind::Ignored) > 0 {
        offers.push((Diff(DiffAction::ToggleIgnored), "shows what is ignored"));
    }
    offers
}
