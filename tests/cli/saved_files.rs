//! Files as Windows and editors save them give what clean ones give.

use crate::project::{Project, plan_of};
use crate::support::STATE;

const SETTINGS: &str = "version = 1\n\n[[ignore]]\naddress = \"okta_group.calm\" # équipe\npath = \"name\"\n";

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

fn with_mark(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", crlf(text)).into_bytes()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", crlf(text)).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// What a run of commands prints and leaves behind, once `files` are saved this way.
fn outcome(files: &[&str], save: fn(&str) -> Vec<u8>) -> (Vec<String>, Project) {
    let project = Project::troubled();
    project.write("statemend.toml", SETTINGS);
    project.write("plan.json", format!("{:#}\n", plan_of("Tea room", "Café")));
    project.run(&["untaint", "okta_group.tainted", "--out", "repair.json"]).exits(0);
    files.iter().for_each(|file| project.write(file, save(&project.read(file))));
    let mut said = vec![
        project.run(&["show", "okta_group.drifted"]).exits(0).stdout,
        project.run(&["check", "--format", "json"]).exits(2).stdout,
        project.run(&["explain", "plan.json", "--format", "json"]).exits(2).stdout,
    ];
    project.run(&["apply", "repair.json", "--write"]).exits(0);
    project.run(&["accept", "okta_group.drifted", "--write"]).exits(0);
    project.run(&["ignore", "okta_group.lost", "description", "--in-config", "--write"]).exits(0);
    said.extend([STATE, "main.tf", "statemend.toml"].map(|file| project.read(file).replace(['\r', '\u{feff}'], "")));
    (said, project)
}

#[test]
fn crlf_and_byte_order_marks_change_nothing_and_line_endings_are_kept() {
    let files = [STATE, "main.tf", "statemend.toml", "plan.json", "repair.json"];
    let (clean, _) = outcome(&[], with_mark);
    for save in [|text: &str| crlf(text).into_bytes(), with_mark] {
        let (said, project) = outcome(&files, save);
        assert_eq!(said, clean);
        for file in &files[..3] {
            let text = project.read(file);
            assert_eq!(crlf(&text.replace('\r', "")), text, "{file}");
        }
    }
    // PowerShell's `>` writes UTF-16. Terraform itself reads no such configuration.
    assert_eq!(outcome(&[STATE, "statemend.toml", "plan.json", "repair.json"], utf16).0, clean);
}

#[test]
fn another_encoding_is_refused_by_name() {
    let project = Project::troubled();
    let latin1: Vec<u8> = project.read(STATE).chars().map(|character| u8::try_from(character).unwrap()).collect();
    project.write(STATE, latin1);
    project.run(&["list"]).exits(1).says("UTF-8");
}
