//! The arguments of `effect.push`, laid out for a person.

use serde_json::Value;

use crate::core::gate::{Push, RefUpdate};
use crate::core::model::{EffectTool, ToolName};
use crate::core::util::json::Json;
use crate::core::util::text::one_line;

/// `None` unless these say all that the arguments do, but for their summary.
pub fn fields(tool: &ToolName, arguments: &Json) -> Option<Vec<(&'static str, String)>> {
    let given: Value = tool.is(EffectTool::Push).then(|| serde_json::from_str(arguments.raw()).ok())??;
    let push: Push = serde_json::from_value(given.clone()).ok()?;
    if serde_json::to_value(&push).ok()? != given {
        return None;
    }
    let Push { summary: _, remote, address, updates, options, secrets, other_objects } = push;
    let mut fields = vec![("to", remote.map_or(address.clone(), |name| format!("{address} ({name})")))];
    for RefUpdate { name, kind: _, change, old, new, commits, files } in updates {
        fields.push(("ref", format!("{name}: {change}, {old:.12} to {new:.12}")));
        fields.extend(commits.into_iter().map(|commit| ("  commit", commit)));
        fields.extend(files.into_iter().map(|file| ("  file", file)));
    }
    fields.extend(options.into_iter().map(|option| ("option", option)));
    fields.extend(secrets.into_iter().map(|secret| ("secret", secret)));
    fields.extend(other_objects.map(|count| ("also", format!("objects that no ref leads to: {count}"))));
    Some(fields.into_iter().map(|(label, value)| (label, one_line(&value).into_owned())).collect())
}
