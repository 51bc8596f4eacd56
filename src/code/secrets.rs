//! Hides the secrets in a file's text before it is shown.

use std::ops::Range;
use std::path::Path;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::visit::{self, Visit};

use super::eval::{self, SourceFile, Syntax, Traced};
use super::hcl::{key_text, literal, span_of};
use crate::value::{MASK, Value, collect_named_secrets, is_secret_name};

/// Masks every string that is assigned to a secret's name, or is in the default of a sensitive variable.
pub(super) fn hide_secrets(path: &Path, text: &str) -> String {
    let mut found = match path.extension().and_then(|extension| extension.to_str()) {
        Some("tf" | "tofu" | "tfvars") => secrets_in_hcl(text),
        Some("csv") => secrets_in_data(Syntax::Csv, text),
        Some("json") => secrets_in_data(Syntax::Json, text),
        _ => secrets_in_data(Syntax::Yaml, text),
    };
    found.sort_by_key(|span| span.start);
    let (mut shown, mut from) = (String::new(), 0);
    for span in found {
        let (Some(before), Some(secret)) = (text.get(from..span.start), text.get(span.clone())) else { continue };
        // The line count stays, so that a diff's line numbers are the file's.
        shown.extend([before, MASK, &"\n".repeat(secret.matches('\n').count())]);
        from = span.end;
    }
    shown + &text[from..]
}

fn holds_secret(value: &Value) -> bool {
    let mut found = Vec::new();
    collect_named_secrets(value, &mut found);
    !found.is_empty() || value.as_str().is_some_and(|text| text.contains("PRIVATE KEY-----"))
}

fn secrets_in_data(syntax: Syntax, text: &str) -> Vec<Range<usize>> {
    fn collect(value: &Traced, is_secret: bool, found: &mut Vec<Range<usize>>) {
        if let Some(text) = value.text().filter(|text| !text.is_empty())
            && (is_secret || holds_secret(&text.into()))
        {
            found.extend(value.origin.span().map(|span| span.range.clone()));
        }
        value.items().iter().flatten().for_each(|item| collect(item, is_secret, found));
        for member in value.members().into_iter().flatten() {
            collect(&member.value, is_secret || is_secret_name(&member.name), found);
        }
    }
    let (file, mut found) = (SourceFile::new(Default::default(), text.into(), false), Vec::new());
    eval::decode(syntax, &file).iter().for_each(|value| collect(value, false, &mut found));
    found
}

fn secrets_in_hcl(text: &str) -> Vec<Range<usize>> {
    let mut finder = SecretFinder::default();
    hcl_edit::parser::parse_body(text).iter().for_each(|body| finder.visit_body(body));
    finder.found
}

#[derive(Default)]
struct SecretFinder {
    is_secret: bool,
    found: Vec<Range<usize>>,
}

impl SecretFinder {
    fn under(&mut self, is_secret: bool, visit: impl FnOnce(&mut Self)) {
        let outer = self.is_secret;
        self.is_secret |= is_secret;
        visit(self);
        self.is_secret = outer;
    }
}

impl Visit for SecretFinder {
    fn visit_block(&mut self, block: &Block) {
        let argument = |name| block.body.get_attribute(name).and_then(|attribute| literal(&attribute.value));
        let is_named_secret = |name| argument(name).is_some_and(|label| label.as_str().is_some_and(is_secret_name));
        let is_secret = argument("sensitive") == Some(Value::Bool(true))
            || block.has_ident("variable") && block.labels.iter().any(|label| is_secret_name(label.as_str()))
            || block.labels.is_empty() && ["key", "name"].into_iter().any(is_named_secret);
        let is_description = |it: &Attribute| block.has_ident("variable") && it.has_key("description");
        for structure in &block.body {
            let is_prose = structure.as_attribute().is_some_and(is_description);
            self.under(is_secret && !is_prose, |finder| finder.visit_structure(structure));
        }
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        self.under(is_secret_name(attribute.key.as_str()), |finder| finder.visit_expr(&attribute.value));
    }

    fn visit_object_item(&mut self, key: &ObjectKey, value: &hcl_edit::expr::ObjectValue) {
        self.under(key_text(key).is_some_and(|key| is_secret_name(&key)), |finder| finder.visit_expr(value.expr()));
    }

    fn visit_expr(&mut self, expression: &Expression) {
        let is_text = matches!(
            expression,
            Expression::String(_) | Expression::StringTemplate(_) | Expression::HeredocTemplate(_)
        );
        if is_text && (self.is_secret || literal(expression).as_ref().is_some_and(holds_secret)) {
            self.found.push(span_of(expression));
        } else {
            visit::visit_expr(self, expression);
        }
    }
}
