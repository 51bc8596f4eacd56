//! Checks the source against the layering in `docs/architecture.md`. It reads Rust's syntax, so that every spelling
//! of an import counts and no comment does.

use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};

const IO: &[&str] = &["std::fs", "std::io", "std::net", "std::process", "std::env", "tokio", "reqwest"];
/// What would let a front show a value that no mask has passed over, or make a mask of its own.
const UNMASKED: &[&str] = &["crate::value::Mask", "crate::inspect::Inspector", "crate::inspect::mask_for"];

/// Each module in the table's order, with its last column.
fn layers() -> Vec<(&'static str, &'static str)> {
    let page = include_str!("../docs/architecture.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| `hint`")).take_while(|line| line.starts_with('|'));
    rows.filter_map(|row| Some((row.split('`').nth(1)?, row.rsplit('|').nth(1)?.trim()))).collect()
}

fn is_test_code(path: &Path) -> bool {
    path.file_stem()
        .is_some_and(|stem| ["tests", "testing", "samples"].iter().any(|name| stem.to_string_lossy().ends_with(name)))
}

fn product_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let entries = entries.filter(|path| !is_test_code(path));
    let files = entries.flat_map(|path| if path.is_dir() { product_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Every path that a file imports or names, and the text of its strings.
#[derive(Default)]
struct Names {
    paths: Vec<String>,
    strings: Vec<String>,
}

impl Names {
    fn of(source: &str) -> syn::Result<Self> {
        let mut names = Self::default();
        names.visit_file(&syn::parse_file(source)?);
        Ok(names)
    }

    fn import(&mut self, prefix: &str, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => self.import(&format!("{prefix}{}::", path.ident), &path.tree),
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.import(prefix, item)),
            syn::UseTree::Name(name) => self.paths.push(format!("{prefix}{}", name.ident)),
            syn::UseTree::Rename(rename) => self.paths.push(format!("{prefix}{}", rename.ident)),
            syn::UseTree::Glob(_) => self.paths.push(format!("{prefix}*")),
        }
    }

    /// A macro's arguments are not parsed, so its paths and strings are picked from the tokens.
    fn tokens(&mut self, tokens: proc_macro2::TokenStream) {
        let mut path = String::new();
        for token in tokens {
            match token {
                proc_macro2::TokenTree::Ident(name) if path.is_empty() || path.ends_with("::") => {
                    path += &name.to_string()
                }
                proc_macro2::TokenTree::Punct(mark) if mark.as_char() == ':' => path.push(':'),
                other => {
                    self.paths.push(std::mem::take(&mut path));
                    match other {
                        proc_macro2::TokenTree::Group(group) => self.tokens(group.stream()),
                        proc_macro2::TokenTree::Literal(literal) => self.strings.push(literal.to_string()),
                        proc_macro2::TokenTree::Ident(name) => path = name.to_string(),
                        proc_macro2::TokenTree::Punct(_) => {}
                    }
                }
            }
        }
        self.paths.push(path);
    }

    fn uses(&self, name: &str) -> bool {
        self.paths.iter().any(|path| path == name || path.starts_with(&format!("{name}::")))
    }
}

impl Visit<'_> for Names {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import("", &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect::<Vec<_>>().join("::"));
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &proc_macro2::TokenStream) {
        self.tokens(tokens.clone());
    }

    fn visit_lit_str(&mut self, text: &syn::LitStr) {
        self.strings.push(text.value());
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        if !attribute.path().is_ident("doc") {
            visit::visit_attribute(self, attribute);
        }
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }
}

/// Runs `check` on each product file of each module, and fails with all that it reports.
fn demand(check: impl Fn(usize, &Names) -> Vec<String>) -> Result<(), Box<dyn std::error::Error>> {
    let (layers, source) = (layers(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert_eq!(layers.len(), fs::read_dir(&source)?.flatten().filter(|entry| entry.path().is_dir()).count());
    let mut breaches = Vec::new();
    for (at, (module, _)) in layers.iter().enumerate() {
        let files = product_files(&source.join(module));
        assert!(!files.is_empty(), "{module} has no files");
        for file in files {
            let found = check(at, &Names::of(&fs::read_to_string(&file)?)?);
            breaches.extend(found.iter().map(|breach| format!("{}: {breach}", file.display())));
        }
    }
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
    Ok(())
}

#[test]
fn each_module_uses_only_what_its_layer_may() {
    let layers = layers();
    demand(|at, names| {
        let later = layers[at + 1..].iter().map(|(later, _)| format!("crate::{later}"));
        let by_kind = match layers[at].1 {
            "pure" => IO,
            "front" => UNMASKED,
            _ => &[],
        };
        later.chain(by_kind.iter().map(ToString::to_string)).filter(|name| names.uses(name)).collect()
    })
    .unwrap();
}

#[test]
fn only_the_fronts_and_reports_name_statemends_flags_and_commands() {
    let flags = [
        "--out ",
        "--write",
        "--state",
        "--offline",
        "--via-provider",
        "--confirm-tenant",
        "--read-only",
        "`statemend ",
    ];
    let layers = layers();
    demand(|at, names| match layers[at] {
        ("report", _) | (_, "front") => Vec::new(),
        _ => names.strings.iter().filter(|text| flags.iter().any(|flag| text.contains(flag))).cloned().collect(),
    })
    .unwrap();
}

#[test]
fn every_spelling_of_an_import_is_seen_and_no_comment_is() {
    for source in [
        "use std::{fs, io};",
        "use std::{collections::HashMap, fs::{self as disk}};",
        "fn f() { std::fs::read(\"a\"); }",
        "fn f() { vec![std::fs::read(\"a\")]; }",
    ] {
        assert!(Names::of(source).unwrap().uses("std::fs"), "{source}");
    }
    assert!(!Names::of("/// std::fs\nuse std::fmt; // std::fs").unwrap().uses("std::fs"));
}
