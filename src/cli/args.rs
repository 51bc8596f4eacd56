//! The commands, and the flags that all of them take.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{CliError, adopt, change, check, demo, explain, history, list, manual, pulumi, screen, show, types};
use crate::session::Options;
use crate::store;
use crate::value::{Secrets, is_secret_name};

/// Shows Terraform, OpenTofu or Pulumi state beside the live Okta, PingOne or PingFederate tenant, and repairs it.
///
/// With no command it opens the terminal UI. It never changes the tenant, and changes the state only when told to write.
#[derive(Parser)]
#[command(
    name = "statemend",
    version,
    after_help = "Exit status: 0 nothing to do, or done; 2 findings; 1 an error, a refusal, or something unreadable."
)]
pub struct Arguments {
    #[command(flatten)]
    pub screen: screen::Arguments,
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the UI on a built-in tenant, with no credentials or network
    Demo(demo::Arguments),
    /// List the addresses in the state
    List(list::Arguments),
    /// Show a resource's stored attributes, masked
    Show(show::Arguments),
    /// List the supported resource types
    Types(types::Arguments),
    /// Walk the tenant by relation; list its administrators or its recent changes
    Browse(super::browse::Arguments),
    /// Compare the state with the tenant
    Check(check::Arguments),
    /// Save the tenant in a file, masked; it needs no state
    Snapshot(super::snapshot::Arguments),
    /// Say why a plan does what it does
    Explain(explain::Arguments),
    /// Import every unmanaged object with its code, also in an empty folder
    Adopt(adopt::Arguments),
    #[command(flatten)]
    Change(change::Command),
    #[command(flatten)]
    Compare(super::compare::Command),
    #[command(flatten)]
    Pulumi(pulumi::Command),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// A state file or a project folder; repeat it for several states of one tenant [default: .]
    #[arg(short, long, global = true, value_name = "PATH")]
    pub state: Vec<PathBuf>,
    /// Refuse every repair and every write
    #[arg(long, global = true)]
    read_only: bool,
    /// Send nothing to a tenant
    #[arg(long, global = true)]
    offline: bool,
    /// How much of each rate limit may be in use, other clients included
    #[arg(long, global = true, value_name = "PERCENT", default_value_t = 50, value_parser = clap::value_parser!(u8).range(1..=100))]
    api_share: u8,
    /// Read a saved snapshot in place of the tenant
    #[arg(long, global = true, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// The terraform, tofu, terragrunt or pulumi program to run
    #[arg(long, global = true, value_name = "PATH")]
    program: Option<PathBuf>,
    /// The Terraform workspace or Pulumi stack, if not the selected one
    #[arg(long, visible_alias = "stack", global = true, value_name = "NAME")]
    workspace: Option<String>,
    /// A variable for reading the code, and for the plans and imports that statemend runs
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// A file of such variables
    #[arg(long, global = true, value_name = "FILE")]
    var_file: Vec<PathBuf>,
    /// Allow an encrypted state to be backed up unencrypted, in statemend's private folder
    #[arg(long, global = true)]
    clear_backups: bool,
    /// Append a debug log of requests, retries, tool calls and skipped errors, with secrets masked
    #[arg(long, global = true, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// The one set for the whole process, so that an error is masked wherever it arose.
    #[arg(skip)]
    pub secrets: Arc<Secrets>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub fn environment() -> HashMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

impl Global {
    pub fn paths(&self) -> Vec<PathBuf> {
        if self.state.is_empty() { vec![PathBuf::from(".")] } else { self.state.clone() }
    }

    pub fn options(&self) -> Result<Options, CliError> {
        // The tool runs in the project's folder, which need not be the current one.
        let files = self
            .var_file
            .iter()
            .map(|file| format!("-var-file={}", std::path::absolute(file).as_ref().unwrap_or(file).display()));
        let store = store::Options {
            home: store::default_home()?,
            program: self.program.clone(),
            workspace: self.workspace.clone(),
            clear_backups: self.clear_backups,
            allows_lost: false,
            plan_arguments: files.chain(self.var.iter().map(|variable| format!("-var={variable}"))).collect(),
        };
        let assignments = self.var.iter().filter_map(|assignment| assignment.split_once('='));
        self.secrets.add(assignments.filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value.to_owned()));
        Ok(Options {
            secrets: Arc::clone(&self.secrets),
            store,
            variables: environment(),
            api_share: self.api_share,
            read_only: self.read_only,
            offline: self.offline,
            snapshot: self.snapshot.clone(),
        })
    }
}
