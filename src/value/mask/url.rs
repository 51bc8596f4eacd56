//! Finds the passwords and tokens inside URLs, wherever a URL stands in a text.

use std::ops::Range;

use super::MASK;
use super::names::{is_flag, is_secret_name};

/// Parameters that always carry a credential, although their names do not say so.
const SECRET_PARAMETERS: &[&str] = &["sig", "signature", "x-amz-signature", "x-goog-signature", "jwt", "pass", "pw"];
/// Parameters that carry a credential in some services and a short word in others.
const AMBIGUOUS_PARAMETERS: &[&str] = &["auth", "code", "key"];
/// Where the place alone does not show a credential, a value must be this long to count as one.
const SHORTEST_TOKEN: usize = 16;
/// Webhooks whose last path segment is their credential.
const WEBHOOKS: &[&str] = &["hooks.slack.com/", "discord.com/api/webhooks/"];
/// How Go's JSON, and so a state's, spells `&`.
const ESCAPED_AMPERSAND: &str = "\\u0026";

/// Adds the position of each credential.
pub(super) fn find_in(text: &str, spans: &mut Vec<Range<usize>>) {
    let mut offset = 0;
    if !text.contains("://") {
        return;
    }
    for word in text.split_inclusive(ends_url) {
        if let Some(start) = word.find("://") {
            let url = word[start..].trim_end_matches(ends_url).trim_end_matches('\\');
            for part in credentials(url).filter(|part| is_literal(part)) {
                // Each part is a slice of `word`.
                let at = offset + (part.as_ptr().addr() - word.as_ptr().addr());
                spans.push(at..at + part.len());
            }
        }
        offset += word.len();
    }
}

fn ends_url(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '<' | '>' | '`')
}

/// A placeholder such as `${var.token}` names a secret without showing it.
fn is_literal(part: &str) -> bool {
    !part.is_empty() && !part.starts_with("${") && !part.starts_with('{') && !part.starts_with(MASK) && !is_flag(part)
}

/// `url` starts at its `://`. It may hold further URLs, in a list or in a parameter.
fn credentials(url: &str) -> impl Iterator<Item = &str> {
    let in_front = url.split("://").skip(1).flat_map(|rest| [in_user_info(rest), in_webhook_path(rest)]);
    let query = url.split_once(['?', '#', ';']).map_or("", |(_, query)| query);
    let parameters = query.split(['?', '#', ';', '&']).flat_map(|part| part.split(ESCAPED_AMPERSAND));
    in_front.chain(parameters.map(in_parameter)).flatten()
}

fn in_user_info(after_scheme: &str) -> Option<&str> {
    let authority = after_scheme.split(['/', '?', '#']).next()?;
    let (user_info, _) = authority.rsplit_once('@')?;
    match user_info.split_once(':') {
        Some((token, "" | "x-oauth-basic")) if token.len() >= SHORTEST_TOKEN => Some(token),
        Some((_, password)) => Some(password),
        None if user_info.len() >= SHORTEST_TOKEN => Some(user_info),
        None => None,
    }
}

fn in_webhook_path(after_scheme: &str) -> Option<&str> {
    let path = WEBHOOKS.iter().find_map(|start| after_scheme.strip_prefix(start))?;
    path.split(['?', '#']).next()?.rsplit('/').next().filter(|last| last.len() >= SHORTEST_TOKEN)
}

fn in_parameter(parameter: &str) -> Option<&str> {
    let (name, value) = parameter.split_once('=')?;
    let is_among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_token = is_among(AMBIGUOUS_PARAMETERS) && value.len() >= SHORTEST_TOKEN;
    (is_secret_name(name) || is_among(SECRET_PARAMETERS) || is_token).then_some(value)
}

#[cfg(test)]
mod tests {
    use crate::value::Secrets;

    fn shown(text: &str) -> String {
        Secrets::default().mask(text.to_owned()).into_inner()
    }

    #[test]
    fn only_the_credentials_of_a_url_are_hidden() {
        for marked in [
            "https://svc:«p@ss»@jira.example/a?x=1&token=«abc»#top",
            "could not reach \"postgres://tf:«pw»@db/s?sslmode=off&password=«é»\": refused",
            "git::https://«ghp_0123456789abcdef»@example.com/m.git",
            "https://fn.example/api?code=«0123456789abcdefgh»\\u0026sig=«x»\\u0026page=2",
            "jdbc:sqlserver://db;user=a;password=«b»;encrypt=true",
            "ldap://a:«b»@one,ldap://c:«d»@two",
            "https://hooks.slack.com/services/T1/B1/«0123456789abcdefghij»",
            "https://app.example/#access_token=«abc»&state=1",
        ] {
            let parts: Vec<&str> = marked.split(['«', '»']).collect();
            let hidden: String =
                parts.iter().enumerate().map(|(at, part)| if at % 2 == 1 { "(secret)" } else { part }).collect();
            assert_eq!(shown(&parts.concat()), hidden);
            assert_eq!(shown(&hidden), hidden);
        }
    }

    #[test]
    fn a_url_without_one_is_left_whole() {
        for url in [
            "ssh://git@example.com:22/m.git",
            "https://example.com:8443/users/a@b.example?response_type=token&code=en&id_token=true",
            "https://a:${var.password}@example.com/?token={token}",
        ] {
            assert_eq!(shown(url), url);
        }
    }
}
