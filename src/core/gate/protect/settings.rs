//! A change to a client's own settings. It can be signed if its result is known beforehand, and leaves
//! Lodestar's part as it is. Any other stays denied, like every change to a file that governs the agent.

use std::os::unix::fs::MetadataExt as _;
use std::sync::OnceLock;

use super::revision::revise;
use crate::core::model::{BuiltinRule, Call, Effect, Finding, Stage};
use crate::core::util::files;
use crate::core::util::json::Node;
use crate::core::util::paths::{Places, Touch};
use crate::core::util::text::{clip, one_line};

/// What knows the clients' settings. A program that has one says so with [`review_settings_with`].
pub trait SettingsReview: Sync {
    fn is_settings(&self, places: &Places, file: &Touch) -> bool;
    /// The keys that change between two texts of the file, or how Lodestar would be harmed.
    fn review(&self, places: &Places, file: &Touch, old: &str, new: &str) -> Result<Vec<String>, String>;
}

static REVIEW: OnceLock<&'static dyn SettingsReview> = OnceLock::new();

pub fn review_settings_with(review: &'static dyn SettingsReview) {
    let _ = REVIEW.set(review);
}

/// What takes the place of the denial of `touch`, if that is of a client's settings.
pub(super) fn judge(places: &Places, call: &Call, touch: &Touch) -> Option<Finding> {
    let review = REVIEW.get().filter(|review| review.is_settings(places, touch))?;
    let file = touch.named.display();
    let keys = texts(places, call, touch)
        .map_err(|why| format!("its result cannot be known: {why}"))
        .and_then(|(old, new)| review.review(places, touch, &old, &new));
    let (effect, rule, reason) = match keys {
        Ok(keys) => {
            let keys = if keys.is_empty() { "no key".to_owned() } else { keys.join(", ") };
            let reason = format!(
                "it changes {} in a client's own settings ({file}); Lodestar's entries stay, but a hook or a \
                 server there runs outside the sandbox, with all of the user's rights",
                clip(&one_line(&keys), 300)
            );
            (Effect::Hold, BuiltinRule::ClientSettings, reason)
        }
        Err(why) => {
            let why = clip(&one_line(&why), 400).into_owned();
            let reason = format!("{file} is among the files that govern this agent, and {why}");
            (Effect::Deny, BuiltinRule::Governance, reason)
        }
    };
    Some(Finding::new(Stage::SelfProtection, effect, rule, reason))
}

/// The file's text now, and after the call.
fn texts(places: &Places, call: &Call, touch: &Touch) -> Result<(String, String), &'static str> {
    let (arguments, cwd) = (call.arguments.node(), call.cwd.as_ref().unwrap_or(&places.project));
    let named = arguments.get("path").into_iter().flat_map(Node::descendants).filter_map(Node::text);
    let mut own = named.filter(|name| places.touch(name, cwd, touch.access).real == touch.real);
    let (Some(name), None) = (own.next(), own.next()) else {
        return Err(
            "only one write, edit or patch by the client's own tool shows it beforehand, and can be signed",
        );
    };
    let old = match files::optional(touch.real.metadata()) {
        Ok(None) => Some(String::new()),
        Ok(Some(meta)) if meta.is_file() && meta.nlink() == 1 => files::ordinary_text(&touch.real),
        _ => None,
    };
    let old = old.ok_or("the file is not plain text, or has another name too")?;
    let new = revise(call.tool.as_str(), arguments, &name, &old)?;
    Ok((old, new))
}
