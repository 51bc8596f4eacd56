//! The live objects that the code declares and no state holds, which an adoption must put at their own addresses.

use std::collections::{HashMap, HashSet};

use super::{Filter, Inspection};
use crate::catalog::ObjectKey;
use crate::code::eval::Instance;
use crate::hint::Notice;
use crate::inspect::{Adoptee, Declared, ProjectId};
use crate::live::Urgency;
use crate::tenant::Answers;
use crate::value::text::listed;

#[derive(Default)]
pub(in crate::session) struct DeclaredObjects {
    pub here: Vec<Adoptee>,
    /// Those that the next apply imports.
    pub by_import_blocks: Vec<Adoptee>,
    /// Every object that an open project's code declares or may declare, so that none gets a second block.
    pub keys: HashSet<ObjectKey>,
    pub doubts: Vec<Notice>,
}

impl Inspection<'_> {
    pub(in crate::session) async fn declared_objects(self, project: ProjectId) -> DeclaredObjects {
        let session = self.session;
        let mut lacking = self.declared(&Filter::new(None));
        lacking.retain(|(_, instance)| instance.stored_at.is_none());
        let question = |(project, instance): &(ProjectId, &Instance), answers: &Answers| {
            session.code_inspector(*project, answers).map_or(Ok(Declared::Absent), |it| it.declared_object(instance))
        };
        let (mut found, mut certain, mut unsure) = (DeclaredObjects::default(), Vec::new(), Vec::new());
        let done = |(own, instance): (ProjectId, &Instance), outcome| match outcome {
            Ok(Declared::Absent) => {}
            Ok(Declared::Certain(object)) => {
                found.keys.insert(object.object_key());
                let adoptee = Adoptee { object, address: instance.address.clone(), file: None };
                certain.extend((own == project).then_some((adoptee, instance.import_id.is_some())));
            }
            Ok(Declared::Unsure(objects)) => {
                found.keys.extend(objects.iter().map(|object| object.object_key()));
                unsure.push(instance.address.clone());
            }
            Err(_) => unsure.push(instance.address.clone()),
        };
        session.live.resolve(lacking, Urgency::Normal, question, done).await;

        certain.sort_by(|(one, _), (other, _)| one.address.cmp(&other.address));
        let mut claims: HashMap<ObjectKey, usize> = HashMap::new();
        for (adoptee, _) in certain.iter().filter(|(it, _)| it.object.resource_type.shared_unless.is_none()) {
            *claims.entry(adoptee.object.object_key()).or_default() += 1;
        }
        for (adoptee, has_import_block) in certain {
            match claims.get(&adoptee.object.object_key()) {
                Some(2..) => unsure.push(adoptee.address),
                _ if has_import_block => found.by_import_blocks.push(adoptee),
                _ => found.here.push(adoptee),
            }
        }
        if !unsure.is_empty() {
            unsure.sort();
            let text = format!(
                "The code declares {}, and no live object is certainly the same. Those that may be are left out, to be imported one by one",
                listed(unsure)
            );
            found.doubts.push(text.into());
        }
        found.doubts.extend(self.unknown_blocks(project));
        found
    }

    /// What the code declares in these cannot be known, so it might be adopted a second time.
    fn unknown_blocks(self, project: ProjectId) -> Option<Notice> {
        let evaluation = self.session.evaluation(project)?;
        let (what, why) = match evaluation.problem() {
            Some(problem) => ("the code".to_owned(), problem.to_string()),
            None => {
                let blocks = evaluation.expansions().iter().filter(|it| !it.address.starts_with("data."));
                let unknown: Vec<_> = blocks.filter_map(|it| Some((&it.address, it.unknown.as_ref()?))).collect();
                (listed(unknown.iter().map(|(address, _)| address)), unknown.first()?.1.to_string())
            }
        };
        Some(format!("An object may get a second block, since what {what} declares is not known: {why}").into())
    }
}
