//! The commands that repair: their arguments, and the operation that each stands for.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use jiff::civil::Date;

use super::repair::{RepairFlags, carry_out};
use super::{CliError, Outcome};
use crate::diff::IgnoreRule;
use crate::inspect::ProjectId;
use crate::repair::{
    Accept, AcceptRenamingKeys, AcceptViaProvider, Apply, Forget, Ignore, Import, ImportItem, Move, NewId, Operation,
    Protect, Rebind, Set, Unignore, Unset, Untaint,
};
use crate::session::{Request, Roles, Session, read_repair_file};
use crate::state::Address;
use crate::value::{Path, Pattern};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bind a resource to the object that replaced its own, and mend what refers to it
    Rebind {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        /// The new ID; without it, the one certain candidate
        id: Option<String>,
        /// Import it through the project's own provider, which works for any type
        #[arg(long)]
        via_provider: bool,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Bring a live object into the state
    Import {
        /// The new address, or for Pulumi the URN
        address: String,
        /// The ID in the provider's import syntax, as `check --unmanaged` gives it
        import_id: String,
        /// The provider's alias, where the state has several
        #[arg(long, value_name = "ALIAS")]
        provider: Option<String>,
        /// A value for an attribute that the tenant does not reveal
        #[arg(long = "set", value_name = "PATH=VALUE", value_parser = assignment)]
        values: Vec<(Path, String)>,
        /// Import it through the project's own provider, which works for any type
        #[arg(long, conflicts_with_all = ["provider", "values"])]
        via_provider: bool,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Take live values into the state
    Accept {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        /// What to take; without any, all drift
        #[arg(value_name = "PATH")]
        paths: Vec<Pattern>,
        /// Take what the project's own provider reads, which works for any type
        #[arg(long)]
        via_provider: bool,
        /// Also edit a value that is a for_each key, and move the entries whose address that changes
        #[arg(long, conflicts_with_all = ["via_provider", "state_only", "out"])]
        rename_keys: bool,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Set one stored value
    Set {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        path: Path,
        /// Text for a text attribute and JSON for any other; `-` reads a secret without echo
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Remove one stored attribute
    Unset {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        path: Path,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Mend the entries that make every plan fail, as after a provider upgrade; no network
    Mend(super::mend::Arguments),
    /// Drop a resource from the state, leaving its object alone
    Forget {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Give an instance, a resource or a module another address
    Move {
        from: String,
        to: String,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Clear a resource's taint
    Untaint {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Stop reporting a difference as drift
    Ignore {
        /// An address, in which `*` stands for any text
        #[arg(value_name = "ADDRESS_GLOB")]
        address: String,
        /// A path, with `*`, `[*]` or `**` at any depth
        path: Pattern,
        /// Why, for whoever reads the rule
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// The last day on which the rule holds, as YYYY-MM-DD
        #[arg(long, value_name = "DATE")]
        until: Option<Date>,
        /// Also add it to the configuration's ignore_changes, so that the plan ignores it too
        #[arg(long)]
        in_config: bool,
        /// Remove the rule instead
        #[arg(long, conflicts_with_all = ["reason", "until", "in_config"])]
        remove: bool,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Add prevent_destroy to a resource's configuration
    Protect {
        /// An address, a whole resource or module, or a pattern with `*`
        address: String,
        #[command(flatten)]
        flags: RepairFlags,
    },
    /// Apply all of a repair file, or none of it
    Apply {
        #[arg(value_name = "REPAIR_FILE")]
        file: PathBuf,
        /// Also declare its imports in the configuration, and rename the blocks that it moves
        #[arg(long, conflicts_with = "state_only")]
        with_code: bool,
        #[command(flatten)]
        flags: RepairFlags,
    },
}

fn assignment(text: &str) -> Result<(Path, String), String> {
    let (path, value) = text.split_once('=').ok_or("expected PATH=VALUE")?;
    Ok((path.parse().map_err(|error| format!("{error}"))?, value.to_owned()))
}

pub fn run(session: &Session, command: Command) -> Result<Outcome, CliError> {
    match command {
        Command::Rebind { address, id: None, via_provider, flags } => {
            on_matches(session, &address, Roles::Managed, &flags, |addresses| Rebind {
                via_provider,
                ..Rebind::to_certain(addresses)
            })
        }
        Command::Rebind { address, id: Some(id), via_provider, flags } => {
            let project = session.project_holding(&address)?;
            carry_out(session, project, &flags, |base| match &base.select(project, &address, Roles::Managed)?[..] {
                [only] => {
                    Ok(Request::one(project, Rebind { via_provider, ..Rebind::one(only.clone(), NewId::Typed(id)) }))
                }
                _ => Err(CliError::Message(format!(
                    "{address} names several resources, and an ID is for one; leave the ID out"
                ))),
            })
        }
        Command::Import { address, import_id, provider, values, via_provider, flags } => {
            let mut item = ImportItem::typed(address.into(), import_id);
            (item.alias, item.values) = (provider, values);
            on_project(session, session.only_project(|_| true)?, &flags, Import { items: vec![item], via_provider })
        }
        Command::Accept { address, paths, rename_keys: true, flags, .. } => {
            on_matches(session, &address, Roles::Managed, &flags, |addresses| {
                AcceptRenamingKeys(Accept { addresses, paths })
            })
        }
        Command::Accept { address, paths, via_provider: true, flags, .. } => {
            on_matches(session, &address, Roles::Managed, &flags, |addresses| {
                AcceptViaProvider(Accept { addresses, paths })
            })
        }
        Command::Accept { address, paths, flags, .. } => {
            on_matches(session, &address, Roles::Managed, &flags, |addresses| Accept { addresses, paths })
        }
        Command::Set { address, path, value, flags } => {
            let is_secret = value == "-";
            let value = if is_secret { read_secret()? } else { value };
            on_matches(session, &address, Roles::OwnEntry, &flags, |addresses| Set {
                addresses,
                path,
                value,
                is_secret,
            })
        }
        Command::Unset { address, path, flags } => {
            on_matches(session, &address, Roles::OwnEntry, &flags, |addresses| Unset { addresses, path })
        }
        Command::Mend(arguments) => super::mend::run(session, arguments),
        Command::Forget { address, flags } => {
            on_matches(session, &address, Roles::Any, &flags, |addresses| Forget { addresses })
        }
        Command::Move { from, to, flags } => {
            on_project(session, session.project_holding(&from)?, &flags, Move::one(from, to))
        }
        Command::Untaint { address, flags } => {
            on_matches(session, &address, Roles::Managed, &flags, |addresses| Untaint { addresses })
        }
        Command::Ignore { address, path, reason, until, in_config, remove, flags } => {
            if until.is_some_and(|until| until < session.today()) {
                return Err(CliError::Message(
                    "that date has passed, so the rule would hide nothing; give a later one".to_owned(),
                ));
            }
            let rule = IgnoreRule { address, path, reason, until };
            let project = session.only_project(|state| state.managed().any(|it| rule.covers_address(&it.address)))?;
            match remove {
                true => on_project(session, project, &flags, Unignore { rule }),
                false => on_project(session, project, &flags, Ignore { rule, in_config }),
            }
        }
        Command::Protect { address, flags } => {
            on_matches(session, &address, Roles::Managed, &flags, |addresses| Protect { addresses })
        }
        Command::Apply { file, with_code, flags } => {
            let absent =
                || CliError::Message(format!("{} is absent or empty; make a repair file with --out", file.display()));
            let file = read_repair_file(&file)?.ok_or_else(absent)?;
            let project = session.only_project(|state| file.is_for(state))?;
            on_project(session, project, &flags, Apply { file, derives_code: with_code })
        }
    }
}

fn on_project(
    session: &Session,
    project: ProjectId,
    flags: &RepairFlags,
    operation: impl Operation + 'static,
) -> Result<Outcome, CliError> {
    carry_out(session, project, flags, |_| Ok(Request::one(project, operation)))
}

/// One operation on everything that a pattern selects.
fn on_matches<O: Operation + 'static>(
    session: &Session,
    pattern: &str,
    roles: Roles,
    flags: &RepairFlags,
    operation: impl FnOnce(Vec<Address>) -> O,
) -> Result<Outcome, CliError> {
    let project = session.project_holding(pattern)?;
    carry_out(session, project, flags, |base| {
        Ok(Request::one(project, operation(base.select(project, pattern, roles)?)))
    })
}

fn read_secret() -> Result<String, CliError> {
    let read =
        if io::stdin().is_terminal() { rpassword::prompt_password("Value: ") } else { io::read_to_string(io::stdin()) };
    let text =
        read.map_err(|error| CliError::Message(format!("could not read the value: {error}; pipe it in as UTF-8")))?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}
