//! Prompts for the name of a new file.

use super::Prompt;
use crate::inspect::Finding;
use crate::session::{Request, Session, Work};
use crate::tui::context::Context;
use crate::tui::jobs::{Errand, Job, Query};
use crate::value::text::counted;

/// Saves what is staged, together with `request`.
pub fn save_repairs(request: Option<Request>) -> Prompt<String> {
    let help = "`statemend apply` applies it. It holds no secrets.";
    Prompt::for_text("Save a repair file", help, |name, cx| cx.query(Query::SaveRepairs(request, cx.folder.join(name))))
        .with_text("repairs.statemend.json")
}

pub fn save_text(text: String, file_name: &str) -> Prompt<String> {
    Prompt::for_text("Save as", "A new file.", |name, cx| cx.query(Query::SaveText(text, cx.folder.join(name))))
        .with_text(file_name)
}

pub fn save_snapshot() -> Prompt<String> {
    let help = "A new file of the whole tenant, masked. It can be compared with later, or opened with --snapshot.";
    Prompt::for_text("Save a snapshot", help, |name, cx| {
        let (path, seen) = (cx.folder.join(&name), cx.items.findings().filter(|it| it.address().is_none()));
        let seen: Vec<Finding> = seen.cloned().collect();
        let save = async move |session: &Session, _: Work<'_>| {
            session.require_new(&path)?;
            let taken = session.inspection().take_snapshot(true, &seen).await?;
            session.save_new(&path, &taken.bytes)?;
            let unread: usize = taken.unread.iter().map(|unread| unread.subjects.len()).sum();
            let rest =
                if unread > 0 { format!("; {} could not be read", counted(unread, "type")) } else { String::new() };
            Ok(format!("Saved {} in {name}{rest}.", counted(taken.object_count, "object")))
        };
        cx.run(Job::Errand(Errand::new("Reading the whole tenant", save, |said: String, cx: &mut Context| {
            cx.say(said)
        })));
    })
    .with_text("tenant.snapshot.json")
}
