//! A made-up company's tenants, served on loopback, and the project that manages them. Both come from `assets/demo/`.

mod events;
mod objects;
mod okta;
mod pingfederate;
mod pingone;
mod project;
mod server;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;

pub use project::DemoProject;
pub use server::Server;

#[derive(rust_embed::Embed)]
#[folder = "assets/demo/"]
struct Files;

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error("{} already exists, and the demo overwrites nothing; name a new folder", .0.display())]
    Exists(PathBuf),
    #[error("could not write {}: {cause}; check that the folder is writable", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("could not listen on 127.0.0.1: {0}; the demo needs loopback")]
    Listen(io::Error),
    #[error("assets/demo/{file} is damaged: {cause}; restore it and build again")]
    Damaged { file: String, cause: String },
}

fn read_json<T: serde::de::DeserializeOwned>(file: &str) -> Result<T, DemoError> {
    let damaged = |cause: String| DemoError::Damaged { file: file.to_owned(), cause };
    let content = Files::get(file).ok_or_else(|| damaged("it is missing".to_owned()))?;
    serde_json::from_slice(&content.data).map_err(|error| damaged(error.to_string()))
}
