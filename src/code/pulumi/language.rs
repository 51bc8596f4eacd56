//! How TypeScript, Python and Pulumi YAML spell a resource.

use crate::value::Value;
use crate::value::text::printable;

const INDENT: &str = "    ";
const PYTHON_KEYWORDS: [&str; 18] = [
    "and", "as", "assert", "async", "await", "break", "class", "continue", "except", "for", "from", "global", "import",
    "in", "is", "not", "or", "with",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    TypeScript,
    Python,
    Yaml,
}

pub(super) enum Expression {
    Scalar(Value),
    /// A secret of the stack's configuration.
    Secret {
        name: String,
        is_text: bool,
    },
    List(Vec<Expression>),
    /// Its keys are property names.
    Object(Vec<(String, Expression)>),
    /// Its keys are data.
    Map(Vec<(String, Expression)>),
}

impl Language {
    pub const ALL: [Self; 3] = [Self::TypeScript, Self::Python, Self::Yaml];

    /// The language of the runtime that a project file names, if it is one of these.
    pub fn of_project(file: &str) -> Option<Self> {
        let mut lines = file.lines().skip_while(|line| !line.starts_with("runtime:"));
        let setting = lines.next()?.strip_prefix("runtime:").into_iter();
        let below = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '#']));
        let named = below.filter_map(|line| line.trim_start().strip_prefix("name:"));
        let values = setting.chain(named).filter_map(|text| text.split('#').next());
        values.flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric())).find_map(|word| match word {
            "nodejs" | "bun" => Some(Self::TypeScript),
            "python" => Some(Self::Python),
            "yaml" => Some(Self::Yaml),
            _ => None,
        })
    }

    /// A comment of one line.
    pub fn comment(self, text: &str) -> String {
        format!("{} {}\n", if self == Self::TypeScript { "//" } else { "#" }, printable(text))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::TypeScript => "TypeScript",
            Self::Python => "Python",
            Self::Yaml => "YAML",
        }
    }

    pub(super) fn declaration(self, token: &str, name: &str, properties: &[(String, Expression)]) -> String {
        let mut parts = token.split(':');
        let [package, module, class] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let module = module.split('/').next().filter(|module| !module.eq_ignore_ascii_case("index"));
        let class = [Some(package), module, Some(class)].into_iter().flatten().collect::<Vec<_>>().join(".");
        let mut secrets = Vec::new();
        properties.iter().for_each(|(_, value)| value.collect_secrets(&mut secrets));
        let hints: String =
            secrets.iter().map(|it| self.comment(&format!("First: pulumi config set --secret {it}"))).collect();
        let (name, uses_config) = (self.quote(name), !secrets.is_empty());
        match self {
            Self::TypeScript => {
                let core = if uses_config { "import * as pulumi from \"@pulumi/pulumi\";\n" } else { "" };
                let body = self.members(properties, true, 1);
                format!(
                    "{core}import * as {package} from \"@pulumi/{package}\";\n\n{hints}new {class}({name}, {{\n{body}}}, {{ protect: true }});\n"
                )
            }
            Self::Python => format!(
                "import pulumi\nimport pulumi_{package} as {package}\n\n{hints}{class}(\n{INDENT}{name},\n{}{INDENT}opts=pulumi.ResourceOptions(protect=True),\n)\n",
                self.arguments(properties, INDENT)
            ),
            Self::Yaml => {
                let body = if properties.is_empty() {
                    " {}\n".to_owned()
                } else {
                    format!("\n{}", self.members(properties, true, 3))
                };
                format!(
                    "{hints}resources:\n  {name}:\n    type: {token}\n    properties:{body}    options:\n      protect: true\n"
                )
            }
        }
    }

    pub(super) fn properties(self, properties: &[(String, Expression)]) -> String {
        if self == Self::Python { self.arguments(properties, "") } else { self.members(properties, true, 0) }
    }

    /// The resource option that lists these paths. They keep Pulumi's own spelling in every language.
    pub fn ignore_changes(self, paths: &[String]) -> String {
        let list = paths.iter().map(|path| self.quote(path)).collect::<Vec<_>>().join(", ");
        self.option("ignoreChanges", &format!("[{list}]"))
    }

    pub fn protect(self) -> String {
        self.option("protect", &self.scalar(&true.into()))
    }

    fn option(self, name: &str, value: &str) -> String {
        match self {
            Self::TypeScript => format!("{{ {name}: {value} }}\n"),
            Self::Python => format!("opts=pulumi.ResourceOptions({}={value})\n", python_name(name)),
            Self::Yaml => format!("options:\n  {name}: {value}\n"),
        }
    }

    fn arguments(self, properties: &[(String, Expression)], indent: &str) -> String {
        let depth = indent.len() / INDENT.len();
        properties
            .iter()
            .map(|(name, value)| format!("{indent}{}={},\n", python_name(name), self.value(value, depth)))
            .collect()
    }

    /// One line or block for each member.
    fn members(self, members: &[(String, Expression)], are_names: bool, depth: usize) -> String {
        let member = |(key, value): &(String, Expression)| {
            let key = match (self, are_names) {
                (Self::Python, true) => self.quote(&python_name(key)),
                (_, true) => key.clone(),
                // Written plainly, this key would set the object's prototype.
                (Self::TypeScript, false) if key == "__proto__" => format!("[{}]", self.quote(key)),
                (_, false) => self.value(&Expression::Scalar(key.as_str().into()), depth),
            };
            self.line(&format!("{key}:"), value, depth)
        };
        members.iter().map(member).collect()
    }

    fn line(self, lead: &str, value: &Expression, depth: usize) -> String {
        let text = self.value(value, depth);
        let gap = if lead.is_empty() || text.starts_with('\n') { "" } else { " " };
        match self {
            Self::Yaml => format!("{}{lead}{gap}{}\n", "  ".repeat(depth), text.trim_end_matches('\n')),
            _ => format!("{}{lead}{gap}{text},\n", INDENT.repeat(depth)),
        }
    }

    fn value(self, expression: &Expression, depth: usize) -> String {
        let block = |open: char, body: String, close: char| match self {
            _ if body.is_empty() => format!("{open}{close}"),
            Self::Yaml => format!("\n{body}"),
            _ => format!("{open}\n{body}{}{close}", INDENT.repeat(depth)),
        };
        match expression {
            Expression::Scalar(value) => self.scalar(value),
            Expression::Secret { name, is_text } => match (self, is_text) {
                (Self::TypeScript, true) => format!("new pulumi.Config().requireSecret(\"{name}\")"),
                (Self::TypeScript, false) => format!("new pulumi.Config().requireSecretObject(\"{name}\")"),
                (Self::Python, true) => format!("pulumi.Config().require_secret(\"{name}\")"),
                (Self::Python, false) => format!("pulumi.Config().require_secret_object(\"{name}\")"),
                (Self::Yaml, _) => format!("${{{name}}}"),
            },
            Expression::List(items) => {
                let lead = if self == Self::Yaml { "-" } else { "" };
                block('[', items.iter().map(|item| self.line(lead, item, depth + 1)).collect(), ']')
            }
            Expression::Object(members) => block('{', self.members(members, true, depth + 1), '}'),
            Expression::Map(members) => block('{', self.members(members, false, depth + 1), '}'),
        }
    }

    fn scalar(self, value: &Value) -> String {
        match (self, value) {
            // Pulumi YAML reads `${` as an expression, and `$$` as one `$`.
            (Self::Yaml, Value::String(text)) => self.quote(&text.replace('$', "$$")),
            (_, Value::String(text)) => self.quote(text),
            (Self::Python, Value::Bool(flag)) => if *flag { "True" } else { "False" }.to_owned(),
            (Self::Python, Value::Null) => "None".to_owned(),
            (Self::TypeScript, Value::Null) => "undefined".to_owned(),
            (_, other) => other.to_string(),
        }
    }

    fn quote(self, text: &str) -> String {
        let escaped = |character: char| {
            let (plain, code) = (character.to_string(), u32::from(character));
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
                _ if printable(&plain) == plain => plain,
                _ if code <= 0xffff => format!("\\u{code:04x}"),
                _ if self == Self::TypeScript => format!("\\u{{{code:x}}}"),
                _ => format!("\\U{code:08x}"),
            }
        };
        format!("\"{}\"", text.chars().map(escaped).collect::<String>())
    }
}

impl Expression {
    fn collect_secrets<'e>(&'e self, names: &mut Vec<&'e str>) {
        match self {
            Self::Scalar(_) => {}
            Self::Secret { name, .. } => names.push(name),
            Self::List(items) => items.iter().for_each(|item| item.collect_secrets(names)),
            Self::Object(members) | Self::Map(members) => members.iter().for_each(|(_, it)| it.collect_secrets(names)),
        }
    }
}

/// The Python SDK's name for a property: `oneOfs` is `one_ofs`, and `address1` stays.
fn python_name(property: &str) -> String {
    let lowered = |letter: char| {
        if letter.is_ascii_uppercase() { format!("_{}", letter.to_ascii_lowercase()) } else { letter.into() }
    };
    let name: String = property.chars().map(lowered).collect();
    if PYTHON_KEYWORDS.contains(&name.as_str()) { name + "_" } else { name }
}
