//! The points at which tests crash a write or fail it. A release build has none.

use std::io;

/// With `STATEMEND_FAULT=kill:N` the process dies at its Nth point. With `full:N` the disk is full at that point, and
/// with `stuck:N` from that point on. With `wait:N` it says so on standard error, and waits for a line of input.
#[cfg(debug_assertions)]
pub fn point() -> io::Result<()> {
    use std::sync::atomic::{AtomicU32, Ordering};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    let Ok(fault) = std::env::var("STATEMEND_FAULT") else { return Ok(()) };
    let here = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    match fault.split_once(':').and_then(|(kind, at)| Some((kind, at.parse::<u32>().ok()?))) {
        Some(("kill", at)) if at == here => std::process::exit(137),
        Some(("full", at)) if at == here => Err(io::ErrorKind::StorageFull.into()),
        Some(("stuck", at)) if at <= here => Err(io::ErrorKind::StorageFull.into()),
        Some(("wait", at)) if at == here => {
            eprintln!("waiting at a fault point");
            io::stdin().read_line(&mut String::new()).map(drop)
        }
        _ => Ok(()),
    }
}

#[cfg(not(debug_assertions))]
pub fn point() -> io::Result<()> {
    Ok(())
}
