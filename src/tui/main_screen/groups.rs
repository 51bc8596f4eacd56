//! Sorts the items into the groups of the list: headings, folds of equal changes, and causes with their effects.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::inspect::ProjectId;
use crate::report::Summary;
use crate::triage::{self, Entry, Happening, Topic};
use crate::tui::items::{Category, Item, Items, Traits};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Status,
    Type,
    Module,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Head {
    /// Its members are always shown.
    None,
    Heading(String),
    /// The same thing happened to all members.
    Alike,
    /// The first member is the head, and the rest follow from it.
    Cause,
}

pub struct Group {
    /// Tells it from the others across rearrangements.
    pub name: String,
    pub head: Head,
    /// Positions in the items.
    pub members: Vec<usize>,
    pub is_open: bool,
    digest: OnceCell<Digest>,
}

/// What a frame needs to know of all the members. It is worked out once, as a group can have thousands.
pub struct Digest {
    pub summary: Summary,
    /// See [`samples`].
    pub samples: Vec<usize>,
    /// Whether the members' values changed in just the same way.
    pub has_equal_values: bool,
    pub has_security: bool,
    pub staged: usize,
    pub reverted: usize,
}

impl Group {
    pub fn plain(members: Vec<usize>) -> Self {
        Self::new(String::new(), Head::None, members, true)
    }

    fn new(name: String, head: Head, members: Vec<usize>, is_open: bool) -> Self {
        Self { name, head, members, is_open, digest: OnceCell::new() }
    }

    pub fn items<'i>(&self, items: &'i Items) -> impl Iterator<Item = &'i Item> + Clone {
        self.members.iter().filter_map(|at| items.at(*at))
    }

    pub fn digest(&self, items: &Items) -> &Digest {
        self.digest.get_or_init(|| {
            let traits = items.traits();
            let members = self.members.iter().filter_map(|at| traits.get(*at));
            let mut happenings = self.items(items).map(|item| Happening::of(&item.as_listed));
            Digest {
                summary: members.clone().filter_map(|item| item.counted).collect(),
                samples: samples(&self.members, items),
                has_equal_values: self.head == Head::Alike
                    && happenings.next().is_some_and(|first| happenings.all(|other| other == first)),
                has_security: members.clone().any(|item| item.is_security),
                staged: members.clone().filter(|item| item.is_staged).count(),
                reverted: members.filter(|item| item.is_reverted).count(),
            }
        })
    }
}

/// One item of each sort among these. Whether a key applies to any of them can be told from the samples alone.
pub fn samples(positions: &[usize], items: &Items) -> Vec<usize> {
    if positions.is_empty() {
        return Vec::new();
    }
    let (sorts, mut seen) = (items.sorts(), rustc_hash::FxHashSet::default());
    positions.iter().copied().filter(|at| sorts.get(*at).is_some_and(|sort| seen.insert(sort))).collect()
}

impl Grouping {
    pub fn next(self) -> Self {
        match self {
            Self::Status => Self::Type,
            Self::Type => Self::Module,
            Self::Module => Self::Status,
        }
    }

    pub fn groups(self, items: &Items, scope: Option<ProjectId>) -> Vec<Group> {
        let (all, traits) = (items.all(), items.traits());
        let order = items.order().iter().copied().filter(|at| scope.is_none() || all[*at].is_within(scope));
        let classes = match self {
            Self::Type => items.types(),
            Self::Module => items.modules(),
            Self::Status => {
                let order: Vec<usize> = order.collect();
                let by_category = order.chunk_by(|one, other| traits[*one].category == traits[*other].category);
                return by_category.flat_map(|members| of_category(members, items)).collect();
            }
        };
        let mut members = vec![Vec::new(); classes.names.len()];
        order.for_each(|at| members[classes.of_item[at]].push(at));
        let by_name: BTreeMap<_, _> = classes.names.iter().zip(members).filter(|(_, all)| !all.is_empty()).collect();
        let group = |(name, members): (&String, Vec<usize>)| {
            let pressing = members.iter().filter(|at| traits[**at].category.needs_attention()).count();
            let title = with_remark(format!("{name} {}", members.len()), pressing, "to look at");
            Group::new(name.clone(), Head::Heading(title), members, false)
        };
        by_name.into_iter().map(group).collect()
    }
}

fn of_category(members: &[usize], items: &Items) -> Vec<Group> {
    let traits = items.traits();
    let (name, starts_open) = match traits[members[0]].category {
        Category::Attention => return topics(members, items),
        Category::Unreadable => ("unreadable", true),
        Category::Unread => ("not read yet", true),
        Category::InSync => ("in sync", false),
        Category::Unsupported => ("unsupported", false),
        Category::OneOff => ("one-off actions", false),
        Category::Unmanaged => ("unmanaged", false),
        Category::Exempt => ("unmanaged on purpose", false),
        Category::BuiltIn => ("unmanaged and built in", false),
    };
    let count = |holds: fn(&Traits) -> bool| members.iter().filter(|at| holds(&traits[**at])).count();
    let noisy = count(|it| it.counted.is_some_and(|counted| counted.is_noisy));
    let title = with_remark(format!("{} {name}", members.len()), noisy, "with noise");
    let title = with_remark(title, count(|it| it.is_security), "about security");
    vec![Group::new(name.to_owned(), Head::Heading(title), members.to_vec(), starts_open)]
}

fn topics(members: &[usize], items: &Items) -> Vec<Group> {
    let all = items.all();
    let entries = members.iter().map(|at| &all[*at]).map(|item| Entry {
        finding: &item.as_listed,
        is_security: !item.rank.is_routine,
        rank: item.rank.within_category,
        cause: item.cause.as_ref(),
        likeness: item.likeness.as_deref(),
    });
    let group = |topic: Topic| {
        let positions: Vec<usize> = topic.members().iter().map(|at| members[*at]).collect();
        let first = &all[positions[0]];
        match topic {
            Topic::One(_) => Group::plain(positions),
            Topic::Alike(_) => Group::new(format!("alike {:?}", first.likeness), Head::Alike, positions, false),
            Topic::Caused(_) => {
                Group::new(format!("cause {:?}", first.finding.target()), Head::Cause, positions, false)
            }
        }
    };
    triage::outline(&entries.collect::<Vec<_>>()).into_iter().map(group).collect()
}

fn with_remark(title: String, count: usize, remark: &str) -> String {
    if count > 0 { format!("{title} ({count} {remark})") } else { title }
}
