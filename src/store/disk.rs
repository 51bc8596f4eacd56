//! Bounded reads and durable writes.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::{StoreError, fault};
use crate::state::MAX_BYTES;
use crate::tool::platform;

/// The first line of a file while it is being overwritten. It is a syntax error in JSON, HCL, TOML, YAML and CSV.
const UNFINISHED_MARK: &[u8] = b"@ unfinished write by \"statemend\"\n";

/// The rest of a file, or enough of it to know that it is too large.
pub fn read_bounded(file: &File) -> io::Result<Vec<u8>> {
    let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    if length > MAX_BYTES {
        return Err(io::Error::other(crate::state::ReadError::TooLarge));
    }
    let mut bytes = Vec::with_capacity(length);
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    match File::open(path).and_then(|file| read_bounded(&file)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(StoreError::io("read", path)),
    }
}

/// Makes a file unparseable in one step. Emptying it would not do: Terraform takes an empty file for an empty state.
pub fn mark_unfinished(file: &File) -> io::Result<()> {
    write_at(file, 0, UNFINISHED_MARK)?;
    fault::point()?;
    file.sync_data()
}

pub fn is_marked_unfinished(content: &[u8]) -> bool {
    content.starts_with(UNFINISHED_MARK)
}

/// Overwrites a file in place, so that after a kill or a power cut it is old, new or unparseable.
///
/// The mark is on disk before any other byte changes, and is replaced only once all the others are. It lies within
/// one sector, so both of those steps are atomic.
pub fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    let (head, rest) = bytes.split_at(UNFINISHED_MARK.len().min(bytes.len()));
    mark_unfinished(file)?;
    // Two halves give the fault tests a point in the middle.
    let (first, second) = rest.split_at(rest.len() / 2);
    write_at(file, head.len(), first)?;
    write_at(file, head.len() + first.len(), second)?;
    // Cutting it only now keeps the old content's blocks, so that it can be put back on a full disk.
    fault::point()?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()?;
    write_at(file, 0, head)?;
    fault::point()?;
    file.sync_all()
}

/// Whether `found` is what a crash could leave while `one` was overwriting `other`, or the reverse. After a power cut
/// any of the blocks may have reached the disk, and a new block may read as zeros.
///
/// The mark is optional, because earlier releases wrote none.
pub fn is_torn(found: &[u8], one: &[u8], other: &[u8]) -> bool {
    let mark = &UNFINISHED_MARK[..UNFINISHED_MARK.len().min(found.len())];
    let marked = if found.starts_with(mark) { mark.len() } else { 0 };
    let is_from_either =
        |(at, byte): (usize, &u8)| one.get(at) == Some(byte) || other.get(at) == Some(byte) || *byte == 0;
    found.len() >= one.len().min(other.len()) && found.iter().enumerate().skip(marked).all(is_from_either)
}

/// Creates a file that only this user can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    let write = || {
        // A leftover may be a hard link to a backup, which must not change with it.
        remove_if_present(path)?;
        let file = platform::create_private_file(path)?;
        write_at(&file, 0, bytes)?;
        file.sync_all()
    };
    write().map_err(StoreError::io("write", path))
}

/// Leaves an existing file as it is.
pub fn create_empty(path: &Path) -> Result<(), StoreError> {
    let created = super::files::real_path(path).and_then(|real| {
        platform::create_new_private_file(&real)?;
        platform::sync_folder(folder_of(&real))
    });
    match created {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other.map_err(StoreError::io("create", path)),
    }
}

pub fn rename(from: &Path, to: &Path) -> Result<(), StoreError> {
    fault::point().and_then(|()| fs::rename(from, to)).map_err(StoreError::io("write", to))?;
    platform::sync_folder(folder_of(to)).map_err(StoreError::io("write", to))
}

/// The folder that holds a file, also where the path is a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The path from the current folder, if it lies below that.
pub fn from_here(path: &Path) -> &Path {
    path.strip_prefix(std::env::current_dir().unwrap_or_default()).unwrap_or(path)
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn write_at(mut file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    fault::point()?;
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(bytes)
}
