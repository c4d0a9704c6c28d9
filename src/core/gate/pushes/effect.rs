//! A push as the broker sees it being sent: the arguments of `effect.push`.

use serde::{Deserialize, Serialize};

use crate::core::gate::Rulebook;
use crate::core::model::{Call, EffectTool};
use crate::core::shell::{self, Script};
use crate::core::util::words;

pub(super) const BRANCHES: &str = "refs/heads/";
pub(super) const TAGS: &str = "refs/tags/";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Push {
    pub summary: String,
    /// What the project calls the remote, if it is one of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    pub address: String,
    pub updates: Vec<RefUpdate>,
    pub options: Vec<String>,
    /// The kind and place of each secret in what is sent.
    pub secrets: Vec<String>,
    /// How many objects are sent that belong to none of the updates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_objects: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RefUpdate {
    #[serde(rename = "ref")]
    pub name: String,
    pub kind: RefKind,
    pub change: RefChange,
    #[serde(default)]
    pub old: String,
    #[serde(default)]
    pub new: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

words!(RefKind { Branch = "branch", Tag = "tag", Other = "other" });

words!(RefChange {
    Create = "create",
    FastForward = "fast-forward",
    /// Anything else that moves a ref, or that cannot be shown to be a fast-forward.
    Force = "force",
    Delete = "delete",
});

impl RefKind {
    /// With the name that a person would type.
    pub fn of(name: &str) -> (Self, &str) {
        let under = |folder, kind| name.strip_prefix(folder).map(|short| (kind, short));
        under(BRANCHES, Self::Branch).or(under(TAGS, Self::Tag)).unwrap_or((Self::Other, name))
    }
}

impl Push {
    pub(in crate::core::gate) fn of(call: &Call) -> Option<Self> {
        let is_push = call.tool.is(EffectTool::Push);
        is_push.then(|| serde_json::from_str(call.arguments.node().raw()).ok())?
    }

    /// The commands that would do the same, one for each ref. They are judged in its place, so that
    /// whatever rule speaks of `git push` holds for a push however it was started.
    pub(in crate::core::gate) fn script(&self, book: &Rulebook) -> Script {
        let line = |update: &RefUpdate| {
            let mut words = vec!["git", "push"];
            words.extend(match update.change {
                RefChange::Create | RefChange::FastForward => None,
                RefChange::Force => Some("--force"),
                RefChange::Delete => Some("--delete"),
            });
            // A name may start with what would make an option or a refspec of it.
            let short = Some(RefKind::of(&update.name).1).filter(|short| !short.starts_with(['-', '+']));
            words.extend([self.remote.as_ref().unwrap_or(&self.address), short.unwrap_or(&update.name)]);
            words.extend(self.options.iter().flat_map(|option| ["--push-option", option]));
            shlex::try_join(words).unwrap_or_else(|_| "git push".to_owned())
        };
        let analysed =
            |line: String| shell::analyse(&line, &book.places.project, &book.places, &book.programs);
        Script { commands: self.updates.iter().map(line).flat_map(|line| analysed(line).commands).collect() }
    }

    /// What a standing grant must name to cover it. An ordinary update reads as its command's route does.
    pub(in crate::core::gate) fn manner(&self) -> Vec<String> {
        let address = &self.address;
        let updates = self.updates.iter().map(|RefUpdate { name, change, .. }| match change {
            RefChange::Create | RefChange::FastForward => format!("pushes {name} to {name} at {address}"),
            RefChange::Force => format!("overwrites {name} at {address}"),
            RefChange::Delete => format!("deletes {name} at {address}"),
        });
        updates.chain(self.options.iter().map(|option| format!("with the option {option}"))).collect()
    }
}
