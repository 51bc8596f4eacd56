//! YAML, JSON and CSV, decoded as the tools' own functions do it, with an origin on every part.

mod csv;
mod json;
mod yaml;

use std::ops::Range;
use std::sync::Arc;

pub(super) use json::{json_tree, json_value};
pub use yaml::yaml_reads_as_text;

use super::limits::with_stack;
use super::origin::{Form, Origin};
use super::source::{SourceFile, Span, Syntax};
use super::syntax::native_body;
use super::traced::{Data, MapKind, Member, Traced};
use super::unknown::{Outcome, Reason, Stop};

/// The value that a whole file holds. HCL is read as a variable file.
pub fn decode(syntax: Syntax, file: &Arc<SourceFile>) -> Option<Traced> {
    decode_file(syntax, file).ok()
}

pub(super) fn decode_file(syntax: Syntax, file: &Arc<SourceFile>) -> Outcome<Traced> {
    let locator = Locator::whole_file(file, syntax, false);
    if syntax != Syntax::Hcl {
        return decode_text(&file.text, &locator);
    }
    let body = with_stack(|| native_body(file)).map_err(Stop::Unknown)?;
    let members = body.attributes.into_iter().map(|attribute| Member {
        value: attribute.value.constant().unwrap_or_else(|| {
            Data::Unknown(Reason::Unsupported("an expression here").into()).traced(attribute.value.origin.clone())
        }),
        name: attribute.name,
        name_origin: attribute.name_origin,
    });
    Ok(Data::map(MapKind::Object, members.collect()).traced(locator.origin(0..file.text.len(), Form::Literal)))
}

pub(super) fn decode_text(text: &str, locator: &Locator) -> Outcome<Traced> {
    with_stack(|| match locator.syntax {
        Syntax::Json => json::decode(text, locator),
        Syntax::Yaml => yaml::decode(text, locator),
        Syntax::Csv => csv::decode(text, locator),
        Syntax::Hcl | Syntax::Text => Ok(Data::text(text).traced(locator.origin(0..text.len(), Form::Literal))),
    })
}

/// Maps a range of the decoded text to the file that it was copied from.
pub(super) struct Locator {
    syntax: Syntax,
    /// Each stretch that was copied unchanged, by its offset in the text.
    stretches: Vec<(usize, Span)>,
    /// The origin of all the rest.
    elsewhere: Origin,
}

impl Locator {
    pub fn whole_file(file: &Arc<SourceFile>, syntax: Syntax, is_template: bool) -> Self {
        let span = Span { file: Arc::clone(file), range: 0..file.text.len(), syntax, is_template };
        Self { syntax, stretches: vec![(0, span)], elsewhere: Origin::default() }
    }

    /// For text that was computed. What a template file contributed unchanged can still be traced to it.
    pub fn computed(text: &Traced, syntax: Syntax) -> Self {
        let mut stretches = Vec::new();
        if let Form::Template(pieces) = text.origin.form() {
            let mut offset = 0;
            for piece in pieces {
                let content = piece.to_text().unwrap_or_default();
                if let (Form::Fragment, Some(span)) = (piece.origin.form(), piece.origin.span())
                    && span.syntax == Syntax::Text
                    && text.text().and_then(|whole| whole.get(offset..offset + content.len())) == Some(span.text())
                {
                    stretches.push((offset, Span { syntax, ..span.clone() }));
                }
                offset += content.len();
            }
        }
        Self { syntax, stretches, elsewhere: text.origin.with_form(Form::Computed) }
    }

    fn origin(&self, range: Range<usize>, form: Form) -> Origin {
        let before = self.stretches.partition_point(|(offset, _)| *offset <= range.start);
        match self.stretches[..before].last() {
            Some((offset, span)) if range.end - offset <= span.range.len() => {
                let start = span.range.start + range.start - offset;
                Origin::new(Some(Span { range: start..start + range.len(), ..span.clone() }), form)
            }
            _ => self.elsewhere.clone(),
        }
    }

    /// An error that names the file and line, where the offset has one.
    fn error(&self, offset: usize, problem: &str) -> Stop {
        Stop::error(problem).at(self.origin(offset..offset, Form::Computed).span())
    }
}
