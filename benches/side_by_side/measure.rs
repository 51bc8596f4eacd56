//! The wall time, processor time and peak memory of one command.
//!
//! The system reports a peak only over all of a process's children, so each run goes through a fresh copy of this
//! program.

use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fmt};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::Outcome;

pub const FLAG: &str = "--measure";

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// In user and system mode. On a busy machine this varies less than the wall time.
    pub processor_seconds: f64,
    kilobytes: f64,
}

impl Cost {
    /// How many times the time and the memory of `other` this is.
    pub fn over(self, other: Self) -> (f64, f64) {
        (self.seconds / other.seconds, self.kilobytes / other.kilobytes)
    }

    pub fn megabytes(self) -> f64 {
        self.kilobytes * 1024.0 / 1e6
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} ms, {:.0} MB", self.seconds * 1e3, self.megabytes())
    }
}

pub fn run_ending_with(mut command: Command, code: i32) -> Outcome<()> {
    let output = command.output()?;
    if output.status.code() == Some(code) {
        return Ok(());
    }
    Err(format!("{command:?} ended with {}: {}", output.status, String::from_utf8_lossy(&output.stderr)).into())
}

/// The median run of each of two sides. They take turns, so that a slow spell of the machine falls on both.
pub fn medians(runs: usize, one: impl Fn() -> Outcome<Cost>, other: impl Fn() -> Outcome<Cost>) -> Outcome<[Cost; 2]> {
    let (ones, others) = (0..runs).map(|_| Ok((one()?, other()?))).collect::<Outcome<(Vec<_>, Vec<_>)>>()?;
    Ok([ones, others].map(|mut costs| {
        costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        costs[runs / 2]
    }))
}

pub fn cost(command: &Command) -> Outcome<Cost> {
    let mut wrapper = Command::new(env::current_exe()?);
    wrapper.arg(FLAG).arg(command.get_program()).args(command.get_args());
    wrapper.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapper.current_dir(command.get_current_dir().ok_or("the command has no folder")?);
    let report = succeed(wrapper)?;
    let numbers = report.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [seconds, processor_seconds, kilobytes] = numbers[..] else { return Err("the measurement is garbled".into()) };
    Ok(Cost { seconds, processor_seconds, kilobytes })
}

pub fn succeed(mut command: Command) -> Outcome<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Exit status 2 means findings, which some inputs have on purpose.
pub fn run_and_report(words: &[String]) -> Outcome<ExitCode> {
    let (program, arguments) = words.split_first().ok_or("no command to measure")?;
    let started = Instant::now();
    let status = Command::new(program).args(arguments).stdout(Stdio::null()).status()?;
    let (elapsed, usage) = (started.elapsed(), getrusage(UsageWho::RUSAGE_CHILDREN)?);
    let processor_seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    println!("{} {processor_seconds} {}", elapsed.as_secs_f64(), usage.max_rss());
    Ok(ExitCode::from(u8::from(!matches!(status.code(), Some(0 | 2)))))
}
