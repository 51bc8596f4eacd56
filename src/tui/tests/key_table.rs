//! The key table: each key reaches its action, and `docs/keys.md` lists them.

use crossterm::event::Event;

use super::key;
use crate::tui::keys::{self, Action, Binding, GlobalAction, Motion, TypingAction};
use crate::tui::main_screen::MainAction;

const TABLES_FOLLOW: &str = "<!-- A test writes the rest from src/tui/keys/table.rs when UPDATE_DOCS=1 is set. -->\n";

#[test]
fn no_key_hides_another() {
    let assert_distinct = |bindings: Vec<&Binding>| {
        for binding in &bindings {
            for name in binding.keys {
                let Event::Key(event) = key(name) else { unreachable!() };
                let matching = bindings.iter().filter(|other| other.matches(&keys::name_of(event)));
                assert_eq!(matching.count(), 1, "{name} in {}", binding.section);
            }
        }
    };
    let shared = [Motion::bindings(), GlobalAction::bindings()].concat();
    assert_distinct([MainAction::bindings(), shared.clone()].concat());
    for (title, bindings) in keys::sections() {
        let stands_alone =
            title == TypingAction::Submit.binding().section || shared.iter().any(|it| it.section == title);
        assert_distinct(if stands_alone { bindings } else { [bindings, shared.clone()].concat() });
    }
}

#[test]
fn the_page_of_keys_equals_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let mut wanted = page.split_once(TABLES_FOLLOW).unwrap().0.to_owned() + TABLES_FOLLOW;
    for (title, bindings) in keys::sections() {
        wanted += &format!("\n## {title}\n\n| key | name | what it does |\n| --- | --- | --- |\n");
        for binding in bindings {
            let keys = if binding.keys.is_empty() { binding.key().to_owned() } else { binding.keys.join("` `") };
            wanted += &format!("| `{keys}` | {} | {} |\n", binding.name, binding.help);
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, wanted).unwrap();
    }
    assert!(page == wanted, "docs/keys.md is out of date; run this test with UPDATE_DOCS=1");
}
