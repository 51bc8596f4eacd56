//! Notices the signs that a state has had an accident: a better copy beside it, or two versions of it open at once.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Project, Session};
use crate::code::eval::Standing;
use crate::hint::{Hint, Notice};
use crate::inspect::ProjectId;
use crate::state::{Address, ReadError, Resource, State};
use crate::store::{self, CopyFile};
use crate::value::text::counted;
use crate::value::{Mask, Maskable};

/// Above this, a backup is read only if it is larger than the state, so that a check does not take twice as long.
const ALWAYS_READ_BYTES: u64 = 4 << 20;

/// A file beside a state that may hold what the state lost.
#[derive(Debug, Clone)]
pub struct CopyHint {
    pub path: PathBuf,
    /// The path from the current folder, or else only the file's name.
    pub name: String,
    pub notice: Notice,
}

/// A copy of the state's own lineage. `state` is `None` while it is encrypted.
pub(super) struct FoundCopy {
    file: CopyFile,
    state: Option<State>,
}

impl Maskable for CopyHint {
    fn hide_secrets(&mut self, mask: &Mask) {
        self.notice.hide_secrets(mask);
    }
}

impl Project {
    /// Reads them once for each time that the project is loaded.
    fn found_copies(&self) -> &[FoundCopy] {
        self.copies.get_or_init(|| {
            let (own, options) = (&self.loaded.state, store::Options::default());
            let may_be_fuller = |file: &CopyFile| {
                file.is_errored || file.length > (own.text().len() as u64) || file.length < ALWAYS_READ_BYTES
            };
            let read = |file: CopyFile| match State::read(&store::read_copy(&file.path, &options).ok()?) {
                Ok(state) if own.is_same_lineage(&state) || own.managed().next().is_none() => {
                    Some(FoundCopy { file, state: Some(state) })
                }
                Err(ReadError::Encrypted) if file.is_errored => Some(FoundCopy { file, state: None }),
                _ => None,
            };
            self.store.copies().into_iter().filter(may_be_fuller).filter_map(read).collect()
        })
    }
}

impl Session {
    /// What a failed apply left, and the fullest backup, for as long as they hold something that the state does not.
    pub(super) fn copy_hints(&self) -> Vec<CopyHint> {
        let mut hints = Vec::new();
        for (id, project) in ProjectId::each(&self.projects) {
            let state = &self.states()[id];
            let hint = |copy: &FoundCopy, text: String| {
                let path = copy.file.path.clone();
                let name =
                    path.file_name().filter(|_| path.is_absolute()).unwrap_or(path.as_os_str()).to_string_lossy();
                let place = if path.is_absolute() { ", beside the state," } else { "" };
                let notice = Notice::new(format!("{name}{place} {text}"), Hint::CompareCopy);
                CopyHint { name: name.into_owned(), path, notice }
            };
            let (errored, backups): (Vec<_>, Vec<_>) = project.found_copies().iter().partition(|it| it.file.is_errored);
            for copy in errored {
                let news = match &copy.state {
                    None => String::new(),
                    Some(errored) => match (lacking(state, errored).len(), changed_count(state, errored)) {
                        (0, 0) => continue,
                        (0, changed) => format!(" It has other values for {}.", counted(changed, "resource")),
                        (count, _) => format!(" It holds {} that the state lacks.", counted(count, "resource")),
                    },
                };
                hints.push(hint(copy, format!("is what a failed apply could not store.{news}")));
            }
            let missed = |copy: &&FoundCopy| {
                let mut addresses = copy.state.as_ref().map(|backup| lacking(state, backup)).unwrap_or_default();
                // After each apply that destroys something, the backup is fuller by what the code no longer declares.
                if !addresses.is_empty()
                    && state.managed().next().is_some()
                    && let Some(evaluation) = self.evaluation(id).filter(|evaluation| evaluation.has_code())
                {
                    addresses.retain(|it| !matches!(evaluation.standing(it), Standing::Undeclared | Standing::Removed));
                }
                addresses.len()
            };
            let fullest = backups.iter().rev().map(|copy| (missed(copy), *copy)).max_by_key(|(count, _)| *count);
            if let Some((count @ 1.., copy)) = fullest {
                hints.push(hint(copy, format!("holds {} that the state lacks.", counted(count, "resource"))));
            }
        }
        hints
    }

    /// One notice for each state that is another version of one opened before it.
    pub(super) fn twin_notices(&self) -> Vec<Notice> {
        let states: Vec<(ProjectId, &Arc<State>)> = ProjectId::each(self.states()).collect();
        let notice = |(at, (id, state)): (usize, &(ProjectId, &Arc<State>))| {
            let mut earlier = states[..at].iter().filter(|(_, earlier)| earlier.is_same_lineage(state));
            earlier.find_map(|(earlier_id, earlier)| {
                let is_shared = |it: &&Resource| earlier.get(&it.address).is_some_and(|own| own.id() == it.id());
                let shared = Some(state.managed().filter(is_shared).count()).filter(|count| *count > 0)?;
                let [one, other] = [*earlier_id, *id].map(|project| self.root(project).display());
                let text = format!(
                    "{one} and {other} are two versions of one state: they have the same lineage, and share {}.",
                    counted(shared, "resource")
                );
                Some(Notice::new(text, Hint::CompareVersions))
            })
        };
        states.iter().enumerate().filter_map(notice).collect()
    }
}

/// The copy's resources that the state has neither at their address nor, after a move, at another.
fn lacking<'c>(state: &State, copy: &'c State) -> Vec<&'c Address> {
    let absent: Vec<&Resource> = copy.managed().filter(|it| state.get(&it.address).is_none()).collect();
    let arrived = state.managed().filter(|it| !absent.is_empty() && copy.get(&it.address).is_none());
    let arrived: HashSet<_> = arrived.filter_map(|it| Some((&it.type_name, it.id()?))).collect();
    let is_moved = |it: &Resource| it.id().is_some_and(|id| arrived.contains(&(&it.type_name, id)));
    absent.into_iter().filter(|it| !is_moved(it)).map(|it| &it.address).collect()
}

fn changed_count(state: &State, copy: &State) -> usize {
    let differs = |it: &&Resource| {
        state.get(&it.address).is_some_and(|own| !own.has_same_text(it) && own.attributes() != it.attributes())
    };
    copy.managed().filter(differs).count()
}
