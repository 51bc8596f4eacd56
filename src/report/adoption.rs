//! What an adoption takes and what it leaves out, in the words that both fronts show.

use indexmap::IndexMap;

use crate::hint::{Hint, Notice};
use crate::value::text::counted;
use crate::value::{Mask, Maskable};

#[derive(Debug, Clone, Default)]
pub struct AdoptionReport {
    /// Each type, with how many objects it has.
    pub taken: Vec<(String, usize)>,
    /// How many of those the code declares already.
    pub declared: usize,
    pub people: usize,
    pub are_people_left_out: bool,
    pub built_in: usize,
    pub left_out: Vec<Omission>,
    /// The types that the tenant did not answer for.
    pub unread: Vec<(String, Notice)>,
    pub never_searched: Vec<(String, Notice)>,
    /// Something could not be read, and not only for want of a right or a feature.
    pub is_incomplete: bool,
    pub doubts: Vec<Notice>,
    pub files: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Omission {
    pub type_name: String,
    pub count: usize,
    pub why: Notice,
}

impl AdoptionReport {
    /// Each heading with its lines. `word` gives a front's own words for a hint.
    pub fn sections<W: AsRef<str>>(&self, word: impl Fn(Hint) -> W) -> Vec<(&'static str, Vec<String>)> {
        let width = self.taken.iter().map(|(_, count)| count.to_string().len()).max().unwrap_or(1);
        let mut taken: Vec<String> =
            self.taken.iter().map(|(name, count)| format!("{count:>width$}  {name}")).collect();
        if self.declared > 0 {
            taken.push(format!("The code already declares {} of them, and they go to its addresses.", self.declared));
        }
        let people = if self.people == 1 { "1 person".to_owned() } else { format!("{} people", self.people) };
        let omitted = |it: &Omission| format!("{} {}: {}", it.count, it.type_name, it.why.worded(&word));
        let mut left_out: Vec<String> = self.left_out.iter().map(omitted).collect();
        match (self.people, self.are_people_left_out) {
            (0, _) => {}
            (_, false) => {
                taken.push(Notice::new(format!("This includes {people}"), Hint::LeaveOutPeople).worded(&word))
            }
            (_, true) => left_out.insert(0, format!("{people}, with their memberships, assignments and roles")),
        }
        if self.built_in > 0 {
            left_out.push(format!("{}, which the service made", counted(self.built_in, "built-in object")));
        }
        // Failures that differ only in the path are told once.
        let mut by_cause: IndexMap<&str, (&Notice, Vec<&str>)> = IndexMap::new();
        for (name, why) in self.unread.iter().chain(&self.never_searched) {
            let cause = why.text.split_once(": ").map_or(why.text.as_str(), |(_, cause)| cause);
            by_cause.entry(cause).or_insert((why, Vec::new())).1.push(name);
        }
        let unsearched =
            by_cause.into_values().map(|(why, names)| format!("{}: {}", names.join(", "), why.worded(&word)));
        let files = (!self.files.is_empty()).then(|| self.files.join(", "));
        let sections = [
            ("Take care", self.doubts.iter().map(|doubt| doubt.worded(&word)).collect()),
            ("Taken", taken),
            ("Files", files.into_iter().collect()),
            ("Left out", left_out),
            ("Not searched", unsearched.collect()),
        ];
        sections.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }
}

impl Maskable for AdoptionReport {
    fn hide_secrets(&mut self, mask: &Mask) {
        let reasons = self.unread.iter_mut().map(|(_, why)| why).chain(self.left_out.iter_mut().map(|it| &mut it.why));
        reasons.chain(&mut self.doubts).for_each(|notice| notice.hide_secrets(mask));
        self.files.hide_secrets(mask);
    }
}
