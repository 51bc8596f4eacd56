//! Ends staged repairs: in the store, in a repair file, or as code for a pipeline.

use std::io::Write as _;
use std::path::Path;
use std::sync::Arc;

use super::error::read_if_present;
use super::{Session, SessionError, Stage, StagedRepair};
use crate::hint::Notice;
use crate::inspect::ProjectId;
use crate::repair::{Exported, Exporting, RepairFile, SETTINGS_FILE, toolchain_of};
use crate::store::{self, FileEdit, HistoryEntry, StoreError, Write};
use crate::value::Masked;

/// How often a write rereads `statemend.toml` after losing a race for it. Some other run wins each time.
const MOST_REREADS: usize = 200;

/// A write that succeeded.
pub struct Written {
    /// The session that follows it.
    pub session: Session,
    pub entry: HistoryEntry,
    /// What went wrong afterwards, such as a lock that could not be released.
    pub cautions: Masked<Vec<Notice>>,
}

impl Session {
    /// The projects that have staged repairs.
    pub fn changed_projects(&self) -> Vec<ProjectId> {
        self.project_ids().into_iter().filter(|project| self.stages_of(*project).next().is_some()).collect()
    }

    /// Writes one project's staged repairs. After an error nothing is lost: this session still has them. Blocks.
    pub fn write(&self, project: ProjectId) -> Result<Written, SessionError> {
        self.require_writable()?;
        self.require_trusted(project)?;
        self.require_restored(project)?;
        let (stored, state) = (&self.projects[project], &self.states()[project]);
        let lines = |staged: &StagedRepair| match &staged.details[..] {
            [] => vec![staged.summary.to_string()],
            details => details.to_vec(),
        };
        let summary: Vec<String> = self.staged_repairs(project).flat_map(lines).collect();
        let (rule_edits, mut rereads) = (self.rule_edits(project), 0);
        let (written, settings) = loop {
            // Rules are added to the file as it is now, so those that another run has just written are kept.
            let (settings, rules) = if rule_edits.is_empty() {
                (stored.settings.clone(), None)
            } else {
                stored.edit_settings(&rule_edits)?
            };
            let files: Vec<FileEdit> = rules.into_iter().chain(self.staged_code(project)).collect();
            let state = self.changes_state(project).then_some(&**state);
            match stored.store.write(Write { loaded: &stored.loaded, state, files: &files, summary: summary.clone() }) {
                Err(StoreError::FileChanged(path)) if path.ends_with(SETTINGS_FILE) && rereads < MOST_REREADS => {
                    rereads += 1
                }
                written => break (written?, settings),
            }
        };
        let mut next = Self { undone: Vec::new(), ..self.clone() };
        next.staged.retain(|stage| stage.project() != project);
        next.projects[project] = stored.clone().with_loaded(written.loaded, self.secrets());
        next.projects[project].settings = settings;
        Ok(Written {
            session: next.with_fresh_view(),
            entry: written.entry,
            cautions: self.secrets().mask(written.cautions),
        })
    }

    /// Each file of code that a project's staged repairs change.
    pub(super) fn staged_code(&self, project: ProjectId) -> Vec<FileEdit> {
        let configuration = self.stages_of(project).next_back().and_then(|stage| stage.configuration.as_ref());
        configuration.map_or_else(Vec::new, |configuration| self.projects[project].code_edits(configuration))
    }

    /// Whether writing a project would change its state, and not only files.
    pub fn changes_state(&self, project: ProjectId) -> bool {
        !Arc::ptr_eq(&self.states()[project], &self.projects[project].loaded.state)
    }

    /// The files other than the state that writing a project would change.
    pub fn staged_paths(&self, project: ProjectId) -> Vec<std::path::PathBuf> {
        let settings =
            (!self.rule_edits(project).is_empty()).then(|| self.location(project).project.join(SETTINGS_FILE));
        settings.into_iter().chain(self.staged_code(project).into_iter().map(|edit| edit.path)).collect()
    }

    /// All of a project's staged repairs in the tool's own form, or why one of them has none.
    pub fn export(&self, project: ProjectId) -> Result<Masked<Exported>, SessionError> {
        self.require_trusted(project)?;
        let (state, secrets) = (&self.states()[project], self.secrets());
        let repairs = self.staged_repairs(project).map(|staged| {
            (&*staged.operation, Exporting { repair: &staged.repair, new_blocks: &staged.new_blocks, state, secrets })
        });
        Ok(secrets.mask(toolchain_of(state).export(&repairs.collect::<Vec<_>>())?))
    }

    /// Adds one stage to a repair file. The file is locked and reread first, so parallel runs all keep their repairs.
    /// `planned_on` is what the file held when the stage was planned.
    pub fn add_to_repair_file(
        &self,
        stage: &Stage,
        path: &Path,
        planned_on: Option<&RepairFile>,
    ) -> Result<(), SessionError> {
        let stored = &self.projects[stage.project()].loaded.state;
        let added = self.repair_file(stage.project(), stage.repairs.iter().map(|staged| &**staged))?;
        store::update_file(path, |content| {
            let current = parse_repair_file(content, path)?;
            let has_changed = current.as_ref() != planned_on;
            let mut file = current.unwrap_or_else(|| RepairFile::new(stored));
            file.append(&added);
            if has_changed {
                // Another run has added repairs meanwhile, and this one may contradict them.
                file.replay_on(stored).map_err(SessionError::unusable(path))?;
            }
            Ok(Some(file.to_bytes()))
        })
    }

    /// Saves all of a project's staged repairs in a file that must not hold anything yet.
    pub fn save_repair_file(&self, project: ProjectId, path: &Path) -> Result<(), SessionError> {
        let file = self.repair_file(project, self.staged_repairs(project))?;
        store::update_file(path, |content| match parse_repair_file(content, path)? {
            Some(_) => {
                Err(SessionError::refused(format!("{} already holds repairs; give another name", path.display())))
            }
            None => Ok(Some(file.to_bytes())),
        })
    }

    /// For refusing before long work what [`Session::save_new`] would refuse after it.
    pub fn require_new(&self, path: &Path) -> Result<(), SessionError> {
        self.require_writable()?;
        if path.symlink_metadata().is_ok() {
            return Err(SessionError::refused(format!("{} already exists; give another name", path.display())));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder.map_or(Ok(()), |folder| folder.metadata().map(drop).map_err(SessionError::file(folder)))
    }

    /// Saves a report or a snapshot, which names people, so only its owner can read it. It never replaces a file.
    pub fn save_new(&self, path: &Path, content: &[u8]) -> Result<(), SessionError> {
        self.require_writable()?;
        let mut file = crate::tool::platform::create_new_private_file(path).map_err(SessionError::file(path))?;
        file.write_all(content).inspect_err(|_| _ = std::fs::remove_file(path)).map_err(SessionError::file(path))
    }

    /// Edits to the code are not part of it.
    fn repair_file<'r>(
        &self,
        project: ProjectId,
        repairs: impl Iterator<Item = &'r StagedRepair>,
    ) -> Result<RepairFile, SessionError> {
        self.require_writable()?;
        self.require_trusted(project)?;
        if let Some(damage) = self.damage(project) {
            return Err(SessionError::refused(format!(
                "the stored state is {damage}, so no repair file could be applied to it; write the restore directly"
            )));
        }
        let mut file = RepairFile::new(&self.projects[project].loaded.state);
        for staged in repairs {
            // The repair's own notes, since those on its code do not hold for a file that has none.
            let none = crate::value::Secrets::default();
            let secrets = if staged.repair.shows_only_addresses { &none } else { self.secrets() };
            let notes = secrets.mask(Vec::from_iter(staged.repair.notes.clone()));
            file.record(&staged.before, &staged.repair, (&staged.summary, &notes), self.secrets())?;
        }
        Ok(file)
    }
}

/// `None` if the file is absent or empty.
pub fn read_repair_file(path: &Path) -> Result<Option<RepairFile>, SessionError> {
    parse_repair_file(read_if_present(path)?.as_deref(), path)
}

/// Anything but a repair file is refused, so that a mistyped name cannot overwrite the state.
fn parse_repair_file(content: Option<&[u8]>, path: &Path) -> Result<Option<RepairFile>, SessionError> {
    let content = content.filter(|bytes| !bytes.is_empty());
    content.map(|bytes| RepairFile::read(bytes).map_err(SessionError::unusable(path))).transpose()
}
