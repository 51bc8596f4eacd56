//! What differs between two sides, and what could not be compared.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::hint::Notice;
use crate::state::Address;
use crate::value::text::counted;
use crate::value::{Mask, Maskable, Masked, Path, Value};

/// What "here" is held against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    /// Here is the open state.
    State,
    /// Here is the tenant now, and the other side a snapshot of the same tenant.
    Past,
    /// The snapshot is of another tenant, whose IDs mean nothing here.
    OtherTenant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    OnlyOther,
    Differs,
    OnlyHere,
}

/// The side that the tenant agrees with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Other,
    Here,
    Neither,
}

#[derive(Debug, Clone)]
pub struct Report {
    pub against: Against,
    /// What the two sides are, such as `prod · default · serial 41`.
    pub here: Masked<String>,
    pub other: Masked<String>,
    pub resources: Vec<Masked<Difference>>,
    /// A Terraform state's outputs, under `output.NAME`.
    pub outputs: Vec<Masked<Difference>>,
    /// How many were compared, and differ in nothing that matters.
    pub same: usize,
    pub unread: Masked<Vec<Unread>>,
    pub warnings: Masked<Vec<Notice>>,
    /// Something that should have been compared could not be read.
    pub is_incomplete: bool,
}

#[derive(Debug, Clone)]
pub struct Difference {
    pub address: Option<Address>,
    pub type_name: String,
    pub id: Option<String>,
    pub name: Option<String>,
    pub side: Presence,
    pub is_deposed: bool,
    /// It touches something that guards access. Only a comparison of tenants says so.
    pub is_security: bool,
    /// `None` where the tenant was not read, or cannot tell.
    pub verdict: Option<Verdict>,
    /// A restore that is given no address would take it.
    pub is_restorable: bool,
    pub changes: Vec<ValueDifference>,
    pub unchecked: Vec<Path>,
    /// Why there is no verdict, or what else the reader should know.
    pub remark: Option<Notice>,
    /// Names for the IDs in its changes.
    pub names: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ValueDifference {
    pub subject: Subject,
    pub here: Value,
    pub other: Value,
    pub verdict: Option<Verdict>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Attribute(Path),
    /// A fact about the state's entry, such as its taint.
    Entry(&'static str),
}

/// Something that is called neither equal nor different.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unread {
    /// Types or addresses.
    pub subjects: Vec<String>,
    pub why: Notice,
}

impl Against {
    /// The headings of the two sides' columns.
    pub fn sides(self) -> [&'static str; 2] {
        match self {
            Self::State | Self::OtherTenant => ["here", "other"],
            Self::Past => ["now", "then"],
        }
    }

    pub fn words(self, side: Presence) -> &'static str {
        match (self, side) {
            (Self::Past, Presence::OnlyHere) => "new",
            (Self::Past, Presence::OnlyOther) => "gone",
            (Self::Past, Presence::Differs) => "changed",
            (_, Presence::OnlyHere) => "only here",
            (_, Presence::OnlyOther) => "only other",
            (_, Presence::Differs) => "differs",
        }
    }
}

impl Verdict {
    pub fn words(verdict: Option<Self>) -> &'static str {
        match verdict {
            Some(Self::Here) => "here",
            Some(Self::Other) => "other",
            Some(Self::Neither) => "neither",
            None => "unchecked",
        }
    }
}

impl Report {
    pub fn differences(&self) -> impl Iterator<Item = &Masked<Difference>> {
        self.resources.iter().chain(&self.outputs)
    }

    pub fn restorable_count(&self) -> usize {
        self.resources.iter().filter(|difference| difference.is_restorable).count()
    }

    /// `12 only other, 1 differs, 106 the same; the tenant agrees with other on 12 and here on 1`.
    pub fn summary_line(&self) -> String {
        let count = |is_counted: &dyn Fn(&Difference) -> bool| self.differences().filter(|it| is_counted(it)).count();
        let sides = [Presence::OnlyOther, Presence::Differs, Presence::OnlyHere];
        let sides = sides.map(|side| (count(&|it| it.side == side), self.against.words(side)));
        let mut parts: Vec<String> =
            sides.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}")).collect();
        parts.push(format!("{} the same", self.same));
        let unread: usize = self.unread.iter().map(|unread| unread.subjects.len()).sum();
        let noun = if self.against == Against::State { "resource" } else { "type" };
        parts.extend((unread > 0).then(|| format!("{} not wholly compared", counted(unread, noun))));
        let verdicts = [Verdict::Other, Verdict::Here, Verdict::Neither].map(Some);
        let verdicts = verdicts.map(|verdict| (count(&|it| it.verdict == verdict), Verdict::words(verdict)));
        let agreed = verdicts.iter().filter(|(count, _)| *count > 0).map(|(count, side)| format!("{side} on {count}"));
        match crate::value::text::listed(agreed) {
            none if none.is_empty() => parts.join(", "),
            agreed => format!("{}; the tenant agrees with {agreed}", parts.join(", ")),
        }
    }
}

impl Difference {
    pub fn new(type_name: &str, side: Presence) -> Self {
        Self {
            address: None,
            type_name: type_name.to_owned(),
            id: None,
            name: None,
            side,
            is_deposed: false,
            is_security: false,
            verdict: None,
            is_restorable: false,
            changes: Vec::new(),
            unchecked: Vec::new(),
            remark: None,
            names: BTreeMap::new(),
        }
    }

    /// Its address, or else its type and the best name that it has.
    pub fn title(&self) -> String {
        match (&self.address, self.name.as_ref().or(self.id.as_ref())) {
            (Some(address), _) if self.is_deposed => format!("{address} (deposed)"),
            (Some(address), _) => address.to_string(),
            (None, Some(name)) => format!("{}  {name}", self.type_name),
            (None, None) => self.type_name.clone(),
        }
    }

    /// Which side the tenant agrees with and what shows that, as a sentence.
    pub fn verdict_sentence(&self) -> Option<&'static str> {
        Some(match (self.side, self.verdict?) {
            (Presence::OnlyOther, Verdict::Other) => "The tenant agrees with other: the object exists.",
            (Presence::OnlyOther, _) => "The tenant agrees with here: the object is gone.",
            (Presence::OnlyHere, Verdict::Here) => "The tenant agrees with here: the object exists.",
            (Presence::OnlyHere, _) => "The tenant agrees with other: the object is gone.",
            (Presence::Differs, Verdict::Here) => "The tenant agrees with here.",
            (Presence::Differs, Verdict::Other) => "The tenant agrees with other.",
            (Presence::Differs, Verdict::Neither) => "The tenant agrees with neither as a whole.",
        })
    }
}

impl From<crate::diff::Change> for ValueDifference {
    fn from(change: crate::diff::Change) -> Self {
        Self { subject: Subject::Attribute(change.path), here: change.left, other: change.right, verdict: None }
    }
}

/// An attribute can be named `status` or `provider`, but none has parentheses.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(path) => path.fmt(f),
            Self::Entry(fact) => write!(f, "({fact})"),
        }
    }
}

impl Maskable for Difference {
    fn hide_secrets(&mut self, mask: &Mask) {
        // No `..` here, so that a new field cannot be forgotten.
        let Self {
            address: _,
            type_name: _,
            side: _,
            is_deposed: _,
            is_security: _,
            verdict: _,
            is_restorable: _,
            id,
            name,
            changes,
            unchecked,
            remark,
            names,
        } = self;
        [id, name].into_iter().flatten().chain(names.values_mut()).for_each(|text| text.hide_secrets(mask));
        names.retain(|id, _| *mask.apply(id.clone()) == *id);
        unchecked.hide_secrets(mask);
        remark.hide_secrets(mask);
        for ValueDifference { subject, here, other, verdict: _ } in changes {
            if let Subject::Attribute(path) = subject {
                (*here, *other) = (mask.hide(path, here), mask.hide(path, other));
                path.hide_secrets(mask);
            }
        }
    }
}

impl Maskable for Unread {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.subjects.hide_secrets(mask);
        self.why.hide_secrets(mask);
    }
}
