//! `statemend demo`: the UI on the embedded tenant, or that tenant served for other commands.

use std::path::{Path, PathBuf};

use super::args::Global;
use super::{CliError, Outcome, output, runtime, screen};
use crate::demo::{DemoError, DemoProject, Server};
use crate::session::Options;
use crate::store;
use crate::tool::platform::create_private_folder;
use crate::value::text::printable;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the demo's project to DIR, print the variables that reach its tenant, and serve until interrupted
    #[arg(long, value_name = "DIR")]
    serve: Option<PathBuf>,
    /// Open the project whose last apply could not store its state
    #[arg(long, conflicts_with = "serve")]
    failed_apply: bool,
}

impl From<DemoError> for CliError {
    fn from(error: DemoError) -> Self {
        Self::Message(error.to_string())
    }
}

pub fn run(global: &Global, arguments: Arguments) -> Result<Outcome, CliError> {
    let runtime = runtime()?;
    let server = runtime.block_on(Server::start())?;
    match arguments.serve {
        Some(folder) => runtime.block_on(serve(&server, &folder)),
        None => open(global, &server, arguments.failed_apply),
    }
}

fn open(global: &Global, server: &Server, after_failed_apply: bool) -> Result<Outcome, CliError> {
    let unwritable = |cause| DemoError::Write { path: std::env::temp_dir(), cause };
    let scratch = tempfile::Builder::new().prefix("statemend-demo-").tempdir().map_err(unwritable)?;
    let folder = scratch.path().join("example");
    create_private_folder(&folder).map_err(unwritable)?;
    let project = DemoProject::write(&folder)?;
    let options = Options {
        store: store::Options { home: scratch.path().join("history"), ..store::Options::default() },
        // The operator's own credentials stay out of reach.
        variables: server.variables().into_iter().collect(),
        snapshot: None,
        ..global.options()?
    };
    let outcome = if after_failed_apply {
        screen::open(&[project.failed_apply()], options, screen::Arguments::default())?
    } else {
        screen::open(&project.states(), options, screen::Arguments { plan: Some(project.plan()), recursive: false })?
    };
    // The UI's last lines may name a rollback, which would now reach the operator's own project.
    output::tell("The demo's project is removed, so there is nothing to roll back. `demo --serve DIR` keeps one.");
    Ok(outcome)
}

async fn serve(server: &Server, folder: &Path) -> Result<Outcome, CliError> {
    DemoProject::write(folder)?;
    let exports: String = server.variables().iter().map(|(name, value)| format!("export {name}={value}\n")).collect();
    output::print_plain(&exports)?;
    output::tell(format_args!(
        "\nThe demo tenant is at {} until you press Ctrl-C.\n\
         In a shell with no real credentials, paste the lines above, go to {} and run one of:\n\n  \
         statemend check\n  \
         statemend explain plan.json\n  \
         statemend -s failed-apply compare failed-apply/errored.tfstate\n  \
         statemend -s . -s pulumi/stack.json --plan plan.json",
        server.origin(),
        printable(&folder.to_string_lossy())
    ));
    // Nothing needs cleaning up, so any signal may end the process in its usual way.
    std::future::pending().await
}
