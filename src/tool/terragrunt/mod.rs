//! Asks Terragrunt where and how it runs Terraform for a unit, so that statemend can run Terraform there itself.
//!
//! Terragrunt copies a unit's code into a cache, generates files beside it, and passes its inputs in the environment.

mod forwarded;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(super) use forwarded::NO_AUTO_INIT;

use super::terraform::{project, variables};
use super::{Cancel, Overlay, ToolError, process};

/// With only this argument, statemend prints its folder and environment. Terragrunt is told to run it that way.
const REPORT_ARGUMENT: &str = "--report-environment-to-statemend";

const CACHE_FOLDER: &str = ".terragrunt-cache";

/// Plain output, and no bucket created or changed by a read. Newer releases take `TG_`, and older ones `TERRAGRUNT_`.
const SETTINGS: [(&str, &str); 6] = [
    ("TG_NO_COLOR", "true"),
    ("TG_LOG_LEVEL", "error"),
    ("TG_BACKEND_BOOTSTRAP", "false"),
    ("TG_BACKEND_REQUIRE_BOOTSTRAP", "true"),
    ("TERRAGRUNT_FAIL_ON_STATE_BUCKET_CREATION", "true"),
    ("TERRAGRUNT_DISABLE_BUCKET_UPDATE", "true"),
];
const FORWARDING_SETTINGS: [(&str, &str); 4] = [
    ("TG_TF_FORWARD_STDOUT", "true"),
    ("TERRAGRUNT_FORWARD_TF_STDOUT", "true"),
    ("TERRAGRUNT_NO_COLOR", "true"),
    ("TERRAGRUNT_LOG_LEVEL", "error"),
];

/// How statemend reaches the tool for a unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// It runs the tool itself, in the working folder.
    Direct,
    /// It runs an older Terragrunt or the user's wrapper in the unit's folder, which forwards each command.
    Forwarded {
        /// If not, the unit's own folder stands in for it, and says nothing about the backend.
        has_working_folder: bool,
        /// Whether [`Unit::environment`] is all that the program adds.
        is_environment_known: bool,
    },
}

/// A folder with a `terragrunt.hcl`. It has no `Debug`, since inputs can be secrets.
pub struct Unit {
    terragrunt: PathBuf,
    /// The Terraform or OpenTofu that the user named, if any.
    named_tool: Option<PathBuf>,
    /// What Terragrunt gets as `TF_WORKSPACE`.
    workspace: Option<String>,
    pub route: Route,
    pub folder: PathBuf,
    /// The Terraform or OpenTofu that Terragrunt runs, or the program that forwards to it.
    pub tool: PathBuf,
    /// Where it runs that, usually in the cache.
    pub working_folder: PathBuf,
    /// What it adds to the environment, or changes there.
    pub environment: Vec<(String, String)>,
    /// The `-var` and `-var-file` arguments that it gives a plan.
    pub arguments: Vec<String>,
    source: Option<LocalSource>,
    /// The real path of the module that it names, if that is on this machine. The cached code may differ from it.
    pub named_module: Option<PathBuf>,
}

/// A source on this machine, of which the cache holds a copy.
struct LocalSource {
    /// The part before `//`, all of which is copied.
    root: PathBuf,
    cached_root: PathBuf,
    module: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct EnvironmentReport {
    folder: PathBuf,
    variables: BTreeMap<String, String>,
}

/// What `terragrunt info print` says.
#[derive(Deserialize)]
struct Info {
    terraform_binary: PathBuf,
}

/// What `terragrunt render --json` says.
#[derive(Deserialize)]
struct Rendered {
    terraform: Option<TerraformBlock>,
}

#[derive(Default, Deserialize)]
struct TerraformBlock {
    source: Option<String>,
    extra_arguments: Option<indexmap::IndexMap<String, ExtraArguments>>,
}

#[derive(Deserialize)]
struct ExtraArguments {
    commands: Vec<String>,
    arguments: Option<Vec<String>>,
    env_vars: Option<BTreeMap<String, String>>,
    required_var_files: Option<Vec<String>>,
    optional_var_files: Option<Vec<String>>,
}

/// The cache holds a copy of `terragrunt.hcl` too, which does not make it a unit.
pub fn is_unit(folder: &Path) -> bool {
    ["terragrunt.hcl", "terragrunt.hcl.json"].iter().any(|name| folder.join(name).is_file()) && !is_in_cache(folder)
}

/// The marker file identifies a cache that `download_dir` has moved.
pub fn is_in_cache(path: &Path) -> bool {
    let real = path.ancestors().find_map(|outer| outer.canonicalize().ok()).unwrap_or_default();
    real.ancestors().any(|outer| outer.ends_with(CACHE_FOLDER) || outer.join(".terragrunt-source-version").exists())
}

/// Prints the report and returns true, if that is what this process was started for.
pub fn report_environment_if_asked() -> bool {
    if !env::args_os().skip(1).eq([OsStr::new(REPORT_ARGUMENT)]) {
        return false;
    }
    let variables =
        env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let report = EnvironmentReport { folder: env::current_dir().unwrap_or_default(), variables: variables.collect() };
    let _ = writeln!(std::io::stdout(), "\n{REPORT_ARGUMENT}{}", serde_json::to_string(&report).unwrap_or_default());
    true
}

impl Unit {
    /// `program` is Terragrunt itself, a wrapper, or the Terraform or OpenTofu for Terragrunt to run. `workspace` must
    /// exist, since `init` would create it.
    pub fn open(folder: &Path, program: Option<&Path>, workspace: Option<&str>) -> Result<Self, ToolError> {
        let is_tool = |path: &Path| path.file_stem().is_some_and(|name| name == "terraform" || name == "tofu");
        let (terragrunt, named_tool) = match program.map(process::locate) {
            Some(path) if !is_tool(&path) => (path, None),
            tool => (PathBuf::from("terragrunt"), tool),
        };
        let mut unit = Self {
            terragrunt,
            named_tool,
            workspace: workspace.map(str::to_owned),
            route: Route::Direct,
            folder: folder.to_owned(),
            tool: PathBuf::new(),
            working_folder: PathBuf::new(),
            environment: Vec::new(),
            arguments: Vec::new(),
            source: None,
            named_module: None,
        };
        let Err((subcommand, error)) = unit.learn_directly() else { return Ok(unit) };
        match error {
            // Without a Terragrunt, what the user named is all there is, and may be a wrapper with the tool's name.
            ToolError::NotRun { .. } => unit.terragrunt = unit.named_tool.take().ok_or(error)?,
            ToolError::Failed { .. } | ToolError::Unreadable { .. } if !unit.can_run(subcommand) => {}
            _ => return Err(error),
        }
        tracing::debug!(subcommand, "the program lacks a subcommand, so every command goes through it");
        unit.route = Route::Forwarded { has_working_folder: false, is_environment_known: false };
        unit.learn_by_forwarding();
        Ok(unit)
    }

    pub fn is_forwarded(&self) -> bool {
        self.route != Route::Direct
    }

    /// The program that the user runs in this unit.
    pub fn program(&self) -> &Path {
        &self.terragrunt
    }

    /// Prepares a command of the tool's. A program that forwards it adds the unit's environment by itself.
    pub(super) fn prepare(&self, command: &mut Command) {
        if self.is_forwarded() {
            self.configure(command);
        } else {
            command.envs(self.environment.iter().cloned());
        }
    }

    /// An error comes with the subcommand that failed.
    fn learn_directly(&mut self) -> Result<(), (&'static str, ToolError)> {
        let rendered = self.ask::<Rendered>(&["render", "--json"]).map_err(|error| ("render", error))?;
        let report = self.update_cache(&Cancel::default()).map_err(|error| ("exec", error))?;
        self.tool = self.ask::<Info>(&["info", "print"]).map_err(|error| ("info", error))?.terraform_binary;
        self.working_folder = report.folder;
        let is_new = |(name, value): &(String, String)| env::var(name).ok().as_ref() != Some(value);
        self.environment = report.variables.into_iter().filter(is_new).collect();
        self.add_settings(rendered.terraform.unwrap_or_default());
        Ok(())
    }

    /// Tells a real error from a subcommand that is missing. An old Terragrunt exits with 0 but prints no usage.
    fn can_run(&self, subcommand: &str) -> bool {
        // A wrapper may run Terragrunt in a container, where `exec` cannot start statemend.
        if subcommand == "exec" && !self.is_terragrunt_itself() {
            return false;
        }
        let help = process::run(&mut self.command(&[subcommand, "--help"]), b"", &Cancel::default());
        help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains(&format!("terragrunt {subcommand} ")))
    }

    fn is_terragrunt_itself(&self) -> bool {
        self.terragrunt.file_stem().is_some_and(|name| name == "terragrunt")
    }

    fn add_settings(&mut self, block: TerraformBlock) {
        for extra in block.extra_arguments.unwrap_or_default().into_values() {
            self.add(extra);
        }
        let source = block.source.as_deref().unwrap_or(".");
        let source = source.strip_prefix("file://").unwrap_or(source);
        self.named_module = self.folder.join(source).canonicalize().ok();
        self.source = self.local_source(source);
    }

    /// The root module's real source. Where that is remote or spread over several folders, the cached copy.
    pub fn code_folder(&self) -> &Path {
        self.source.as_ref().map_or(&self.working_folder, |source| &source.module)
    }

    /// Copies the source into the cache again, in case it has been edited.
    pub fn refresh(&self, cancel: &Cancel) -> Result<(), ToolError> {
        if self.is_forwarded() { Ok(()) } else { self.update_cache(cancel).map(drop) }
    }

    /// The same edits, made to the cached copy of the source.
    pub fn overlay_in_cache(&self, overlay: &Overlay) -> Overlay {
        let cached = |path: &Path| {
            let source = self.source.as_ref()?;
            let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
            Some(source.cached_root.join(real.strip_prefix(&source.root).ok()?))
        };
        overlay.iter().map(|(path, content)| (cached(path).unwrap_or_else(|| path.clone()), content.clone())).collect()
    }

    fn add(&mut self, extra: ExtraArguments) {
        let applies_to = |command: &str| extra.commands.iter().any(|name| name == command);
        let (is_for_plan, is_for_state) = (applies_to("plan"), applies_to("state"));
        if is_for_plan || is_for_state {
            self.environment.extend(extra.env_vars.unwrap_or_default());
        }
        if is_for_plan {
            self.arguments.extend(variables::among_words(extra.arguments.unwrap_or_default()));
            let optional = extra.optional_var_files.into_iter().flatten();
            let present = optional.filter(|file| self.working_folder.join(file).exists());
            let files: Vec<String> = extra.required_var_files.into_iter().flatten().chain(present).collect();
            self.arguments.extend(files.iter().map(|file| format!("-var-file={file}")));
        }
    }

    /// `None` unless one folder on this machine holds the module's code exactly as the cache does.
    fn local_source(&self, source: &str) -> Option<LocalSource> {
        let (root, subfolder) = source.split_once("//").unwrap_or((source, ""));
        let root = self.folder.join(root).canonicalize().ok()?;
        let module = root.join(subfolder).canonicalize().ok()?;
        let depth = module.strip_prefix(&root).ok()?.components().count();
        let cached_root = self.working_folder.ancestors().nth(depth)?.to_owned();

        // Terragrunt adds the unit's own files to the module, and a flag or variable can replace the source.
        let is_spread =
            module != self.folder.canonicalize().ok()? && !project::source_files(&self.folder).ok()?.is_empty();
        let is_copied =
            |name: &String| fs::read(module.join(name)).ok() == fs::read(self.working_folder.join(name)).ok();
        if is_spread || !project::source_files(&module).ok()?.iter().all(is_copied) {
            return None;
        }
        Some(LocalSource { root, cached_root, module })
    }

    /// As with any Terragrunt command, this runs `init` in the cache if that is due.
    fn update_cache(&self, cancel: &Cancel) -> Result<EnvironmentReport, ToolError> {
        let statemend = env::current_exe().map_err(ToolError::io(Path::new("statemend")))?;
        let mut command = self.command(&["exec", "--in-download-dir", "--"]);
        let finished = process::run(command.arg(statemend).arg(REPORT_ARGUMENT), b"", cancel)?;
        let unreadable = ToolError::Unreadable { command: finished.command.clone() };
        let printed = finished.output()?;
        // Hooks print to the same stream.
        let report =
            printed.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(REPORT_ARGUMENT.as_bytes()));
        report.and_then(|json| serde_json::from_slice(json).ok()).ok_or(unreadable)
    }

    fn ask<T: DeserializeOwned>(&self, words: &[&str]) -> Result<T, ToolError> {
        let finished = process::run(&mut self.command(words), b"", &Cancel::default())?;
        let unreadable = ToolError::Unreadable { command: finished.command.clone() };
        let printed = finished.output()?;
        // What `run_cmd` and hooks print comes first, so the answer is the last object that starts a line.
        let starts =
            (0..printed.len()).rev().filter(|at| printed[*at] == b'{' && (*at == 0 || printed[at - 1] == b'\n'));
        let mut answers =
            starts.filter_map(|at| serde_json::Deserializer::from_slice(&printed[at..]).into_iter().next()?.ok());
        answers.next().ok_or(unreadable)
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.terragrunt);
        command.args(words).envs([("CHECKPOINT_DISABLE", "1"), ("TF_INPUT", "0")]);
        self.configure(&mut command);
        match &self.workspace {
            Some(name) => command.env("TF_WORKSPACE", name),
            None => command.env_remove("TF_WORKSPACE"),
        };
        command
    }

    fn configure(&self, command: &mut Command) {
        command.current_dir(&self.folder).envs(SETTINGS);
        command.envs(self.named_tool.iter().map(|tool| ("TG_TF_PATH", tool)));
        if self.is_forwarded() {
            command.envs(FORWARDING_SETTINGS);
            command.envs(self.named_tool.iter().map(|tool| ("TERRAGRUNT_TFPATH", tool)));
        }
    }
}
