//! What the next plan will do about drift. It is a claim, so it goes only as far as the catalog and the code show.

use super::FindingView;
use crate::diff::ChangeKind;
use crate::value::Path;
use crate::value::text::{counted, listed};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Forecast {
    /// How many drifted values the code agrees with, ignores or cannot set.
    pub kept: usize,
    /// The refresh misses drift that an update would undo, once the state shows it.
    pub can_be_restored: bool,
    /// For a tainted resource, the configured values that are not live.
    pub not_live: Vec<Path>,
}

impl FindingView {
    pub(super) fn advice_on_drift(&self) -> String {
        let (plan, code) = (self.dialect.plan_word(), self.dialect.conventions().code_word);
        let (all, kept) = (self.count(ChangeKind::Drift), self.forecast.kept);
        let missed = self.changes.iter().filter(|change| self.is_unrefreshed(change)).count();
        let outlook = match all.saturating_sub(missed + kept) {
            0 if missed == 0 => format!("The {code} does not oppose that, so only the state is behind."),
            0 => format!("No {plan} will change it back."),
            undone if undone == all => {
                format!("The next {plan} would change it back, unless the configuration changes too.")
            }
            undone => {
                format!("The next {plan} would undo only {undone} of them, unless the configuration changes too.")
            }
        };
        let restoring = match self.forecast.can_be_restored {
            true => format!(" Accept it in the state only, and the next {plan} restores what the refresh misses."),
            false => String::new(),
        };
        format!("{} changed in the tenant. {outlook}{restoring}", counted(all, "value"))
    }

    /// `None` if every configured value is live, or the code is not known.
    pub(super) fn advice_on_unmet_code(&self) -> Option<String> {
        let paths = listed(self.forecast.not_live.iter().map(|path| format!("`{path}`")));
        (!paths.is_empty()).then(|| {
            format!("The configured {paths} is not live, so its creation did not finish. Untainted, it would be updated for that.")
        })
    }
}
