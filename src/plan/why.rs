//! Puts the cause of a change into words.

use indexmap::IndexSet;

use super::diagnosis::{Diagnosis, quoted};
use super::{Action, Cause, Difference, DifferenceKind, Evidence, Gap, Origin, Verdict};
use crate::value::text::listed;
use crate::value::{Value, display};

/// A lookup's answer is cut here. The JSON form has all of it.
const WIDEST_ANSWER: usize = 120;

impl Diagnosis<'_> {
    pub fn why(&self) -> String {
        let change = self.change;
        match (self.cause, self.partner) {
            (Cause::Renamed, Some(other)) if other.type_name != change.type_name => format!(
                "It is the same object as {}, under another name of its type. The plan would destroy it and make it again.",
                other.address
            ),
            (Cause::Renamed, Some(other)) if change.action == Action::Create => format!(
                "It looks like {} under a new address, so the plan would destroy that and make it again.",
                other.address
            ),
            (Cause::Renamed, Some(other)) => {
                format!("It looks renamed to {}, so the plan would destroy it and make it again there.", other.address)
            }
            (Cause::Removed | Cause::Renamed, _) => self.why_removed().to_owned(),
            (Cause::Added, _) => format!("It is in the {}, and not in the state.", self.code_word()),
            (Cause::Drift, _) if change.action == Action::Create => {
                "The provider no longer finds it under its stored ID, so the plan would create it again.".to_owned()
            }
            (Cause::Tainted, _) if change.has_reason("replace_by_request") => {
                "The plan was made with -replace for it.".to_owned()
            }
            (Cause::Tainted, _) => "It is tainted: its creation ended in an error, or somebody marked it.".to_owned(),
            (Cause::Noise, _) => self.why_noise(),
            _ if change.action == Action::Other => {
                "The plan has an action for it that this statemend does not know.".to_owned()
            }
            _ if change.has_reason("replace_by_triggers") => {
                "Something that its `replace_triggered_by` names will change. The plan does not say what.".to_owned()
            }
            _ if self.deciding(self.cause).next().is_none() => {
                format!("The provider plans to {} it, and the plan does not show why.", change.action)
            }
            _ => self.why_differing(),
        }
    }

    fn verb(&self) -> &'static str {
        if self.change.action == Action::Replace { "replaced" } else { "updated" }
    }

    fn why_removed(&self) -> &'static str {
        match self.change.reason.as_deref().unwrap_or_default() {
            _ if self.change.deposed.is_some() => "It is the old half of a replacement that did not finish.",
            _ if self.change.action == Action::Forget => "It leaves the state, and stays in the tenant.",
            _ if !self.uses_terraform() => "The program no longer declares it.",
            "delete_because_no_resource_config" => "Its block is no longer in the configuration.",
            "delete_because_no_module" => "Its module is no longer in the configuration.",
            "delete_because_count_index" => "Its index is past the block's `count`.",
            "delete_because_each_key" => "Its key is no longer in the block's `for_each`.",
            "delete_because_wrong_repetition" => "Its key does not suit the way that the block repeats now.",
            "delete_because_no_move_target" => "A `moved` block sends it to an address that nothing declares.",
            _ => "The configuration no longer has it, or the plan was made with -destroy.",
        }
    }

    fn why_noise(&self) -> String {
        let of_kind = |kind| quoted(self.deciding(Cause::Noise).filter(|it| it.kind == kind));
        match (of_kind(DifferenceKind::Noise), of_kind(DifferenceKind::Unknown)) {
            (same, _) if !same.is_empty() => {
                format!("It would be {} for {same}, where both sides mean the same.", self.verb())
            }
            _ if self.changes_only_marks() => "No value changes, only which of them are marked sensitive.".to_owned(),
            (_, computed) if computed.is_empty() => {
                "No configured value changes; the provider plans an update for what it computes itself.".to_owned()
            }
            (_, computed) => format!(
                "No configured value changes. The provider plans an update only to compute {computed} again, which no `ignore_changes` stops."
            ),
        }
    }

    /// A sentence for each cause among the differences that decide the action.
    fn why_differing(&self) -> String {
        let (code, mut sentences) = (self.code_word(), Vec::new());
        for cause in self.causes() {
            let paths = self.paths(cause);
            sentences.push(match cause {
                Cause::ChangedValue => format!("The {code} changes {paths}.{}", self.unproved_lookups()),
                Cause::ChangedLookup => self.why_lookup(&paths),
                Cause::Recurring => self.why_recurring(&paths),
                Cause::Drift if cause == self.cause => format!(
                    "Somebody changed {paths} outside the {code}. It would be {} to change that back.",
                    self.verb()
                ),
                Cause::Misread => format!(
                    "The tenant already has the planned {paths}. The provider reads that wrongly or only in part, \
                     unless this plan is out of date or skipped its refresh."
                ),
                Cause::NotConfigured => format!(
                    "The {code} does not set {paths}, so the plan would clear or reset it. The service or the provider \
                     sets, mirrors or implies that value, unless it has just been taken out of the {code}."
                ),
                Cause::StateGap => self.why_gap(),
                Cause::UnknownValue if cause == self.cause => self.why_unknown(&paths),
                _ => continue,
            });
        }
        if self.change.action == Action::Replace && !matches!(self.cause, Cause::UnknownValue | Cause::Drift) {
            sentences.push("That forces a replacement.".to_owned());
        }
        let reverted = quoted(self.differences.iter().filter(|it| it.origin == Origin::Drift));
        if self.cause != Cause::Drift && !reverted.is_empty() {
            sentences.push(format!("The apply would also undo a change to {reverted} made outside the {code}."));
        }
        sentences.join(" ")
    }

    fn why_gap(&self) -> String {
        let sentence = |gap: Gap| {
            let paths = quoted(self.deciding(Cause::StateGap).filter(|it| it.origin == Origin::Gap(gap)));
            (!paths.is_empty()).then(|| match gap {
                Gap::Live => format!("The tenant already has the planned {paths}, and only the state lacks it."),
                Gap::Default => format!("The state lacks {paths}, for which the plan has the provider's default."),
                Gap::Locator => format!("The state lacks {paths}, which only says where the object is."),
                Gap::Unrevealed => format!("The state lacks {paths}, which no read gives it."),
            })
        };
        let sentences = [Gap::Live, Gap::Default, Gap::Locator, Gap::Unrevealed].into_iter().filter_map(sentence);
        let usual = self.is_refreshed.then(|| "An import or a provider upgrade leaves such a gap.".to_owned());
        sentences.chain(usual).collect::<Vec<_>>().join(" ")
    }

    fn why_lookup(&self, paths: &str) -> String {
        let shown = |value: &Value| {
            let text = display(value);
            text.char_indices()
                .nth(WIDEST_ANSWER)
                .map_or_else(|| text.to_string(), |(end, _)| format!("{}…", &text[..end]))
        };
        let answers = self.lookups().into_iter().map(|lookup| {
            let (before, now) = (shown(&lookup.before), shown(&lookup.now));
            format!("{}, whose `{}` was {before} and is now {now}", lookup.address, lookup.attribute)
        });
        format!("A lookup with the same arguments has a new answer: {paths} comes from {}.", listed(answers))
    }

    /// A data source's earlier answer may be lost, or no state be open to give it.
    fn unproved_lookups(&self) -> String {
        let sources: IndexSet<&str> =
            self.deciding(Cause::ChangedValue).flat_map(|it| (self.lookups_at)(&it.path)).collect();
        if sources.is_empty() {
            String::new()
        } else {
            format!(" It uses {}, whose answer may be what changed.", listed(sources))
        }
    }

    fn why_recurring(&self, paths: &str) -> String {
        let since = |it: &Difference| if let Origin::Recurring { since } = it.origin { Some(since) } else { None };
        let since = self.differences.iter().filter_map(since).min().unwrap_or_default();
        format!(
            "The same change to {paths} was pending at serial {since}, and the state has been written since. If that \
             apply included it, the value does not stick: the service drops or rewrites it, or something puts it back."
        )
    }

    fn why_unknown(&self, paths: &str) -> String {
        let roots = listed(self.chain.roots.iter().map(|root| &root.address));
        let origin = match self.chain.links.iter().find(|link| link.change.is_data) {
            _ if roots.is_empty() && !self.uses_terraform() => {
                "The preview does not show what it waits for.".to_owned()
            }
            _ if roots.is_empty() => {
                "No other change in the plan explains that: look for a function such as `timestamp()`.".to_owned()
            }
            Some(read) => format!("The change to {roots} puts off reading {} until then.", read.change.address),
            None if self.really_changes() => {
                format!("It comes from {roots}, which is made anew, so it will most likely change.")
            }
            None => format!("It comes from {roots}, whose provider computes it again on any update."),
        };
        format!("It would be {} because {paths} is not known until the apply. {origin}", self.verb())
    }

    pub fn evidence(&self) -> Option<Evidence> {
        if self.change.has_reason("replace_because_tainted") {
            return Some(self.evidence_of_taint());
        }
        let is_live = |it: &Difference| matches!(it.origin, Origin::Misread | Origin::Gap(Gap::Live));
        let live = quoted(self.differences.iter().filter(|it| is_live(it)));
        if live.is_empty() {
            let text = format!("The tenant could not be read, so it may have this already: {}", self.failure?.message);
            return Some(Evidence { verdict: Verdict::Unchecked, from_tenant: false, text });
        }
        let is_idle = |it: &Difference| {
            is_live(it) || matches!(it.origin, Origin::Noise | Origin::Gap(Gap::Default | Gap::Locator))
        };
        let text = format!("By statemend's own read, the tenant equals the plan in {live}.");
        self.differences.iter().all(is_idle).then_some(Evidence { verdict: Verdict::Needless, from_tenant: true, text })
    }

    /// A tainted object is refreshed like any other, so the plan itself can say whether it is as configured.
    fn evidence_of_taint(&self) -> Evidence {
        let differing = || self.differences.iter().filter(|difference| difference.kind != DifferenceKind::Noise);
        let (paths, known) =
            (quoted(differing()), if self.is_refreshed { "What the provider read" } else { "What is stored" });
        let (verdict, text) = match differing().all(|difference| difference.kind == DifferenceKind::Unknown) {
            _ if paths.is_empty() => (Verdict::Needless, format!("{known} equals what is planned.")),
            true => (Verdict::Unchecked, format!("{known} equals what is planned, but {paths} is unknown.")),
            false => (Verdict::Needed, format!("{known} differs from what is planned in {paths}.")),
        };
        Evidence { verdict, from_tenant: false, text }
    }
}
