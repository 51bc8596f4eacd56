//! The key table: each key reaches its action, and `docs/keys.md` lists them.

use crossterm::event::Event;

use super::key;
use crate::tui::keys::{self, Scope};

const TABLES_FOLLOW: &str = "<!-- A test writes the rest from src/tui/keys.rs when UPDATE_DOCS=1 is set. -->\n";

#[test]
fn no_key_of_the_main_screen_hides_another() {
    for binding in keys::bindings(Scope::MAIN) {
        for name in binding.keys {
            let Event::Key(event) = key(name) else { unreachable!() };
            assert_eq!(keys::find(Scope::MAIN, event).map(|found| found.action), Some(binding.action), "{name}");
        }
    }
}

#[test]
fn the_page_of_keys_equals_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let mut wanted = page.split_once(TABLES_FOLLOW).unwrap().0.to_owned() + TABLES_FOLLOW;
    for (scope, title) in Scope::TITLED {
        wanted += &format!("\n## {title}\n\n| key | name | what it does |\n| --- | --- | --- |\n");
        for binding in scope.bindings() {
            wanted += &format!("| `{}` | {} | {} |\n", binding.shown_keys().join("` `"), binding.name, binding.help);
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, wanted).unwrap();
    }
    assert!(page == wanted, "docs/keys.md is out of date; run this test with UPDATE_DOCS=1");
}
