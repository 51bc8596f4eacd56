//! Opens many roots at once, so that one which cannot be opened does not hide the others.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::open::without_repeats;
use super::tenant_settings::{misfits, settings_of};
use super::{Options, Project, Session, SessionError, parallel};
use crate::hint::{Hint, Notice};
use crate::report::Unopened;
use crate::store::{Sign, StoreError, find_roots};

/// How a session's projects were chosen, and those that it lacks.
#[derive(Default)]
pub struct Roots {
    /// They were searched for, so the operator may not know even a single one.
    pub were_found: bool,
    pub unopened: Vec<Unopened>,
    /// Initialised roots that were never applied, or whose local state is on another machine.
    pub stateless: Vec<String>,
}

impl Session {
    /// As [`Session::open`], but it fails only if none of the paths can be opened. Blocks.
    pub fn open_each(paths: &[PathBuf], options: Options) -> Result<Self, SessionError> {
        let (mut projects, mut failures) = (Vec::new(), Vec::new());
        for (path, opened) in paths.iter().zip(parallel::map(paths, |path| Project::open(path, &options))) {
            match opened {
                Ok(project) => projects.push(project),
                Err(error) => failures.push((path, error)),
            }
        }
        if projects.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        let unopened = failures.iter().map(|(path, error)| unopened(path, error, &options)).collect();
        Ok(Self { roots: Arc::new(Roots { unopened, ..Roots::default() }), ..Self::of(projects, options)? })
    }

    /// Opens every root in and below these folders that uses the same tenants as the credentials. Blocks.
    pub fn open_below(folders: &[PathBuf], options: Options) -> Result<Self, SessionError> {
        let (mut roots, mut candidates) = (Roots { were_found: true, ..Roots::default() }, Vec::new());
        for (path, sign) in folders.iter().flat_map(|folder| find_roots(folder)) {
            match sign {
                Ok(sign) => candidates.push((path, sign)),
                Err(error) => roots.unopened.push(unopened(&path, &error.into(), &options)),
            }
        }
        let opened = parallel::map(&candidates, |(path, _)| Project::open(path, &options));
        // The module that a Terragrunt unit runs has an empty `backend` block, and is no root by itself.
        let sources: HashSet<PathBuf> =
            opened.iter().flatten().filter_map(|it| it.store.wrapped_module().map(Path::to_owned)).collect();
        let mut projects = Vec::new();
        for ((path, sign), opened) in candidates.iter().zip(opened) {
            match (opened, sign) {
                (Ok(project), _) => projects.push(project),
                (Err(_), Sign::Code | Sign::Initialised)
                    if path.canonicalize().is_ok_and(|it| sources.contains(&it)) => {}
                (Err(SessionError::Store(StoreError::NoState(_) | StoreError::NoSuchWorkspace { .. })), Sign::Code) => {
                }
                (Err(SessionError::Store(StoreError::NoState(_))), Sign::Initialised) => {
                    roots.stateless.push(path.display().to_string());
                }
                (Err(error), _) => roots.unopened.push(unopened(path, &error, &options)),
            }
        }
        let mut projects = without_repeats(projects);
        let mut settings = settings_of(&projects, &options);
        for (at, difference) in misfits(&settings, &options)?.into_iter().rev() {
            settings.remove(at);
            let error = SessionError::refused(Notice::new(difference, Hint::OpenOneState));
            roots.unopened.push(unopened(&projects.remove(at).root, &error, &options));
        }
        roots.unopened.sort_by(|one, other| one.root.cmp(&other.root));
        if projects.is_empty() {
            return Err(none_opened(&roots));
        }
        Ok(Self { roots: Arc::new(roots), ..Self::with_settings(projects, &settings, options)? })
    }

    /// Whether a finding must say which root it is in.
    pub fn names_roots(&self) -> bool {
        self.projects.len() > 1 || self.roots.were_found || !self.roots.unopened.is_empty()
    }
}

fn unopened(path: &Path, error: &SessionError, options: &Options) -> Unopened {
    Unopened { root: path.display().to_string(), reason: error.notice(&options.secrets).into_inner() }
}

fn none_opened(roots: &Roots) -> SessionError {
    if roots.unopened.is_empty() {
        return SessionError::refused(Notice::new("found no root with a state below that folder", Hint::OpenState));
    }
    let lines: String = roots.unopened.iter().map(|it| format!("\n  {}: {}", it.root, it.reason.text)).collect();
    SessionError::refused(Notice {
        text: format!("no root could be opened:{lines}"),
        hint: roots.unopened[0].reason.hint,
    })
}
