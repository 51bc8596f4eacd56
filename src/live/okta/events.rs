//! Which events of Okta's System Log are changes. Without a filter, sign-ins and hook calls would fill the page.

/// How the types of the events that are changes begin.
const CHANGE_PREFIXES: &[&str] = &[
    "access.request.",
    "app.oauth2.admin.consent.",
    "app.oauth2.client.lifecycle.",
    "app.oauth2.client.privilege.",
    "app.oauth2.credentials.lifecycle.",
    "app.oauth2.trusted_server.",
    "app.policy.sign_on.update",
    "application.configuration.",
    "application.lifecycle.",
    "application.policy.sign_on.rule.",
    "application.policy.sign_on.update",
    "application.provision.group_push.",
    "application.user_membership.",
    "certification.campaign.",
    "device.assurance.policy.",
    "device.lifecycle.",
    "directory.",
    "event_hook.",
    "group.",
    "iam.",
    "inline_hook.",
    "integration.api_service.",
    "oauth2.",
    "policy.lifecycle.",
    "policy.mapping.",
    "policy.rule.",
    "resource.entitlement",
    "resource.label.",
    "security.",
    "support.org.update",
    "system.agent_pools.",
    "system.api_token.",
    "system.brand.",
    "system.captcha.",
    "system.custom_email_server.",
    "system.custom_signin.",
    "system.custom_url_domain.",
    "system.email.template.",
    "system.email_domain.",
    "system.feature.",
    "system.hook.key.",
    "system.identity_sources.",
    "system.idp.key.",
    "system.idp.lifecycle.",
    "system.log_stream.",
    "system.mfa.factor.",
    "system.rate_limit.configuration.",
    "system.theme.",
    "user.account.privilege.",
    "user.account.update_profile",
    "user.lifecycle.",
    "user.mfa.factor.",
    "user.risk.change",
    "zone.",
];

/// Events in those families that record a use or a read. statemend's own reads cause `read_client_secret`.
const NOT_CHANGES: &[&str] = &[
    "event_hook.delivery",
    "inline_hook.executed",
    "inline_hook.response.processed",
    "policy.rule.action.execute",
    "security.events.provider.receive_event",
    "security.request.blocked",
    "security.session.detect_client_roaming",
    "security.threat.detected",
    "system.api_token.request_outside_allowed_range",
    "system.idp.lifecycle.read_client_secret",
];

/// The filter expression for the changes to one object.
pub fn changes_to(id: &str) -> String {
    format!("target.id eq \"{id}\" and {}", changes())
}

pub fn changes() -> String {
    let families: Vec<_> = CHANGE_PREFIXES.iter().map(|prefix| format!("eventType sw \"{prefix}\"")).collect();
    let exceptions: Vec<_> = NOT_CHANGES.iter().map(|name| format!("eventType ne \"{name}\"")).collect();
    format!("({}) and {}", families.join(" or "), exceptions.join(" and "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Evaluates the filter's text for one type of event.
    fn admits(event_type: &str) -> bool {
        let filter = changes_to("0oa1");
        let operands = |operator| filter.split(operator).skip(1).map(|rest: &str| rest.split('"').nth(1).unwrap());
        operands(" sw ").any(|prefix| event_type.starts_with(prefix)) && operands(" ne ").all(|name| name != event_type)
    }

    #[test]
    fn changes_are_admitted_and_uses_are_not() {
        for change in [
            "policy.mapping.create",
            "device.assurance.policy.update",
            "system.idp.lifecycle.update",
            "resource.entitlement_bundle.update",
            "system.api_token.update",
        ] {
            assert!(admits(change), "{change}");
        }
        for other in [
            "user.session.start",
            "application.policy.sign_on.deny_access",
            "inline_hook.executed",
            "security.events.provider.receive_event",
            "system.idp.lifecycle.read_client_secret",
        ] {
            assert!(!admits(other), "{other}");
        }
    }
}
