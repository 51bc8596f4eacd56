//! `cargo bench`: statemend beside the real Terraform, on generated inputs. `docs/speed.md` gives the method.
//!
//! Words after `--` pick the parts to run: `list`, `forget`, `check`, `ui`, `scale`, `bulk`, `code`, `adopt`,
//! `recent`. The first three need Terraform.

mod adoption;
mod bulk;
mod evaluation;
mod inputs;
mod measure;
mod screen;
mod tenant;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{env, fs};

use bulk::{Bulk, Repair};
use inputs::Case;
use measure::{Cost, cost, medians};
use tempfile::TempDir;
use tenant::Tenant;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Part = fn(&mut Bench) -> Outcome<()>;
type CaseOfSize = fn(usize) -> Case;

const RUNS: usize = 7;
const SLOW_RUNS: usize = 3;
/// Ten times the work may cost this many times as much.
const MAX_GROWTH: f64 = 12.0;
const BULK_COUNT: usize = 5_000;
const MAX_BULK_SECONDS: f64 = 3.0;
const MAX_ADOPTION_SECONDS: f64 = 5.0;
const MAX_EVALUATION_SECONDS: f64 = 0.5;
const MAX_CHECK_MEGABYTES: f64 = 500.0;
const MAX_REQUESTS_TO_FIRST_FINDING: usize = 30;

struct Bench {
    folder: TempDir,
    has_missed: bool,
}

fn main() -> Outcome<ExitCode> {
    let words: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let Some((measure::FLAG, command)) = words.split_first().map(|(first, rest)| (first.as_str(), rest)) {
        return measure::run_and_report(command);
    }
    let mut bench = Bench { folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?, has_missed: false };
    let parts: [(&str, Part); 9] = [
        ("list", Bench::list),
        ("forget", Bench::forget),
        ("check", Bench::check),
        ("ui", Bench::ui),
        ("scale", Bench::scale),
        ("bulk", Bench::bulk),
        ("code", Bench::evaluation),
        ("adopt", Bench::adoption),
        ("recent", Bench::recent),
    ];
    if let Some(unknown) = words.iter().find(|word| parts.iter().all(|(name, _)| name != word)) {
        return Err(
            format!("there is no part `{unknown}`; the parts are {}", parts.map(|(name, _)| name).join(", ")).into()
        );
    }
    println!("| work | statemend | beside | result | must reach | |\n| --- | --- | --- | --- | --- | --- |");
    for (_, part) in parts.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name)) {
        part(&mut bench)?;
    }
    Ok(ExitCode::from(u8::from(bench.has_missed)))
}

fn tools() -> Outcome<PathBuf> {
    let prefix = env::var_os("STATEMEND_TEST_TOOLS");
    Ok(prefix.ok_or("run `.ci/install-tools PREFIX`, and set STATEMEND_TEST_TOOLS=PREFIX")?.into())
}

impl Bench {
    fn list(&mut self) -> Outcome<()> {
        let folder = self.project("list", &Case::users(10_000))?;
        let (ours, theirs) = (self.statemend(&folder, None, &["list"]), self.terraform(&folder, &["state", "list"])?);
        let [ours, theirs] = medians(RUNS, || cost(&ours), || cost(&theirs))?;
        let megabytes = fs::metadata(folder.join(inputs::STATE))?.len() / 1_000_000;
        self.compare(&format!("`list`, 10,000 resources ({megabytes} MB)"), ours, theirs, 10.0, true);
        Ok(())
    }

    fn forget(&mut self) -> Outcome<()> {
        let case = Case::users(10_000);
        let (folder, address) = (self.project("forget", &case)?, inputs::user_address(5_000));
        let ours = self.statemend(&folder, None, &["forget", &address, "--write"]);
        let theirs = self.terraform(&folder, &["state", "rm", &address])?;
        let afresh = |command| case.write(&folder).and_then(|()| cost(command));
        let [ours, theirs] = medians(RUNS, || afresh(&ours), || afresh(&theirs))?;
        self.compare("`forget --write`, the same state", ours, theirs, 13.0, true);
        Ok(())
    }

    fn check(&mut self) -> Outcome<()> {
        let case = Case::groups(1_000);
        let (folder, tenant) = (self.project("check", &case)?, Tenant::serve(case.lists)?);
        let peer = self.folder.path().join("restapi");
        inputs::write_restapi_project(&peer, &tools()?, &tenant.url, 1_000)?;
        measure::succeed(self.terraform(&peer, &["init"])?)?;
        measure::succeed(self.terraform(&peer, &["apply", "-auto-approve"])?)?;
        tenant.set_latency(Duration::from_millis(50));
        let ours = self.statemend(&folder, Some(&tenant), &["check"]);
        let theirs = self.terraform(&peer, &["plan", "-refresh-only"])?;
        let [ours, theirs] = medians(SLOW_RUNS, || cost(&ours), || cost(&theirs))?;
        self.compare("`check`, 1,000 groups at 50 ms", ours, theirs, 40.0, false);
        Ok(())
    }

    fn ui(&mut self) -> Outcome<()> {
        for (count, runs) in [(10_000, RUNS), (100_000, SLOW_RUNS)] {
            let case = Case::users(count);
            let (folder, tenant) = (self.project("ui", &case)?, Tenant::serve(case.lists)?);
            let timings = screen::time(runs, count, || self.statemend(&folder, Some(&tenant), &[]))?;
            let first_frame = (count == 10_000).then_some(("first frame", timings.first_frame, 200));
            for (work, taken, limit) in
                first_frame.into_iter().chain([("slowest key, filtering included", timings.slowest_key, 16)])
            {
                let (thousands, milliseconds) = (count / 1_000, taken.as_secs_f64() * 1e3);
                let row = format!("UI, {thousands},000 resources: {work} | {milliseconds:.1} ms | | | {limit} ms");
                self.print(&row, taken <= Duration::from_millis(limit));
            }
        }
        Ok(())
    }

    fn recent(&mut self) -> Outcome<()> {
        let case = Case::apps(1_000);
        let (folder, tenant) = (self.project("recent", &case)?, Tenant::serve(case.lists)?);
        measure::run_ending_with(self.statemend(&folder, Some(&tenant), &["check"]), 2)?;
        let whole = tenant.take_request_count();
        measure::run_ending_with(self.statemend(&folder, Some(&tenant), &["check", "--since", "24h"]), 2)?;
        let since = tenant.take_request_count();
        tenant.set_latency(Duration::from_millis(50));
        let first = screen::when_shown(&self.statemend(&folder, Some(&tenant), &[]), "drifted", || {
            tenant.take_request_count()
        })?;
        let row = format!(
            "UI, one changed assignment among 1,000 apps | shown after {first} requests | `check`: {whole} requests, and \
             {since} with `--since` | | {MAX_REQUESTS_TO_FIRST_FINDING} requests"
        );
        self.print(&row, first <= MAX_REQUESTS_TO_FIRST_FINDING);
        Ok(())
    }

    fn scale(&mut self) -> Outcome<()> {
        let kinds: [(&str, CaseOfSize, usize); 5] = [
            ("100,000 resources", Case::users, 100_000),
            ("a group of 100,000 members", Case::members, 100_000),
            ("a 5,000-block set", Case::assignments, 5_000),
            ("5,000 membership resources on one group", Case::memberships, 5_000),
            ("a row inserted in a 20,000-row table", Case::table, 20_000),
        ];
        for (work, case_of, size) in kinds {
            let side = |name, size| -> Outcome<_> {
                let case = case_of(size);
                let (folder, tenant) = (self.project(name, &case)?, Tenant::serve(case.lists)?);
                let bench = &*self;
                Ok(move || cost(&bench.statemend(&folder, Some(&tenant), &["check"])))
            };
            let [tenth, whole] = medians(SLOW_RUNS, side("tenth", size / 10)?, side("whole", size)?)?;
            let (time, memory) = whole.over(tenth);
            let row = format!(
                "`check`, {work} | {whole} | a tenth: {tenth} | {time:.1} times the time, {memory:.1} the memory | {MAX_GROWTH} at most, {MAX_CHECK_MEGABYTES} MB"
            );
            self.print(&row, time <= MAX_GROWTH && memory <= MAX_GROWTH && whole.megabytes() <= MAX_CHECK_MEGABYTES);
        }
        Ok(())
    }

    fn bulk(&mut self) -> Outcome<()> {
        let folder = self.folder.path().join("bulk");
        for (repair, work) in Repair::ALL {
            let cost_at = |count| {
                let case = Bulk { repair, count };
                let tenant = Tenant::serve(case.lists())?;
                case.write(&folder)?;
                let cost = cost(&self.statemend(&folder, Some(&tenant), repair.arguments()))?;
                case.check(&folder).map(|()| cost)
            };
            let [tenth, whole] = medians(RUNS, || cost_at(BULK_COUNT / 10), || cost_at(BULK_COUNT))?;
            let (time, processor) = (whole.over(tenth).0, whole.processor_seconds / tenth.processor_seconds);
            let row = format!(
                "5,000 {work} | {whole} | a tenth: {tenth} | {time:.1} times the time, {processor:.1} the processor \
                 time | {MAX_BULK_SECONDS} s, {MAX_GROWTH} at most"
            );
            self.print(&row, whole.seconds < MAX_BULK_SECONDS && time <= MAX_GROWTH);
        }
        self.bulk_import_in_ui(&folder)
    }

    /// A repair file's imports are read already. Only the UI imports many objects from the tenant itself.
    fn bulk_import_in_ui(&mut self, folder: &Path) -> Outcome<()> {
        let seconds_at = |count| -> Outcome<f64> {
            let case = Bulk { repair: Repair::Import, count };
            let (tenant, mut times) = (Tenant::serve(case.lists())?, Vec::new());
            for _ in 0..SLOW_RUNS {
                case.write(folder)?;
                times.push(screen::time_import(&self.statemend(folder, Some(&tenant), &[]), count)?);
                case.check(folder)?;
            }
            times.sort();
            Ok(times[SLOW_RUNS / 2].as_secs_f64())
        };
        let (tenth, whole) = (seconds_at(BULK_COUNT / 10)?, seconds_at(BULK_COUNT)?);
        let row = format!(
            "5,000 imports in the UI | {:.0} ms | a tenth: {:.0} ms | {:.1} times the time | {MAX_BULK_SECONDS} s, \
             {MAX_GROWTH} at most",
            whole * 1e3,
            tenth * 1e3,
            whole / tenth
        );
        self.print(&row, whole < MAX_BULK_SECONDS && whole / tenth <= MAX_GROWTH);
        Ok(())
    }

    /// The reads, from a server with no latency, are part of the time.
    fn adoption(&mut self) -> Outcome<()> {
        let folder = self.folder.path().join("adopt");
        let cost_at = |count| {
            let tenant = Tenant::serve(adoption::lists(count))?.refusing_other_lists();
            adoption::empty(&folder)?;
            adoption::empty(&self.folder.path().join("home"))?;
            let mut command = self.statemend(&folder, Some(&tenant), &["adopt", "--write"]);
            let cost = cost(command.env_remove("PINGFEDERATE_PROVIDER_HTTPS_HOST"))?;
            adoption::check(&folder, count).map(|()| cost)
        };
        let [tenth, whole] = medians(SLOW_RUNS, || cost_at(BULK_COUNT / 10), || cost_at(BULK_COUNT))?;
        let time = whole.over(tenth).0;
        let row = format!(
            "`adopt --write`, 5,000 objects | {whole} | a tenth: {tenth} | {time:.1} times the time | \
             {MAX_ADOPTION_SECONDS} s, {MAX_GROWTH} at most"
        );
        self.print(&row, whole.seconds < MAX_ADOPTION_SECONDS && time <= MAX_GROWTH);
        Ok(())
    }

    /// What the code adds to a check: evaluating it, and comparing it with the state.
    fn evaluation(&mut self) -> Outcome<()> {
        let ([bare, coded], count) = (["bare", "coded"].map(|name| self.folder.path().join(name)), 10_000);
        evaluation::write_state(&bare, count)?;
        let tenant = Tenant::serve(evaluation::write_state(&coded, count)?)?;
        evaluation::write_code(&coded, count)?;
        let check = |folder| self.statemend(folder, Some(&tenant), &["check", "--format", "json"]);
        evaluation::check_report(&measure::succeed(check(&coded))?)?;
        let [without, with] = medians(RUNS, || cost(&check(&bare)), || cost(&check(&coded)))?;
        let (added, processor) = (with.seconds - without.seconds, with.processor_seconds - without.processor_seconds);
        let row = format!(
            "`check` with code for 10,000 instances | {with} | without code: {without} | {:.0} ms more, {:.0} ms of \
             processor time | {MAX_EVALUATION_SECONDS} s more",
            added * 1e3,
            processor * 1e3
        );
        self.print(&row, added < MAX_EVALUATION_SECONDS);
        Ok(())
    }

    fn compare(&mut self, work: &str, ours: Cost, theirs: Cost, faster: f64, needs_half_the_memory: bool) {
        let (time, memory) = theirs.over(ours);
        let goal = format!("{faster} times{}", if needs_half_the_memory { ", 50%" } else { "" });
        let row = format!(
            "{work} | {ours} | Terraform: {theirs} | {time:.1} times faster, {:.0}% of the memory | {goal}",
            100.0 / memory
        );
        self.print(&row, time >= faster && (!needs_half_the_memory || memory >= 2.0));
    }

    fn print(&mut self, row: &str, is_met: bool) {
        println!("| {row} | {} |", if is_met { "met" } else { "MISSED" });
        self.has_missed |= !is_met;
    }

    fn project(&self, name: &str, case: &Case) -> Outcome<PathBuf> {
        let folder = self.folder.path().join(name);
        fs::create_dir_all(&folder)?;
        case.write(&folder).map(|()| folder)
    }

    fn statemend(&self, folder: &Path, tenant: Option<&Tenant>, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_statemend"));
        command.args(words).current_dir(folder).env("STATEMEND_HOME", self.folder.path().join("home"));
        command.envs(tenant.into_iter().flat_map(Tenant::variables));
        command
    }

    fn terraform(&self, folder: &Path, words: &[&str]) -> Outcome<Command> {
        let mut command = Command::new(tools()?.join("bin/terraform"));
        command.args(words).current_dir(folder).env("CHECKPOINT_DISABLE", "1").env("HOME", self.folder.path());
        command.envs(
            Some(folder.join(inputs::MIRROR_SETTINGS))
                .filter(|file| file.exists())
                .map(|file| ("TF_CLI_CONFIG_FILE", file)),
        );
        Ok(command)
    }
}
