//! Puts the cause of a change into words, and works out its remedies.

use std::collections::BTreeSet;

use super::explain::Chain;

use super::{
    Action, AttributeTypes, Cause, Difference, DifferenceKind, Evidence, Fix, IgnorePath, NoiseReason, Remedy,
    RemedyKind, ResourceChange, Verdict, unknown,
};
use crate::value::text::listed;
use crate::value::{Pattern, Step};

/// One pending change and what was found out about it.
pub(super) struct Diagnosis<'c> {
    pub change: &'c ResourceChange,
    pub cause: Cause,
    pub program: &'static str,
    /// Masked.
    pub differences: &'c [Difference],
    pub chain: &'c Chain<'c>,
    /// The other half of a rename.
    pub partner: Option<&'c ResourceChange>,
    pub types: AttributeTypes<'c>,
    pub is_configured: &'c dyn Fn(&str) -> bool,
}

impl Diagnosis<'_> {
    pub fn why(&self) -> String {
        let change = self.change;
        let verb = if change.action == Action::Replace { "replaced" } else { "updated" };
        match (self.cause, self.partner) {
            (Cause::Renamed, Some(other)) if change.action == Action::Create => {
                format!(
                    "It looks like {} under a new address, so the plan would destroy that and make it again.",
                    other.address
                )
            }
            (Cause::Renamed, Some(other)) => {
                format!("It looks renamed to {}, so the plan would destroy it and make it again there.", other.address)
            }
            (Cause::Removed | Cause::Renamed, _) => self.why_removed().to_owned(),
            (Cause::Added, _) => "It is in the configuration, and not in the state.".to_owned(),
            (Cause::Drift, _) if change.action == Action::Create => {
                "The provider no longer finds it under its stored ID, so the plan would create it again.".to_owned()
            }
            (Cause::Drift, _) => format!(
                "Somebody changed {} outside the configuration. It would be {verb} to change that back.",
                self.paths(DifferenceKind::Revert)
            ),
            (Cause::Tainted, _) if change.has_reason("replace_by_request") => {
                "The plan was made with -replace for it.".to_owned()
            }
            (Cause::Tainted, _) => "It is tainted: its creation ended in an error, or somebody marked it.".to_owned(),
            (Cause::Noise, _) if self.differences.is_empty() && change.before_marks != change.after_marks => {
                "No value changes, only which of them are marked sensitive.".to_owned()
            }
            (Cause::Noise, _) if self.differences.is_empty() => {
                "No configured value changes; the provider plans an update for what it computes itself.".to_owned()
            }
            (Cause::Noise, _) => {
                format!("It would be {verb} for {}, where both sides mean the same.", self.paths(DifferenceKind::Noise))
            }
            (Cause::UnknownValue, _) => self.why_unknown(verb),
            (Cause::ChangedValue, _) => self.why_changed(),
        }
    }

    fn why_removed(&self) -> &'static str {
        match self.change.reason.as_deref().unwrap_or_default() {
            _ if self.change.deposed.is_some() => "It is the old half of a replacement that did not finish.",
            _ if self.change.action == Action::Forget => "It leaves the state, and stays in the tenant.",
            "delete_because_no_resource_config" => "Its block is no longer in the configuration.",
            "delete_because_no_module" => "Its module is no longer in the configuration.",
            "delete_because_count_index" => "Its index is past the block's `count`.",
            "delete_because_each_key" => "Its key is no longer in the block's `for_each`.",
            "delete_because_wrong_repetition" => "Its key does not suit the way that the block repeats now.",
            "delete_because_no_move_target" => "A `moved` block sends it to an address that nothing declares.",
            _ => "The configuration no longer has it, or the plan was made with -destroy.",
        }
    }

    fn why_unknown(&self, verb: &str) -> String {
        let paths = self.paths(DifferenceKind::Unknown);
        let roots = listed(self.chain.roots.iter().map(|root| &root.address));
        let origin = match self.chain.links.iter().find(|link| link.change.is_data) {
            _ if roots.is_empty() => {
                "No other change in the plan explains that: look for a function such as `timestamp()`.".to_owned()
            }
            Some(read) => format!("The change to {roots} puts off reading {} until then.", read.change.address),
            None if self.really_changes() => {
                format!("It comes from {roots}, which is made anew, so it will most likely change.")
            }
            None => format!("It comes from {roots}, whose provider computes it again on any update."),
        };
        format!("It would be {verb} because {paths} is not known until the apply. {origin}")
    }

    fn why_changed(&self) -> String {
        let (change, paths) = (self.change, self.paths(DifferenceKind::Change));
        let reverted = self.differences.iter().filter(|difference| difference.kind == DifferenceKind::Revert);
        let reverted = listed(reverted.map(|difference| format!("`{}`", difference.path)));
        let sentence = match change.action {
            Action::Other => "The plan has an action for it that this statemend does not know.".to_owned(),
            _ if change.has_reason("replace_by_triggers") => {
                "Something that its `replace_triggered_by` names will change. The plan does not say what.".to_owned()
            }
            _ if paths.is_empty() => {
                format!("The provider plans to {} it, and the plan does not show why.", change.action)
            }
            Action::Replace => format!("The configuration changes {paths}, which forces a replacement."),
            _ => format!("The configuration changes {paths}."),
        };
        if reverted.is_empty() {
            sentence
        } else {
            format!("{sentence} The apply would also undo a change to {reverted} made outside it.")
        }
    }

    /// A tainted object is refreshed like any other, so the plan itself can say whether it is as configured.
    pub fn evidence(&self) -> Option<Evidence> {
        if !self.change.has_reason("replace_because_tainted") {
            return None;
        }
        let differing = self.differences.iter().filter(|difference| difference.kind != DifferenceKind::Noise);
        let is_unknown = |difference: &Difference| difference.kind == DifferenceKind::Unknown;
        let paths = listed(differing.clone().map(|difference| format!("`{}`", difference.path)));
        let (verdict, text) = match differing.clone().all(is_unknown) {
            _ if paths.is_empty() => (Verdict::Needless, "What the provider read equals what is planned.".to_owned()),
            true => {
                (Verdict::Unchecked, format!("What the provider read equals what is planned, but {paths} is unknown."))
            }
            false => (Verdict::Needed, format!("What the provider read differs from what is planned in {paths}.")),
        };
        Some(Evidence { verdict, from_tenant: false, text })
    }

    pub fn remedies(&self) -> Vec<Remedy> {
        use RemedyKind::{Apply, ConfigurationChange, ConsoleChange, ProviderUpgrade, StateRepair};
        let change = self.change;
        let mut remedies = Vec::new();
        match (self.cause, self.partner) {
            (Cause::UnknownValue, _) => return self.remedies_for_unknown(),
            (Cause::Tainted, _) if change.has_reason("replace_because_tainted") => {
                let text = "Untaint it, if its creation did finish. The next plan then changes only what differs.";
                remedies.push(Remedy::new(StateRepair, text, Some(Fix::Untaint)));
            }
            (Cause::Renamed, Some(other)) => {
                let (old, new) = if change.action == Action::Create { (other, change) } else { (change, other) };
                let (from, to) = (old.address.to_string(), new.address.to_string());
                let text = format!("Add a `moved` block from {from} to {to}.");
                let block = Fix::MovedBlock { from: from.clone(), to: to.clone() };
                remedies.push(Remedy::new(ConfigurationChange, text, Some(block)));
                remedies.push(Remedy::new(StateRepair, format!("Move {from} to {to}."), Some(Fix::Move { from, to })));
            }
            (Cause::Noise, _) => {
                remedies.extend(self.keep_live(DifferenceKind::Noise, "Pin"));
                remedies.extend(self.ignore_changes(DifferenceKind::Noise, ""));
                let changes_nothing = self.differences.is_empty() && change.before_marks == change.after_marks;
                if changes_nothing || self.differences.iter().any(is_phantom_block) {
                    let text = "Try a newer provider. No state repair helps, since the provider plans this by itself.";
                    remedies.push(Remedy::new(ProviderUpgrade, text, None));
                }
            }
            (Cause::Drift, _) if change.action == Action::Create => {
                remedies.push(Remedy::new(Apply, "Apply the plan, if it is really gone and should be back.", None));
                let text = "Remove it from the configuration, if it should stay gone.";
                remedies.push(Remedy::new(ConfigurationChange, text, None));
            }
            (Cause::Drift, _) => {
                remedies.extend(self.keep_live(DifferenceKind::Revert, "Keep the live value: write"));
                remedies
                    .extend(self.ignore_changes(DifferenceKind::Revert, ", to leave it to the console from now on"));
                remedies.push(Remedy::new(Apply, "Apply the plan, and let it revert.", None));
                if change.action == Action::Replace {
                    let text = "Change it back in the console, which spares the replacement.";
                    remedies.push(Remedy::new(ConsoleChange, text, None));
                }
            }
            (Cause::ChangedValue, _) => {
                remedies.extend(self.keep_live(DifferenceKind::Revert, "Keep the live value: write"));
            }
            (Cause::Tainted | Cause::Renamed | Cause::Added | Cause::Removed, _) => {}
        }
        remedies
    }

    fn remedies_for_unknown(&self) -> Vec<Remedy> {
        let Chain { links, roots } = self.chain;
        let mut remedies = Vec::new();
        if let Some(root) = roots.iter().find(|root| root.has_reason("replace_because_tainted")) {
            let text = format!("Untaint {}, if it is sound, and this goes with it.", root.address);
            remedies.push(Remedy::new(RemedyKind::StateRepair, text, None));
        }
        if !self.really_changes() {
            if !roots.is_empty() {
                let target = |root: &&ResourceChange| format!("-target='{}'", root.address.replace('\'', r"'\''"));
                let targets = roots.iter().map(target).collect::<Vec<_>>().join(" ");
                let text = format!("Apply the root alone, then plan again: `{} apply {targets}`.", self.program);
                remedies.push(Remedy::new(RemedyKind::Apply, text, None));
            }
            remedies
                .extend(self.ignore_changes(DifferenceKind::Unknown, ". A real change there would go unnoticed too"));
        }
        if let Some(depends_on) = links.iter().flat_map(|link| &link.through).find(|hop| hop.is_depends_on())
            && let Some(read) = links.iter().rfind(|link| link.change.is_data)
        {
            let text = format!(
                "Drop the {depends_on} that makes {} wait, if what it reads does not depend on that change.",
                read.change.address
            );
            remedies.push(Remedy::new(RemedyKind::ConfigurationChange, text, None));
        }
        if self.change.destroys {
            let text = "Add `prevent_destroy`. It only guards: a plan that would replace it then fails instead.";
            remedies.push(Remedy::new(RemedyKind::ConfigurationChange, text, Some(Fix::PreventDestroy)));
        }
        remedies
    }

    /// Whether the unknown value comes from an object that is created or replaced, with no data source in between.
    fn really_changes(&self) -> bool {
        let is_new = |root: &&ResourceChange| matches!(root.action, Action::Create | Action::Replace);
        self.chain.roots.first().is_some_and(is_new) && !self.chain.links.iter().any(|link| link.change.is_data)
    }

    /// The differences of a kind that decide the action.
    fn deciding(&self, kind: DifferenceKind) -> impl Iterator<Item = &Difference> {
        let is_forced = !self.change.replace_paths.is_empty()
            && self.differences.iter().any(|it| it.kind == kind && it.forces_replacement);
        self.differences.iter().filter(move |it| it.kind == kind && (it.forces_replacement || !is_forced))
    }

    fn paths(&self, kind: DifferenceKind) -> String {
        let mut paths: Vec<String> = self.deciding(kind).map(|difference| format!("`{}`", difference.path)).collect();
        paths.dedup();
        listed(paths)
    }

    /// Writes the live values into the configuration. The text does not repeat them, since the differences show them.
    fn keep_live(&self, kind: DifferenceKind, verb: &str) -> Option<Remedy> {
        let pinnable = self.differences.iter().filter(|it| it.kind == kind && !is_phantom_block(it));
        let attributes: BTreeSet<&str> = pinnable.map(|difference| difference.path.attribute()).collect();
        if attributes.is_empty() {
            return None;
        }
        let names = listed(attributes.iter().map(|name| format!("`{name}`")));
        let text = format!("{verb} {names} in the configuration exactly as it is live.");
        let fix = Fix::KeepLive { attributes: attributes.into_iter().map(str::to_owned).collect() };
        Some(Remedy::new(RemedyKind::ConfigurationChange, text, Some(fix)))
    }

    fn ignore_changes(&self, kind: DifferenceKind, purpose: &str) -> Option<Remedy> {
        let planned = unknown::filled_from(self.change, &self.change.before);
        let mut paths: Vec<IgnorePath> = Vec::new();
        for difference in self.deciding(kind) {
            let sides = [&self.change.before, &planned];
            let mut path = difference.path.clone();
            // An element that only one side has shifts the others, so no index means the same on both.
            let shifts = matches!(path.steps().last(), Some(Step::Index(_)))
                && (difference.live.is_null() || difference.planned.is_null());
            if shifts {
                path.pop();
            }
            for mut found in self.types.ignorable(&Pattern::from(&path), &sides, self.is_configured).ok()? {
                if shifts && found.also_hides.is_none() {
                    found.also_hides =
                        Some(format!("It hides every change to `{}`, additions and removals too.", found.hcl));
                }
                paths.push(found);
            }
        }
        paths.sort_by(|one, other| (&one.hcl, one.also_hides.is_none()).cmp(&(&other.hcl, other.also_hides.is_none())));
        paths.dedup_by(|inner, outer| {
            inner.hcl.strip_prefix(&outer.hcl).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        });
        if paths.is_empty() {
            return None;
        }
        let list = paths.iter().map(|path| path.hcl.as_str()).collect::<Vec<_>>().join(", ");
        let wider: String =
            paths.iter().filter_map(|path| path.also_hides.as_ref()).map(|it| format!(" {it}")).collect();
        let text = format!("Add `ignore_changes = [{list}]`{purpose}.{wider}");
        Some(Remedy::new(RemedyKind::ConfigurationChange, text, Some(Fix::IgnoreChanges { paths })))
    }
}

fn is_phantom_block(difference: &Difference) -> bool {
    difference.reason == Some(NoiseReason::PhantomBlock)
}
