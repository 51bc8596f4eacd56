//! Everything that differs between Linux, macOS and Windows: file locks, private files, links and signals.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub use os::{
    copy_ownership, die_of, folder_lock_handle, interrupt, kill, link, sync_folder, try_lock, unlock,
    use_own_process_group, watch_signals,
};

pub use super::signals::stop_requested;

/// Creates a folder, and any missing parents, that only this user can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    os::private_folder(&mut DirBuilder::new()).recursive(true).create(path)
}

/// Creates or empties a file that only this user can read.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    os::private_file(&mut OpenOptions::new()).write(true).create(true).truncate(true).open(path)
}

/// The same, but fails if the file exists.
pub fn create_new_private_file(path: &Path) -> io::Result<File> {
    os::private_file(&mut OpenOptions::new()).write(true).create_new(true).open(path)
}

#[cfg(unix)]
mod os {
    use std::fs::{DirBuilder, File, OpenOptions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command};

    use nix::errno::Errno;
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc;
    use nix::sys::signal::{self, Signal};
    use nix::unistd::Pid;

    pub fn private_folder(builder: &mut DirBuilder) -> &mut DirBuilder {
        builder.mode(0o700)
    }

    pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
        options.mode(0o600)
    }

    /// Takes the record lock that Terraform takes, and says whether it was free. `File::lock` is `flock`, which
    /// Terraform does not see.
    pub fn try_lock(file: &File) -> io::Result<bool> {
        match set_lock(file, libc::F_WRLCK as libc::c_short) {
            Ok(()) => Ok(true),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            Err(other) => Err(other.into()),
        }
    }

    pub fn unlock(file: &File) -> io::Result<()> {
        Ok(set_lock(file, libc::F_UNLCK as libc::c_short)?)
    }

    /// Linux ties the lock to this descriptor. Elsewhere, closing any descriptor of the file releases it.
    fn set_lock(file: &File, l_type: libc::c_short) -> nix::Result<()> {
        let whole = libc::flock { l_type, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
        #[cfg(target_os = "linux")]
        let request = FcntlArg::F_OFD_SETLK(&whole);
        #[cfg(not(target_os = "linux"))]
        let request = FcntlArg::F_SETLK(&whole);
        fcntl(file, request).map(drop)
    }

    /// Something to call `File::lock` on that stands for a folder.
    pub fn folder_lock_handle(folder: &Path) -> io::Result<File> {
        File::open(folder)
    }

    /// Gives `to` the owner, group and mode of `from`, so that it can take its place. Hard links cannot be copied.
    pub fn copy_ownership(from: &File, to: &File) -> io::Result<()> {
        let (wanted, current) = (from.metadata()?, to.metadata()?);
        if wanted.nlink() > 1 || !wanted.is_file() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        if (wanted.uid(), wanted.gid()) != (current.uid(), current.gid()) {
            fchown(to, Some(wanted.uid()), Some(wanted.gid()))?;
        }
        to.set_permissions(wanted.permissions())
    }

    /// Makes the names in a folder survive a power cut.
    pub fn sync_folder(path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    pub fn link(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    /// Calls `handle` on a thread of its own for each SIGINT, SIGTERM and SIGHUP, which then no longer end the process.
    pub fn watch_signals(handle: fn(i32)) -> io::Result<()> {
        let mut watched = vec![libc::SIGINT, libc::SIGTERM];
        if !is_under_nohup() {
            watched.push(libc::SIGHUP);
        }
        let mut signals = signal_hook::iterator::Signals::new(watched)?;
        std::thread::Builder::new().spawn(move || signals.forever().for_each(handle)).map(drop)
    }

    /// Only Linux can tell without unsafe code.
    fn is_under_nohup() -> bool {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored =
            status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        ignored.is_some_and(|mask| mask & (1 << (libc::SIGHUP - 1)) != 0)
    }

    /// Ends the process as the signal would have, so that a calling script stops too.
    pub fn die_of(signal: i32) -> ! {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    }

    pub fn use_own_process_group(command: &mut Command) {
        command.process_group(0);
    }

    /// Sends Ctrl-C to a child and its own children. They may have ended already, so errors are ignored.
    pub fn interrupt(child: &mut Child) {
        let _ = signal::killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT);
    }

    pub fn kill(child: &mut Child) {
        let _ = signal::killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
    }
}

#[cfg(windows)]
mod os {
    use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
    use std::io;
    use std::os::windows::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command};

    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

    /// A new folder inherits its parent's access list, which is private under the user's profile.
    pub fn private_folder(builder: &mut DirBuilder) -> &mut DirBuilder {
        builder
    }

    pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
        options
    }

    /// `LockFileEx`, as in Terraform.
    pub fn try_lock(file: &File) -> io::Result<bool> {
        match file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(other)) => Err(other),
        }
    }

    pub fn unlock(file: &File) -> io::Result<()> {
        file.unlock()
    }

    /// A folder cannot be locked, so an empty file in the user's temporary folder stands for it.
    pub fn folder_lock_handle(folder: &Path) -> io::Result<File> {
        use sha2::Digest;
        let digest = sha2::Sha256::digest(folder.canonicalize()?.as_os_str().as_encoded_bytes());
        let name: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(std::env::temp_dir().join(format!("statemend-{name}.lock")))
    }

    /// The standard library cannot copy an access list, so an existing file is always overwritten.
    pub fn copy_ownership(_: &File, _: &File) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// NTFS journals names by itself, and a folder cannot be opened as a file.
    pub fn sync_folder(_: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Needs Developer Mode or the right to create symbolic links.
    pub fn link(target: &Path, link: &Path) -> io::Result<()> {
        use std::os::windows::fs::{symlink_dir, symlink_file};
        if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
    }

    pub fn watch_signals(handle: fn(i32)) -> io::Result<()> {
        const SIGINT: i32 = 2;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut ctrl_c = runtime.block_on(async { tokio::signal::windows::ctrl_c() })?;
        let watch = move || {
            while runtime.block_on(ctrl_c.recv()).is_some() {
                handle(SIGINT);
            }
        };
        std::thread::Builder::new().spawn(watch).map(drop)
    }

    pub fn die_of(signal: i32) -> ! {
        std::process::exit(128 + signal)
    }

    pub fn use_own_process_group(command: &mut Command) {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }

    /// The standard library has no gentler way to stop a child here.
    pub fn interrupt(child: &mut Child) {
        kill(child);
    }

    pub fn kill(child: &mut Child) {
        let _ = child.kill();
    }
}
