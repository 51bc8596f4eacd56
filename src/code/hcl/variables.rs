//! The variables that stand for what generated code must not or cannot say, and the example file that lists them.

use std::path::Path as FilePath;

use super::render::{Body, Code};
use super::{CodeError, Configuration, NewBlock};
use crate::catalog::Kind;
use crate::state::terraform::quote;
use crate::value::text::printable;
use crate::value::{MASK, Path, Step, Value};

const VARIABLES_FILE: &str = "variables.tf";
/// Terraform reads a copy that drops the last extension.
pub const EXAMPLE_FILE: &str = "secrets.auto.tfvars.example";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    /// The value that it stands for.
    pub(super) path: Path,
    description: String,
    kind: Kind,
    is_sensitive: bool,
}

/// Where in a resource a value is.
#[derive(Debug, Clone, Default)]
pub(in crate::code) struct Position {
    path: Path,
    /// For each step, the name that a list's element gives itself, as a header or a plugin's field does.
    labels: Vec<Option<String>>,
}

impl Position {
    pub fn enter(&mut self, step: Step, value: &Value) {
        let label = ["name", "key"].into_iter().find_map(|member| value.get(member)?.as_str());
        let is_element = matches!(step, Step::Index(_));
        self.labels.push(label.filter(|label| is_element && !label.contains(MASK)).map(str::to_owned));
        self.path.push(step);
    }

    pub fn leave(&mut self) {
        self.labels.pop();
        self.path.pop();
    }

    /// The few words that tell this value from the resource's others.
    fn words(&self) -> Vec<&str> {
        let names =
            self.path.steps().iter().filter_map(|step| if let Step::Name(it) = step { Some(&**it) } else { None });
        let last = names.rev().find(|name| *name != "value");
        let mut words: Vec<&str> = self.labels.iter().flatten().map(String::as_str).collect();
        let is_labelled = self.labels.iter().rev().take(2).any(Option::is_some)
            && self.path.steps().last() == Some(&Step::Name("value".to_owned()));
        words.extend(last.filter(|_| !is_labelled));
        words
    }
}

impl Variable {
    /// The name has the type and the resource's own name, so those of different resources differ.
    pub(super) fn new((type_name, owner): (&str, &str), at: &Position, kind: Kind, is_sensitive: bool) -> Self {
        let words = at.words().join(" ").to_ascii_lowercase();
        let words = words.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let short_type = type_name.split_once('_').map_or(type_name, |(_, rest)| rest);
        let mut name = [short_type, owner].into_iter().chain(words).collect::<Vec<_>>().join("_");
        // A number at the end is for telling repeats apart.
        if name.rsplit('_').next().is_some_and(|last| last.bytes().all(|byte| byte.is_ascii_digit())) {
            name += "_value";
        }
        let labels: Vec<&str> = at.labels.iter().flatten().map(String::as_str).collect();
        let labels = if labels.is_empty() { String::new() } else { format!(" ({})", labels.join(", ")) };
        let description = format!("The {}{labels} of {type_name}.{owner}", at.path);
        Self { name, path: at.path.clone(), description, kind, is_sensitive }
    }

    pub fn block(&self) -> String {
        let kind = match self.kind {
            Kind::String | Kind::Json => "string",
            Kind::Bool => "bool",
            Kind::Number => "number",
            Kind::List | Kind::Set => "list(any)",
            Kind::Map => "map(any)",
            Kind::Object | Kind::Single => "any",
        };
        let mut body =
            Body::of([("description", Code::text(&self.description)), ("type", Code::Inline(kind.to_owned()))]);
        body.arguments.extend(self.is_sensitive.then(|| ("sensitive".to_owned(), Code::Scalar(true.into()))));
        body.render(&format!("variable {}", quote(&self.name)), "")
    }

    /// It is commented out: a line that nobody filled in must stop the plan, and not empty the tenant's secret.
    fn example(&self) -> String {
        format!("# {}\n# {} = \"\"\n\n", printable(&self.description), self.name)
    }
}

impl Configuration {
    /// Declares the variables that the blocks' modules lack. The root module's also go into the example file.
    pub fn add_variables(&mut self, blocks: &[&NewBlock]) -> Result<(), CodeError> {
        let mut examples = String::new();
        for new in blocks {
            let module = self.module(&new.address.module)?;
            for variable in &new.variables {
                if self.blocks_with(module, &["variable".to_owned(), variable.name.clone()]).is_empty() {
                    self.append_in(module, VARIABLES_FILE, &variable.block())?;
                    examples.extend(new.address.module.is_empty().then(|| variable.example()));
                }
            }
        }
        if examples.is_empty() { Ok(()) } else { self.append_lines(FilePath::new(EXAMPLE_FILE), &examples) }
    }
}
