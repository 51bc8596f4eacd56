//! statemend shows infrastructure state beside the live identity tenant, and repairs it.
//!
//! Each module uses only those listed before it. `docs/architecture.md` says why.

// Pure.
mod hint;

mod value;

mod tenant;

mod state;

mod catalog;

mod diff;

mod code;

mod inspect;

mod plan;

mod detail;

mod compare;

mod browse;

mod repair;

mod report;

// Input and output.
mod tool;

mod store;

mod live;

// The use cases, and the two fronts on them.
mod session;

mod demo;

mod triage;
mod tui;

mod cli;

fn main() -> std::process::ExitCode {
    if tool::terragrunt::report_environment_if_asked() {
        return std::process::ExitCode::SUCCESS;
    }
    let code = cli::run();
    tool::signals::finish();
    code
}
