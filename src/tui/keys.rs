//! The one key table, from which the key bar, the help, the palette and `docs/keys.md` are made.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Open,
    Close,
    Back,
    SwitchPane,
    Filter,
    Mark,
    MarkAll,
    Group,
    Details,
    NextChange,
    PreviousChange,
    ToggleNoise,
    ToggleIgnored,
    ToggleUnchanged,
    Follow,
    Return,
    Uses,
    RawState,
    RawResponse,
    Who,
    Reveal,
    Copy,
    Children,
    ViaProvider,
    Plan,
    Rebind,
    Accept,
    Set,
    Import,
    ImportById,
    Ignore,
    Forget,
    Rename,
    Untaint,
    Protect,
    Unprotect,
    Mend,
    Remedy,
    Undo,
    Redo,
    Review,
    Write,
    Rehearse,
    SaveRepairs,
    Blocks,
    Rules,
    History,
    Report,
    Snapshot,
    Reload,
    Notices,
    Mouse,
    Help,
    Palette,
    Quit,
    Choose,
    Edit,
    Until,
    InConfig,
    Referred,
    Remove,
    Yes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

/// Where a key works.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Wherever no text is being typed.
    Everywhere,
    Repair,
    Browse,
    Diff,
    Project,
    Review,
    Rebind,
    Import,
    Ignore,
    Rules,
    Menu,
    Page,
    Question,
    Typing,
}

#[derive(Debug)]
pub struct Binding {
    pub action: Action,
    /// The first is the one shown.
    pub keys: &'static [&'static str],
    pub name: &'static str,
    pub help: &'static str,
    /// Whether the key bar offers it while it can be used.
    pub is_on_bar: bool,
}

const fn key(action: Action, keys: &'static [&'static str], name: &'static str, help: &'static str) -> Binding {
    Binding { action, keys, name, help, is_on_bar: false }
}

const fn bar(action: Action, keys: &'static [&'static str], name: &'static str, help: &'static str) -> Binding {
    Binding { action, keys, name, help, is_on_bar: true }
}

const EVERYWHERE: &[Binding] = &[
    key(Action::Move(Motion::Down), &["j", "Down"], "down", "Move down"),
    key(Action::Move(Motion::Up), &["k", "Up"], "up", "Move up"),
    key(Action::Move(Motion::PageDown), &["Ctrl-d", "PgDn"], "page down", "Scroll down, or scroll a preview"),
    key(Action::Move(Motion::PageUp), &["Ctrl-u", "PgUp"], "page up", "Scroll up"),
    key(Action::Move(Motion::First), &["g", "Home"], "first", "Go to the first row"),
    key(Action::Move(Motion::Last), &["G", "End"], "last", "Go to the last row"),
    key(Action::Back, &["Esc"], "back", "Cancel, close or clear; it never quits"),
    key(Action::Help, &["?", "F1"], "help", "Show the keys"),
    key(Action::Quit, &["q", "Ctrl-c"], "quit", "Quit, asking first if repairs are staged; q closes a dialog"),
];

const REPAIR: &[Binding] = &[
    bar(
        Action::Remedy,
        &["1", "2", "3", "4", "5", "6", "7", "8", "9"],
        "remedy",
        "Stage the plan's remedy with that number",
    ),
    bar(Action::Rebind, &["r"], "rebind", "Bind the resource to another object"),
    bar(Action::Untaint, &["t"], "untaint", "Clear the taint"),
    bar(Action::Accept, &["a"], "accept", "Take the live value; in the list, all drift"),
    bar(Action::Import, &["i"], "import", "Import the marked or selected objects"),
    bar(Action::Ignore, &["x"], "ignore", "Add an ignore rule for the difference"),
    bar(Action::Mend, &["M"], "mend", "End a Pulumi stack's broken rule or pending operation"),
    bar(Action::Set, &["s"], "set", "Type a stored value"),
    bar(Action::Forget, &["d"], "forget", "Drop it from the state, leaving the object alone"),
    key(
        Action::ImportById,
        &["+"],
        "import by ID",
        "Import any type by address and ID, through the provider if need be",
    ),
    key(Action::Rename, &["m"], "move", "Give it another address"),
    key(Action::Protect, &["P"], "protect", "Add prevent_destroy to its configuration"),
    key(Action::Unprotect, &["O"], "unprotect", "Clear a Pulumi resource's protection"),
    bar(Action::Review, &["w"], "review and write", "Review what is staged; only y there writes"),
    bar(Action::Undo, &["u", "z"], "undo", "Undo the last staged repair"),
    key(Action::Redo, &["U", "Z"], "redo", "Stage it again"),
];

const BROWSE: &[Binding] = &[
    bar(Action::SwitchPane, &["Tab", "Shift-Tab"], "pane", "Switch between the list and the diff"),
    bar(Action::Filter, &["/"], "filter", "Filter by address, name or ID; also status: and type:"),
    key(Action::Open, &["Enter", "l", "Right"], "open", "Open a group, a resource, a block or a whole value"),
    key(Action::Close, &["h", "Left"], "close", "Fold it, or go back to the list"),
    bar(Action::Mark, &["Space"], "mark", "Mark a row or a group; repairs act on the marks"),
    key(Action::MarkAll, &["*"], "mark all", "Mark every row shown, or clear the marks"),
    key(Action::Group, &["o"], "group", "Group by status, type or module"),
    key(Action::Uses, &["F"], "used by", "List the resources that refer to it"),
    key(Action::Return, &["b", "Backspace"], "jump back", "Return from a jump"),
    key(Action::Who, &["W"], "who changed it", "Ask the tenant's log"),
    key(Action::RawState, &["J"], "raw state", "Show its entry in the state, masked"),
    key(Action::RawResponse, &["K"], "raw response", "Show the tenant's response, masked"),
    key(Action::Copy, &["c"], "copy", "Copy the address, import ID or value; works over SSH"),
    key(Action::Children, &["C"], "children", "Look for unmanaged objects below managed ones, or below this one"),
];

const DIFF: &[Binding] = &[
    bar(Action::NextChange, &["n"], "next change", "Go to the next change"),
    key(Action::PreviousChange, &["N"], "previous change", "Go to the previous change"),
    key(Action::Details, &["D"], "details", "Show all that is said about the row on a page"),
    key(Action::ToggleNoise, &["~"], "noise", "Show or hide harmless differences and their reasons"),
    key(Action::ToggleIgnored, &["I"], "ignored", "Show or hide ignored changes"),
    key(Action::ToggleUnchanged, &["="], "unchanged", "Show some, all or no unchanged attributes"),
    bar(Action::Follow, &["f"], "follow", "Jump to what the ID refers to"),
    key(Action::Reveal, &["S"], "reveal", "Show one secret, after asking"),
];

const PROJECT: &[Binding] = &[
    key(Action::Plan, &["p"], "plan", "Run a plan with the project's own tool, and explain it"),
    key(Action::ViaProvider, &["V"], "via provider", "Read every resource through the provider too; runs a plan"),
    key(Action::Rules, &["X"], "rules", "List the ignore rules"),
    key(Action::History, &["H"], "history", "List past writes, and roll one back"),
    key(Action::Report, &["e"], "export report", "Save a masked Markdown report of findings and repairs"),
    key(Action::Snapshot, &["E"], "snapshot", "Save a masked snapshot of the tenant, to open with --snapshot"),
    key(Action::Reload, &["Ctrl-r"], "reload", "Read the state and the tenant again, and replay what is staged"),
    key(Action::Notices, &["!"], "notices", "Show the connections and every warning"),
    key(Action::Mouse, &["Ctrl-t"], "mouse", "Turn the mouse off or on, so that text can be selected"),
    bar(Action::Palette, &[":"], "commands", "Find any action by name"),
];

const REVIEW: &[Binding] = &[
    bar(Action::Write, &["y"], "write", "Write the state and the files"),
    bar(Action::Reload, &["Ctrl-r"], "replay", "Plan the repairs again on a state that changed"),
    bar(Action::Rehearse, &["v"], "rehearse", "Plan with the real tool, before and after"),
    bar(Action::SaveRepairs, &["o"], "repair file", "Save the repairs for `statemend apply`"),
    bar(Action::Blocks, &["b"], "blocks", "Show them as import, moved and removed blocks, or a Pulumi import file"),
    bar(Action::Undo, &["u", "z"], "undo", "Undo the last one"),
    key(Action::Redo, &["U", "Z"], "redo", "Stage it again"),
    key(Action::InConfig, &["c"], "code", "Leave the configuration alone, or edit it again"),
    key(Action::Report, &["e"], "export report", "Save the report"),
];

const REBIND: &[Binding] = &[
    bar(Action::Choose, &["Enter"], "stage", "Stage the rebind to this candidate"),
    bar(Action::Edit, &["e"], "type an ID", "Give another ID; pasting one works too"),
];

const IMPORT: &[Binding] = &[
    bar(Action::Choose, &["Enter"], "stage", "Stage state and code for all that are ticked"),
    bar(Action::Edit, &["e"], "address", "Edit the address"),
    bar(Action::Blocks, &["b"], "blocks", "Finish as import blocks instead"),
    bar(Action::SaveRepairs, &["o"], "repair file", "Finish as a repair file instead"),
    bar(Action::Children, &["c"], "children", "Add their unmanaged children"),
    bar(Action::Referred, &["f"], "referred", "Add the unmanaged objects that they refer to"),
    bar(Action::Mark, &["Space"], "tick", "Leave it out, or take it in"),
    bar(Action::Set, &["s"], "set", "Give a value that the tenant does not reveal"),
];

const IGNORE: &[Binding] = &[
    bar(Action::Choose, &["Enter"], "stage", "Stage the rule with this scope"),
    bar(Action::Edit, &["e"], "reason", "Say why"),
    bar(Action::Until, &["t"], "until", "Give its last day"),
    bar(Action::InConfig, &["c"], "in configuration", "Add it to ignore_changes too, so that the plan ignores it"),
    key(Action::Set, &["s"], "own path", "Type a path with wildcards"),
];

const RULES: &[Binding] = &[bar(Action::Remove, &["d"], "remove", "Stage the removal of the rule")];

const MENU: &[Binding] = &[bar(Action::Choose, &["Enter"], "choose", "Take the selected row")];

const PAGE: &[Binding] = &[
    bar(Action::Copy, &["c"], "copy", "Copy the text"),
    bar(Action::SaveRepairs, &["o"], "save", "Save exported blocks in a new file"),
];

const QUESTION: &[Binding] = &[bar(Action::Yes, &["y"], "yes", "Go ahead"), bar(Action::Back, &["n"], "no", "Do not")];

const TYPING: &[Binding] = &[
    bar(Action::Choose, &["Enter"], "done", "Take the text"),
    key(Action::Back, &["Esc", "Ctrl-c"], "cancel", "Drop it"),
    key(Action::Move(Motion::Down), &["Down", "Ctrl-n"], "down", "Move down in what matches"),
    key(Action::Move(Motion::Up), &["Up", "Ctrl-p"], "up", "Move up"),
];

impl Scope {
    pub const MAIN: &[Self] = &[Self::Repair, Self::Diff, Self::Browse, Self::Project, Self::Everywhere];

    /// Each scope with its title, in the order of the help.
    pub const TITLED: [(Self, &str); 14] = [
        (Self::Repair, "Repairs"),
        (Self::Browse, "Browsing"),
        (Self::Diff, "The diff"),
        (Self::Project, "The project"),
        (Self::Everywhere, "Everywhere"),
        (Self::Review, "In the review"),
        (Self::Rebind, "In a rebind"),
        (Self::Import, "In an import"),
        (Self::Ignore, "In a new ignore rule"),
        (Self::Rules, "In the list of rules"),
        (Self::Menu, "In any other list"),
        (Self::Page, "On a page of text"),
        (Self::Question, "At a question"),
        (Self::Typing, "While typing"),
    ];

    pub fn bindings(self) -> &'static [Binding] {
        match self {
            Self::Everywhere => EVERYWHERE,
            Self::Repair => REPAIR,
            Self::Browse => BROWSE,
            Self::Diff => DIFF,
            Self::Project => PROJECT,
            Self::Review => REVIEW,
            Self::Rebind => REBIND,
            Self::Import => IMPORT,
            Self::Ignore => IGNORE,
            Self::Rules => RULES,
            Self::Menu => MENU,
            Self::Page => PAGE,
            Self::Question => QUESTION,
            Self::Typing => TYPING,
        }
    }
}

impl Binding {
    pub fn shown_key(&self) -> &'static str {
        if self.action == Action::Remedy { "1-9" } else { self.keys[0] }
    }

    pub fn shown_keys(&self) -> Vec<&'static str> {
        [self.shown_key()]
            .into_iter()
            .chain(self.keys[1..].iter().copied().filter(|_| self.action != Action::Remedy))
            .collect()
    }
}

pub fn bindings(scopes: &'static [Scope]) -> impl Iterator<Item = &'static Binding> {
    scopes.iter().flat_map(|scope| scope.bindings())
}

pub fn find(scopes: &'static [Scope], event: KeyEvent) -> Option<&'static Binding> {
    let name = name_of(event)?;
    bindings(scopes).find(|binding| binding.keys.contains(&name.as_str()))
}

/// The key for an action on the main screen, for sentences that name one.
pub fn key_for(action: Action) -> &'static str {
    bindings(Scope::MAIN).chain(REVIEW).find(|binding| binding.action == action).map_or("?", Binding::shown_key)
}

fn name_of(event: KeyEvent) -> Option<String> {
    let name = match event.code {
        _ if event.modifiers.contains(KeyModifiers::ALT) => return None,
        KeyCode::Char(character) if event.modifiers.contains(KeyModifiers::CONTROL) => {
            return Some(format!("Ctrl-{character}"));
        }
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(character) => return Some(character.to_string()),
        KeyCode::F(number) => return Some(format!("F{number}")),
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Backspace => "Backspace",
        KeyCode::Up => "Up",
        KeyCode::Down => "Down",
        KeyCode::Left => "Left",
        KeyCode::Right => "Right",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        _ => return None,
    };
    Some(name.to_owned())
}

impl Motion {
    /// Where a cursor among `count` rows goes, with `page` of them in view.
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
