//! Durable changes to files. An existing file is overwritten in place, which keeps its links, owner, mode and lock.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use super::{StoreError, fault};
use crate::state::MAX_BYTES;
use crate::tool::platform;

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

/// Cuts the file to length last, so that the old content still has its blocks if the disk fills up.
pub fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    for half in bytes.chunks(bytes.len() / 2 + 1) {
        fault::point()?;
        file.write_all(half)?;
    }
    fault::point()?;
    file.set_len(bytes.len() as u64)?;
    fault::point()?;
    file.sync_all()
}

/// Gives one of the user's files this content, or removes it.
pub fn put(path: &Path, content: Option<&[u8]>) -> Result<(), StoreError> {
    let change = || {
        fault::point()?;
        match content {
            Some(bytes) => overwrite(&OpenOptions::new().write(true).create(true).truncate(false).open(path)?, bytes)?,
            None => fs::remove_file(path)?,
        }
        path.parent().map_or(Ok(()), platform::sync_folder)
    };
    change().map_err(StoreError::io("write", path))
}

/// The folder that holds a file, also where the path is a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

pub fn write_private(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    platform::create_private_file(path).and_then(|file| overwrite(&file, bytes)).map_err(StoreError::io("write", path))
}

pub fn rename(from: &Path, to: &Path) -> Result<(), StoreError> {
    fault::point().and_then(|()| fs::rename(from, to)).map_err(StoreError::io("write", to))?;
    to.parent().map_or(Ok(()), platform::sync_folder).map_err(StoreError::io("write", to))
}

/// Whether `found` is what a crash could leave while `one` was overwriting `other`, or the reverse. After a power cut
/// the blocks that reached the disk may be any of them, and a new block may read as zeros.
pub fn is_torn(found: &[u8], one: &[u8], other: &[u8]) -> bool {
    let is_from_either =
        |(at, byte): (usize, &u8)| one.get(at) == Some(byte) || other.get(at) == Some(byte) || *byte == 0;
    found.len() >= one.len().min(other.len()) && found.iter().enumerate().all(is_from_either)
}
