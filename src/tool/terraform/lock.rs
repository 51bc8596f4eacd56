//! What Terraform's errors say about a backend's lock.

use crate::value::text;

/// A lock, as far as an error describes it. A field that it does not give is empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LockInfo {
    /// What `force-unlock` takes.
    pub id: String,
    pub who: String,
    pub operation: String,
    pub since: String,
}

impl LockInfo {
    /// `None` if the error is not about a lock that someone holds.
    pub fn in_error(stderr: &str) -> Option<Self> {
        let unwrapped = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        let word_after = |prefix: &str| Some(unwrapped.split_once(prefix)?.1.split([' ', '"']).next()?.to_owned());
        let field = |name: &str| {
            stderr.lines().find_map(|line| line.trim().strip_prefix(name)).map_or("", str::trim).to_owned()
        };

        // Where a backend does not know the holder, Terraform prints the details of the failed attempt instead.
        // That is so for `pg`, for HCP Terraform, and for `http` in older releases.
        if unwrapped.contains("Workspace is already locked") || unwrapped.contains("locked for workspace creation") {
            return Some(Self::default());
        }
        let stated_id = word_after("(lock ID: \"").or_else(|| word_after("already locked: ID="));
        if let Some(id) = stated_id.filter(|id| *id != field("ID:")) {
            return Some(Self { id, ..Self::default() });
        }
        if !unwrapped.contains("Lock Info:") {
            return None;
        }
        Some(Self { id: field("ID:"), who: field("Who:"), operation: field("Operation:"), since: field("Created:") })
    }

    pub fn holder(&self) -> String {
        describe_holder(&self.who, &self.operation, &self.since)
    }
}

/// Such as `ci@runner for apply since 08:00`. Any of the parts may be empty.
pub fn describe_holder(who: &str, operation: &str, since: &str) -> String {
    let mut holder = if who.is_empty() { "another program" } else { who }.to_owned();
    if !operation.is_empty() {
        holder += &format!(" for {}", operation.trim_start_matches("OperationType").to_lowercase());
    }
    if !since.is_empty() {
        holder += &format!(" since {since}");
    }
    text::printable(&holder).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(message: &str) -> (String, String) {
        let details =
            "Lock Info:\n  ID:        1-a\n  Operation: state-push\n  Who:       me@here\n  Created:   noon\n";
        let lock = LockInfo::in_error(&format!("Error message: {message}\n{details}")).unwrap();
        (lock.holder(), lock.id)
    }

    #[test]
    fn the_details_count_only_where_they_are_the_holders() {
        let (known, unknown) = ("me@here for state-push since noon", "another program");
        for (message, holder, id) in [
            ("operation error S3: PutObject", known, "1-a"),
            ("HTTP remote state already locked:\nID=1-a", known, "1-a"),
            ("HTTP remote state already locked: ID=2-b", unknown, "2-b"),
            ("workspace already locked (lock ID:\n\"acme/prod\")", unknown, "acme/prod"),
            ("Workspace is already locked: default", unknown, ""),
        ] {
            assert_eq!(read(message), (holder.to_owned(), id.to_owned()), "{message}");
        }
        assert_eq!(LockInfo::in_error("Error message: connection refused"), None);
    }
}
