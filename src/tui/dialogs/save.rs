//! Prompts for the name of a new file.

use super::Prompt;
use crate::session::Request;
use crate::tui::jobs::Query;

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
    Prompt::for_text("Save a snapshot", "A new file of what was read, masked. --snapshot opens it.", |name, cx| {
        let unmanaged = cx.items.findings().filter(|finding| finding.address().is_none()).cloned().collect();
        cx.query(Query::Snapshot(unmanaged, cx.folder.join(name)));
    })
    .with_text("tenant.snapshot.json")
}
