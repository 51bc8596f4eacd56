//! Input variables: their types and defaults, and the sources of the root module's values.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::VariableArgument;
use super::convert::convert;
use super::evaluator::{Evaluator, ModuleId, Scope};
use super::module::code_files;
use super::origin::{Cause, Form, Origin, Slot, Vacancy};
use super::reader::{ParsedFile, is_json, unreadable};
use super::references::Named;
use super::source::{Span, Syntax};
use super::syntax::{Block, Expression, Kind, outside_expression};
use super::traced::{Data, MapKind, Member, Traced};
use super::types::{Field, Type};
use super::unknown::{Outcome, Reason, Stop, Unknown};
use crate::value::{collect_texts, is_secret_name};

/// How far the search for variable files that are not in use goes.
const SEARCH_DEPTH: usize = 2;
const SEARCH_FOLDERS: usize = 200;

pub struct Variable {
    span: Span,
    kind: Outcome<Type>,
    /// Whether a value from the command line or the environment is taken as a string, and not parsed.
    takes_raw_text: bool,
    default: Option<Traced>,
    is_nullable: bool,
    is_sensitive: bool,
    /// The conditions of its `validation` blocks.
    conditions: Vec<Arc<Expression>>,
}

/// What the root module's variables are given.
#[derive(Default)]
pub struct RootValues {
    given: FxHashMap<Arc<str>, Given>,
    /// A variable file that could not be read, which may set any variable that no later source does.
    unreadable: Option<Unknown>,
    /// Variables that a file sets which is not in use, when none was chosen.
    set_elsewhere: FxHashMap<Arc<str>, PathBuf>,
    pub files_in_use: Vec<PathBuf>,
    pub files_not_in_use: Vec<PathBuf>,
    pub missing: Vec<String>,
}

#[derive(Clone)]
enum Given {
    Text(String),
    Value(Traced),
}

impl Evaluator<'_> {
    pub(super) fn declare_variable(&mut self, block: &Block) -> Variable {
        let flag = |name: &str| block.body.attribute(name).and_then(|value| value.constant()?.to_bool().ok());
        let has_flag = |name: &str| block.body.attribute(name).is_some() && flag(name) != Some(false);
        let constraint = block.body.attribute("type");
        let kind = constraint.map_or(Ok(Type::Any), |constraint| self.type_constraint(constraint));
        let default = block.body.attribute("default").map(|default| {
            let value = self.value_or_unknown(default, Scope::EMPTY);
            let converted = kind.clone().and_then(|kind| convert(&value, &kind));
            converted.unwrap_or_else(|stop| value.with_data(Data::Unknown(stop.at(Some(&block.span)).into_unknown())))
        });
        Variable {
            span: block.span.clone(),
            takes_raw_text: constraint.is_none() || kind.as_ref().is_ok_and(Type::is_primitive),
            kind,
            default,
            is_nullable: flag("nullable").unwrap_or(true),
            is_sensitive: has_flag("sensitive") || has_flag("ephemeral"),
            conditions: block
                .body
                .blocks_of("validation")
                .filter_map(|it| it.body.attribute("condition").cloned())
                .collect(),
        }
    }

    /// Newer versions of the tools let an output declare a type too.
    pub(super) fn with_declared_type(
        &mut self,
        value: Traced,
        constraint: Option<&Arc<Expression>>,
    ) -> Outcome<Traced> {
        match constraint {
            Some(constraint) => convert(&value, &self.type_constraint(constraint)?),
            None => Ok(value),
        }
    }

    fn type_constraint(&mut self, expression: &Expression) -> Outcome<Type> {
        let invalid = || Stop::error("the type cannot be understood");
        let Kind::Call(call) = &expression.kind else {
            return match expression.keyword().map(|name| &**name) {
                Some("any") => Ok(Type::Any),
                Some("string") => Ok(Type::Text),
                Some("number") => Ok(Type::Number),
                Some("bool") => Ok(Type::Bool),
                Some("list") => Ok(Type::List(Arc::new(Type::Any))),
                Some("map") => Ok(Type::Map(Arc::new(Type::Any))),
                _ => Err(invalid()),
            };
        };
        let [inner] = call.arguments.as_slice() else { return Err(invalid()) };
        Ok(match (&*call.name, &inner.kind) {
            ("list", _) => Type::List(Arc::new(self.type_constraint(inner)?)),
            ("set", _) => Type::Set(Arc::new(self.type_constraint(inner)?)),
            ("map", _) => Type::Map(Arc::new(self.type_constraint(inner)?)),
            ("tuple", Kind::Tuple(items)) => {
                Type::Tuple(items.iter().map(|item| self.type_constraint(item)).collect::<Outcome<_>>()?)
            }
            ("object", Kind::Object(entries)) => {
                let fields = entries.iter().map(|(name, kind)| self.field(name, kind));
                let mut fields: Vec<Field> = fields.collect::<Outcome<_>>()?;
                fields.sort_by(|left, right| left.name.cmp(&right.name));
                Type::Object(fields.into())
            }
            ("tuple", Kind::Constant(Data::List(list))) if list.items.is_empty() => Type::Tuple([].into()),
            ("object", Kind::Constant(Data::Map(map))) if map.members.is_empty() => Type::Object([].into()),
            _ => return Err(invalid()),
        })
    }

    fn field(&mut self, name: &Expression, constraint: &Expression) -> Outcome<Field> {
        let name = self.value(name, Scope::EMPTY)?.to_text()?;
        let (kind, default) = match &constraint.kind {
            Kind::Call(call) if *call.name == *"optional" && !call.arguments.is_empty() => {
                let kind = self.type_constraint(&call.arguments[0])?;
                let default = match call.arguments.get(1) {
                    Some(default) => self.value(default, Scope::EMPTY)?,
                    None => Data::NULL.traced(constraint.origin.clone()),
                };
                let default = convert(&default, &kind)?;
                (kind, Some(default))
            }
            _ => (self.type_constraint(constraint)?, None),
        };
        Ok(Field { name, kind, default })
    }

    /// Gathers the root module's values, weakest source first.
    pub(super) fn load_root_values(&mut self) {
        let settings = self.settings;
        for (name, text) in &settings.environment {
            self.root_values.given.insert(name.as_str().into(), Given::Text(text.clone()));
        }
        let entries = self.reader.list(Path::new("")).unwrap_or_default();
        let names = || entries.iter().filter(|entry| !entry.is_folder).map(|entry| entry.name.as_str());
        let standard = names().filter(|name| name.trim_end_matches(".json") == "terraform.tfvars");
        for name in standard.chain(names().filter(|name| name.trim_end_matches(".json").ends_with(".auto.tfvars"))) {
            self.use_variable_file(PathBuf::from(name));
        }
        for argument in &settings.arguments {
            match argument {
                VariableArgument::File(path) => self.use_variable_file(self.reader.locate(path)),
                VariableArgument::Value { name, text } => {
                    self.root_values.given.insert(name.as_str().into(), Given::Text(text.clone()));
                }
            }
        }
        if self.nodes[0].code.as_ref().is_ok_and(|root| !root.variables.is_empty()) {
            self.root_values.files_not_in_use = self.variable_files_not_in_use();
        }
        if !settings.trusts_defaults
            && !settings.arguments.iter().any(|argument| matches!(argument, VariableArgument::File(_)))
        {
            for path in self.root_values.files_not_in_use.clone() {
                let values = self.reader.glance_at(&path).ok().and_then(|file| self.values_in(&file).ok());
                for (name, _) in values.unwrap_or_default() {
                    self.root_values.set_elsewhere.entry(name).or_insert_with(|| path.clone());
                }
            }
        }
    }

    fn use_variable_file(&mut self, path: PathBuf) {
        let file = self.reader.read(&path).map_err(|error| Stop::Unknown(unreadable(&path, &error)));
        match file.and_then(|file| self.values_in(&file)) {
            Ok(values) => self.root_values.given.extend(values.into_iter().map(|(name, it)| (name, Given::Value(it)))),
            Err(stop) => {
                self.root_values.given.clear();
                self.root_values.unreadable = Some(stop.into_unknown());
            }
        }
        self.root_values.files_in_use.push(path);
    }

    fn values_in(&mut self, file: &ParsedFile) -> Outcome<Vec<(Arc<str>, Traced)>> {
        if is_json(&file.source.path) {
            let members = file.value(Syntax::Json)?.to_members()?;
            return Ok(members.into_iter().map(|member| (member.name, member.value)).collect());
        }
        let attributes = file.body()?.attributes.iter();
        Ok(attributes.map(|it| (Arc::clone(&it.name), self.value_or_unknown(&it.value, Scope::EMPTY))).collect())
    }

    /// Those in the project's folder and a little below it. Examples, and folders with code of their own, do not count.
    fn variable_files_not_in_use(&self) -> Vec<PathBuf> {
        let (mut found, mut folders, mut next) = (Vec::new(), vec![PathBuf::new()], 0);
        while let Some(folder) = folders.get(next).cloned() {
            next += 1;
            let entries = self.reader.list(&folder).unwrap_or_default();
            if next > 1 && !code_files(&entries, true).is_empty() {
                continue;
            }
            for entry in entries {
                let path = folder.join(&entry.name);
                let mut words = entry.name.split(['.', '-', '_']);
                if entry.name.starts_with('.')
                    || words.any(|word| ["example", "examples", "sample", "tests"].contains(&word))
                {
                    continue;
                }
                if !entry.is_folder {
                    if entry.name.trim_end_matches(".json").ends_with(".tfvars") {
                        found.push(path);
                    }
                } else if path.components().count() <= SEARCH_DEPTH && folders.len() < SEARCH_FOLDERS {
                    folders.push(path);
                }
            }
        }
        found.retain(|path| !self.root_values.files_in_use.contains(path));
        found
    }

    pub(super) fn variable_value(&mut self, module: ModuleId, name: &Arc<str>, variable: &Variable) -> Outcome<Traced> {
        let (given, slot) = match self.modules[module].caller.clone() {
            Some(caller) => {
                let call = &caller.code.calls[caller.call];
                let argument = call.body.attribute(name);
                let given =
                    argument.map(|it| caller.repeat.within(caller.module, |scope| self.value_or_unknown(it, scope)));
                (given, Slot::Argument { call: call.span.clone(), name: Arc::clone(name) })
            }
            None => (self.root_value(name, variable)?, Slot::RootVariable { name: Arc::clone(name) }),
        };
        let value = match (given, variable.default.clone()) {
            (Some(given), Some(default)) if given.is_null() && !variable.is_nullable => {
                default.standing_in(given.vacancies_for_itself(Cause::VariableDefault))
            }
            (Some(given), _) => {
                let kind = variable.kind.as_ref().map_err(|stop| stop.clone().at(Some(&variable.span)))?;
                if *kind != Type::Any {
                    self.spend(given.size())?;
                }
                convert(&given, kind).map_err(|stop| stop.at(given.origin.span()).at(Some(&variable.span)))?
            }
            (None, Some(default)) => default.standing_in(vec![Vacancy::new(Cause::VariableDefault, slot)]),
            (None, None) => {
                return Err(Stop::error(format!("the call does not set var.{name}")).at(Some(&variable.span)));
            }
        };
        self.validate(name, variable, &value)?;
        Ok(value.sensitive_if(variable.is_sensitive))
    }

    /// A condition sees only its own variable here, so one that needs anything else is unknown, and passes.
    fn validate(&mut self, name: &Arc<str>, variable: &Variable, value: &Traced) -> Outcome<()> {
        for condition in &variable.conditions {
            let others = MapKind::Partial(Reason::Unsupported("other variables in a validation").into());
            let variables = Data::map(others, vec![Member::new(Arc::clone(name), value.clone())]).bare();
            let verdict = Scope::EMPTY.with("var", &variables, |scope| self.value(condition, scope));
            if matches!(verdict, Ok(Traced { data: Data::Bool(false), .. })) {
                return Err(Stop::error(format!("var.{name} fails its validation")).at(condition.origin.span()));
            }
        }
        Ok(())
    }

    /// The texts in the root module's variables that are sensitive, or named like a secret.
    pub(super) fn secret_texts(&mut self) -> Vec<String> {
        let (code, mut texts) = (Rc::clone(&self.modules[0].code), Vec::new());
        for (at, (name, variable)) in code.variables.iter().enumerate() {
            if variable.is_sensitive || is_secret_name(name) {
                let value = self.named_value(0, Named::Variable(at));
                if let Some(json) = value.to_json().filter(|json| variable.is_sensitive || json.is_string()) {
                    collect_texts(&json, &mut texts);
                }
            }
        }
        texts
    }

    /// `None` if the default applies.
    fn root_value(&mut self, name: &Arc<str>, variable: &Variable) -> Outcome<Option<Traced>> {
        let outside = || Origin::new(None, Form::Outside);
        let values = &self.root_values;
        let reason = match (values.given.get(name).cloned(), &values.unreadable, values.set_elsewhere.get(name)) {
            (Some(Given::Value(value)), ..) => return Ok(Some(value)),
            (Some(Given::Text(text)), ..) if variable.takes_raw_text => {
                return Ok(Some(Data::text(&text).traced(outside())));
            }
            (Some(Given::Text(text)), ..) => {
                return self.value(&outside_expression(&text, outside()), Scope::EMPTY).map(Some);
            }
            (None, Some(unreadable), _) => return Err(unreadable.into()),
            _ if variable.default.is_none() => Reason::MissingVariable(Arc::clone(name)),
            (None, None, Some(file)) => Reason::DoubtfulDefault { name: Arc::clone(name), file: file.clone() },
            (None, None, None) => return Ok(None),
        };
        self.root_values.missing.push(name.to_string());
        Err(reason.into())
    }
}
