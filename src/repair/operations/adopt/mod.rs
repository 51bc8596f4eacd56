//! Brings many live objects under management at once, with code that is laid out by subject.

mod declare;
mod links;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use links::{Links, Node};

use super::import::{self, ImportItem, Imported, Importer};
use super::prelude::*;
use crate::inspect::Adoptee;
use crate::tenant::{Halt, Service};
use crate::value::text::{counted, listed};

/// An object that cannot be imported is left out, with the reason.
#[derive(Clone, Default)]
pub struct Adopt {
    pub objects: Vec<Adoptee>,
    /// Writes `import` blocks, and leaves the state to the next apply.
    pub as_blocks: bool,
    /// For each service, the arguments of the provider block that a project without one gets.
    pub providers: Vec<(Service, Vec<(&'static str, String)>)>,
}

#[derive(Debug, thiserror::Error)]
enum AdoptRefusal {
    #[error("the provider cannot import it")]
    NotImportable,
    #[error("its provider is configured inside a module, where a block of the root module cannot reach it")]
    ProviderInModule,
    #[error("an `import` block would fail, since {0}")]
    NoImportBlock(String),
}

impl Hinted for AdoptRefusal {
    fn hint(&self) -> Option<Hint> {
        None
    }
}

/// The objects as resources, each after those that it refers to.
struct Batch<'a> {
    nodes: Vec<Node<'a>>,
    links: Links,
    refused: IndexMap<Notice, Vec<&'a Address>>,
}

impl Adopt {
    fn read<'a>(&'a self, planner: &Planner) -> Result<Batch<'a>, Stop> {
        let (mut importer, mut refused) = (Importer::new(planner), IndexMap::<Notice, Vec<&Address>>::new());
        let nodes = planner.all(&self.objects, |adoptee| {
            let why = match self.read_one(&mut importer, adoptee) {
                Ok((imported, import_id)) => return Ok(Some(Node { adoptee, imported, import_id })),
                Err(Stop::Refused(Refusal(why))) => why,
                Err(Stop::Halt(Halt::Unreadable(failure))) => failure.notice(),
                Err(other) => return Err(other),
            };
            refused.entry(why).or_default().push(&adoptee.address);
            Ok(None)
        })?;
        let (nodes, links) = Links::among(nodes.into_iter().flatten().collect(), planner)?;
        Ok(Batch { nodes, links, refused })
    }

    fn read_one(&self, importer: &mut Importer, adoptee: &Adoptee) -> Result<(Imported, String), Stop> {
        let Adoptee { object, address, file } = adoptee;
        let import_id = object.resource_type.import_id(&object.locator).ok_or(AdoptRefusal::NotImportable)?;
        let imported =
            importer.import(&ImportItem::found(address.clone(), import_id.clone(), object.tenant.alias.clone()))?;
        if file.is_some() && imported.new.provider.module.is_some() {
            return Err(AdoptRefusal::ProviderInModule.into());
        }
        match object.resource_type.import_block_refusal(&imported.new.attributes) {
            Some(why) if self.as_blocks => Err(AdoptRefusal::NoImportBlock(why).into()),
            _ => Ok((imported, import_id)),
        }
    }
}

impl Operation for Adopt {
    fn source(&self, _: &State) -> Source {
        Source::Tenant
    }

    fn plan(&self, planner: &Planner) -> Result<Repair, Stop> {
        let Batch { nodes, refused, .. } = self.read(planner)?;
        let form = if self.as_blocks { " as import blocks" } else { "" };
        let mut repair = Repair::new(format!("adopt {}{form}", counted(nodes.len(), "object")));
        repair.may_start_state = true;
        if !self.as_blocks {
            repair.notes.insert(toolchain_of(planner.state).undeclared_forecast(nodes.len()));
        }
        for (why, addresses) in refused {
            repair.notes.insert(Note::LeftOut(Notice { text: format!("{}: {}", listed(addresses), why.text), ..why }));
        }
        let mut remarks: IndexMap<String, BTreeSet<&str>> = IndexMap::new();
        for Node { imported: Imported { new, assumed, remarks: own, secrets }, import_id, adoptee } in nodes {
            repair.details.push(format!("import {import_id} as {}", new.address));
            repair.secrets.extend(secrets);
            repair.subjects.push(new.address.clone());
            if self.as_blocks {
                continue;
            }
            for remark in own {
                remarks.entry(remark).or_default().insert(&adoptee.object.resource_type.name);
            }
            repair.assumed.extend((!assumed.is_empty()).then(|| (new.address.clone(), assumed)));
            repair.edits.push(Edit::Insert(Box::new(new)));
        }
        let remark = |(text, types): (String, BTreeSet<&str>)| Note::remark(format!("{}: {text}", listed(types)));
        repair.notes.extend(remarks.into_iter().map(remark));
        Ok(repair)
    }

    fn edit_hcl(&self, repair: &Repair, context: &CodeContext) -> Result<CodeChanges, Refusal> {
        let draft = if self.as_blocks { Draft::to_write(context)? } else { Draft::new(context) };
        let mut batch = match self.read(&context.planner) {
            Ok(batch) => batch,
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(Stop::Halt(_) | Stop::Cancelled) => {
                return Err(Refusal("the adoption was interrupted; start it again".into()));
            }
        };
        // What is stored has been fitted to the installed provider, which may lack an attribute.
        for (node, stored) in batch.nodes.iter_mut().zip(repair.new_resources()) {
            node.imported.new = stored.clone();
        }
        declare::declare(self, &batch, draft)
    }

    fn advise_program(&self, repair: &Repair, program: &Program) -> CodeChanges {
        import::declarations(program, &repair.edits)
    }

    fn export_hcl(&self, _: &Exporting) -> Result<Vec<String>, Refusal> {
        Err(match self.as_blocks {
            true => NoBlock::IsCode.into(),
            false => Refusal(Notice::new("its blocks belong in many files", Hint::AdoptAsBlocks)),
        })
    }
}
