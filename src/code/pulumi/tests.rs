//! Generated code.

use serde_json::json;

use super::*;
use crate::catalog;

fn code(token: &str, values: &Value, language: Language) -> String {
    let stated: Vec<String> = values.as_object().unwrap().keys().cloned().collect();
    Declaration { resource_type: catalog::find(token).unwrap(), token, name: "size", values, stated: &stated }
        .code(language)
}

#[test]
fn a_declaration_in_each_language() {
    let token = "okta:index/appUserSchemaProperty:AppUserSchemaProperty";
    let values =
        json!({ "id": "a/size", "appId": "a", "required": true, "oneOfs": [{ "const": "S", "title": "Small" }] });
    let typescript = r#"import * as okta from "@pulumi/okta";

new okta.AppUserSchemaProperty("size", {
    appId: "a",
    oneOfs: [
        {
            const: "S",
            title: "Small",
        },
    ],
    required: true,
}, { protect: true });
"#;
    let python = r#"import pulumi
import pulumi_okta as okta

okta.AppUserSchemaProperty(
    "size",
    app_id="a",
    one_ofs=[
        {
            "const": "S",
            "title": "Small",
        },
    ],
    required=True,
    opts=pulumi.ResourceOptions(protect=True),
)
"#;
    let yaml = r#"resources:
  "size":
    type: okta:index/appUserSchemaProperty:AppUserSchemaProperty
    properties:
      appId: "a"
      oneOfs:
        -
          const: "S"
          title: "Small"
      required: true
    options:
      protect: true
"#;
    assert_eq!(Language::ALL.map(|language| code(token, &values, language)), [typescript, python, yaml]);
}

#[test]
fn text_stays_text() {
    let values = json!({ "name": "${a} \"b\"\\\n\u{1b}\u{e0001}" });
    let [typescript, python, yaml] = Language::ALL.map(|language| code("okta:group/group:Group", &values, language));
    assert!(typescript.contains("new okta.group.Group("));
    assert!(typescript.contains(r#"name: "${a} \"b\"\\\n\u001b\u{e0001}","#), "{typescript}");
    assert!(python.contains(r#"name="${a} \"b\"\\\n\u001b\U000e0001","#), "{python}");
    assert!(yaml.contains(r#"name: "$${a} \"b\"\\\n\u001b\U000e0001""#), "{yaml}");
}

#[test]
fn a_secret_comes_from_the_configuration_and_computed_values_are_left_out() {
    let values = json!({ "clientSecret": MASK, "userTypeId": "t" });
    let typescript = code("okta:idp/oidc:Oidc", &values, Language::TypeScript);
    assert!(typescript.contains("clientSecret: new pulumi.Config().requireSecret(\"sizeClientSecret\")"));
    assert!(typescript.contains("pulumi config set --secret sizeClientSecret") && !typescript.contains("userTypeId"));
}

#[test]
fn a_required_list_is_stated_even_when_empty() {
    let (token, values) = ("okta:idp/social:Social", json!({ "scopes": null }));
    let resource_type = catalog::find(token).unwrap();
    let code = Declaration { resource_type, token, name: "it", values: &values, stated: &[] }.code(Language::Python);
    assert!(code.contains("scopes=[],"), "{code}");
}

#[test]
fn the_runtime_is_read_in_each_of_its_forms() {
    for (file, language) in [
        ("name: python\nruntime: nodejs # not yaml\n", Some(Language::TypeScript)),
        ("runtime:\r\n  options:\r\n    toolchain: uv\r\n  name: \"python\"\r\nname: yaml\r\n", Some(Language::Python)),
        ("runtime: { name: yaml }", Some(Language::Yaml)),
        ("runtime: go\nname: python\n", None),
    ] {
        assert_eq!(Language::of_project(file), language, "{file}");
    }
}

#[test]
fn a_rule_becomes_paths_that_pulumi_reads() {
    let outputs = json!({ "priority": 1, "json": "{\"a\":1}", "groups": [{ "priority": 1, "profile": "{}" }, { "priority": 2 }] });
    for (rule, paths) in [
        ("groups[*].priority", &["groups[*].priority"][..]),
        ("groups.*.priority", &["groups[*].priority"]),
        ("**.priority", &["priority", "groups[*].priority"]),
        ("json.a", &["json"]),
        ("groups[*].profile.role", &["groups[*].profile"]),
        ("description", &["description"]),
    ] {
        assert_eq!(ignore_paths(&rule.parse().unwrap(), &outputs), paths);
    }
}
