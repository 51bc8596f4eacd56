//! What a root module needs besides its resources: its providers, data sources, and a `.gitignore`.

use std::path::Path;

use super::configuration::ROOT;
use super::index::BlockId;
use super::references::Symbol;
use super::render::{Body, Code};
use super::{CodeError, Configuration, EXAMPLE_FILE};
use crate::state::terraform::{TerraformAddress, quote};

const VERSIONS_FILE: &str = "versions.tf";
const PROVIDERS_FILE: &str = "providers.tf";
const DATA_FILE: &str = "data.tf";
const REQUIRED_PROVIDERS: &str = "required_providers";

/// An argument of a data source.
pub enum Argument<'a> {
    Text(&'a str),
    Reference(&'a str),
}

impl Configuration {
    /// Whether the root module can take a new resource of this name.
    pub fn is_free_name(&self, type_name: &str, name: &str) -> bool {
        let symbol = Symbol::new(type_name, name);
        self.blocks_with(ROOT, &symbol.header()).is_empty() && self.check_declarable(ROOT, &symbol).is_ok()
    }

    /// The file of the root module that declares an address, if more blocks can be added to it.
    pub fn root_file_of(&self, address: &TerraformAddress) -> Option<String> {
        let header = Symbol::new(&address.type_name, &address.name).header();
        let file = &self.files[self.blocks_with(ROOT, &header).first().filter(|_| address.module.is_empty())?.file];
        file.check_editable(1).ok().filter(|()| !file.is_override()).and(file.path.to_str().map(str::to_owned))
    }

    pub fn has_data_source(&self, type_name: &str, name: &str) -> bool {
        !self.blocks_with(ROOT, &["data", type_name, name].map(str::to_owned)).is_empty()
    }

    /// While there is such a file, nobody knows what the code declares.
    pub fn require_readable(&self) -> Result<(), CodeError> {
        self.unreadable_file().cloned().map_or(Ok(()), Err)
    }

    /// `provider` is `NAME.ALIAS`, or `None` for the default provider.
    pub fn add_data_source(
        &mut self,
        (type_name, name): (&str, &str),
        provider: Option<String>,
        arguments: &[(&str, Argument)],
    ) -> Result<(), CodeError> {
        self.append_in(ROOT, DATA_FILE, &data_block((type_name, name), provider, arguments)).map(drop)
    }

    /// Whether the root module has this very data source.
    pub fn has_same_data_source(
        &self,
        named: (&str, &str),
        provider: Option<String>,
        arguments: &[(&str, Argument)],
    ) -> bool {
        let wanted = data_block(named, provider, arguments);
        let blocks = self.blocks_with(ROOT, &["data", named.0, named.1].map(str::to_owned));
        let is_same =
            |id: &BlockId| self.section(*id).is_some_and(|it| it.text.split_whitespace().eq(wanted.split_whitespace()));
        matches!(&blocks[..], [only] if is_same(only))
    }

    /// Without an entry in `required_providers`, the tool would look for the provider in its own namespace.
    pub fn require_provider(&mut self, name: &str, source: &str, version: Option<&str>) -> Result<(), CodeError> {
        let members = [("source", Some(source)), ("version", version)].into_iter();
        let members = members.filter_map(|(member, text)| Some((member.to_owned(), Code::text(text?))));
        let entry = Body::of([(name, Code::Object(members.collect()))]);
        // A module may have only one such block.
        for id in self.root_blocks("terraform") {
            let parsed = self.parse(ROOT, id)?;
            let Some(required) = parsed.block.body.get_blocks(REQUIRED_PROVIDERS).next() else { continue };
            if required.body.has_attribute(name) {
                return Ok(());
            }
            let mut splices = self.splices(&parsed);
            splices.add_to_block(required, &entry);
            return self.apply(&parsed, splices).map(drop);
        }
        if let Some(file) = self.json_file_with(REQUIRED_PROVIDERS) {
            let has_it = self.files[file].original_text().is_some_and(|text| text.contains(&quote(name)));
            return if has_it { Ok(()) } else { Err(CodeError::Json(self.files[file].place(1))) };
        }
        let body = Body { blocks: vec![(REQUIRED_PROVIDERS.to_owned(), entry)], ..Body::default() };
        self.append_to_root(VERSIONS_FILE, &body.render("terraform", "")).map(drop)
    }

    /// Adds a provider block, unless the root module may have one. `credentials` names the variables that sign it in.
    pub fn configure_provider(
        &mut self,
        name: &str,
        arguments: &[(&str, String)],
        credentials: &str,
    ) -> Result<(), CodeError> {
        let header = ["provider", name].map(str::to_owned);
        if !self.blocks_with(ROOT, &header).is_empty() || self.json_file_with("provider").is_some() {
            return Ok(());
        }
        let arguments = arguments.iter().map(|(name, value)| (name.to_string(), Code::text(value))).collect();
        let block = Body { arguments, ..Body::default() }.render(&format!("provider {}", quote(name)), "");
        let text = format!("# The credentials come from the environment:\n# {credentials}.\n{block}");
        self.append_in(ROOT, PROVIDERS_FILE, &text).map(drop)
    }

    /// Keeps the state and the secrets' values out of version control.
    pub fn ignore_private_files(&mut self) -> Result<(), CodeError> {
        let (path, secrets) = (Path::new(".gitignore"), EXAMPLE_FILE.trim_end_matches(".example"));
        let present = self.text(path).unwrap_or_default();
        let patterns = [".terraform/", "*.tfstate", "*.tfstate.*", secrets].into_iter();
        let lacking = patterns.filter(|pattern| !present.lines().any(|line| line.trim() == *pattern));
        match lacking.flat_map(|pattern| [pattern, "\n"]).collect::<String>() {
            none if none.is_empty() => Ok(()),
            lines => self.append_lines(path, &lines),
        }
    }

    fn root_blocks(&self, keyword: &str) -> Vec<BlockId> {
        let mut found = Vec::new();
        for &file in self.folders[ROOT.folder].files.iter().filter(|file| !self.files[**file].is_override()) {
            let sections = self.files[file].sections.iter().enumerate();
            found.extend(
                sections.filter(|(_, it)| it.header == [keyword]).map(|(section, _)| BlockId { file, section }),
            );
        }
        found
    }

    /// Only the resources and modules of a JSON file are indexed.
    fn json_file_with(&self, key: &str) -> Option<usize> {
        let has_key = |file: &usize| self.files[*file].original_text().is_some_and(|text| text.contains(&quote(key)));
        self.folders[ROOT.folder].unindexed.iter().copied().find(has_key)
    }
}

fn data_block((type_name, name): (&str, &str), provider: Option<String>, arguments: &[(&str, Argument)]) -> String {
    let code = |argument: &Argument| match argument {
        Argument::Text(text) => Code::text(text),
        Argument::Reference(expression) => Code::Inline(expression.to_string()),
    };
    let body = Body {
        meta: provider.map(|provider| ("provider".to_owned(), Code::Inline(provider))).into_iter().collect(),
        arguments: arguments.iter().map(|(name, argument)| (name.to_string(), code(argument))).collect(),
        ..Body::default()
    };
    body.render(&format!("data {} {}", quote(type_name), quote(name)), "")
}

#[cfg(test)]
mod tests {
    use crate::code::testing::project;

    #[test]
    fn a_provider_joins_the_one_block_of_requirements_once() {
        let own = "terraform {\n  required_providers {\n    aws = { source = \"hashicorp/aws\" }\n  }\n}\n";
        let mut code = project(&[("main.tf", own), (".gitignore", "*.tfstate\r\nbuild")]);
        for _ in 0..2 {
            code.require_provider("okta", "okta/okta", Some("~> 6.12")).unwrap();
            code.configure_provider("okta", &[("org_name", "acme".to_owned())], "OKTA_API_TOKEN").unwrap();
            code.ignore_private_files().unwrap();
        }
        let text = |name: &str| code.text(name.as_ref()).unwrap();
        let entry = "    okta = {\n      source  = \"okta/okta\"\n      version = \"~> 6.12\"\n    }\n  }\n}\n";
        assert_eq!(*text("main.tf"), own.replace("  }\n}\n", entry));
        assert_eq!(text("providers.tf").matches("provider \"okta\"").count(), 1);
        assert_eq!(&*text(".gitignore"), "*.tfstate\r\nbuild\r\n.terraform/\r\n*.tfstate.*\r\nsecrets.auto.tfvars\r\n");
    }
}
