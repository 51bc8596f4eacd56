use proptest::prelude::*;
use serde_json::json;

use super::splice::{self, Style};
use super::testing::{any_value, awkward_text, seeded};
use super::*;

fn path(text: &str) -> Path {
    text.parse().unwrap()
}

fn assigned(document: &str, new: &Value) -> String {
    splice::edit(document, &Style::of(document, true), |root| root.assign(new)).unwrap()
}

#[test]
fn a_changed_kind_is_found_at_any_depth_and_null_fits_any() {
    let before = json!({"link": "jwt", "rows": [{"on": true}], "unset": null, "json": "{\"a\":1}"});
    let changed = |after| changed_kind(&before, &after).map(|path| path.to_string());
    assert_eq!(changed(json!({"link": {"id": "jwt"}})).unwrap(), "link");
    assert_eq!(changed(json!({"rows": [{"on": false}, {"on": "yes"}]})).unwrap(), "rows[1].on");
    assert_eq!(changed(json!({"link": null, "rows": [], "unset": [1], "json": "{\"a\":[]}", "new": 1})), None);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_path_survives_printing_and_parsing(
        steps in prop::collection::vec(prop_oneof![awkward_text().prop_map(Step::Name), (0..99usize).prop_map(Step::Index)], 1..5)
    ) {
        let original: Path = steps.into_iter().collect();
        let printed = original.to_string();
        prop_assert_eq!(text::printable(&printed), printed.as_str());
        prop_assert_eq!(printed.parse::<Path>().unwrap(), original);
    }

    #[test]
    fn any_text_is_a_pattern_or_a_refusal(text in awkward_text()) {
        if let Ok(pattern) = text.parse::<Pattern>() {
            prop_assert_eq!(pattern.to_string().parse::<Pattern>().unwrap(), pattern);
        }
    }

    #[test]
    fn an_edited_document_is_what_go_would_have_written(old in any_value(), new in any_value(), indented: bool) {
        let style = Style { indent: indented.then_some("  "), ..Style::GO_COMPACT };
        let (old, new) = (json!({"a": 1, "v": old}), json!({"a": 1, "v": new}));
        prop_assert_eq!(assigned(&style.render(&old, 0), &new), style.render(&new, 0));
    }
}

#[test]
fn an_edit_keeps_odd_spacing_escapes_repeats_and_numbers() {
    let document =
        "{\r\n\t\"n\" : 1.10 , \"k\":1,\"k\":\"\\u0041\",\r\n\t\"big\": [9007199254740993, \"x\"]\r\n}\r\n\r\n";
    let mut new: Value = serde_json::from_str(document).unwrap();
    new["big"][1] = json!("<y>");
    assert_eq!(assigned(document, &new), document.replace("\"x\"", "\"\\u003cy\\u003e\""));
}

#[test]
fn wildcards_cover_paths_at_any_depth() {
    let covers = |pattern: &str, at: &str| pattern.parse::<Pattern>().unwrap().covers(&path(at));
    assert!(covers("group[*].priority", "group[3].priority"));
    assert!(covers("group", "group[3].priority"));
    assert!(covers("**.filter", "trees[0].children[1].filter"));
    assert!(covers("*.a", "profile.a.b"));
    assert!(!covers("group[*].priority", "group[3]"));
    assert!(!covers("group[*].priority", "group[3].profile"));
    assert!(!covers("group", "groups"));
    assert!(!covers("[\"*\"]", "group"));
}

#[test]
fn a_path_reaches_into_json_text() {
    let mut value = json!({"profile": "{\"b\": 1, \"a\": \"<\"}"});
    assert_eq!(path("profile.b").get(&value).unwrap().into_owned(), json!(1));
    path("profile.b").set(&mut value, json!(2)).unwrap();
    assert_eq!(value, json!({"profile": "{\"a\":\"\\u003c\",\"b\":2}"}));
}

#[test]
fn secrets_are_hidden_by_mark_name_and_value() {
    let everywhere = Secrets::new(["from-another-resource".to_owned()]);
    let stored = json!({
        "marked": 4711, "clientSecret": "s3", "copy": "s3", "url": "https://x/from-another-resource?a=1",
        "headers": [{"key": "X-Api-Key", "value": "k-123456"}], "settings": "{\"password\":\"inner-pass\",\"n\":1}",
        "token_url": "https://example.com/token", "password_min_length": 8, "password": "",
    });
    let hidden = Mask::new(&everywhere, vec![path("marked")], &[&stored]).hide(&Path::default(), &stored);
    let expected = json!({
        "marked": MASK, "clientSecret": MASK, "copy": MASK, "url": "https://x/(secret)?a=1",
        "headers": [{"key": "X-Api-Key", "value": MASK}], "settings": "{\"password\":\"(secret)\",\"n\":1}",
        "token_url": "https://example.com/token", "password_min_length": 8, "password": "",
    });
    assert_eq!(hidden, expected);
}

#[test]
fn secrets_are_hidden_as_keys_as_numbers_and_inside_urls() {
    let everywhere = Secrets::new(["hunter22".to_owned(), "p@ss/word+1".to_owned(), "enabled".to_owned()]);
    let stored = json!({
        "marked": 20_250_102, "copy": 20_250_102, "passcode": 918_273, "secret_value": "v", "enabled": true,
        "api_key": "only-known-here", "tags": {"hunter22": 1}, "labels": {"only-known-here": 2},
        "url": "https://u:p%40ss%2Fword%2B1@example.com",
    });
    let hidden = Mask::new(&everywhere, vec![path("marked")], &[&stored]).hide(&Path::default(), &stored);
    let expected = json!({
        "marked": MASK, "copy": MASK, "passcode": MASK, "secret_value": MASK, "enabled": true,
        "api_key": MASK, "tags": {MASK: 1}, "labels": {MASK: 2},
        "url": "https://u:(secret)@example.com",
    });
    assert_eq!(hidden, expected);
}

#[test]
fn overlapping_secrets_are_hidden_whole() {
    let secrets = Secrets::new(["abcdefgh".to_owned(), "fghijklm".to_owned()]);
    assert_eq!(*secrets.mask("<abcdefghijklm>".to_owned()), "<(secret)>");
}

#[test]
fn text_cannot_steer_the_terminal() {
    assert_eq!(text::printable("a\u{1b}[2J\n\u{202e}é"), "a\\u001b[2J\\n\\u202eé");
}
