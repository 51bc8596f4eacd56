//! What planning an operation gives: a repair with its notes, or a refusal.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::diff::IgnoreRule;
use crate::hint::{Hint, Hinted, Notice};
use crate::state::pulumi::StackEdit;
use crate::state::{Address, Edit, EntryChange, NewResource};
use crate::value::text::counted;
use crate::value::{Mask, Maskable, Value};

/// Nothing in it is masked.
#[derive(Clone, Default, PartialEq)]
pub struct Repair {
    /// One line for the whole repair.
    pub summary: String,
    /// For a batch, a line for each resource. The history keeps these.
    pub details: Vec<String>,
    /// The resources that it is about, whether or not their entries change.
    pub subjects: Vec<Address>,
    pub edits: Vec<Edit>,
    pub rules: Vec<RuleEdit>,
    pub notes: IndexSet<Note>,
    /// For each import, the attributes that the tenant does not reveal and that were given the provider's default.
    pub assumed: HashMap<Address, Vec<String>>,
    /// Secrets that the operator typed or that only a response held.
    pub secrets: Vec<String>,
    /// Its texts hold addresses and no values, so they can be shown without first collecting the state's secrets.
    pub shows_only_addresses: bool,
    /// It may be the first write of a project that has no state.
    pub may_start_state: bool,
    /// Found from IDs that the state does not hold yet, which the session's own test cannot see.
    pub doubt: Option<crate::inspect::WrongTenant>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RuleEdit {
    Add(IgnoreRule),
    Remove(IgnoreRule),
}

/// Something that the operator should know before writing. The kinds are in the order in which they are shown.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Note {
    /// A reason to distrust the whole repair.
    Doubt(Notice),
    /// What the next plan will do. An edit to the code may replace it with a better one.
    Forecast(Notice),
    /// Why one resource of a batch was not repaired.
    LeftOut(Notice),
    /// A step that remains for the operator.
    ByHand(Notice),
    Remark(Notice),
}

/// Why an operation cannot be done. Each repair has an enum of its own reasons, and they all convert to this.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal(pub Notice);

impl Repair {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// Summarises the lines of a batch. One line stands for itself, and several become `VERB N resources`.
    pub fn of_lines(verb: &str, mut lines: Vec<String>) -> Self {
        match lines.len() {
            1 => Self::new(lines.remove(0)),
            count => Self { details: lines, ..Self::new(format!("{verb} {}", counted(count, "resource"))) },
        }
    }

    /// The repair for resources that need none. `is` and `are` complete the sentence for one and for several.
    pub fn unneeded(addresses: &[impl std::fmt::Display], is: &str, are: &str) -> Self {
        Self::new(match addresses {
            [only] => format!("{only} {is}"),
            several => format!("{} {are}", counted(several.len(), "resource")),
        })
    }

    pub fn with(mut self, note: Note) -> Self {
        self.notes.insert(note);
        self
    }

    pub fn new_resources(&self) -> impl Iterator<Item = &NewResource> {
        self.edits.iter().filter_map(|edit| match edit {
            Edit::Insert(new) | Edit::Stack(StackEdit::Adopt(new)) => Some(&**new),
            _ => None,
        })
    }

    pub fn restores(&self) -> bool {
        self.edits.iter().any(|edit| matches!(edit, Edit::Restore(_)))
    }

    /// Whether it stores any value, as opposed to moving or dropping entries.
    pub fn sets_values(&self) -> bool {
        self.edits.iter().any(super::validate::sets_values)
    }

    /// As [`Self::set_changed`], where `new` may also have more or fewer top-level attributes than `old`.
    pub fn reshape(&mut self, address: &Address, old: &Value, new: &Value) {
        let only_in = |side: &Value, other: &Value| -> Vec<String> {
            side.as_object()
                .into_iter()
                .flat_map(|it| it.keys())
                .filter(|it| other.get(it).is_none())
                .cloned()
                .collect()
        };
        let added = only_in(new, old).into_iter().map(EntryChange::Add);
        let changes = added.chain(only_in(old, new).into_iter().map(EntryChange::Unset));
        self.edits.extend(changes.map(|change| Edit::Entry { address: address.clone(), change }));
        self.set_changed(address, old, new);
    }

    /// Adds an edit for each top-level attribute in which `new` differs from `old`.
    pub fn set_changed(&mut self, address: &Address, old: &Value, new: &Value) {
        for (name, value) in new.as_object().into_iter().flatten() {
            if old.get(name) != Some(value) {
                self.edits.push(Edit::Set { address: address.clone(), attribute: name.clone(), value: value.clone() });
            }
        }
    }
}

impl Note {
    pub fn forecast(text: impl Into<Notice>) -> Self {
        Self::Forecast(text.into())
    }

    pub fn by_hand(text: impl Into<Notice>) -> Self {
        Self::ByHand(text.into())
    }

    pub fn remark(text: impl Into<Notice>) -> Self {
        Self::Remark(text.into())
    }

    pub fn notice(&self) -> &Notice {
        let (Self::Doubt(it) | Self::Forecast(it) | Self::LeftOut(it) | Self::ByHand(it) | Self::Remark(it)) = self;
        it
    }

    pub fn rank(&self) -> u8 {
        match self {
            Self::Doubt(_) => 0,
            Self::Forecast(_) => 1,
            Self::LeftOut(_) => 2,
            Self::ByHand(_) => 3,
            Self::Remark(_) => 4,
        }
    }

    /// As a whole sentence, with its hint in a front's own words.
    pub fn worded<W: AsRef<str>>(&self, word: impl FnOnce(Hint) -> W) -> String {
        let lead = if matches!(self, Self::LeftOut(_)) { "Left out: " } else { "" };
        let text = self.notice().worded(word);
        let end = if text.ends_with(['.', '?']) { "" } else { "." };
        format!("{lead}{text}{end}")
    }
}

impl Maskable for Note {
    fn hide_secrets(&mut self, mask: &Mask) {
        let (Self::Doubt(it) | Self::Forecast(it) | Self::LeftOut(it) | Self::ByHand(it) | Self::Remark(it)) = self;
        it.hide_secrets(mask);
    }
}

impl<E: Hinted> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.notice())
    }
}

/// "it" for one resource, and "them" for several.
pub(super) fn it_or_them(count: usize) -> &'static str {
    if count == 1 { "it" } else { "them" }
}
