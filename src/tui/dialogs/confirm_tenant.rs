//! Confirms a tenant that looks like the wrong one. Its name must be typed, so no habitual key can confirm it.

use super::Prompt;
use crate::tui::context::Context;
use crate::tui::keys::{Action, TypingAction};
use crate::tui::message::TenantDoubt;
use crate::tui::text::{BAD, Line, PLAIN, STRONG, line, span};

pub fn confirm_tenant(doubt: TenantDoubt) -> Prompt<()> {
    let TenantDoubt { reason, tenant_name, confirmed } = doubt;
    let request = vec![
        span("If this state really belongs to ", PLAIN),
        span(&tenant_name, STRONG),
        span(", type that name.", PLAIN),
    ];
    let introduction = vec![line(reason, BAD), Line::default(), request.into()];
    let help = format!("Nothing was staged or written. {} leaves it at that.", TypingAction::Cancel.key());
    let parse = move |text: &str, _: &Context| {
        if text.trim().eq_ignore_ascii_case(&tenant_name) {
            Ok(())
        } else {
            Err(format!("type {tenant_name} in full to go on"))
        }
    };
    Prompt::new("Wrong tenant?", help, parse, |(), cx| cx.run(*confirmed)).with_introduction(introduction)
}
