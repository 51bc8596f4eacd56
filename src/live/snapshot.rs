//! A masked copy of what was read, to be opened later without credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::memory::{MemoryLimit, OverMemoryLimit};
use super::{Connection, Live};
use crate::tenant::{Answer, Answers, Failure, FailureKind, Listing, Request, Tenant};
use crate::value::text::{NotText, decode, printable};
use crate::value::{Mask, Path, Secrets, Value, collect_named_secrets, parsed_size};

const VERSION: u32 = 1;
const MAX_BYTES: usize = 1 << 30;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    statemend_snapshot: u32,
    taken: Timestamp,
    tenants: Vec<(Tenant, Connection)>,
    reads: Vec<(Request, Saved)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Saved {
    Document(Arc<Value>),
    List(Vec<Arc<Value>>),
    Gone,
    Failed(Failure),
}

/// When and from which hosts a snapshot was taken.
pub struct SnapshotOrigin {
    pub taken: Timestamp,
    pub connections: BTreeMap<Tenant, Connection>,
}

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("it is over the limit of {} MiB for a snapshot; take one of fewer resources", MAX_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    OverMemoryLimit(#[from] OverMemoryLimit),
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("it is not a statemend snapshot; name a file that statemend saved as one")]
    Foreign,
    #[error("it is a version {0} snapshot, and this statemend reads version {VERSION}; upgrade statemend")]
    Newer(u32),
    /// Says only where, because the parser's own message can quote the file.
    #[error("the snapshot is cut off or damaged at line {line}, column {column}; take a new one")]
    Damaged { line: usize, column: usize },
}

impl From<serde_json::Error> for SnapshotError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged { line: error.line(), column: error.column() }
    }
}

impl Snapshot {
    pub(super) fn take(live: &Live, secrets: &Secrets) -> Self {
        let mut answers = live.answers().all();
        answers.retain(
            |(_, answer)| !matches!(answer, Answer::Failed(failure) if failure.kind == FailureKind::NotConnected),
        );
        answers.sort_by(|(a, _), (b, _)| a.cmp(b));
        let tenants: BTreeSet<_> = answers.iter().map(|(request, _)| request.tenant.clone()).collect();

        // A value that is a secret in one object may also appear in another, under an ordinary name.
        let mut found = Vec::new();
        for (_, answer) in &answers {
            match answer {
                Answer::Document(body) => collect_named_secrets(body, &mut found),
                Answer::List(list) => list.values().for_each(|item| collect_named_secrets(&item, &mut found)),
                Answer::Gone | Answer::Failed(_) => {}
            }
        }
        let credentials = &live.scheduler.tenants.vault.0;
        credentials.add(found);
        let [given, own] = [secrets, credentials].map(|secrets| Mask::new(secrets, Vec::new(), &[]));
        let root = Path::default();
        let hide = |value: &Arc<Value>| Arc::new(own.hide(&root, &given.hide(&root, value)));
        let save = |answer| match answer {
            Answer::Document(body) => Saved::Document(hide(&body)),
            Answer::List(list) => Saved::List(list.values().map(|item| hide(&item)).collect()),
            Answer::Gone => Saved::Gone,
            Answer::Failed(Failure { kind, message, .. }) => {
                Saved::Failed(Failure::new(kind, own.apply(given.apply(message).into_inner()).into_inner()))
            }
        };
        Self {
            statemend_snapshot: VERSION,
            taken: live.snapshot_taken().unwrap_or_else(Timestamp::now),
            tenants: tenants
                .into_iter()
                .filter_map(|tenant| live.connection(&tenant).ok().map(|to| (tenant, to)))
                .collect(),
            reads: answers.into_iter().map(|(request, answer)| (request, save(answer))).collect(),
        }
    }

    /// The file may have been edited, so text that is shown verbatim is made printable again.
    pub(super) fn open(self) -> (SnapshotOrigin, Answers) {
        let answers = Answers::masked();
        for (request, saved) in self.reads {
            let answer = match saved {
                Saved::Document(body) => Answer::Document(body),
                Saved::List(items) => Answer::List(Arc::new(Listing::new(items))),
                Saved::Gone => Answer::Gone,
                Saved::Failed(failure) => Answer::Failed(Failure::new(failure.kind, printable(&failure.message))),
            };
            answers.record(request, answer);
        }
        let mut connections = BTreeMap::from_iter(self.tenants);
        for Connection { host, warnings, .. } in connections.values_mut() {
            warnings.iter_mut().chain([host]).for_each(|text| *text = printable(text).into_owned());
        }
        (SnapshotOrigin { taken: self.taken, connections }, answers)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("a snapshot has only text keys, so it is always valid JSON");
        bytes.push(b'\n');
        bytes
    }

    pub fn read(file: impl Read, memory_limit: MemoryLimit) -> Result<Self, SnapshotError> {
        #[derive(Deserialize)]
        struct Head {
            statemend_snapshot: Option<u32>,
        }
        let mut bytes = Vec::new();
        if file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
            return Err(SnapshotError::TooLarge);
        }
        let text = decode(&bytes)?;
        if !text.trim_start().starts_with('{') {
            return Err(SnapshotError::Foreign);
        }
        match serde_json::from_str::<Head>(&text)?.statemend_snapshot {
            Some(VERSION) => {
                memory_limit.check_total("the snapshot", parsed_size(text.as_bytes()))?;
                Ok(serde_json::from_str(&text)?)
            }
            Some(newer) if newer > VERSION => Err(SnapshotError::Newer(newer)),
            _ => Err(SnapshotError::Foreign),
        }
    }
}
