//! Leaving a change for the project's own tool to undo. statemend never changes a tenant, so it gives the command.

use crate::inspect::{FindingView, Status};
use crate::state::Address;
use crate::value::text::shell_word;
use crate::value::{Mask, Maskable};

/// How to apply a part of one project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Applier {
    /// Variables for its environment, as names and values.
    pub environment: Vec<(&'static str, String)>,
    /// The program and its arguments, up to the targets.
    pub words: Vec<String>,
    /// The word among those that applies, and the one that would only plan.
    pub verbs: [&'static str; 2],
    /// The option that names a target, with its `=`.
    pub target_option: &'static str,
}

impl Applier {
    /// As [`Applier::command`], but it only plans.
    pub fn plan_command<'a>(&self, addresses: impl IntoIterator<Item = &'a Address>) -> String {
        let [applying, planning] = self.verbs;
        let words = self.words.iter().map(|word| if word == applying { planning } else { word }.to_owned());
        Self { words: words.collect(), ..self.clone() }.command(addresses)
    }

    /// For a shell in the folder where statemend was started. The tool shows its plan and asks before it acts.
    pub fn command<'a>(&self, addresses: impl IntoIterator<Item = &'a Address>) -> String {
        let quoted = |word: &String| match word.split_once('=') {
            Some((option, value)) if option.starts_with('-') => format!("{option}={}", shell_word(value)),
            _ => shell_word(word),
        };
        let environment = self.environment.iter().map(|(name, value)| format!("{name}={}", shell_word(value)));
        let targets = addresses.into_iter().map(|address| format!("{}{}", self.target_option, shell_word(address)));
        environment.chain(self.words.iter().map(quoted)).chain(targets).collect::<Vec<_>>().join(" ")
    }
}

impl Maskable for Applier {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.words.hide_secrets(mask);
    }
}

/// Why an apply would not put the object back as the state has it.
pub fn why_no_revert(finding: &FindingView) -> Option<&'static str> {
    let drift = || finding.changes.iter().filter(|change| change.is_drift());
    let seen = drift().filter(|change| !finding.is_unrefreshed(change)).count();
    match finding.status {
        _ if finding.tainted => Some("It is tainted, so an apply would replace it. Untaint it first."),
        _ if finding.follows_from.is_some() => Some("It follows from a lost object. Decide on that first."),
        Status::IdChanged => Some("An apply would create it a second time. Rebind it first."),
        Status::Unmanaged => Some("No state holds it, so no apply will touch it. Remove it in the console."),
        Status::Missing if finding.fails_every_plan() => Some("Every plan fails on this entry. Forget it first."),
        Status::Missing => None,
        Status::Drifted if seen == 0 => {
            Some("The provider never sees this change, so no apply will undo it. Undo it in the console.")
        }
        Status::Drifted if seen <= finding.forecast.kept => {
            Some("The code does not oppose this change, so no apply will undo it.")
        }
        Status::Drifted => None,
        Status::InSync | Status::Unreadable | Status::Unsupported => Some("It has no change to revert."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_address_back_as_it_is() {
        let applier = Applier {
            environment: vec![("TF_WORKSPACE", "prod".to_owned())],
            words: ["tofu", "-chdir=my roots/a", "apply"].map(String::from).into(),
            verbs: ["apply", "plan"],
            target_option: "-target=",
        };
        let address = r#"okta_group.team["it's $(id)"]"#;
        let command = applier.command(&[address.into()]);
        let wanted = ["TF_WORKSPACE=prod", "tofu", "-chdir=my roots/a", "apply", &format!("-target={address}")];
        assert_eq!(shlex::split(&command).unwrap(), wanted);
        assert!(command.starts_with("TF_WORKSPACE=prod tofu -chdir="), "{command}");
    }
}
