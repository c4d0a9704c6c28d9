use std::path::PathBuf;

use serde::Serialize;

use super::source::{ConfigArg, note_if_not_in_force};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress};
use crate::core::config::Setup;
use crate::core::gate::Rulebook;
use crate::core::policy::{RulePlaces, Surroundings};
use crate::core::util::document::Document;
use crate::core::util::text;
use crate::proxy::{self, Launch};

/// Find mistakes in a config and its policy, and rules that cannot take effect
#[derive(clap::Args)]
pub struct Args {
    /// A policy, a config or an Agent Wall file [default: the project's config and its policy]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigArg,
    /// Also start the config's servers, and check tool and argument names against their lists
    #[arg(long)]
    servers: bool,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Checked {
    policy: String,
    rules: usize,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Problem {
    file: PathBuf,
    line: usize,
    column: usize,
    message: String,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = args.config.draft(args.file.as_deref())?;
    let book = Rulebook::new(&setup)?;
    let around =
        progress::during("Asking the servers for their tools", || surroundings(&setup, args.servers))?;
    let mut problems = lints(&setup, &book, &around)?;
    if let Some(file) = setup.policy_file() {
        let allow_unsigned = setup.config.policy.as_ref().is_none_or(|policy| policy.allow_unsigned);
        let signers = setup.config.approvals.authorized_keys.or_of_user(&setup.home)?;
        let refused = setup.policy.document().admit(&signers, allow_unsigned).err();
        problems.extend(refused.map(|why| Problem {
            file: file.path.clone(),
            line: 1,
            column: 1,
            message: why.to_string(),
        }));
    }
    let checked =
        Checked { policy: setup.policy.label(), rules: setup.policy.document().rules.len(), problems };
    ui.show(args.format, &checked, |ui, Checked { policy, rules, problems }| {
        for Problem { file, line, column, message } in problems {
            ui.line(text::one_line(&format!("{}:{line}:{column}: {message}", file.display())))?;
        }
        let found = if problems.is_empty() {
            "no problems".to_owned()
        } else {
            text::count(problems.len(), "problem")
        };
        ui.line(format_args!("Policy {}: {}, {found}.", text::one_line(policy), text::count(*rules, "rule")))
    })?;
    if !checked.problems.is_empty() {
        return Err(CommandError::quiet(Exit::Failed));
    }
    note_if_not_in_force(ui, &setup)
}

fn lints(setup: &Setup, book: &Rulebook, around: &Surroundings) -> Result<Vec<Problem>, CommandError> {
    let file = match (setup.policy_file(), setup.config_path()) {
        (Some(file), _) => file.clone(),
        (None, Some(path)) if setup.config.agent_wall.is_some() => Document::read(path)?,
        _ => return Ok(Vec::new()),
    };
    let (document, places) = (setup.policy.document(), RulePlaces::of(&file));
    // A translation has rules of its own before the file's, and one after.
    let added_before = document.rules.len().saturating_sub(places.count() + 1);
    let mut lints = document.lint(around);
    // Agent Wall has no floor, so its rules are not written with one in mind.
    lints.extend(book.overruled().into_iter().filter(|_| setup.config.agent_wall.is_none()));
    lints.sort_by_key(|lint| lint.at);
    let problems = lints.into_iter().filter_map(|lint| {
        let (line, column) = places.start(lint.at.checked_sub(added_before)?)?;
        let message = format!("`{}` {}", document.rules.get(lint.at)?.label(lint.at), lint.message);
        Some(Problem { file: file.path.clone(), line, column, message })
    });
    Ok(problems.collect())
}

fn surroundings(setup: &Setup, ask_servers: bool) -> Result<Surroundings, CommandError> {
    let servers = &setup.config.downstream_servers;
    let mut around = Surroundings {
        scope: setup.config.default_scope.clone(),
        sensitivity: setup
            .config_path()
            .filter(|path| path.exists())
            .map(|_| setup.config.default_sensitivity),
        servers: servers.iter().map(|server| server.name.to_string()).collect(),
        ..Surroundings::default()
    };
    for server in servers.iter().filter(|_| ask_servers) {
        let tools = proxy::list_tools(&Launch::configured(server, setup)).map_err(CommandError::failed)?;
        let tools = tools.into_iter().map(|(name, definition)| {
            let properties = definition.node().get("inputSchema").and_then(|schema| schema.get("properties"));
            (
                name,
                properties
                    .map(|all| all.members().filter_map(|(key, _)| Some(key.text()?.into_owned())).collect()),
            )
        });
        around.tools.insert(format!("mcp.{}.", server.name), tools.collect());
    }
    Ok(around)
}
