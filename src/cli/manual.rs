//! `statemend completions` and `statemend man`.

use clap::CommandFactory;

use super::args::Arguments;
use super::{CliError, Outcome, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

pub fn run(command: Command) -> Result<Outcome, CliError> {
    let mut text = Vec::new();
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Arguments::command(), "statemend", &mut text)
        }
        Command::Man => clap_mangen::Man::new(Arguments::command()).render(&mut text)?,
    }
    output::print_plain(&String::from_utf8_lossy(&text))?;
    Ok(Outcome::Done)
}
