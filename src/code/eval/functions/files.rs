//! Functions of files and paths, and templates. Paths are relative to the project's folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;

use super::{Function, computes, encoding, in_context};
use crate::code::eval::convert::set_of;
use crate::code::eval::evaluator::{Evaluator, Scope};
use crate::code::eval::limits::{BYTES_PER_ELEMENT, Limit, MAX_FOLDERS_SEARCHED};
use crate::code::eval::reader::{ParsedFile, clean, path_text, unreadable};
use crate::code::eval::source::{FileError, Syntax};
use crate::code::eval::syntax::{Expression, template_text};
use crate::code::eval::traced::{Data, Member, Traced};
use crate::code::eval::types::Type;
use crate::code::eval::unknown::{Outcome, Stop};

const MAX_TEMPLATE_VARIABLES: usize = 1_000;

pub static FUNCTIONS: &[Function] = &[
    in_context("abspath", 1..=1, abspath),
    computes("basename", 1..=1, basename),
    computes("dirname", 1..=1, dirname),
    in_context("file", 1..=1, |evaluator, it| evaluator.open(&it[0])?.value(Syntax::Text)),
    in_context("filebase64", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::base64)),
    in_context("filebase64sha256", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::base64sha256)),
    in_context("filebase64sha512", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::base64sha512)),
    in_context("fileexists", 1..=1, fileexists),
    in_context("filemd5", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::md5)),
    in_context("fileset", 2..=2, fileset),
    in_context("filesha1", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::sha1)),
    in_context("filesha256", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::sha256)),
    in_context("filesha512", 1..=1, |evaluator, it| evaluator.encode_file(&it[0], encoding::sha512)),
    computes("pathexpand", 1..=1, |it| Ok(Data::Text(outside_home(&it[0])?))),
    in_context("templatefile", 2..=2, |evaluator, it| {
        let file = evaluator.open(&it[0])?;
        evaluator.fill_template(file.template()?, &it[1])
    }),
    in_context("templatestring", 2..=2, |evaluator, it| {
        let text = it[0].to_text()?;
        evaluator.spend(text.len())?;
        evaluator.fill_template(&template_text(&text, &it[0].origin), &it[1])
    }),
];

/// The home folder is that of whoever runs the tool, which need not be this user.
fn outside_home(path: &Traced) -> Outcome<Arc<str>> {
    let text = path.to_text()?;
    if text.starts_with('~') { Err(Stop::unsupported("a path in the home folder")) } else { Ok(text) }
}

impl Evaluator<'_> {
    fn path_of(&self, path: &Traced) -> Outcome<PathBuf> {
        if path.is_sensitive {
            return Err(Stop::unsupported("a sensitive path, which its messages would show"));
        }
        Ok(self.reader.locate(Path::new(&*outside_home(path)?)))
    }

    fn open(&mut self, path: &Traced) -> Outcome<Arc<ParsedFile>> {
        let path = self.path_of(path)?;
        self.spend(16)?;
        self.reader.read(&path).map_err(|error| match error {
            FileError::NotFound => Stop::error(format!("{} does not exist", path.display())),
            other => Stop::Unknown(unreadable(&path, &other)),
        })
    }

    fn encode_file(&mut self, path: &Traced, encode: fn(&str) -> String) -> Outcome<Traced> {
        let file = self.open(path)?;
        self.spend(file.source.text.len() / BYTES_PER_ELEMENT)?;
        Ok(Data::text(&encode(&file.source.text)).bare())
    }

    fn fill_template(&mut self, template: &Expression, variables: &Traced) -> Outcome<Traced> {
        fn bind(evaluator: &mut Evaluator, template: &Expression, rest: &[Member], scope: Scope) -> Outcome<Traced> {
            match rest.split_first() {
                Some((first, rest)) => {
                    scope.with(&first.name, &first.value, |scope| bind(evaluator, template, rest, scope))
                }
                None => evaluator.value(template, scope),
            }
        }
        let variables = variables.to_members()?;
        if variables.len() > MAX_TEMPLATE_VARIABLES {
            return Err(Limit::Size.into());
        }
        bind(self, template, &variables, Scope::EMPTY)
    }
}

fn abspath(evaluator: &mut Evaluator, arguments: &[Traced]) -> Outcome<Traced> {
    let project = evaluator.settings.project_folder.as_ref().ok_or_else(|| Stop::unsupported("abspath() here"))?;
    Ok(path_text(&clean(&project.join(&*arguments[0].to_text()?))).bare())
}

fn basename(arguments: &[Traced]) -> Outcome<Data> {
    let path = arguments[0].to_text()?;
    let fallback = if path.is_empty() { "." } else { "/" };
    Ok(Data::text(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(fallback)))
}

fn dirname(arguments: &[Traced]) -> Outcome<Data> {
    let path = arguments[0].to_text()?;
    Ok(path_text(&clean(Path::new(path.trim_end_matches(|character| character != '/')))))
}

fn fileexists(evaluator: &mut Evaluator, arguments: &[Traced]) -> Outcome<Traced> {
    let path = evaluator.path_of(&arguments[0])?;
    evaluator.spend(16)?;
    match evaluator.reader.glance_at(&path) {
        Ok(_) | Err(FileError::NotText | FileError::TooLarge) => Ok(Data::Bool(true).bare()),
        Err(FileError::NotFound) => Ok(Data::Bool(false).bare()),
        Err(other) => Err(Stop::Unknown(unreadable(&path, &other))),
    }
}

fn fileset(evaluator: &mut Evaluator, arguments: &[Traced]) -> Outcome<Traced> {
    let (base, pattern) = (evaluator.path_of(&arguments[0])?, arguments[1].to_text()?);
    let segments: Vec<&str> = pattern.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    let glob = GlobBuilder::new(&segments.join("/"))
        .literal_separator(true)
        .backslash_escape(true)
        .empty_alternates(true)
        .build();
    let glob = glob.map_err(|_| Stop::unsupported("this pattern of fileset()"))?.compile_matcher();
    // The search starts at the last folder that the pattern names outright, and goes only as deep as the pattern.
    let folders = &segments[..segments.len().saturating_sub(1)];
    let fixed = folders.iter().take_while(|segment| !segment.contains(['*', '?', '[', '{', '\\'])).count();
    if segments[fixed..].contains(&"..") {
        return Err(Stop::unsupported("this pattern of fileset()"));
    }
    let depth = if pattern.contains("**") { usize::MAX } else { folders.len() };
    let mut waiting = vec![(folders[..fixed].iter().map(|name| format!("{name}/")).collect::<String>(), fixed)];
    let (mut found, mut searched) = (Vec::new(), 0);
    while let Some((prefix, level)) = waiting.pop() {
        searched += 1;
        if searched > MAX_FOLDERS_SEARCHED {
            return Err(Limit::Folders.into());
        }
        let folder = clean(&base.join(&prefix));
        let entries = match evaluator.reader.list(&folder) {
            Err(FileError::NotFound) => continue,
            other => other.map_err(|error| Stop::Unknown(unreadable(&folder, &error)))?,
        };
        evaluator.spend(200 + 8 * entries.len())?;
        for entry in entries {
            let path = format!("{prefix}{}", entry.name);
            if entry.is_folder && level < depth {
                waiting.push((path + "/", level + 1));
            } else if !entry.is_folder && glob.is_match(&path) {
                found.push(path_text(&clean(Path::new(&path))).bare());
            }
        }
    }
    Ok(set_of(Type::Text, found)?.bare())
}
