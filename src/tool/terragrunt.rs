//! Asks Terragrunt where and how it runs Terraform for a unit, so that statemend can run Terraform there itself.
//!
//! Terragrunt copies a unit's code into a cache, generates files beside it, and passes its inputs in the environment.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::terraform::{project, variables};
use super::{Cancel, Overlay, ToolError, process};

/// With only this argument, statemend prints its folder and environment. Terragrunt is told to run it that way.
const REPORT_ARGUMENT: &str = "--report-environment-to-statemend";

/// A folder with a `terragrunt.hcl`. It has no `Debug`, since inputs can be secrets.
pub struct Unit {
    terragrunt: PathBuf,
    /// The Terraform or OpenTofu that the user named, if any.
    named_tool: Option<PathBuf>,
    pub folder: PathBuf,
    /// The Terraform or OpenTofu that Terragrunt runs.
    pub tool: PathBuf,
    /// Where it runs that, usually in the cache.
    pub working_folder: PathBuf,
    /// What it adds to the environment, or changes there.
    pub environment: Vec<(String, String)>,
    /// The `-var` and `-var-file` arguments that it gives a plan.
    pub arguments: Vec<String>,
    source: Option<LocalSource>,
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
    real.ancestors()
        .any(|outer| outer.ends_with(".terragrunt-cache") || outer.join(".terragrunt-source-version").exists())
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
    /// `program` is Terragrunt itself, or the Terraform or OpenTofu for it to run.
    pub fn open(folder: &Path, program: Option<&Path>) -> Result<Self, ToolError> {
        let is_tool = |path: &Path| path.file_stem().is_some_and(|name| name == "terraform" || name == "tofu");
        let (terragrunt, named_tool) = match program.map(process::locate) {
            Some(path) if !is_tool(&path) => (path, None),
            tool => (PathBuf::from("terragrunt"), tool),
        };
        let mut unit = Self {
            terragrunt,
            named_tool,
            folder: folder.to_owned(),
            tool: PathBuf::new(),
            working_folder: PathBuf::new(),
            environment: Vec::new(),
            arguments: Vec::new(),
            source: None,
        };
        let block = unit.ask::<Rendered>(&["render", "--json"])?.terraform.unwrap_or_default();
        let report = unit.update_cache(&Cancel::default())?;
        unit.tool = unit.ask::<Info>(&["info", "print"])?.terraform_binary;
        unit.working_folder = report.folder;
        let is_new = |(name, value): &(String, String)| env::var(name).ok().as_ref() != Some(value);
        unit.environment = report.variables.into_iter().filter(is_new).collect();
        for extra in block.extra_arguments.unwrap_or_default().into_values() {
            unit.add(extra);
        }
        unit.source = unit.local_source(block.source.as_deref().unwrap_or("."));
        Ok(unit)
    }

    /// The root module's real source. Where that is remote or spread over several folders, the cached copy.
    pub fn code_folder(&self) -> &Path {
        self.source.as_ref().map_or(&self.working_folder, |source| &source.module)
    }

    /// Copies the source into the cache again, in case it has been edited.
    pub fn refresh(&self, cancel: &Cancel) -> Result<(), ToolError> {
        self.update_cache(cancel).map(drop)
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
        let source = source.strip_prefix("file://").unwrap_or(source);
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
        // An old Terragrunt hands a command that it does not know on to the tool.
        if !finished.status.success() && finished.says("has no command named") {
            return Err(ToolError::Refused(format!(
                "this Terragrunt is too old to have `{}`; upgrade it, or open the initialised folder in .terragrunt-cache",
                words.join(" ")
            )));
        }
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
        command.args(words).current_dir(&self.folder);
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TG_NO_COLOR", "true"), ("TG_LOG_LEVEL", "error")]);
        // Reading a state must not create its bucket.
        command.envs([("TG_BACKEND_BOOTSTRAP", "false"), ("TG_BACKEND_REQUIRE_BOOTSTRAP", "true")]);
        if let Some(tool) = &self.named_tool {
            command.env("TG_TF_PATH", tool);
        }
        command
    }
}
