//! Units whose program only forwards commands: Terragrunt 0.67, and shell scripts.

use std::process::Command;

use crate::backends::{SECRET, encrypted};
use crate::harness::{Project, Said, Tool, finish, tools};
use crate::servers::S3;
use crate::terragrunt::{MODULE, STATE_IN_UNIT};

const SOURCE: &str = "terraform {\n  source = \"../modules//app\"\n}\n";
const INPUTS: &str = "inputs = { note = 1, extra = 2, passphrase = \"a passphrase for tests\" }\n";
const UNTAINT: [&str; 3] = ["untaint", "terraform_data.a", "--write"];
const PLAIN: &str = "resource \"terraform_data\" \"a\" {\n  input = 1\n}\n";
const CACHED: &str = ".terragrunt-cache/one/two/app";

/// A project with a tainted resource, and the program that reaches it.
struct Wrapped {
    project: Project,
    program: String,
}

impl Wrapped {
    fn by_old_terragrunt(project: Project, tool: Tool, module: &str, backend: &str) -> Self {
        std::fs::remove_file(project.path("main.tf")).unwrap();
        project.write("../modules/app/main.tf", module);
        project.write("terragrunt.hcl", &format!("terraform_binary = {:?}\n{SOURCE}{INPUTS}{backend}", tool.program()));
        Self { project, program: tools().join("old/bin/terragrunt").to_str().unwrap().to_owned() }.tainted()
    }

    /// The script runs `setup`, and then the tool in `folder`.
    fn by_script(tool: Tool, module: &str, folder: &str, setup: &str) -> Self {
        let project = Project::new(tool, "");
        std::fs::remove_file(project.path("main.tf")).unwrap();
        project.write("terragrunt.hcl", "");
        project.write(&format!("{folder}/main.tf"), module);
        let program = project.script("wrapper", &format!("{setup}\ncd {folder} && exec {} \"$@\"", tool.program()));
        Self { project, program }.tainted()
    }

    fn tainted(self) -> Self {
        for arguments in [&["init"][..], &["apply", "-auto-approve"], &["taint", "terraform_data.a"]] {
            finish(&mut self.command(arguments), 0);
        }
        self
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command(self.program.as_ref());
        command.args(arguments);
        command
    }

    #[track_caller]
    fn statemend(&self, arguments: &[&str], more: &[&str], exit: i32) -> Said {
        self.project.statemend(&[arguments, more, &["--program", &self.program]].concat(), exit)
    }

    fn require_clean_plan(&self) {
        finish(&mut self.command(&["plan", "-detailed-exitcode"]), 0);
    }

    /// Refuses with this message until it has consent.
    #[track_caller]
    fn require_consent(&self, message: &str) {
        self.statemend(&UNTAINT, &[], 1).says(message).says("--clear-backups");
        let stored = Project::files_under(&self.project.outside("home"));
        assert!(stored.values().all(|content| !String::from_utf8_lossy(content).contains(SECRET)));
        self.statemend(&UNTAINT, &["--clear-backups"], 0);
        self.require_clean_plan();
    }
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_old_terragrunt_writes_the_state_and_the_real_source() {
    let unit = Wrapped::by_old_terragrunt(Project::new(Tool::Terraform, ""), Tool::Terraform, MODULE, STATE_IN_UNIT);
    unit.statemend(&UNTAINT, &["--verify"], 1).says("needs a newer Terragrunt");
    std::fs::remove_dir_all(unit.project.path(".terragrunt-cache")).unwrap();
    unit.statemend(&UNTAINT, &[], 0);
    unit.statemend(&["move", "terraform_data.a", "terraform_data.b", "--write"], &[], 0);
    assert!(unit.project.read("../modules/app/main.tf").contains("\"terraform_data\" \"b\""));
    unit.require_clean_plan();
    unit.statemend(&["rollback", "--write"], &[], 0);
    assert_eq!(unit.project.read("../modules/app/main.tf"), MODULE);
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_old_terragrunt_creates_no_workspace_and_keeps_a_history_for_each_place() {
    let s3 = S3::start();
    let [(_, endpoint), ..] = s3.variables();
    // With `remote_state`, this Terragrunt would itself call AWS.
    let backend = format!(
        r#"terraform {{
  backend "s3" {{
    bucket                      = "states"
    key                         = "prod.tfstate"
    region                      = "us-east-1"
    endpoints                   = {{ s3 = "{endpoint}" }}
    use_path_style              = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }}
}}
"#
    );
    let (project, module) = (Project::new(Tool::Terraform, "").with(s3.variables()), backend + MODULE);
    let unit = Wrapped::by_old_terragrunt(project, Tool::Terraform, &module, "");
    unit.statemend(&["list", "--workspace", "prdo"], &[], 1).says("no workspace `prdo`");
    let mut inherited = unit.project.statemend_command(&["list", "--program", &unit.program]);
    finish(inherited.env("TF_WORKSPACE", "prdo"), 1).says("no workspace `prdo`");
    assert!(!s3.has("env:"));

    unit.statemend(&UNTAINT, &[], 0);
    unit.statemend(&["history"], &[], 0).says("write 1");
    // A copy has the same lineage, so only its place tells it apart.
    unit.project.write("../modules/app/main.tf", &module.replace("prod.tfstate", "test.tfstate"));
    finish(&mut unit.command(&["init", "-force-copy"]), 0);
    unit.statemend(&["history"], &[], 0).says("has not written");
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn an_old_terragrunt_needs_consent_for_an_encrypted_state() {
    let project = Project::new(Tool::OpenTofu, "");
    let unit = Wrapped::by_old_terragrunt(project, Tool::OpenTofu, &encrypted(""), STATE_IN_UNIT);
    unit.require_consent("this state is encrypted");
    assert!(unit.project.read("../unit.tfstate").contains("encrypted_data"));
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn a_script_writes_the_state_and_never_the_cached_code() {
    let unit = Wrapped::by_script(Tool::Terraform, PLAIN, CACHED, "");
    unit.statemend(&["protect", "terraform_data.a", "--write"], &[], 1).says("Terragrunt's cache");
    unit.statemend(&UNTAINT, &["--verify"], 1).says("needs a newer Terragrunt");
    unit.statemend(&["list", "--workspace", "prdo"], &[], 1).says("no workspace `prdo`");
    unit.statemend(&UNTAINT, &[], 0);
    unit.require_clean_plan();

    let rename = ["move", "terraform_data.a", "terraform_data.b", "--write"];
    unit.statemend(&rename, &[], 1).says("--state-only");
    unit.statemend(&rename, &["--state-only"], 0);
    unit.statemend(&["list"], &[], 0).says("terraform_data.b");
    assert_eq!(unit.project.read(&format!("{CACHED}/main.tf")), PLAIN);
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn a_script_that_hides_its_folder_needs_consent_unless_it_runs_terraform() {
    let unit = Wrapped::by_script(Tool::Terraform, PLAIN, "../elsewhere", "");
    unit.statemend(&UNTAINT, &[], 0);
    unit.require_clean_plan();
    unit.statemend(&["rollback", "--write"], &[], 0);

    let passphrase = "export TF_VAR_passphrase='a passphrase for tests'";
    Wrapped::by_script(Tool::OpenTofu, &encrypted(""), "../elsewhere", passphrase).require_consent("hides whether");
}

#[test]
#[ignore = "needs the tools in STATEMEND_TEST_TOOLS"]
fn a_script_that_turns_encryption_on_by_itself_needs_consent() {
    let setup = r#"export TF_ENCRYPTION='key_provider "pbkdf2" "main" { passphrase = "a passphrase for tests" }
method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
state { method = method.aes_gcm.main }'"#;
    let module = format!("resource \"terraform_data\" \"a\" {{ input = \"{SECRET}\" }}\n");
    Wrapped::by_script(Tool::OpenTofu, &module, CACHED, setup).require_consent("this state is encrypted");
}
