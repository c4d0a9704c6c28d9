//! A first guess at a tool's grade, for the operator to confirm. It leans high: the name and the
//! annotations are the server's own words.

use crate::core::model::{Grade, Level, Permission, Reversibility, SandboxProfile};
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;

const READS: &str =
    "get list read search find fetch describe show view stat status count lookup inspect diff log";
const EDITS: &str = "write edit create add append update set save move copy rename mkdir patch apply insert";
const DESTROYS: &str = "delete remove drop destroy purge wipe erase truncate unlink rm kill reset clear";
const RUNS: &str = "run exec execute eval evaluate shell bash command spawn";
const SENDS: &str =
    "send post push publish deploy upload merge pay transfer invite share reply env secret token password";

/// The grade, and the grounds for it.
pub fn propose(name: &str, definition: Node<'_>) -> (Grade, &'static str) {
    let words = words_of(name);
    let says = |verbs: &str| verbs.split(' ').any(|verb| words.iter().any(|word| word == verb));
    let hint = |key| definition.get("annotations").and_then(|hints| hints.get(key)?.as_bool());
    let properties = definition.get("inputSchema").and_then(|schema| schema.get("properties"));
    let roles: Vec<_> =
        properties.iter().flat_map(|all| all.members()).map(|(key, _)| Role::under(Some(key))).collect();
    let on_files = roles.iter().any(|role| matches!(role, Role::Path | Role::Base | Role::Source))
        && !roles.contains(&Role::Address)
        && hint("openWorldHint") != Some(true);
    let outside = Grade::usual(Level::L4);
    if says(RUNS) || roles.contains(&Role::Code) {
        (Grade { level: Level::L4, ..Grade::ungraded() }, "it seems to run code")
    } else if says(DESTROYS) {
        (Grade { destructive: true, ..outside }, "its name says that it destroys")
    } else if says(SENDS) {
        (outside, "it seems to act outside, or to reveal secrets")
    } else if says(EDITS) && on_files {
        let destructive = hint("destructiveHint") == Some(true);
        (Grade { destructive, ..Grade::usual(Level::L3) }, "it seems to change the files that it is given")
    } else if !says(READS) || says(EDITS) {
        (outside, "nothing shows that it is local or only reads")
    } else if hint("readOnlyHint") == Some(false)
        || hint("destructiveHint") == Some(true) && hint("readOnlyHint").is_none()
    {
        (outside, "its server says that it does more than read")
    } else if on_files {
        (Grade::usual(Level::L0), "it seems to read the files that it is given")
    } else {
        let remote = Grade {
            level: Level::L1,
            reversibility: Reversibility::Reversible,
            permissions: vec![Permission::NetworkEgress],
            sandbox: SandboxProfile::ControlledNetwork,
            ..outside
        };
        (remote, "it seems to read, perhaps over the network")
    }
}

/// `getUser-by_id` is `get`, `user`, `by`, `id`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        spaced.extend((c.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::core::util::json::Json;

    fn level(name: &str, argument: &str, annotations: Value) -> u8 {
        let definition = json!({"inputSchema": {"properties": {argument: {}}}, "annotations": annotations});
        propose(name, Json::of(&definition).unwrap().node()).0.level.into()
    }

    #[test]
    fn the_riskiest_word_decides() {
        assert_eq!(level("readFile", "path", json!({})), 0);
        assert_eq!(level("get_weather", "city", json!({})), 1);
        assert_eq!(level("write_note", "path", json!({})), 3);
        for name in ["get_and_delete", "get-env", "create_ticket", "frobnicate"] {
            assert_eq!(level(name, "id", json!({})), 4, "{name}");
        }
    }

    #[test]
    fn an_annotation_can_raise_a_proposal_and_never_lower_one() {
        assert_eq!(level("frobnicate", "id", json!({"readOnlyHint": true, "openWorldHint": false})), 4);
        assert_eq!(level("get_ticket", "id", json!({"readOnlyHint": false})), 4);
    }
}
