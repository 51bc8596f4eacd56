//! Holds the source to the layering in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

/// Each module in the table's order, and whether it is pure.
fn layers() -> Vec<(String, bool)> {
    let page = include_str!("../docs/architecture.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| `hint`")).take_while(|line| line.starts_with('|'));
    rows.filter_map(|row| Some((row.split('`').nth(1)?.to_owned(), row.ends_with("| pure |")))).collect()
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

#[test]
fn each_module_uses_only_those_above_it_and_pure_ones_do_no_io() {
    let (layers, source) = (layers(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert_eq!(layers.len(), fs::read_dir(&source).unwrap().flatten().filter(|entry| entry.path().is_dir()).count());
    let mut breaches = Vec::new();
    for (at, (module, is_pure)) in layers.iter().enumerate() {
        let mut forbidden: Vec<String> = layers[at + 1..].iter().map(|(later, _)| format!("crate::{later}")).collect();
        forbidden.extend(
            ["std::fs", "std::process", "std::env", "tokio::", "reqwest::"]
                .iter()
                .filter(|_| *is_pure)
                .map(ToString::to_string),
        );
        let files = product_files(&source.join(module));
        assert!(!files.is_empty(), "{module} has no files");
        for file in files {
            let text = fs::read_to_string(&file).unwrap();
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            breaches.extend(
                forbidden
                    .iter()
                    .filter(|name| product.contains(*name))
                    .map(|name| format!("{} uses {name}", file.display())),
            );
        }
    }
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}
