//! Key bindings. The key bar, the help, the palette and `docs/keys.md` are all made from `table`.

mod table;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
pub use table::*;

/// In a binding, this stands for each digit from 1 to 9.
pub const DIGITS: &str = "1-9";

#[derive(Debug, PartialEq, Eq)]
pub struct Binding {
    /// Its heading in the help.
    pub section: &'static str,
    /// Empty for an action that only the palette has.
    pub keys: &'static [&'static str],
    /// What to type to find it in the palette.
    command: &'static str,
    pub listed: Listed,
    pub class: Class,
    pub name: &'static str,
    pub help: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    /// In the help, and in the key bar while it can be used.
    Bar,
    /// Only in the help and the palette.
    Help,
}

/// What an action touches. This decides whether it is allowed, and whether it waits for a repair being staged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Only changes what is shown.
    View,
    /// Cancels, closes or quits, so it never waits.
    Leave,
    /// Needs an open state.
    State,
    /// Depends on what is staged.
    Staged,
    /// Saves a file that needs no state.
    Save,
    /// Leads to a change of a state or its files.
    Change,
}

/// The actions of one component.
pub trait Action: Copy + 'static {
    fn all() -> Vec<Self>;

    fn binding(self) -> &'static Binding;

    /// The key to name in a sentence.
    fn key(self) -> &'static str {
        self.binding().key()
    }

    /// For an action that depends on which of its keys was pressed.
    fn for_key(self, _key: &str) -> Self {
        self
    }

    fn find(key: &str) -> Option<Self> {
        Self::all().into_iter().find(|action| action.binding().matches(key))
    }

    fn bindings() -> Vec<&'static Binding> {
        Self::all().into_iter().map(Self::binding).collect()
    }
}

impl Binding {
    /// Its first key, or else `:name`.
    pub fn key(&self) -> &'static str {
        self.keys.first().unwrap_or(&self.command)
    }

    pub fn matches(&self, key: &str) -> bool {
        self.keys.contains(&key) || self.keys == [DIGITS] && matches!(key.as_bytes(), [b'1'..=b'9'])
    }
}

impl Class {
    pub fn depends_on_staged(self) -> bool {
        matches!(self, Self::Staged | Self::Save | Self::Change)
    }
}

const NAMED_KEYS: [(&str, KeyCode); 15] = [
    ("Space", KeyCode::Char(' ')),
    ("F1", KeyCode::F(1)),
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Shift-Tab", KeyCode::BackTab),
    ("Backspace", KeyCode::Backspace),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
];

/// The key's name as the table spells it, or an empty string if it has none.
pub fn name_of(event: KeyEvent) -> String {
    match event.code {
        _ if event.modifiers.contains(KeyModifiers::ALT) => String::new(),
        KeyCode::Char(character) if event.modifiers.contains(KeyModifiers::CONTROL) => format!("Ctrl-{character}"),
        code if let Some((name, _)) = NAMED_KEYS.iter().find(|(_, named)| *named == code) => (*name).to_owned(),
        KeyCode::Char(character) => character.to_string(),
        _ => String::new(),
    }
}

/// The key press that has this name. For the digits, that is the first.
pub fn event_of(name: &str) -> Option<KeyEvent> {
    let (name, modifiers) =
        name.strip_prefix("Ctrl-").map_or((name, KeyModifiers::NONE), |rest| (rest, KeyModifiers::CONTROL));
    let code = match NAMED_KEYS.iter().find(|(known, _)| *known == name) {
        Some((_, code)) => *code,
        None if name == DIGITS => KeyCode::Char('1'),
        None => KeyCode::Char(name.parse().ok()?),
    };
    Some(KeyEvent::new(code, modifiers))
}

impl Motion {
    /// The new position of a cursor among `count` rows, of which `page` are in view.
    pub fn apply(self, cursor: usize, count: usize, page: usize) -> usize {
        let step = (page / 2).max(1);
        let moved = match self {
            Self::Up => cursor.saturating_sub(1),
            Self::Down => cursor.saturating_add(1),
            Self::PageUp => cursor.saturating_sub(step),
            Self::PageDown => cursor.saturating_add(step),
            Self::First => 0,
            Self::Last => usize::MAX,
        };
        moved.min(count.saturating_sub(1))
    }
}
