//! Finds IDs in the text of every file that the code reads.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use aho_corasick::AhoCorasick;

use super::file::line_breaks;
use super::{Configuration, Place};

impl Configuration {
    /// For each ID, the lines that have it as a whole word. Looks in the modules, their variable files, and each file
    /// that an evaluation has read.
    pub fn mentions(&self, ids: &[&str]) -> Vec<Vec<Place>> {
        let mut places: Vec<Vec<Place>> = vec![Vec::new(); ids.len()];
        let Ok(finder) = AhoCorasick::new(ids) else { return places };
        for path in self.searched_files() {
            let Ok(text) = self.text(&path) else { continue };
            let (mut line, mut counted) = (1, 0);
            for found in finder.find_overlapping_iter(&*text).filter(|found| is_whole_id(&text, found.range())) {
                line += line_breaks(&text[counted..found.end()]);
                counted = found.end();
                places[found.pattern().as_usize()].push(Place { file: path.clone(), line });
            }
        }
        places.iter_mut().for_each(Vec::dedup);
        places
    }

    fn searched_files(&self) -> BTreeSet<PathBuf> {
        let mut paths: BTreeSet<PathBuf> = self.cache.paths().into_iter().chain(self.edited.keys().cloned()).collect();
        for folder in &self.folders {
            let names = self.cache.list(&folder.path).into_iter().map(|entry| entry.name);
            let variables = names.filter(|name| name.trim_end_matches(".json").ends_with(".tfvars"));
            paths.extend(variables.map(|name| folder.path.join(name)));
        }
        paths
    }
}

/// An ID that could be an ordinary word counts only as a whole quoted string.
pub(in crate::code) fn is_whole_id(text: &str, found: Range<usize>) -> bool {
    let Some(id) = text.get(found.clone()).filter(|id| !id.is_empty()) else { return false };
    let neighbours = [text[..found.start].chars().next_back(), text[found.end..].chars().next()];
    if is_opaque_id(id) {
        !neighbours.into_iter().flatten().any(char::is_alphanumeric)
    } else {
        neighbours == [Some('"'); 2]
    }
}

/// Whether an ID is too long and random to occur by chance.
pub(in crate::code) fn is_opaque_id(id: &str) -> bool {
    id.len() >= 12 && id.contains(|character: char| character.is_ascii_digit())
}
