//! A stack as the checkpoints of a private backend, for a preview that must not touch the real one.

use serde_json::json;

use super::Urn;
use super::urn::ROOT_TYPE;
use crate::state::State;
use crate::value::Value;

const REFERENCE_TYPE: &str = "pulumi:pulumi:StackReference";
/// The only organization that a self-managed backend has.
const ORGANIZATION: &str = "organization";

/// One stack's file in a self-managed backend. It is not masked.
pub struct Checkpoint {
    pub project: String,
    pub stack: String,
    pub text: String,
}

impl Checkpoint {
    /// The state itself, followed by each stack that it refers to, with the outputs that it last read from that one.
    /// `None` if the project or the stack has a name that Pulumi would not accept.
    pub fn all_for(state: &State, project: &str, stack: &str) -> Option<Vec<Self>> {
        let mut file: Value = serde_json::from_str(state.text()).ok()?;
        let stored = ["/deployment", "/checkpoint/latest", "/checkpoint/Latest"]
            .into_iter()
            .find_map(|at| Some(file.pointer_mut(at)?.take()));
        let deployment = stored.unwrap_or_default();
        let mut all = vec![Self::new(&file, project, stack, &deployment)?];
        for reference in state.of_type(REFERENCE_TYPE).map(|reference| reference.attributes()) {
            let mut names = reference["name"].as_str().unwrap_or_default().rsplit('/');
            let (stack, middle) = (names.next().unwrap_or_default(), names.next());
            let project = if names.next().is_some() { middle.unwrap_or(project) } else { project };
            let urn = Urn { stack, project, types: ROOT_TYPE, name: &format!("{project}-{stack}") }.to_string();
            let root = json!({ "urn": urn, "custom": false, "type": ROOT_TYPE, "outputs": reference["outputs"] });
            let (manifest, secrets) = (&deployment["manifest"], &deployment["secrets_providers"]);
            let referred = json!({ "manifest": manifest, "secrets_providers": secrets, "resources": [root] });
            if all.iter().all(|known| (&*known.project, &*known.stack) != (project, stack)) {
                all.extend(Self::new(&file, project, stack, &referred));
            }
        }
        Some(all)
    }

    fn new(original: &Value, project: &str, stack: &str, deployment: &Value) -> Option<Self> {
        if ![project, stack].into_iter().all(is_name) {
            return None;
        }
        let checkpoint = json!({ "stack": format!("{ORGANIZATION}/{project}/{stack}"), "latest": deployment });
        let version = original["version"].as_u64().unwrap_or_default().max(3);
        let text =
            json!({ "version": version, "features": original["features"], "checkpoint": checkpoint }).to_string();
        Some(Self { project: project.to_owned(), stack: stack.to_owned(), text })
    }

    pub fn full_name(&self) -> String {
        format!("{ORGANIZATION}/{}/{}", self.project, self.stack)
    }
}

/// These names become paths, so nothing else may pass.
fn is_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.bytes().all(is_allowed) && name.bytes().any(|byte| byte != b'.')
}

#[cfg(test)]
mod tests {
    use super::super::testing::{export, resource, state_of};
    use super::*;

    #[test]
    fn each_referred_stack_gets_the_outputs_that_were_last_read() {
        let reference = |label, name| {
            resource(REFERENCE_TYPE, label, json!({ "name": name, "outputs": { "id": label } }), json!({}))
        };
        let names = [("a", "organization/network/prod"), ("b", "staging"), ("c", "o/../x"), ("d", "dev")];
        let state = state_of(&export(&names.map(|(label, name)| reference(label, name))));
        let all = Checkpoint::all_for(&state, "shop", "dev").unwrap();
        let names: Vec<String> = all.iter().map(Checkpoint::full_name).collect();
        assert_eq!(names, ["organization/shop/dev", "organization/network/prod", "organization/shop/staging"]);
        let [own, network] = [0, 1].map(|at| State::parse(all[at].text.clone()).unwrap());
        assert_eq!(own.objects().len(), state.objects().len());
        assert_eq!(network.outputs()[0].value, "a");
        assert!(Checkpoint::all_for(&state, "shop", "..").is_none());
    }
}
