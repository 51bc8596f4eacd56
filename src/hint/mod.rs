//! Next steps that statemend itself offers.
//!
//! The core never names a flag, a command or a key. It gives a [`Hint`], and each front words it in its own terms.
//! A next step that is the same in both fronts, such as running `terraform init`, is simply part of the text.

use std::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hint {
    // How statemend was started.
    OpenState,
    OpenStateOrDemo,
    OpenOneState,
    OpenAsPlan,
    OpenAsState,
    NameProgram,
    NameWorkspace,
    AllowClearBackups,
    AllowWrites,
    GoOnline,
    ReadEverything,

    // Looking things up.
    ListAddresses,
    ShowAttributes,
    ShowDifferences,
    FindUnmanaged,
    ListHistory,
    ListStackProblems,
    ReadViaProvider,
    CompareCopy,
    CompareVersions,

    // Other repairs.
    Accept,
    RenameKeys,
    SetValue,
    Rebind,
    RebindOrForget,
    PickCandidate,
    MoveInstead,
    RestoreByName,
    ImportViaProvider,
    ChooseProvider,
    Adopt,
    AdoptAsBlocks,
    LeaveOutPeople,
    MendStack,
    SettleStack,
    NameOrDropPending,
    DropPending,
    Unprotect,

    // Ending a repair.
    ConfirmTenant,
    ConfirmLineage,
    SaveRepairFile,
    WriteWithCode,
    StateOnly,
    Reload,
    Recover,
}

/// An error that may have a next step within statemend. Its own text gives only the cause.
pub trait Hinted: Error {
    fn hint(&self) -> Option<Hint>;

    fn notice(&self) -> Notice {
        Notice { text: self.to_string(), hint: self.hint() }
    }
}

/// Something to tell the operator, with what they can do about it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Notice {
    pub text: String,
    pub hint: Option<Hint>,
}

impl Notice {
    pub fn new(text: impl Into<String>, hint: Hint) -> Self {
        Self { text: text.into(), hint: Some(hint) }
    }

    /// The text, followed by the hint as a front words it.
    pub fn worded<W: AsRef<str>>(&self, word: impl FnOnce(Hint) -> W) -> String {
        let next_step = self.hint.map(word);
        let next_step = next_step.as_ref().map_or("", W::as_ref);
        if next_step.is_empty() {
            return self.text.clone();
        }
        let separator = if self.text.contains('\n') {
            "\n"
        } else if self.text.ends_with(['.', '?']) {
            " "
        } else {
            ". "
        };
        format!("{}{separator}{next_step}", self.text)
    }
}

impl From<String> for Notice {
    fn from(text: String) -> Self {
        Self { text, hint: None }
    }
}

impl From<&str> for Notice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
