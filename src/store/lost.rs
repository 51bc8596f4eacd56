//! A state that is missing, empty or garbled. It loads as an empty stand-in, so that a copy can be restored over it.

use std::io;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::compare::Header;
use super::{Loaded, Store, StoreError, disk};
use crate::state::{Dialect, Frame, ReadError, StackForm, State};

const EMPTY_STATE: &str =
    "{\n  \"version\": 4,\n  \"serial\": 0,\n  \"lineage\": \"\",\n  \"outputs\": {},\n  \"resources\": []\n}\n";
/// The serial and the lineage come before the outputs and the resources.
const HEADER_BYTES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("missing")]
    Missing,
    #[error("empty")]
    Empty,
    #[error("cut off")]
    CutOff,
    #[error("garbled")]
    Garbled,
}

#[derive(Debug, Clone)]
pub struct Loss {
    pub damage: Damage,
    /// What its remains, its backup and the history say that it was.
    frame: Frame,
}

impl Damage {
    fn behind(error: &StoreError) -> Option<Self> {
        Some(match error {
            StoreError::NoState(_) => Self::Missing,
            StoreError::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound => Self::Missing,
            StoreError::TornWithoutRecord { .. } => Self::Garbled,
            StoreError::Unreadable { cause, .. } => match cause {
                ReadError::Empty => Self::Empty,
                ReadError::CutOff { .. } => Self::CutOff,
                ReadError::NotJson { .. } | ReadError::NotText(_) | ReadError::Misshapen { .. } => Self::Garbled,
                _ => return None,
            },
            _ => return None,
        })
    }
}

impl StoreError {
    /// Whether there was a state, which a restore can now replace.
    pub fn is_loss(&self) -> bool {
        matches!(self, Self::Lost { .. }) || Damage::behind(self).is_some_and(|damage| damage != Damage::Missing)
    }
}

/// No bytes, where the backend has no state or an empty file.
pub(super) fn or_nothing(read: Result<Vec<u8>, StoreError>) -> Result<Vec<u8>, StoreError> {
    match read {
        Err(error) if matches!(Damage::behind(&error), Some(Damage::Missing | Damage::Empty)) => Ok(Vec::new()),
        other => other,
    }
}

/// The state that some bytes were, or an empty one like `successor` if they were the remains of a lost one.
pub(super) fn or_stand_in(bytes: &[u8], successor: &State) -> Result<State, StoreError> {
    match State::read(bytes) {
        Ok(state) if !was_never_stored(&state) => Ok(state),
        _ => Ok(successor.emptied(&Frame::default())?),
    }
}

/// What `state pull` prints for a backend that has nothing.
fn was_never_stored(state: &State) -> bool {
    state.serial() == Some(0) && state.lineage().is_none() && state.objects().is_empty()
}

impl Store {
    /// Gives a lost state its stand-in where that was asked for, and otherwise an error that names its copies.
    pub(super) fn with_loss(&self, loaded: Result<Loaded, StoreError>) -> Result<Loaded, StoreError> {
        let error = match loaded {
            Ok(loaded) if self.options.allows_lost && was_never_stored(&loaded.state) => {
                return self.stand_in(Damage::Missing, loaded.bytes().to_vec());
            }
            Ok(loaded) => return Ok(loaded),
            Err(error) => error,
        };
        let Some(damage) = Damage::behind(&error) else { return Err(error) };
        if !self.options.allows_lost {
            let copies = self.copies();
            if copies.is_empty() && damage == Damage::Missing {
                return Err(StoreError::NoState(self.location().project.clone()));
            }
            if copies.is_empty() || matches!(error, StoreError::TornWithoutRecord { .. }) {
                return Err(error);
            }
            return Err(StoreError::Lost { name: self.location().name.clone(), damage, copies });
        }
        let remains = or_nothing(self.backend.read())?;
        // A mistyped path must not let a restore overwrite some other file.
        let is_remains = matches!(damage, Damage::Missing | Damage::Empty)
            || self.dialect().is_some()
            || salvage(&remains).lineage.is_some()
            || [&b"\"deployment\""[..], b"\"checkpoint\""]
                .iter()
                .any(|key| memchr::memmem::find(&remains, key).is_some());
        if is_remains && State::read(&remains).is_err() { self.stand_in(damage, remains) } else { Err(error) }
    }

    /// The stand-in for a lost state, in the format, layout and lineage of a copy. Any other state stays as it is.
    pub fn modelled_on(&self, loaded: &Loaded, copy: &State) -> Result<Loaded, StoreError> {
        let Some(loss) = &loaded.loss else { return Ok(loaded.clone()) };
        if self.dialect().is_some_and(|dialect| dialect != copy.dialect()) {
            return Err(StoreError::Refused(format!(
                "{} is for another tool than the copy is; name a copy of this state",
                self.location().name
            )));
        }
        Ok(Loaded { state: Arc::new(copy.emptied(&loss.frame)?), ..loaded.clone() })
    }

    fn stand_in(&self, damage: Damage, remains: Vec<u8>) -> Result<Loaded, StoreError> {
        let last_write = self.records()?.pop().map(|it| Header { lineage: it.lineage, serial: it.entry.serial_after });
        let backup = self.backend.file().and_then(|file| disk::read(&file.with_added_extension("backup")).ok()?);
        let witnesses = [Some(salvage(&remains)), backup.as_deref().map(salvage), last_write];
        let lineage = witnesses.iter().flatten().find_map(|witness| witness.lineage.clone());
        let serial = witnesses.iter().flatten().filter(|it| it.lineage == lineage).filter_map(|it| it.serial).max();
        let frame = Frame { lineage, serial, stack_form: self.backend.stack_form() };
        // A state that never existed starts a lineage of its own, unless a copy lends it one.
        let own = Frame {
            lineage: frame.lineage.clone().or_else(|| Some(uuid::Uuid::new_v4().to_string())),
            ..frame.clone()
        };
        let state = State::parse(EMPTY_STATE.to_owned()).map_err(crate::state::EditError::from)?.emptied(&own)?;
        let (raw, loss) = (Some(Arc::new(remains)), Some(Loss { damage, frame }));
        Ok(Loaded { state: Arc::new(state), raw, stamp: self.backend.stamp(), loss })
    }

    /// The format that the place itself demands.
    fn dialect(&self) -> Option<Dialect> {
        match (self.backend.stack_form(), self.backend.file()) {
            (Some(StackForm::Export | StackForm::Checkpoint(_)), _) => Some(Dialect::Pulumi),
            (None, Some(file)) if file.extension().is_none_or(|ending| ending != "tfstate") => None,
            (None, _) => Some(Dialect::Terraform),
        }
    }
}

/// Reads the header of a state whose JSON may be broken.
fn salvage(bytes: &[u8]) -> Header {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(serial|lineage)"\s*:\s*"?([\w-]+)[",\s]"#).expect("the pattern is valid"));
    let mut header = Header::default();
    for (_, [name, value]) in FIELD.captures_iter(&bytes[..bytes.len().min(HEADER_BYTES)]).map(|it| it.extract()) {
        let value = String::from_utf8_lossy(value);
        match name {
            b"serial" => header.serial = header.serial.or(value.parse().ok()),
            _ => header.lineage = header.lineage.or(Some(value.into_owned())),
        }
    }
    header
}
