//! A checkpoint file of a self-managed (DIY) backend, plain or compressed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::lock::Lock;
use crate::hint::Notice;
use crate::state::{MAX_BYTES, StackForm};
use crate::store::backend::{Backend, LockedBackend, Stamp};
use crate::store::{Location, StoreError, disk, files};

const ENDINGS: [&str; 3] = [".json.zst", ".json.gz", ".json"];

pub struct Checkpoint {
    /// The same stack under each ending. The one changed last is the state.
    variants: Vec<PathBuf>,
    /// `None` for a compressed copy outside a backend, which Pulumi does not write.
    locks: Option<PathBuf>,
    location: Location,
}

struct Locked<'c> {
    checkpoint: &'c Checkpoint,
    lock: Option<Lock>,
}

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// Pulumi goes by the content too, not by the name.
    fn of(path: &Path) -> io::Result<Self> {
        let mut start = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut start)?;
        Ok(Self::of_content(&start))
    }

    fn of_content(content: &[u8]) -> Self {
        match content {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Zstd,
            _ => Self::None,
        }
    }

    fn write(self, bytes: &[u8], mut file: &File) -> io::Result<()> {
        match self {
            Self::None => file.write_all(bytes),
            Self::Gzip => {
                let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::default());
                packer.write_all(bytes).and_then(|()| packer.try_finish())
            }
            Self::Zstd => zstd::stream::copy_encode(bytes, file, 0),
        }
    }
}

/// A file's content without its compression, if it has any.
pub fn unpack(stored: Vec<u8>) -> io::Result<Vec<u8>> {
    let unpacked: Box<dyn Read> = match Compression::of_content(&stored) {
        Compression::None => return Ok(stored),
        Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(&stored[..])),
        Compression::Zstd => Box::new(zstd::Decoder::new(&stored[..])?),
    };
    let mut bytes = Vec::new();
    match unpacked.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes) {
        Ok(length) if length > MAX_BYTES => Err(io::Error::other(crate::state::ReadError::TooLarge)),
        // What there is of a file that was cut off is then reported as such, and can be restored over.
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
        _ => Ok(bytes),
    }
}

impl Checkpoint {
    /// `ROOT/.pulumi/stacks/PROJECT/STACK.json`, the older `ROOT/.pulumi/stacks/STACK.json`, or any compressed file.
    pub fn at(path: &Path) -> Result<Option<Self>, StoreError> {
        if !path.is_file() {
            return Ok(Self::in_backend(path).filter(|_| !path.exists()));
        }
        let real = path.canonicalize().map_err(StoreError::io("open", path))?;
        if let Some(found) = Self::in_backend(path).or_else(|| Self::in_backend(&real)) {
            return Ok(Some(found));
        }
        let is_packed = Compression::of(path).map_err(StoreError::io("read", path))? != Compression::None;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let location = Location::new(disk::folder_of(path), name, String::new(), "local");
        Ok(is_packed.then(|| Self { variants: vec![real], locks: None, location }))
    }

    fn in_backend(path: &Path) -> Option<Self> {
        let (folder, file) = (path.parent()?.canonicalize().ok()?, path.file_name()?.to_str()?);
        let stack = ENDINGS.iter().find_map(|ending| file.strip_suffix(ending))?;
        let stacks = folder.ancestors().take(2).find(|outer| outer.ends_with(".pulumi/stacks"))?;
        let (project, bookkeeping) = (folder.strip_prefix(stacks).ok()?, stacks.parent()?);
        let scope = if folder == stacks { PathBuf::new() } else { Path::new("organization").join(project) };
        let name = if folder == stacks { file.to_owned() } else { project.to_string_lossy().into_owned() };
        Some(Self {
            variants: ENDINGS.iter().map(|ending| folder.join(format!("{stack}{ending}"))).collect(),
            locks: Some(bookkeeping.join("locks").join(scope).join(stack)),
            location: Location::new(bookkeeping.parent()?, name, stack.to_owned(), "diy"),
        })
    }

    fn newest(&self) -> Result<(&Path, fs::Metadata), StoreError> {
        let present = self.variants.iter().filter_map(|path| Some((path.as_path(), fs::metadata(path).ok()?)));
        let newest = present.max_by_key(|(_, metadata)| metadata.modified().ok());
        newest.ok_or_else(|| StoreError::NoState(self.location.project.clone()))
    }
}

impl Backend for Checkpoint {
    fn location(&self) -> &Location {
        &self.location
    }

    fn history_key(&self) -> String {
        self.variants.last().map(|plain| plain.display().to_string()).unwrap_or_default()
    }

    fn read(&self) -> Result<Vec<u8>, StoreError> {
        let (path, _) = self.newest()?;
        File::open(path).and_then(|file| unpack(disk::read_bounded(&file)?)).map_err(StoreError::io("read", path))
    }

    fn file(&self) -> Option<PathBuf> {
        self.newest().map(|(path, _)| path.to_owned()).ok().or_else(|| self.variants.last().cloned())
    }

    fn create_if_missing(&self) -> Result<(), StoreError> {
        self.file().map_or(Ok(()), |file| disk::create_empty(&file))
    }

    fn stack_form(&self) -> Option<StackForm> {
        let scope = self.locks.as_ref()?.iter().rev().take_while(|part| *part != "locks");
        let mut parts: Vec<_> = scope.map(|part| part.to_string_lossy()).collect();
        parts.reverse();
        Some(StackForm::Checkpoint(parts.join("/")))
    }

    fn lock(&self) -> Result<Box<dyn LockedBackend + '_>, StoreError> {
        Ok(Box::new(Locked { checkpoint: self, lock: self.locks.as_deref().map(Lock::take).transpose()? }))
    }

    fn stamp(&self) -> Option<Stamp> {
        let (_, metadata) = self.newest().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    }
}

impl LockedBackend for Locked<'_> {
    fn read(&mut self) -> Result<Vec<u8>, StoreError> {
        self.checkpoint.read()
    }

    /// Replaces the file by a rename, as Pulumi does: a preview reads without the lock, and must never see half a file.
    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let (path, metadata) = self.checkpoint.newest()?;
        let real = path.canonicalize().map_err(StoreError::io("write", path))?;
        let prepare = || {
            let draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
            Compression::of(&real)?.write(bytes, draft.as_file())?;
            draft.as_file().set_permissions(metadata.permissions())?;
            // A file from a machine whose clock is ahead must not let another variant become the newest.
            draft.as_file().set_modified(metadata.modified()?.max(std::time::SystemTime::now()))?;
            draft.as_file().sync_all()?;
            Ok(draft.into_temp_path())
        };
        let draft = prepare().map_err(StoreError::io("write", path))?;
        // The sidecar holds the old content's hash, and Pulumi works without one.
        let sidecar = path.with_added_extension("attrs");
        if sidecar.exists() {
            files::put(&sidecar, None)?;
        }
        disk::rename(&draft, &real)
    }

    fn release(self: Box<Self>) -> Vec<Notice> {
        self.lock.and_then(Lock::release).into_iter().collect()
    }
}
