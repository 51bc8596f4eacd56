//! What a row of the list says, and how the rows in view share their width.

use jiff::Timestamp;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::groups::Group;
use crate::diff::ChangeKind;
use crate::inspect::{CodeKind, Status};
use crate::live::AuditEvent;
use crate::triage::{self, Happening};
use crate::tui::items::{Item, Items, Source};
use crate::tui::text::{BAD, FAINT, LIVE, Line, NEW, PLAIN, STRONG, Span, clipped, padded, shortened, span};
use crate::value::text::{counted, printable};

/// The cursor, the mark, the security sign and the arrow.
pub const GUTTER: usize = 5;
const GAP: usize = 2;
const MAX_AUTHOR_WIDTH: usize = 24;
/// What each column keeps however narrow the list is, if it needs that much.
const LEAST_KIND: usize = 10;
const LEAST_AUTHOR: usize = 9;
/// A value that is cut shorter than this says nothing.
const LEAST_VALUE: usize = 6;
const LEAST_NAME: usize = 22;
const LEAST_WHAT: usize = 25;

pub struct RowText {
    pub is_security: bool,
    tag: (String, Style),
    kind: String,
    name: String,
    what: What,
    author: String,
}

enum What {
    Change(Happening),
    /// An attribute, which may be empty, and a remark.
    Remark(String, String),
}

pub struct Columns {
    tag: usize,
    kind: usize,
    name: usize,
    what: usize,
    author: usize,
}

impl RowText {
    pub fn of(item: &Item, items: &Items) -> Self {
        let (mut name, mut what) = (triage::name_of(&item.finding), what(item));
        // Who holds the role and which role it is both matter, and one column has no room for the two.
        if item.finding.is_unheld_admin_role()
            && let Some((holder, role)) = name.rsplit_once(" › ")
        {
            what = What::Remark(role.to_owned(), "in no state".to_owned());
            name = holder.to_owned();
        }
        Self {
            is_security: item.is_security,
            tag: item.tag(),
            kind: triage::kind_of(&item.finding.type_name),
            name,
            what,
            author: items.last_change(item).map(author).unwrap_or_default(),
        }
    }

    pub fn of_cause(cause: &Item, group: &Group, items: &Items) -> Self {
        let effects = group.members.len() - 1;
        let remark = format!("+ {} that follow{}", counted(effects, "finding"), if effects == 1 { "s" } else { "" });
        let mut text = Self { is_security: group.digest(items).has_security, ..Self::of(cause, items) };
        if cause.finding.status != Status::Drifted {
            text.what = What::Remark(String::new(), remark);
        }
        text
    }

    pub fn of_fold(fold: &Group, items: &Items) -> Option<Self> {
        let (digest, count) = (fold.digest(items), fold.members.len());
        let undecided =
            digest.samples.iter().filter_map(|at| items.at(*at)).find(|it| !it.is_staged && !it.is_reverted);
        let sample = undecided.or(items.at(*fold.members.first()?))?;
        let decided = [(digest.staged, "staged"), (digest.reverted, "to revert")];
        let decided = decided.iter().filter(|(some, _)| (1..count).contains(some));
        let decided = decided.map(|(some, word)| format!("{some} {word}")).collect::<Vec<_>>().join(", ");
        let what = match what(sample) {
            What::Change(happening) if digest.has_equal_values && decided.is_empty() => What::Change(happening),
            What::Change(Happening { attribute, more: 0, .. }) | What::Remark(attribute, _) => {
                What::Remark(attribute, decided)
            }
            What::Change(Happening { attribute, more, .. }) => What::Remark(format!("{attribute} +{more}"), decided),
        };
        let name = triage::several(count, &triage::kind_of(&sample.finding.type_name));
        let (kind, author) = Default::default();
        Some(Self { is_security: digest.has_security, tag: sample.tag(), kind, name, what, author })
    }

    pub fn spans(&self, columns: &Columns) -> Vec<Span> {
        let cell = |line: Line, width: usize| if width == 0 { Vec::new() } else { padded(line, width + GAP).spans };
        let mut name =
            Line::from(span(shortened(&self.name, columns.name), if self.is_security { STRONG } else { PLAIN }));
        // Without a column of its own, the kind stands before any name that leaves room for it.
        let kind = last_words(&self.kind, columns.name.saturating_sub(name.width() + 1));
        if columns.kind == 0 && !kind.is_empty() && !kind.ends_with('…') {
            name.spans.insert(0, span(format!("{kind} "), FAINT));
        }
        [
            padded(span(&self.tag.0, self.tag.1).into(), columns.tag + 1).spans,
            cell(span(last_words(&self.kind, columns.kind), FAINT).into(), columns.kind),
            cell(name, columns.name),
            cell(self.what.line(columns.what), columns.what),
            vec![span(clipped(&self.author, columns.author), FAINT)],
        ]
        .concat()
    }
}

impl Columns {
    /// The kind gives way first, then the values, and the name last.
    pub fn fitting<'r>(rows: impl Iterator<Item = &'r RowText> + Clone, width: usize) -> Self {
        let widest = |width_of: fn(&RowText) -> usize| rows.clone().map(width_of).max().unwrap_or(0);
        let tag = widest(|row| row.tag.0.width());
        let wanted_name = widest(|row| printable(&row.name).width());
        let (wanted_kind, wanted_what) =
            (widest(|row| row.kind.width()), widest(|row| row.what.line(usize::MAX).width()));
        let wanted_author = widest(|row| printable(&row.author).width()).min(MAX_AUTHOR_WIDTH);

        let mut room = width.saturating_sub(GUTTER + tag + 1) + GAP;
        // A column opens only if it can have its least width.
        let mut grow = |column: &mut usize, wanted: usize, least: usize| {
            let gap = if *column == 0 { GAP } else { 0 };
            let more = wanted.saturating_sub(*column).min(room.saturating_sub(gap));
            if more > 0 && *column + more >= least.min(wanted) {
                (*column, room) = (*column + more, room - more - gap);
            }
        };
        let (mut kind, mut name, mut what, mut author) = (0, 0, 0, 0);
        grow(&mut name, wanted_name.min(LEAST_NAME), 1);
        grow(&mut what, wanted_what.min(LEAST_WHAT), 1);
        grow(&mut author, wanted_author.min(MAX_AUTHOR_WIDTH / 2), LEAST_AUTHOR);
        grow(&mut kind, wanted_kind.min(LEAST_KIND), LEAST_KIND);
        grow(&mut name, wanted_name.min(width / 4), 1);
        grow(&mut what, wanted_what.min(width / 3), 1);
        grow(&mut name, wanted_name.min(width / 2), 1);
        grow(&mut author, wanted_author, LEAST_AUTHOR);
        grow(&mut kind, wanted_kind.min(2 * LEAST_KIND), LEAST_KIND);
        grow(&mut what, wanted_what, 1);
        grow(&mut name, wanted_name, 1);
        grow(&mut kind, wanted_kind, LEAST_KIND);
        Self { tag, kind, name, what, author }
    }
}

impl What {
    fn line(&self, width: usize) -> Line {
        let (Self::Change(Happening { attribute, .. }) | Self::Remark(attribute, _)) = self;
        let mut spans = Vec::new();
        if !attribute.is_empty() {
            spans.extend([span(shortened(attribute, width), STRONG), span(" ", PLAIN)]);
        }
        let mut room = width.saturating_sub(spans.iter().map(Span::width).sum());
        match self {
            Self::Remark(_, remark) => spans.push(span(clipped(remark, room), PLAIN)),
            Self::Change(_) if room < LEAST_VALUE => drop(spans.pop()),
            Self::Change(Happening { old, new, more, .. }) => {
                let more = if *more > 0 && room > 3 * LEAST_VALUE { format!(" +{more}") } else { String::new() };
                room = room.saturating_sub(more.len());
                match (old, new) {
                    (Some(old), Some(new)) if room < 4 * LEAST_VALUE && old.width() > LEAST_VALUE => {
                        spans.extend([span("→ ", FAINT), span(clipped(new, room - 2), LIVE)]);
                    }
                    (Some(old), Some(new)) => {
                        // The new value gets at least half, as it is the news.
                        let both = room - 3;
                        let old = clipped(old, (both / 2).max(both.saturating_sub(printable(new).width())));
                        let new = clipped(new, both - old.width());
                        spans.extend([span(old, PLAIN), span(" → ", FAINT), span(new, LIVE)]);
                    }
                    (None, new) => {
                        spans.push(span(clipped(&format!("+ {}", new.as_deref().unwrap_or("")), room), LIVE))
                    }
                    (Some(old), None) => spans.push(span(clipped(&format!("- {old}"), room), LIVE)),
                }
                spans.push(span(more, FAINT));
            }
        }
        spans.into()
    }
}

fn what(item: &Item) -> What {
    let is_repaired = item.tag().1 == NEW && item.is_staged;
    let finding = if is_repaired { &item.as_listed } else { &item.finding };
    let remark = |text: &str| What::Remark(String::new(), text.to_owned());
    let planned = item.planned.as_deref().and_then(|planned| {
        let difference = planned.differences.iter().min_by_key(|difference| !difference.forces_replacement)?;
        let happening = Happening::between(&difference.path, [&difference.state, &difference.planned], &finding.names);
        Some(Happening { more: planned.differences.len() - 1, ..happening })
    });
    match (finding.status, &finding.candidates[..]) {
        _ if let Some(issue) = &item.state_issue => remark(&issue.notice.text),
        _ if item.source == Source::Unread && item.planned.is_none() => remark(""),
        (Status::IdChanged, [only]) => remark(&format!("now {}", only.id)),
        (Status::IdChanged, several) => remark(&counted(several.len(), "candidate")),
        (Status::Missing, _) => remark("deleted in the tenant"),
        _ if let Some(happening) = Happening::of(finding) => What::Change(happening),
        _ if finding.tainted => remark("the next apply replaces it"),
        _ if let Some(code) = item.code.first() => match &code.kind {
            CodeKind::Differs { path, code: value, live, .. } => {
                let Happening { attribute, old, .. } = Happening::between(path, [value, live], &finding.names);
                let place = code.place.as_ref().map_or_else(|| "the code".to_owned(), ToString::to_string);
                What::Remark(attribute, format!("{place} says {}", old.unwrap_or_default()))
            }
            CodeKind::NotInState { import_id: Some(_), .. } => remark("the tenant has it"),
            CodeKind::NotInState { .. } | CodeKind::Unknown { .. } => remark("the next apply creates it"),
            CodeKind::NotInCode => remark("the next apply destroys it"),
        },
        _ if let Some(happening) = planned => What::Change(happening),
        _ if let Some(planned) = &item.planned => remark(&planned.why),
        _ if finding.is_unheld_admin_role() => remark("admin role in no state"),
        _ if let Some(failure) = &finding.failure => remark(&failure.message),
        _ if let Some(warning) = finding.warnings.first() => remark(&warning.message),
        (Status::InSync, _) => {
            let counts = [(ChangeKind::Noise, "noise"), (ChangeKind::Ignored, "ignored")];
            let counts = counts.iter().map(|(kind, word)| (finding.count(*kind), word)).filter(|(count, _)| *count > 0);
            remark(&counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", "))
        }
        _ => remark(""),
    }
}

pub fn security_sign(is_security: bool) -> Span {
    if is_security { span("!", BAD) } else { span(" ", PLAIN) }
}

/// `2h carl@`: an age needs no time zone, and the pane has the time and the whole name.
fn author(event: &AuditEvent) -> String {
    let age = match Timestamp::now().duration_since(event.at).as_mins().max(0) {
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    };
    let login = event.actor.split([' ', '(', ')']).find_map(|word| Some(&word[..=word.find('@')?]));
    format!("{age:>3} {}", login.or(event.actor.split(" (").next()).unwrap_or_default())
}

/// The last words of a kind say the most: `zone`, `role`, `assignment`.
fn last_words(kind: &str, width: usize) -> String {
    let ends = std::iter::successors(Some(kind), |rest| Some(rest.split_once(' ')?.1));
    ends.clone()
        .find(|end| end.width() <= width)
        .map_or_else(|| clipped(ends.last().unwrap_or(kind), width), str::to_owned)
}
