//! Names an object after what people call it and its parents, and never after an ID.

use heck::ToSnakeCase;
use unicode_general_category::{GeneralCategory, get_general_category};

use super::{Inspector, LiveObject};
use crate::catalog::{self, DataSource, Object, Reader};
use crate::state::Dialect;
use crate::tenant::Halt;
use crate::value::{MASK, Value, scalar_text};

/// Each object adds at most this many characters to a name.
const LONGEST_PART: usize = 40;
/// Longer than any chain of parents. It ends the naming where objects name each other.
const MOST_STEPS: usize = 6;

/// Each part is fit for an identifier, and may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Naming {
    /// The environment, in a service that has them.
    pub container: String,
    /// From the outermost parent to the object itself.
    pub parts: Vec<String>,
}

impl Naming {
    pub fn joined(&self) -> String {
        join(self.parts.iter().map(String::as_str))
    }
}

pub fn join<'p>(parts: impl IntoIterator<Item = &'p str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
}

/// Letters of any script and digits, in lower case, with `_` between words.
pub fn words_of(text: &str) -> String {
    use GeneralCategory::{LowercaseLetter, ModifierLetter, OtherLetter, UppercaseLetter};
    let is_kept = |it: char| {
        it.is_ascii_digit()
            || matches!(get_general_category(it), LowercaseLetter | UppercaseLetter | OtherLetter | ModifierLetter)
    };
    // In a name of one word, as `employeeNumber` is, capitals mark the words. In `GitHub Admins` they do not.
    let is_camel_case = text.starts_with(|it: char| it.is_ascii_lowercase()) && !text.contains(' ');
    let text = if is_camel_case { text.to_snake_case() } else { text.to_lowercase() };
    let name: String = join(text.split(|it| !is_kept(it))).chars().take(LONGEST_PART).collect();
    name.trim_end_matches('_').to_owned()
}

impl Inspector<'_> {
    /// `None` if the object is gone.
    pub fn naming(&self, object: &LiveObject) -> Result<Option<Naming>, Halt> {
        let reader = self.reader(object.resource_type, &object.tenant);
        reader.object(&object.locator)?.map(|found| self.name(&reader, &found, MOST_STEPS)).transpose()
    }

    /// The data source for the built-in object that `from` names by an ID, and a name for it.
    pub fn data_source(
        &self,
        from: &LiveObject,
        targets: &[String],
        id: &str,
    ) -> Result<Option<(DataSource, String)>, Halt> {
        let service = from.tenant.service;
        let mut types = catalog::types(service, Dialect::Terraform).filter(|it| it.is_one_of(targets));
        if !catalog::looks_like_id(service, id) || !types.any(|it| it.has_data_source()) {
            return Ok(None);
        }
        let found = self.reader(from.resource_type, &from.tenant).follow(&from.locator, targets, id)?;
        let Some((reader, object)) = found else { return Ok(None) };
        let Some(source) = reader.data_source(&object) else { return Ok(None) };
        Ok(Some((source, self.name(&reader, &object, MOST_STEPS)?.joined())))
    }

    fn name(&self, reader: &Reader, object: &Object, steps_left: usize) -> Result<Naming, Halt> {
        let own = reader.resource_type;
        let follow = |targets: &[String], id: &str| match steps_left {
            0 => Ok(None),
            _ => {
                let target = reader.follow(&object.locator, targets, id)?;
                target.map(|(reader, found)| self.name(&reader, &found, steps_left - 1)).transpose()
            }
        };
        let parent = own.parent.as_ref().and_then(|name| Some((own.targets_of(name), object.locator.get(name)?)));
        let mut naming = parent.map(|(targets, id)| follow(targets, id)).transpose()?.flatten().unwrap_or_default();
        if own.parent.is_some() && own.parent_types().all(catalog::ResourceType::is_container) {
            naming.container = join(std::mem::take(&mut naming.parts).iter().map(String::as_str));
        }

        let paths = own.naming_paths();
        let is_wanted = |name: &str, _: &_| paths.iter().any(|path| path.attribute() == name);
        let values = reader.project_some(object, &object.locator.to_attributes(), is_wanted)?;
        let mut words = Vec::new();
        for path in &paths {
            let value = path.get(&values).unwrap_or_default();
            let Some(text) = scalar_text(&value).filter(|text| !text.is_empty()) else { continue };
            match own.attributes.at(path).map(|attribute| &*attribute.refers_to) {
                Some(targets @ [_, ..]) => words.extend(follow(targets, text)?.map(|target| target.joined())),
                _ if own.service.has_opaque_ids() && catalog::looks_like_id(own.service, text) => {}
                _ => words.push(self.words_of_label(text, own.adoption().person)),
            }
        }
        naming.parts.push(join(words.iter().map(String::as_str)));
        Ok(naming)
    }

    fn words_of_label(&self, label: &str, is_person: bool) -> String {
        let shown = self.secrets.mask(Value::from(label));
        let shown = shown.as_str().unwrap_or_default().replace(MASK, " ");
        words_of(shown.split_once('@').filter(|_| is_person).map_or(&shown, |(mailbox, _)| mailbox))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_the_words_of_any_script_and_nothing_else() {
        let names =
            ["GitHub Admins", "employeeNumber", "READ_ONLY_ADMIN", "Équipe 営業", "${x}\"\n", "2024 / Q1", "!?"];
        let expected = ["github_admins", "employee_number", "read_only_admin", "équipe_営業", "x", "2024_q1", ""];
        assert_eq!(names.map(words_of), expected);
    }
}
