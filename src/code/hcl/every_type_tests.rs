//! Generates a block from every sample of the catalog.

use std::io::Write;
use std::process::{Command, Stdio};

use super::NewBlock;
use super::align::alignment;
use super::file::parse_block;
use crate::catalog::{self, ResourceType, Route};
use crate::code::FileEdit;
use crate::inspect::mask_for;
use crate::inspect::samples::samples_of;
use crate::state::Dialect;
use crate::tenant::Service;
use crate::value::{MASK, Path, Secrets};

fn blocks() -> Vec<String> {
    let secrets = Secrets::default();
    let blocks_of = |known: &ResourceType| {
        let address = format!("{}.it", known.name).parse().unwrap();
        let block = |sample: crate::inspect::samples::Sample| {
            let mut declaration = known.declaration(&sample.attributes, Route::ImportBlock { assumed: &[] });
            let mask = mask_for(&secrets, &known.name, None, &[&sample.attributes]);
            declaration.arguments = mask.hide(&Path::default(), &declaration.arguments);
            NewBlock::new(&address, &known.attributes, declaration, None, &|_, _| None).unwrap().text()
        };
        samples_of(known).into_iter().map(block).collect::<Vec<_>>()
    };
    Service::ALL
        .into_iter()
        .flat_map(|service| catalog::types(service, Dialect::Terraform))
        .flat_map(blocks_of)
        .collect()
}

#[test]
fn every_sample_gives_a_block_that_parses_and_needs_no_lining_up() {
    for text in blocks() {
        let resource = &text[text.find("resource \"").unwrap()..];
        let block = parse_block(resource).unwrap_or_else(|| panic!("{text}"));
        assert!(alignment(resource, &block).is_empty() && !text.contains(MASK), "{text}");
    }
}

#[test]
#[ignore = "needs terraform and tofu"]
fn every_sample_gives_a_block_that_fmt_leaves_alone() {
    let text = blocks().join("\n");
    for program in ["terraform", "tofu"] {
        let mut command = Command::new(program);
        command.args(["fmt", "-"]).env("CHECKPOINT_DISABLE", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{program} must be on PATH: {error}"));
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        let formatted = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        let edit = FileEdit { path: "main.tf".into(), before: Some(text.clone()), after: formatted, first_line: 1 };
        assert!(edit.after == text, "{}", edit.diff());
    }
}

#[test]
fn no_sample_gives_null_for_an_argument() {
    for text in blocks() {
        let outside_json = text.split("jsonencode(").next().unwrap();
        assert!(!outside_json.contains("= null\n"), "{text}");
    }
}
