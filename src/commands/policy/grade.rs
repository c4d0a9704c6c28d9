use std::io;

use serde::Serialize;
use serde_json::json;

use super::edit;
use super::source::ConfigArg;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress};
use crate::core::config::grades::{self, Grades};
use crate::core::config::{CONFIG_FILE, ServerConfig, Setup, Texts};
use crate::core::model::{Grade, ServerName, ToolName};
use crate::core::util::document::Document;
use crate::core::util::text;
use crate::hooks::settings::remote_servers;
use crate::proxy::remote::RemoteFlags;
use crate::proxy::{self, Launch};

/// List a server's tools, and propose a grade for each that has none
///
/// The server is started and asked for its list; no tool is called. A proposal is a guess from the
/// tool's name and arguments, which are the server's own words: read each before you keep it.
#[derive(clap::Args)]
pub struct Args {
    /// One of the config's servers, a remote one that `init` wrapped, or the name to give COMMAND or
    /// `--url` [default: all the config's]
    server: Option<ServerName>,
    /// Add the proposals to the config's `tool_defaults`, after asking which to keep
    #[arg(short, long)]
    write: bool,
    /// Keep them all, without asking
    #[arg(short, long, requires = "write")]
    yes: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    remote: RemoteFlags,
    /// A server's command line, as `guard wrap` takes it
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Serialize)]
struct Graded {
    tool: ToolName,
    grade: Grade,
    /// Whether the grade is not in force yet.
    proposed: bool,
    grounds: String,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let mut setup = args.config.draft(None)?;
    let launches = args.launches(&mut setup)?;
    let known = Grades::new(&setup.config);
    let mut tools = Vec::new();
    for launch in &launches {
        let doing = format!("Asking {} for its tools", launch.config.name);
        tools.extend(progress::during(&doing, || survey(launch, &known))?);
    }
    ui.show(args.format, tools.as_slice(), render)?;
    tools.retain(|tool| tool.proposed);
    if tools.is_empty() {
        ui.note("Every tool has a grade.");
    } else if args.write {
        let kept = if args.yes { tools } else { confirmed(ui, tools)? };
        write(ui, &setup, &kept)?;
    } else {
        ui.note(format_args!(
            "{} not in force; `--write` adds them to the config.",
            text::count(tools.len(), "proposal")
        ));
    }
    Ok(())
}

impl Args {
    /// A server that the config does not list.
    fn wrapped(&self, Setup { config, places, .. }: &Setup) -> Option<ServerConfig> {
        let name = self.server.as_ref();
        if !self.command.is_empty() {
            return Some(proxy::wrapped_server(config, name, &self.command));
        }
        self.remote.server(config, name).or_else(|| {
            let name = name.filter(|name| config.downstream_servers.iter().all(|own| own.name != **name))?;
            remote_servers(places, config).into_iter().find(|server| server.name == *name)
        })
    }

    fn launches(&self, setup: &mut Setup) -> Result<Vec<Launch>, CommandError> {
        if let Some(server) = self.wrapped(setup) {
            setup.config.downstream_servers = vec![server.clone()];
            return Ok(vec![Launch::wrapped(&server, &[], setup)]);
        }
        let is_wanted = |server: &&ServerConfig| self.server.as_ref().is_none_or(|name| *name == server.name);
        let launches: Vec<_> = setup
            .config
            .downstream_servers
            .iter()
            .filter(is_wanted)
            .map(|server| Launch::configured(server, setup))
            .collect();
        if launches.is_empty() {
            let named = self.server.as_ref().map(|name| format!(" named `{name}`")).unwrap_or_default();
            return Err(CommandError::new(Exit::NotFound, format_args!("the config has no server{named}"))
                .hint("give its command line, as in `lodestar policy grade -- COMMAND`, or its `--url`"));
        }
        Ok(launches)
    }
}

fn survey(launch: &Launch, known: &Grades) -> Result<Vec<Graded>, CommandError> {
    let server = &launch.config;
    let set = grades::set_for_command(&[std::slice::from_ref(&server.command), &server.args].concat());
    let set = set.or_else(|| grades::set_for_url(server.url.as_ref()?));
    let graded =
        proxy::list_tools(launch).map_err(CommandError::failed)?.into_iter().map(|(name, definition)| {
            let tool = ToolName::mcp(&server.name, &name);
            let of_set = set.and_then(|set| Some((set, grades::shipped(set, &name)?)));
            let (grade, proposed, grounds) = match (known.written(&tool), known.of(&tool), of_set) {
                (Some(grade), ..) => (grade.clone(), false, "in the config".to_owned()),
                (None, Some(grade), _) => (grade.clone(), false, "shipped".to_owned()),
                (None, None, Some((set, grade))) => {
                    (grade.clone(), true, format!("shipped in the set `{set}`"))
                }
                (None, None, None) => {
                    let (grade, grounds) = grades::propose(&name, definition.node());
                    (grade, true, grounds.to_owned())
                }
            };
            Graded { tool, grade, proposed, grounds }
        });
    // A key with `*` is a glob, so a tool with such a name could lend its grade to the others.
    Ok(graded.filter(|graded| !(graded.proposed && graded.tool.as_str().contains('*'))).collect())
}

fn render(ui: &mut Ui, tools: &[Graded]) -> io::Result<()> {
    let row = |Graded { tool, grade, proposed, grounds }: &Graded| {
        let destructive = if grade.destructive { ", destructive" } else { "" };
        let reach = format!("{}, {}{destructive}", grade.blast_radius, grade.reversibility);
        [
            tool.to_string(),
            grade.level.to_string(),
            reach,
            format!("{}{grounds}", if *proposed { "proposed: " } else { "" }),
        ]
    };
    ui.table(["Tool", "Level", "Reach", "Source"], tools.iter().map(row))
}

fn confirmed(ui: &mut Ui, tools: Vec<Graded>) -> Result<Vec<Graded>, CommandError> {
    if !ui.can_prompt() {
        return Err(CommandError::new(Exit::Usage, "there is no terminal to confirm the proposals on")
            .hint("`--yes` keeps them all"));
    }
    ui.flush()?;
    let items =
        tools.iter().map(|one| (format!("{} {}", one.grade.level, text::one_line(one.tool.as_str())), true));
    let prompt = dialoguer::MultiSelect::new()
        .with_prompt("Keep which? Space drops one, Enter confirms, Esc keeps none");
    let chosen = prompt
        .items_checked(items)
        .report(false)
        .interact_opt()
        .map_err(io::Error::from)?
        .unwrap_or_default();
    Ok(tools.into_iter().enumerate().filter(|(at, _)| chosen.contains(at)).map(|(_, tool)| tool).collect())
}

fn write(ui: &mut Ui, setup: &Setup, tools: &[Graded]) -> Result<(), CommandError> {
    if tools.is_empty() {
        return Err(CommandError::failed("no proposal was kept"));
    }
    let mut config = match setup.config_path() {
        Some(path) => Document::read(path)?,
        None => Texts::builtin(setup.places.project.join(CONFIG_FILE)).config,
    };
    for Graded { tool, grade, .. } in tools {
        let text = edit::set_json(&config.text, &["tool_defaults"], tool.as_str(), &json!(grade));
        config.text = text.filter(|_| setup.config.agent_wall.is_none()).ok_or_else(|| {
            CommandError::failed(format_args!(
                "{} is not a JSON config, so it was left alone",
                config.path.display()
            ))
            .hint("`--json` prints the grades, to copy under `tool_defaults`")
        })?;
    }
    edit::save(&config)?;
    let (added, path) = (text::count(tools.len(), "grade"), config.path.display());
    ui.note(format_args!(
        "Added {added} to {path}. Put them in force with `lodestar policy trust --config {path}`."
    ));
    Ok(())
}
