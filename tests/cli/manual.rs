//! What the binary says about itself, and the pages that must agree with it.

use crate::support::{Run, statemend};

fn printed(arguments: &[&str]) -> String {
    let run = Run::of(statemend().args(arguments)).exits(0);
    assert_eq!(run.stderr, "");
    run.stdout
}

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap().replace("\r\n", "\n")
}

/// The commands that `--help` lists.
fn commands() -> Vec<String> {
    let help = printed(&["--help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !name.is_empty() && *name != "help").map(str::to_owned).collect()
}

#[test]
fn the_page_of_types_is_current() {
    let is_current = page("types.md") == printed(&["types", "--format", "markdown"]);
    assert!(is_current, "docs/types.md is out of date; run `cargo run -- types --format markdown > docs/types.md`");
}

#[test]
fn types_are_listed_name_first_and_as_json() {
    let listed = Run::of(statemend().args(["types", "--format", "json"])).exits(0).json();
    let names: Vec<&str> = listed["types"].as_array().unwrap().iter().map(|it| it["type"].as_str().unwrap()).collect();
    assert!(names.contains(&"okta_group"));
    let actions = listed["one_off_actions"].as_array().unwrap().iter().map(|it| it["type"].as_str().unwrap());
    let names: Vec<&str> = names.into_iter().chain(actions).collect();
    assert_eq!(printed(&["types"]).lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(), names);
}

#[test]
fn every_command_has_help_completions_and_a_place_in_the_manuals() {
    let (commands, man, pages) = (commands(), printed(&["man"]), page("commands.md") + &page("pulumi.md"));
    let scripts = ["bash", "zsh", "fish", "powershell"].map(|shell| printed(&["completions", shell]));
    assert!(commands.contains(&"rebind".to_owned()) && man.contains(".TH statemend 1"));
    for command in commands {
        assert!(printed(&[&command, "--help"]).contains(&format!(" {command} ")));
        assert!(scripts.iter().all(|script| script.contains(&command)), "{command} is not completed");
        assert!(man.contains(&format!("statemend\\-{command}")), "{command} is not in the man page");
        let is_documented = ["`", "statemend "].iter().any(|start| pages.contains(&format!("{start}{command}")));
        assert!(is_documented, "{command} is not in docs/commands.md");
    }
    assert_eq!(printed(&["--version"]), format!("statemend {}\n", env!("CARGO_PKG_VERSION")));
}
