//! The effects that a signature for `git push` serves.

use serde_json::{Value, json};

use super::Pushes;
use super::effect::{BRANCHES, RefChange, RefKind, TAGS};
use super::route::{Move, Refs, Route};
use crate::core::model::{EffectTool, Forecast};

/// The `kind` of the write by which Git LFS sends a push's large files ahead of it.
pub const LFS_UPLOAD: &str = "lfs-upload";

impl Pushes {
    /// For each address one push, of no other ref and by no other change than its route says, and what leads up
    /// to that. The commits are foretold unless the same line may make them.
    pub(in crate::core::gate) fn forecasts(&self) -> impl Iterator<Item = Forecast> {
        let at = |route: &Route, address: &String| {
            let push = json!({"address": address, "updates": updates(route), "options": route.options});
            [
                (EffectTool::Push, push),
                (EffectTool::Borrow, json!({"address": address})),
                (EffectTool::Write, json!({"address": address, "kind": LFS_UPLOAD})),
            ]
        };
        let all = self
            .routes
            .iter()
            .flat_map(move |route| route.addresses.iter().flat_map(move |it| at(route, it)));
        all.filter_map(|(tool, arguments)| {
            Some(Forecast { tool: tool.into(), arguments: arguments.as_object()?.clone() })
        })
    }
}

fn updates(route: &Route) -> Vec<Value> {
    let of_move = |Move { refs, may_force, tip }: &Move| {
        let moves = [RefChange::Create, RefChange::FastForward]
            .into_iter()
            .chain(may_force.then_some(RefChange::Force));
        let (key, values, changes): (_, _, Vec<_>) = match refs {
            Refs::One { from, to } => ("ref", full_names(to, from), moves.collect()),
            Refs::Deleted(name) => ("ref", full_names(name, ""), vec![RefChange::Delete]),
            Refs::Branches => ("kind", vec![RefKind::Branch.to_string()], moves.collect()),
            Refs::Tags => ("kind", vec![RefKind::Tag.to_string()], moves.collect()),
        };
        let update = |value, change| match tip {
            Some(tip) => json!({key: value, "change": change, "new": tip}),
            None => json!({key: value, "change": change}),
        };
        values
            .iter()
            .flat_map(|value| changes.iter().map(move |change| update(value, change)))
            .collect::<Vec<_>>()
    };
    let followed = route.follows_tags.then(|| json!({"kind": RefKind::Tag, "change": RefChange::Create}));
    route.moves.iter().flat_map(of_move).chain(followed).collect()
}

/// A short name is of the same kind as the ref that it is pushed `from`, if that is known.
fn full_names(name: &str, from: &str) -> Vec<String> {
    if name.starts_with("refs/") {
        return vec![name.to_owned()];
    }
    let folders =
        [BRANCHES, TAGS].into_iter().filter(|folder| !from.starts_with("refs/") || from.starts_with(folder));
    folders.map(|folder| format!("{folder}{name}")).collect()
}
