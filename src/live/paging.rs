//! Reads a list page by page, and refuses one that leads away, loops or never ends.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, LINK};

use super::adapter::text_at;
use super::budget::Priority;
use super::client::{Client, ReadError};
use super::memory::Reservation;
use crate::tenant::{Listed, Listing};
use crate::value::{Value, is_empty, is_unset};

pub struct Page {
    items: Vec<Arc<Value>>,
    target: String,
    next: Option<String>,
    took: Duration,
    reservation: Reservation,
}

/// Reads the page at `target`, or the first one.
pub async fn read_page(
    client: &Client,
    path: &str,
    envelope: Option<&str>,
    target: Option<String>,
    priority: &Priority,
) -> Result<Page, ReadError> {
    let fail = |why: &str| ReadError::Failed(client.unavailable(path, why));
    let is_first = target.is_none();
    let target = target.unwrap_or_else(|| client.target(path));
    let body = client.read(path, &target, priority).await.map_err(|error| match error {
        // An expired cursor also gives "not found", which says nothing about the list's parent.
        ReadError::Gone if !is_first => fail("a later page was not found; read the tenant again"),
        error => error,
    })?;
    let in_body = Some(text_at(&body.value, "/_links/next/href")).filter(|link| !link.is_empty());
    let next = next_in_headers(&body.headers).or(in_body).map(|link| {
        client.follow(&target, link).ok_or_else(|| fail("its next page is on another origin; check the address"))
    });
    let next = next.transpose()?;
    let items = items_in(body.value, envelope).ok_or_else(|| fail("its answer is not a list; check the address"))?;
    Ok(Page {
        items: items.into_iter().map(Arc::new).collect(),
        target,
        next,
        took: body.took,
        reservation: body.reservation,
    })
}

/// The `Link` with `rel="next"`, whether links come as several headers or as one.
fn next_in_headers(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all(LINK).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    links.flat_map(|value| value.split('<').skip(1)).find_map(|link| {
        let (url, parameters) = link.split_once('>')?;
        let mut named = parameters.split([';', ',']).filter_map(|parameter| parameter.split_once('='));
        let (_, relations) = named.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
        relations.split(['"', ' ']).any(|relation| relation.eq_ignore_ascii_case("next")).then_some(url)
    })
}

/// A service may omit the envelope of an empty list. A body with other data and no envelope is not a list.
fn items_in(mut body: Value, envelope: Option<&str>) -> Option<Vec<Value>> {
    if let Value::Array(items) = body {
        return Some(items);
    }
    if let Some(Value::Array(items)) = envelope?.split('.').try_fold(&mut body, |value, name| value.get_mut(name)) {
        return Some(std::mem::take(items));
    }
    let holds_nothing = |(name, value): (&String, &Value)| match name.as_str() {
        "_links" | "count" => true,
        "size" => is_unset(value),
        _ => is_empty(value),
    };
    body.as_object()?.iter().all(holds_nothing).then(Vec::new)
}

/// The pages of one list that have been read, from which reading can go on.
#[derive(Default)]
pub struct Pages {
    pub listing: Listing,
    pub next: Option<String>,
    visited: HashSet<String>,
    last_page_starts: usize,
    empty_in_a_row: usize,
    took: Duration,
    reservation: Option<Reservation>,
}

impl Pages {
    pub fn is_complete(&self) -> bool {
        self.next.is_none() && !self.visited.is_empty()
    }

    /// The items, which from now on count as an answer that the session keeps.
    pub fn take_listing(&mut self) -> Listing {
        if let Some(reservation) = self.reservation.take() {
            reservation.keep();
        }
        std::mem::take(&mut self.listing)
    }

    pub fn add(&mut self, page: Page, client: &Client, path: &str) -> Result<(), ReadError> {
        let limits = &client.limits;
        self.visited.insert(page.target);
        self.took += page.took;
        self.empty_in_a_row = if page.items.is_empty() { self.empty_in_a_row + 1 } else { 0 };
        let last_page = self.listing.items()[self.last_page_starts..].iter().map(Listed::value);
        let repeats = !page.items.is_empty() && page.items.iter().cloned().eq(last_page);
        let fail = |why: &str| Err(ReadError::Failed(client.unavailable(path, why)));
        if repeats || page.next.as_ref().is_some_and(|next| self.visited.contains(next)) {
            return fail("its pages go round in a loop; check any proxy and try again");
        }
        if page.next.is_some() {
            let passed = [
                (self.visited.len() >= limits.pages, limits.pages, "pages"),
                (self.empty_in_a_row >= limits.empty_pages, limits.empty_pages, "empty pages in a row"),
                (self.took >= limits.list_time, limits.list_time.as_secs() as usize / 60, "minutes"),
            ];
            if let Some((_, limit, unit)) = passed.into_iter().find(|(is_passed, ..)| *is_passed) {
                return fail(&format!("the list goes on past the limit of {limit} {unit}; name the object by its ID"));
            }
        }
        if let Some(reservation) = &mut self.reservation {
            if let Err(error) = reservation.extend(page.reservation) {
                return fail(&error.to_string());
            }
        } else {
            self.reservation = Some(page.reservation);
        }
        self.last_page_starts = self.listing.items().len();
        self.listing.extend(page.items);
        self.next = page.next;
        Ok(())
    }
}
