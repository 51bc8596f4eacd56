//! Works out the remedies for each cause, and the ways round a dangerous change.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::RemedyKind::{Apply, ConfigurationChange, ConsoleChange, ProviderUpgrade, StateRepair};
use super::diagnosis::{Diagnosis, quoted};
use super::explain::Chain;
use super::questions::parent;
use super::{
    Action, Cause, Difference, DifferenceKind, Fix, Gap, IgnorePath, Lookup, NoiseReason, Origin, Remedy,
    ResourceChange, unknown,
};
use crate::catalog::{Attribute, Kind};
use crate::code::pulumi::ignore_paths;
use crate::value::text::shell_word;
use crate::value::{MASK, Path, Pattern, Value, is_empty};

const IF_APPLIED: &str = "If this was applied before and came back,";

impl Diagnosis<'_> {
    pub fn remedies(&self) -> Vec<Remedy> {
        let change = self.change;
        match (self.cause, self.partner) {
            (Cause::Tainted, _) if change.has_reason("replace_because_tainted") => self.for_taint(),
            (Cause::Renamed, Some(other)) if change.action == Action::Create => self.for_rename(other, change),
            (Cause::Renamed, Some(other)) => self.for_rename(change, other),
            (Cause::Drift, _) if change.action == Action::Create => vec![
                Remedy::new(Apply, "Apply the plan, if it is really gone and should be back.", None),
                by_hand(format!("Remove it from the {}, if it should stay gone.", self.code_word())),
            ],
            (Cause::Noise, _) => self.for_noise(),
            (Cause::Tainted | Cause::Renamed | Cause::Added | Cause::Removed, _) => Vec::new(),
            _ => {
                let mut remedies: Vec<Remedy> = self.causes().flat_map(|cause| self.for_cause(cause)).collect();
                let reverted = self.differences.iter().filter(|it| it.origin == Origin::Drift);
                if self.deciding(Cause::Drift).next().is_none() {
                    remedies.extend(self.keep_live(reverted, "Keep what was changed outside:"));
                }
                remedies
            }
        }
    }

    fn for_cause(&self, cause: Cause) -> Vec<Remedy> {
        let (deciding, is_replaced) = (self.deciding(cause), self.change.action == Action::Replace);
        let ignore = |lead: &str| self.ignore_changes(deciding.clone(), lead);
        let remedies = match cause {
            Cause::UnknownValue if cause == self.cause => return self.for_unknown(),
            Cause::StateGap => vec![Some(self.fill()), ignore("If a refresh empties it again,")],
            Cause::Misread => vec![
                Some(Remedy::new(
                    ProviderUpgrade,
                    "Try a newer provider. No state repair lasts, since each refresh reads it again.",
                    None,
                )),
                ignore("Until then,"),
            ],
            Cause::NotConfigured => vec![
                self.keep_live(deciding.clone(), "Pin the live value:"),
                ignore("To leave it to the service,"),
                Some(Remedy::new(Apply, "Apply the plan, if it was taken out on purpose.", None)),
            ],
            Cause::ChangedLookup => {
                let apply = Remedy::new(Apply, "Apply the plan, if the new answer is the right one.", None);
                return self.lookups().into_iter().flat_map(pin_lookup).chain([apply]).collect();
            }
            Cause::Recurring => {
                vec![self.keep_live(deciding.clone(), "Take the live value:"), ignore("To leave it to the service,")]
            }
            Cause::Drift => vec![
                self.keep_live(deciding.clone(), "Keep the live value:"),
                ignore("To leave it to the console from now on,"),
                Some(Remedy::new(Apply, "Apply the plan, and let it revert.", None)),
                is_replaced.then(|| {
                    Remedy::new(ConsoleChange, "Change it back in the console, which spares the replacement.", None)
                }),
            ],
            Cause::ChangedValue if is_replaced => vec![
                self.fill_if_imported(),
                self.keep_live(deciding.clone(), "If the new value is not worth a replacement, or never sticks,"),
                ignore("To keep the object and use the new value only for a later one,"),
            ],
            Cause::ChangedValue => vec![self.keep_live(deciding.clone(), IF_APPLIED), ignore(IF_APPLIED)],
            _ => Vec::new(),
        };
        remedies.into_iter().flatten().collect()
    }

    /// What spares an object whose delete or replacement has dangers.
    pub fn ways_round(&self) -> Vec<Remedy> {
        let change = self.change;
        match (change.action, self.cause) {
            (Action::Delete, Cause::Removed) if change.deposed.is_none() => {
                vec![Remedy::new(StateRepair, "To keep the object and stop managing it, forget it.", Some(Fix::Forget))]
            }
            (Action::Replace, Cause::Tainted | Cause::UnknownValue) => Vec::new(),
            (Action::Replace, _) => self.change_in_console().into_iter().chain([self.prevent_destroy()]).collect(),
            _ => Vec::new(),
        }
    }

    /// Often it is only the provider that cannot change a value in place. A locator or an immutable value is different.
    fn change_in_console(&self) -> Option<Remedy> {
        let known = self.change.resource_type?;
        let wanted = || {
            [Cause::ChangedValue, Cause::ChangedLookup, Cause::NotConfigured]
                .into_iter()
                .flat_map(|it| self.deciding(it))
        };
        let along = || wanted().flat_map(|difference| known.attributes.along(&difference.path));
        let locates = |it: &Difference| known.locating.iter().any(|name| name == it.path.attribute());
        if wanted().next().is_none() || wanted().any(locates) || along().any(|it| it.immutable || it.unread.is_some()) {
            return None;
        }
        let then = match wanted().any(|it| known.attributes.is_unrefreshed(&it.path)) || !self.is_refreshed {
            true => "explain the plan again, which will offer to store it",
            false => "plan again: the provider reads the new value, and has nothing to replace",
        };
        let text = format!(
            "If the console lets you change {} on the existing object, do it there and {then}.",
            quoted(wanted())
        );
        Some(Remedy::new(ConsoleChange, text, None))
    }

    fn for_taint(&self) -> Vec<Remedy> {
        let text = "Untaint it, if its creation did finish. The next plan then changes only what differs.";
        let untaint = Remedy::new(StateRepair, text, Some(Fix::Untaint));
        let unmet =
            self.differences.iter().filter(|it| matches!(it.kind, DifferenceKind::Change | DifferenceKind::Revert));
        let paths = quoted(unmet.clone());
        if paths.is_empty() {
            return vec![untaint];
        }
        let console = format!(
            "Give {paths} the configured value in the console, and then untaint it. An update may fail as the create did."
        );
        let upgrade = format!("Try a newer provider, if this one fails to send {paths}.");
        let mut remedies =
            vec![Remedy::new(ConsoleChange, console, None), Remedy::new(ProviderUpgrade, upgrade, None), untaint];
        remedies.extend(self.keep_live(unmet, "If the live value will do, untaint it and"));
        remedies
    }

    fn for_rename(&self, old: &ResourceChange, new: &ResourceChange) -> Vec<Remedy> {
        let (from, to) = (old.address.to_string(), new.address.to_string());
        let declared = match self.uses_terraform() {
            false => Some(by_hand(format!("Give {to} the option `aliases: [{}]`.", Value::from(from.as_str())))),
            // A `moved` block crosses types only where the provider has code for that.
            true if old.type_name != new.type_name => None,
            true => {
                let block = Fix::MovedBlock { from: from.clone(), to: to.clone() };
                Some(Remedy::new(ConfigurationChange, format!("Add a `moved` block from {from} to {to}."), Some(block)))
            }
        };
        let moved = Remedy::new(StateRepair, format!("Move {from} to {to}."), Some(Fix::Move { from, to }));
        declared.into_iter().chain([moved]).collect()
    }

    fn for_noise(&self) -> Vec<Remedy> {
        if self.changes_only_marks() {
            let text = "Apply it once. That only records the marks in the state, and sends nothing to the provider.";
            return vec![Remedy::new(Apply, text, None)];
        }
        let noise = self.deciding(Cause::Noise).filter(|it| it.kind == DifferenceKind::Noise);
        let mut remedies = Vec::from_iter(self.keep_live(noise.clone(), "Pin the live form:"));
        remedies.extend(self.ignore_changes(noise.clone(), "To leave it to the service,"));
        let is_providers_doing = |it: &Difference| {
            matches!(it.reason, Some(NoiseReason::PhantomBlock | NoiseReason::Diff(crate::diff::Reason::Implied)))
        };
        if noise.clone().next().is_none() || noise.clone().any(is_providers_doing) {
            let text = "Try a newer provider. No state repair helps, since the provider plans this by itself.";
            remedies.push(Remedy::new(ProviderUpgrade, text, None));
        }
        remedies
    }

    fn for_unknown(&self) -> Vec<Remedy> {
        let Chain { links, roots, root_cause } = self.chain;
        let mut remedies = Vec::new();
        if let Some(root) = roots.iter().find(|root| root.has_reason("replace_because_tainted")) {
            let text = format!("Untaint {}, if it is sound, and this goes with it.", root.address);
            remedies.push(Remedy::new(StateRepair, text, None));
        } else if let (
            [root],
            Some(
                cause @ (Cause::StateGap
                | Cause::Misread
                | Cause::NotConfigured
                | Cause::Recurring
                | Cause::Renamed
                | Cause::Noise),
            ),
        ) = (&roots[..], root_cause)
        {
            let kind = if *cause == Cause::StateGap { StateRepair } else { ConfigurationChange };
            remedies.push(Remedy::new(
                kind,
                format!("End the change to {} ({cause}), and this goes with it.", root.address),
                None,
            ));
        }
        if !self.really_changes() {
            if !roots.is_empty() {
                let text = format!("Apply the root alone, then plan again: `{}`.", self.targeted_apply(roots));
                remedies.push(Remedy::new(Apply, text, None));
            }
            remedies.extend(
                self.ignore_changes(self.deciding(Cause::UnknownValue), "If a real change there may go unnoticed,"),
            );
        }
        if let Some(depends_on) = links.iter().flat_map(|link| &link.through).find(|hop| hop.is_depends_on())
            && let Some(read) = links.iter().rfind(|link| link.change.is_data)
        {
            remedies.push(by_hand(format!(
                "Drop the {depends_on} that makes {} wait, if what it reads does not depend on that change.",
                read.change.address
            )));
        }
        remedies.extend(self.change.destroys.then(|| self.prevent_destroy()));
        remedies
    }

    fn targeted_apply(&self, roots: &[&ResourceChange]) -> String {
        let target = |root: &&ResourceChange| match self.uses_terraform() {
            true => format!(" -target='{}'", root.address.replace('\'', r"'\''")),
            false => format!(" --target {}", shell_word(&root.address)),
        };
        let command = if self.uses_terraform() { format!("{} apply", self.program) } else { "pulumi up".to_owned() };
        command + &roots.iter().map(target).collect::<String>()
    }

    fn prevent_destroy(&self) -> Remedy {
        let guard = if self.uses_terraform() { "prevent_destroy" } else { "protect: true" };
        let text = format!("Add `{guard}`. It only guards: a plan that would replace it then fails instead.");
        Remedy::new(ConfigurationChange, text, Some(Fix::PreventDestroy))
    }

    /// Stores the planned value of every gap, whether or not that gap decides the action.
    fn fill(&self) -> Remedy {
        let gaps = self.differences.iter().filter(|it| it.origin.cause() == Cause::StateGap);
        let unproved = quoted(gaps.clone().filter(|it| it.origin == Origin::Gap(Gap::Unrevealed)));
        let mut text = format!("Fill in {} in the state, as planned.", quoted(gaps.clone()));
        if self.change.action == Action::Replace && self.causes().all(|it| matches!(it, Cause::StateGap)) {
            text += " That ends the replacement.";
        }
        if !unproved.is_empty() {
            text +=
                &format!(" Do so only if the object already has that {unproved}, since no apply will then send it.");
        }
        if self.change.is_import {
            return Remedy::new(StateRepair, format!("Import it into the state first, and then: {text}"), None);
        }
        Remedy::new(StateRepair, text, Some(Fix::Fill { paths: gaps.map(|it| it.path.clone()).collect() }))
    }

    /// Where nothing says what the provider reads, a stored null may be a gap as well as a value that was never set.
    fn fill_if_imported(&self) -> Option<Remedy> {
        let deciding = self.deciding(Cause::ChangedValue);
        let is_blank = |it: &Difference| it.live.is_null() && it.path.steps().len() == 1;
        (self.change.resource_type.is_none() && deciding.clone().all(is_blank)).then(|| {
            let text = format!(
                "If it was imported and already has this {}, fill that in in the state.",
                quoted(deciding.clone())
            );
            Remedy::new(StateRepair, text, Some(Fix::Fill { paths: deciding.map(|it| it.path.clone()).collect() }))
        })
    }

    /// Writes the live values into the code. The text does not repeat them, since the differences show them.
    fn keep_live<'d>(&self, differences: impl Iterator<Item = &'d Difference>, lead: &str) -> Option<Remedy> {
        let can_be_written =
            |it: &&Difference| it.reason != Some(NoiseReason::PhantomBlock) && !it.live.to_string().contains(MASK);
        let kept: Vec<&Difference> = differences.filter(can_be_written).collect();
        let (paths, code) = (quoted(kept.iter().copied()), self.code_word());
        let text = match kept.iter().all(|it| is_empty(&it.live) && it.place() == it.path) {
            _ if kept.is_empty() => return None,
            true => format!("{lead} drop {paths} from the {code}."),
            false => format!("{lead} write {paths} in the {code} exactly as it is live."),
        };
        let attributes: BTreeSet<String> = kept.iter().map(|it| it.path.attribute().to_owned()).collect();
        let paths = kept.iter().map(|it| it.path.clone()).collect();
        Some(Remedy::new(
            ConfigurationChange,
            text,
            Some(Fix::KeepLive { attributes: attributes.into_iter().collect(), paths }),
        ))
    }

    /// A plan cannot give an index into a set, so a path that forces a replacement leads only through lists.
    fn is_proved_ignorable(&self, path: &Path, sides: [&Value; 2]) -> bool {
        let is_block = |it: &Attribute| !matches!(it.kind, Kind::Map | Kind::Json) && !it.computed;
        let described =
            self.change.catalog_attributes().map_or(0, |all| all.along(path).filter(|it| is_block(it)).count());
        self.change.replace_paths.contains(path)
            && described == path.steps().len()
            && sides.iter().all(|side| parent(path).get(side).is_some_and(|holder| holder.is_object()))
    }

    fn ignore_changes<'d>(&self, differences: impl Iterator<Item = &'d Difference>, lead: &str) -> Option<Remedy> {
        let places: IndexSet<_> = differences.map(|it| (it.place(), it.place() != it.path)).collect();
        if !self.uses_terraform() {
            let paths = places.iter().flat_map(|(path, _)| ignore_paths(&Pattern::from(path), &self.change.before));
            let paths: Vec<Value> = paths.collect::<IndexSet<_>>().into_iter().map(Value::from).collect();
            return (!paths.is_empty())
                .then(|| by_hand(format!("{lead} add the option `ignoreChanges: {}`.", Value::from(paths))));
        }
        let planned = unknown::filled_from(self.change, &self.change.before);
        let mut paths: Vec<IgnorePath> = Vec::new();
        for (path, is_resized) in places {
            let sides = [&self.change.before, &planned];
            if self.is_proved_ignorable(&path, sides) {
                paths.push(IgnorePath { hcl: path.to_string(), also_hides: None });
                continue;
            }
            for mut found in self.types.ignorable(&Pattern::from(&path), &sides, self.is_configured).ok()? {
                if is_resized && found.also_hides.is_none() {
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
        let text = format!("{lead} add `ignore_changes = [{list}]`.{wider}");
        Some(Remedy::new(ConfigurationChange, text, Some(Fix::IgnoreChanges { paths })))
    }
}

fn by_hand(text: String) -> Remedy {
    Remedy::new(ConfigurationChange, text, None)
}

fn pin_lookup(lookup: &Lookup) -> [Remedy; 2] {
    let Lookup { address, attribute, before, .. } = lookup;
    let fix = Fix::PinLookup { source: address.to_string(), attribute: attribute.clone() };
    let text = format!("Pin the lookup: write its earlier answer in place of each use of {address}.{attribute}.");
    [
        Remedy::new(ConfigurationChange, text, (!before.to_string().contains(MASK)).then_some(fix)),
        by_hand(format!(
            "Narrow the arguments of {address}, to an ID if it takes one, so that it finds only what is meant."
        )),
    ]
}
