//! A stack's broken integrity rules and pending operations, each with the repair that ends it.

use std::sync::Arc;

use crate::hint::{Hint, Notice};
use crate::inspect::ProjectId;
use crate::repair::{EndPending, MendStack, PendingEnd, Prescription, StateIssue};
use crate::state::Address;
use crate::state::pulumi::{Breach, Pending, Stack};

pub(super) fn of(project: ProjectId, stack: &Stack) -> Vec<StateIssue> {
    let can_write = stack.unknown_features().is_empty();
    let broken = stack.breaches().into_iter().map(|breach| broken(project, breach, can_write));
    broken.chain(stack.pending().iter().map(|it| pending(project, it))).collect()
}

pub(super) fn cautions(stack: &Stack) -> Vec<Notice> {
    let features = stack.unknown_features().iter().map(|feature| {
        format!("The stack uses the feature {feature}, which statemend does not know, so it cannot be changed.")
    });
    let replaced = stack.entries().iter().filter(|entry| entry.pending_replacement);
    let replaced = replaced
        .map(|entry| format!("{} was deleted for a replacement, so it is missing until the next update.", entry.urn));
    features.chain(replaced).map(Notice::from).collect()
}

fn broken(project: ProjectId, breach: Breach, can_write: bool) -> StateIssue {
    let text = format!("Pulumi refuses this stack: {breach}.");
    let (notice, operation) = match (breach.is_mendable, can_write) {
        (true, true) => (Notice::new(text, Hint::MendStack), Some(Arc::new(MendStack) as _)),
        (true, false) => (format!("{text} Try `pulumi state repair`.").into(), None),
        (false, _) => (format!("{text} {}.", breach.rule.remedy()).into(), None),
    };
    let prescription = operation.is_some().then_some(Prescription::MendStack);
    StateIssue { project, address: breach.urn.map(Address::from), notice, operation, prescription }
}

fn pending(project: ProjectId, pending: &Pending) -> StateIssue {
    let address = Address::from(pending.entry.urn.clone());
    let text = format!("An update is running, or was cut off while {} {address}.", pending.operation);
    StateIssue {
        project,
        address: Some(address.clone()),
        notice: Notice::new(text, Hint::SettleStack),
        prescription: Some(Prescription::Settle(address.clone())),
        operation: Some(Arc::new(EndPending { address, end: PendingEnd::AsTheTenantShows })),
    }
}
