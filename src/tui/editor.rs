//! Opens the operator's own editor at a line of a file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EditRequest {
    /// `$VISUAL` or `$EDITOR`: a program, possibly with arguments.
    pub editor: Option<String>,
    pub file: PathBuf,
    pub line: usize,
}

impl EditRequest {
    /// Blocks until the editor exits.
    pub fn run(&self) -> Result<(), String> {
        let words = self.command_line()?;
        let program = words[0].display();
        match Command::new(&words[0]).args(&words[1..]).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("the editor {program} ended with {status}")),
            Err(error) => {
                Err(format!("cannot run the editor {program}: {error}; set EDITOR and start statemend again"))
            }
        }
    }

    /// No shell is involved, so nothing in a file's name can act as a command.
    fn command_line(&self) -> Result<Vec<OsString>, String> {
        let editor = self.editor.as_deref().unwrap_or(DEFAULT_EDITOR);
        // The path of a program may have spaces or backslashes in it.
        let words = if Path::new(editor).is_file() { Some(vec![editor.to_owned()]) } else { shlex::split(editor) };
        let Some(words) = words.filter(|words| !words.is_empty()) else {
            return Err(format!("the editor `{editor}` is not a command; set EDITOR and start statemend again"));
        };
        // An absolute path cannot be taken for an option.
        let file = OsString::from(std::path::absolute(&self.file).map_err(|error| error.to_string())?);
        let mut file_and_line = file.clone();
        file_and_line.push(format!(":{}", self.line));
        let place = match Path::new(&words[0]).file_stem().and_then(|name| name.to_str()) {
            Some("code" | "code-insiders" | "codium" | "cursor") => vec!["--goto".into(), file_and_line],
            Some("hx" | "helix" | "subl" | "zed") => vec![file_and_line],
            Some("notepad") => vec![file],
            _ => vec![format!("+{}", self.line).into(), file],
        };
        Ok(words.into_iter().map(OsString::from).chain(place).collect())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_editor_gets_the_line_in_its_own_way_and_the_file_as_one_word() {
        let words = |editor: Option<&str>| {
            EditRequest { editor: editor.map(str::to_owned), file: "/my $(repo)/a.tf".into(), line: 7 }.command_line()
        };
        assert_eq!(words(None).unwrap(), ["vi", "+7", "/my $(repo)/a.tf"]);
        assert_eq!(words(Some("emacs -nw")).unwrap(), ["emacs", "-nw", "+7", "/my $(repo)/a.tf"]);
        assert_eq!(
            words(Some("'/opt/my apps/code' -w")).unwrap(),
            ["/opt/my apps/code", "-w", "--goto", "/my $(repo)/a.tf:7"]
        );
        assert!(words(Some("vim 'unclosed")).unwrap_err().contains("set EDITOR"));
        assert!(words(Some(" ")).is_err());
    }
}
