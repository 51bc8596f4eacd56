//! Words each hint as a key that works just then, or as a way to start statemend.

use super::component::DialogKind;
use super::keys::{
    Action, AdoptAction, BrowseAction, DiffAction, GlobalAction, ImportAction, ProjectAction, RepairAction,
    ReviewAction,
};
use super::text::sentence;
use crate::hint::{Hint, Notice};

/// Where the operator is when they read a hint.
#[derive(Debug, Clone, Default)]
pub struct Place {
    /// From the bottom up. Esc closes one at a time.
    pub dialogs: Vec<DialogKind>,
    pub is_read_only: bool,
}

impl Place {
    /// The place inside a dialog that is about to open.
    pub fn inside(&self, kind: DialogKind) -> Self {
        let mut place = self.clone();
        place.dialogs.push(kind);
        place
    }

    pub fn word(&self, notice: &Notice) -> String {
        sentence(&notice.worded(|hint| self.word_hint(hint)))
    }

    pub fn word_hint(&self, hint: Hint) -> String {
        let restart = |how: &str| format!("Start statemend again {how}.");
        match hint {
            Hint::OpenState => restart("in an initialised project's folder, or with --state"),
            Hint::OpenStateOrDemo => {
                restart("with a state file or a project folder as --state, or as `statemend demo`")
            }
            Hint::OpenOneState => restart("with just one --state"),
            Hint::OpenAsPlan => restart("with that file as --plan"),
            Hint::OpenAsState => restart("with that file as --state"),
            Hint::NameProgram => restart("with --program, which names the program to run"),

            Hint::NameWorkspace => restart("with --workspace, or for Pulumi --stack"),
            Hint::AllowClearBackups => restart("with --clear-backups to allow that in its private folder"),
            Hint::AllowWrites => restart("without --read-only"),
            Hint::GoOnline => restart("without --offline and --snapshot"),
            Hint::ReadEverything => self.on_main(ProjectAction::Reload, "reads everything"),
            Hint::ListAddresses => self.on_main(BrowseAction::Filter, "searches the addresses"),
            Hint::ShowAttributes => self.on_main(DiffAction::CycleUnchanged, "on its row shows every attribute"),
            Hint::ShowDifferences => self.on_main(DiffAction::NextChange, "on its row goes through its differences"),
            Hint::FindUnmanaged => self.on_main(BrowseAction::Filter, "with status:unmanaged finds it"),
            Hint::ListHistory => self.on_main(ProjectAction::History, "lists past writes"),
            Hint::ListStackProblems => self.on_main(BrowseAction::Filter, "with status:broken lists the problems"),
            Hint::ReadViaProvider => self.on_main(ProjectAction::ViaProvider, "reads it through the provider"),

            Hint::CompareCopy if self.dialogs.contains(&DialogKind::Compare) => String::new(),
            Hint::CompareCopy => self.on_main(ProjectAction::Compare, "shows what a copy holds, and can restore it"),
            Hint::RestoreByName => self.on_main(ProjectAction::Compare, "can restore a single entry all the same"),
            Hint::ConfirmLineage => self.on_main(ProjectAction::Compare, "asks again, for the state as it is now"),
            Hint::CompareVersions => restart("with just one --state, and compare it with the other"),

            Hint::Accept => self.repair(RepairAction::Accept, "on its row takes the live value"),
            Hint::RenameKeys => self.repair(RepairAction::RenameKeys, "does that, in place of this accept"),
            Hint::SetValue => match self.in_dialog(DialogKind::Import, ImportAction::SetValue, "gives it a value") {
                Some(words) => words,
                None => self.repair(RepairAction::Set, "on the attribute in the diff gives it a value"),
            },
            Hint::Rebind => self.repair(RepairAction::Rebind, "on its row rebinds it"),
            Hint::RebindOrForget => {
                let effect =
                    format!("on its row rebinds it to its new ID, and {} forgets it", RepairAction::Forget.key());
                self.repair(RepairAction::Rebind, &effect)
            }
            Hint::PickCandidate => self.repair(RepairAction::Rebind, "on its row alone lets you pick the object"),
            Hint::MoveInstead => self.repair(RepairAction::Move, "on that row moves it instead"),
            Hint::ImportViaProvider => self.repair(RepairAction::ImportById, "imports it through the provider"),
            Hint::ChooseProvider => {
                self.repair(RepairAction::Import, "on the unmanaged object imports it with its tenant's provider")
            }
            Hint::Adopt => self.on_main(ProjectAction::Adopt, "searches everything"),
            Hint::AdoptAsBlocks => self.adoption(AdoptAction::Blocks, "writes them there, once this is undone"),
            Hint::LeaveOutPeople => self.adoption(AdoptAction::People, "leaves them out"),
            Hint::MendStack => self.repair(RepairAction::Mend, "mends it; do that first"),
            Hint::SettleStack => self.repair(RepairAction::Mend, "asks the tenant how it ended, once none runs"),
            Hint::NameOrDropPending => {
                "Quit, and run `statemend stack settle` with the object's import ID, or with --drop.".to_owned()
            }
            Hint::DropPending => "Quit, and run `statemend stack settle --drop` to forget the operation.".to_owned(),
            Hint::Unprotect => self.repair(RepairAction::Unprotect, "on its row lifts that, if it really should go"),

            Hint::ConfirmTenant => "If it is the right one, type its name when a repair asks for it.".to_owned(),
            Hint::SaveRepairFile => {
                let effect = "saves a repair file instead";
                self.in_dialog(DialogKind::Import, ImportAction::SaveRepairs, effect)
                    .unwrap_or_else(|| self.in_review(ReviewAction::SaveRepairs, effect))
            }
            Hint::WriteWithCode => self.in_review(ReviewAction::Write, "writes it, unless code edits are turned off"),
            Hint::StateOnly => self.in_review(ReviewAction::ToggleCode, "leaves the configuration alone"),
            Hint::Reload => {
                let effect = "loads it, and replays what is staged";
                self.in_dialog(DialogKind::Review, ReviewAction::Replay, effect)
                    .unwrap_or_else(|| self.on_main(ProjectAction::Reload, effect))
            }
            Hint::Recover if self.is_read_only => restart("without --read-only to finish or undo it"),
            Hint::Recover => self.on_main(ProjectAction::History, "offers to finish it, or to restore what was there"),
        }
    }

    /// A sentence about a key of the main screen.
    pub fn on_main(&self, action: impl Action, effect: &str) -> String {
        after_closing(self.dialogs.len(), action.key(), effect)
    }

    fn repair(&self, action: RepairAction, effect: &str) -> String {
        if self.is_read_only {
            return format!("Without --read-only, {} {effect}.", action.key());
        }
        self.on_main(action, effect)
    }

    fn adoption(&self, action: AdoptAction, effect: &str) -> String {
        let outside = || self.on_main(ProjectAction::Adopt, &format!("opens an adoption, which {effect}"));
        self.in_dialog(DialogKind::Adopt, action, effect).unwrap_or_else(outside)
    }

    /// `None` unless that dialog is open.
    fn in_dialog(&self, kind: DialogKind, action: impl Action, effect: &str) -> Option<String> {
        let above = self.dialogs.iter().rev().position(|open| *open == kind)?;
        Some(after_closing(above, action.key(), effect))
    }

    fn in_review(&self, action: ReviewAction, effect: &str) -> String {
        self.in_dialog(DialogKind::Review, action, effect).unwrap_or_else(|| {
            self.repair(RepairAction::Review, &format!("opens the review, where {} {effect}", action.key()))
        })
    }
}

fn after_closing(dialogs: usize, key: &str, effect: &str) -> String {
    let back = GlobalAction::Back.key();
    match dialogs {
        0 => format!("{key} {effect}."),
        1 => format!("After {back}, {key} {effect}."),
        2 => format!("After {back} twice, {key} {effect}."),
        _ => format!("After {back} {dialogs} times, {key} {effect}."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_names_the_way_from_where_it_is_read() {
        let main = Place::default();
        let review = main.inside(DialogKind::Review);
        let page_over_review = review.inside(DialogKind::Other);
        let save = |place: &Place| place.word_hint(Hint::SaveRepairFile);
        assert_eq!(save(&main), "w opens the review, where o saves a repair file instead.");
        assert_eq!(save(&review), "o saves a repair file instead.");
        assert_eq!(save(&page_over_review), "After Esc, o saves a repair file instead.");
        assert_eq!(page_over_review.word_hint(Hint::ListHistory), "After Esc twice, :history lists past writes.");

        let read_only = Place { is_read_only: true, ..main };
        assert_eq!(read_only.word_hint(Hint::Rebind), "Without --read-only, r on its row rebinds it.");
    }
}
