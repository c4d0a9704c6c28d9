//! From proposals to grades in force.

use std::io;
use std::path::Path;

use serde_json::json;

use super::Graded;
use crate::commands::pinned::approvers_in_force;
use crate::commands::policy::edit;
use crate::commands::signer::SignerArgs;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{Accepted, Project, Setup, Texts};
use crate::core::util::document::Document;
use crate::core::util::text;

/// Those that the person keeps.
pub fn chosen(ui: &mut Ui, tools: Vec<Graded>) -> Result<Vec<Graded>, CommandError> {
    if !ui.can_prompt() {
        return Err(CommandError::new(Exit::Usage, "there is no terminal to confirm the proposals on")
            .hint("`--yes` keeps them all"));
    }
    ui.flush()?;
    let item = |one: &Graded| (format!("{} {}", one.grade.level, text::one_line(one.tool.as_str())), true);
    let prompt = dialoguer::MultiSelect::new()
        .with_prompt("Keep which? Up to L3 runs unasked. Space drops one, Enter confirms, Esc keeps none");
    let prompt = prompt.items_checked(tools.iter().map(item)).report(false);
    let chosen = prompt.interact_opt().map_err(io::Error::from)?.unwrap_or_default();
    Ok(tools.into_iter().enumerate().filter(|(at, _)| chosen.contains(at)).map(|(_, tool)| tool).collect())
}

/// Adds the grades to the config at `path`, and puts them in force if nothing else in it waits for that.
pub fn write(
    ui: &mut Ui,
    (setup, path): (&Setup, &Path),
    signer: &SignerArgs,
    tools: &[Graded],
) -> Result<(), CommandError> {
    let old = if path.exists() { Texts::read(path)? } else { Texts::builtin(path.to_owned()) };
    let owner = Project::around(path.parent().unwrap_or(path), &setup.home).identity;
    let accepted = Accepted::find(&setup.home, &owner, path)?;
    let is_settled = accepted.map_or(!path.exists(), |accepted| accepted.texts == old);
    let new = Texts { config: with_grades(old.config, setup, tools)?, policy: old.policy };
    edit::save(&new.config)?;
    let (added, file) = (text::count(tools.len(), "grade"), path.display());
    let accept = || -> Result<(), CommandError> {
        new.check(&setup.home, &setup.places)?;
        let pinned = approvers_in_force(&setup.home, Some(path))?;
        let consent = signer.consent(&setup.home, &pinned, "policy grade", new.digest())?;
        Ok(Accepted::save(&setup.home, &owner, new.clone(), consent)?)
    };
    let trust = format!("`lodestar policy trust --config {file}`");
    match is_settled.then(accept) {
        Some(Ok(())) => ui.note(format_args!("Added {added} to {file}, in force now.")),
        Some(Err(error)) => {
            ui.note(format_args!("Added {added} to {file}. They are not in force until {trust}."));
            return Err(error);
        }
        None => ui.note(format_args!("Added {added} to {file}. Put them in force with {trust}.")),
    }
    Ok(())
}

fn with_grades(mut config: Document, setup: &Setup, tools: &[Graded]) -> Result<Document, CommandError> {
    for Graded { tool, grade, .. } in tools {
        let text = edit::set_json(&config.text, &["tool_defaults"], tool.as_str(), &json!(grade));
        config.text = text.filter(|_| setup.config.agent_wall.is_none()).ok_or_else(|| {
            let path = config.path.display();
            CommandError::failed(format_args!("{path} is not a JSON config, so it was left alone"))
                .hint("`--json` prints the grades, to copy under `tool_defaults`")
        })?;
    }
    Ok(config)
}
