//! Styled text. Every span on the screen is made by [`span`], so no string from outside can drive the terminal.

use std::time::{Duration, Instant};

use ratatui::style::{Color, Modifier, Style};
use similar::{Algorithm, ChangeTag};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::value::sequence;
use crate::value::text::printable;

pub type Span = ratatui::text::Span<'static>;
pub type Line = ratatui::text::Line<'static>;

// Only the terminal's own colours, and none that fades on white or on black.
pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub const SELECTED: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const BAD: Style = STRONG.fg(Color::Red);
pub const CAUTION: Style = STRONG.fg(Color::Magenta);
pub const OLD: Style = Style::new().fg(Color::Red);
pub const NEW: Style = Style::new().fg(Color::Green);
/// A value that changed in the tenant. It is not green, since it may be the rogue one.
pub const LIVE: Style = Style::new().fg(Color::Magenta);
pub const KEY: Style = STRONG.fg(Color::Cyan);

/// After this time the word diff stops refining, so it may mark more words than changed.
const WORD_DIFF_TIME: Duration = Duration::from_millis(5);

pub fn span(text: impl AsRef<str>, style: Style) -> Span {
    Span::styled(printable(text.as_ref()).into_owned(), style)
}

pub fn line(text: impl AsRef<str>, style: Style) -> Line {
    span(text, style).into()
}

pub fn lines(text: &str, style: Style) -> Vec<Line> {
    text.lines().map(|text| line(text, style)).collect()
}

/// One star for each character, for a secret that is being typed.
pub fn hidden(text: &str) -> String {
    "*".repeat(text.chars().count())
}

/// A diff or a piece of code, indented.
pub fn listing(text: &str) -> Vec<Line> {
    let style = |text: &str| match text.chars().next() {
        Some('+') => NEW,
        Some('-') => OLD,
        Some('@') => FAINT,
        _ => PLAIN,
    };
    text.lines().map(|text| line(format!("  {}", text.replace('\t', "    ")), style(text))).collect()
}

/// Capitalises a message. Errors start in lower case, because the command line prints `error:` before them.
pub fn sentence(message: &str) -> String {
    let first_word = message.split(' ').next().unwrap_or_default();
    let is_word = first_word.bytes().all(|byte| byte.is_ascii_lowercase()) && first_word != "statemend";
    let mut text = message.to_owned();
    if is_word && let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// Two texts with the words that differ marked, by weight and underline as well as by colour.
pub fn marked_pair(old: &str, new: &str) -> [Line; 2] {
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|text| text.split_word_bounds().collect());
    let edits = sequence::edits(Algorithm::Myers, &old, &new, Some(Instant::now() + WORD_DIFF_TIME));
    let (mut left, mut right) = (Line::default(), Line::default());
    for change in edits.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
        let marked = |style: Style| span(change.value(), style.add_modifier(Modifier::BOLD | Modifier::UNDERLINED));
        match change.tag() {
            ChangeTag::Equal => {
                left.push_span(span(change.value(), PLAIN));
                right.push_span(span(change.value(), PLAIN));
            }
            ChangeTag::Delete => left.push_span(marked(PLAIN)),
            ChangeTag::Insert => right.push_span(marked(LIVE)),
        }
    }
    [left, right]
}

/// Wraps a line to `width`, at spaces where possible. Continuation lines keep the line's indentation, or are indented
/// past a short first span such as a bullet.
pub fn wrap(line: &Line, width: usize) -> Vec<Line> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let styled = |span: &Span| span.content.chars().map(|character| (character, span.style)).collect::<Vec<_>>();
    let characters: Vec<(char, Style)> = line.spans.iter().flat_map(styled).collect();
    let blanks = characters.iter().take_while(|(character, _)| *character == ' ').count();
    let is_marker = |first: &&Span| line.spans.len() > 1 && first.content.ends_with(' ') && first.width() <= width / 3;
    let indent = line.spans.first().filter(is_marker).map_or(blanks.min(width / 3), Span::width);
    let (mut wrapped, mut rest) = (Vec::new(), &characters[..]);
    while !rest.is_empty() {
        let indent = if wrapped.is_empty() { 0 } else { indent };
        let mut used = indent;
        let fits = rest.iter().take_while(|(character, _)| {
            used += character.width().unwrap_or(0);
            used <= width
        });
        let fitting = fits.count().max(1);
        let last_space =
            rest.get(..=fitting).and_then(|start| start.iter().rposition(|(character, _)| *character == ' '));
        let (end, next) = match last_space.filter(|at| *at > fitting / 3) {
            Some(at) => (at, at + 1),
            None => (fitting, fitting),
        };
        let runs = rest[..end].chunk_by(|one, other| one.1 == other.1);
        let spans =
            runs.map(|run| Span::styled(run.iter().map(|(character, _)| character).collect::<String>(), run[0].1));
        wrapped.push([Span::raw(" ".repeat(indent))].into_iter().chain(spans).collect());
        rest = &rest[next..];
    }
    wrapped
}

pub fn wrap_all<'l>(lines: impl IntoIterator<Item = &'l Line>, width: usize) -> Vec<Line> {
    lines.into_iter().flat_map(|line| wrap(line, width)).collect()
}

pub fn padded(mut line: Line, width: usize) -> Line {
    line.push_span(Span::raw(" ".repeat(width.saturating_sub(line.width()))));
    line
}

/// The text with its end cut off if it is too wide.
pub fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text.into_owned();
    }
    let mut used = 1;
    let start = text.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used <= width
    });
    start.chain((width > 0).then_some('…')).collect()
}

pub fn clipped_line(line: Line, width: usize) -> Line {
    let mut room = width;
    let clip = |mut span: Span| {
        span.content = clipped(&span.content, room).into();
        room -= span.width();
        span
    };
    line.spans.into_iter().map(clip).collect()
}

/// The text with its middle cut out if it is too wide, since an address differs from its neighbours at both ends.
pub fn shortened(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text.into_owned();
    }
    let take = |characters: &mut dyn Iterator<Item = char>, room: usize| -> Vec<char> {
        let mut used = 0;
        let fits = |character: &char| {
            used += character.width().unwrap_or(0);
            used <= room
        };
        characters.take_while(fits).collect()
    };
    let room = width.saturating_sub(1);
    let (start, end) = (take(&mut text.chars(), room / 3), take(&mut text.chars().rev(), room - room / 3));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_respects_wide_characters() {
        let text = "営業部 and https://example.com/a/very/long/path 東京";
        for width in 2..50 {
            let wrapped = wrap(&line(text, PLAIN), width);
            assert!(wrapped.iter().all(|piece| piece.width() <= width), "at {width}");
            assert_eq!(wrapped.iter().map(Line::to_string).collect::<String>().replace(' ', ""), text.replace(' ', ""));
            assert!(shortened(text, width).width() <= width);
        }
    }

    #[test]
    fn escapes_are_spelt_out() {
        assert_eq!(line("a\u{1b}[2J\u{202e}", PLAIN).to_string(), "a\\u001b[2J\\u202e");
    }

    #[test]
    fn only_the_word_that_differs_is_marked() {
        let [_, new] = marked_pair("https://example.com/old/cb", "https://example.com/new/cb");
        let marked: Vec<&str> = new.spans.iter().filter(|it| it.style != PLAIN).map(|it| it.content.as_ref()).collect();
        assert_eq!(marked, ["new"]);
    }
}
