//! A Markdown page that can be cut to the size of one comment, keeping what matters most.

use indexmap::IndexMap;

/// GitHub takes 65,536 characters in a comment. The rest is left for a pipeline's own lines.
pub const COMMENT_BYTES: usize = 60_000;
/// Kept free for saying what was left out.
const CLOSING_BYTES: usize = 1_000;
/// In a page that is cut, so that one huge difference cannot crowd out the others.
const MAX_PART_BYTES: usize = 4_000;
/// So many parts under each heading are kept before any further ones under another.
const FIRST_PARTS: usize = 10;

#[derive(Default)]
pub struct Page {
    parts: Vec<Part>,
}

struct Part {
    heading: &'static str,
    sort: &'static str,
    is_urgent: bool,
    text: String,
}

impl Page {
    /// Add the worst first. `heading` is written once before a run of parts that have the same. `sort` is the word
    /// under which the part is counted if it is left out.
    pub fn add(&mut self, heading: &'static str, sort: &'static str, is_urgent: bool, text: String) {
        self.parts.push(Part { heading, sort, is_urgent, text });
    }

    pub fn whole(&self) -> String {
        written(self.parts.iter())
    }

    /// `remedy` says how to see the rest.
    pub fn within(mut self, most_bytes: usize, remedy: &str) -> String {
        let whole = self.whole();
        if whole.len() <= most_bytes {
            return whole;
        }
        self.parts.iter_mut().for_each(|part| shorten(&mut part.text));
        let runs = self.parts.chunk_by(|one, other| one.heading == other.heading);
        let is_late = runs.flat_map(|run| (0..run.len()).map(|at| at >= FIRST_PARTS));
        let mut order: Vec<(usize, bool)> = is_late.enumerate().collect();
        order.sort_by_key(|(at, is_late)| (!self.parts[*at].is_urgent, *is_late));

        let (mut room, mut is_kept) = (most_bytes.saturating_sub(CLOSING_BYTES), vec![false; self.parts.len()]);
        for (at, _) in order {
            let Some(left) = room.checked_sub(self.parts[at].heading.len() + self.parts[at].text.len()) else { break };
            (room, is_kept[at]) = (left, true);
        }
        let mut left_out: IndexMap<&str, usize> = IndexMap::new();
        for (part, _) in self.parts.iter().zip(&is_kept).filter(|(_, is_kept)| !**is_kept) {
            *left_out.entry(part.sort).or_default() += 1;
        }
        let counts: Vec<String> = left_out.iter().map(|(sort, count)| format!("{count} {sort}")).collect();
        let counts = if counts.is_empty() { "some lines".to_owned() } else { counts.join(", ") };
        let kept = self.parts.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept).map(|(part, _)| part);
        written(kept) + &format!("\n> **Left out to fit one comment: {counts}.** {remedy}\n")
    }
}

fn written<'p>(parts: impl Iterator<Item = &'p Part>) -> String {
    let (mut page, mut heading) = (String::new(), "");
    for part in parts {
        if std::mem::replace(&mut heading, part.heading) != part.heading {
            page += part.heading;
        }
        page += &part.text;
    }
    page
}

/// Only whole lines go, since half a code span would turn a tenant's text into markup.
fn shorten(text: &mut String) {
    if text.len() <= MAX_PART_BYTES {
        return;
    }
    let (mut kept, mut dropped) = (String::new(), 0);
    for line in text.split_inclusive('\n') {
        if kept.len() + line.len() <= MAX_PART_BYTES { kept += line } else { dropped += 1 }
    }
    *text = format!("{kept}\n_{} left out here._\n\n", crate::value::text::counted(dropped, "line"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_urgent_and_the_start_of_each_list_outlast_the_rest() {
        let mut page = Page::default();
        page.add("", "drifted", false, format!("huge\n{}\nafter\n", "x".repeat(100_000)));
        (0..5_000).for_each(|number| page.add("", "drifted", false, format!("change number {number}\n")));
        (0..20).for_each(|number| page.add("# Unmanaged\n", "unmanaged", number == 19, format!("object {number}\n")));
        let text = page.within(COMMENT_BYTES, "See all.");
        assert!(text.len() <= COMMENT_BYTES && text.len() > COMMENT_BYTES - 2 * CLOSING_BYTES);
        assert!(text.starts_with("huge\nafter\n\n_1 line left out here._"));
        assert!(text.contains("# Unmanaged\nobject 0\n") && text.contains("object 9\nobject 19\n"));
        let drifted = 5_000 - text.matches("change number").count();
        assert!(text.ends_with(&format!("one comment: {drifted} drifted, 9 unmanaged.** See all.\n")));
    }
}
