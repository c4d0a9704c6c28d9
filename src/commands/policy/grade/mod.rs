mod keep;
mod seen;

use std::io;
use std::path::PathBuf;

use serde::Serialize;

use super::source::ConfigArg;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress};
use crate::core::config::grades::{self, Grades, Set};
use crate::core::config::{CONFIG_FILE, ServerConfig, Setup};
use crate::core::model::{Grade, ServerName, ToolName};
use crate::core::scan::Scanner;
use crate::core::util::json::Json;
use crate::core::util::text;
use crate::hooks::settings::{App, KnownServer, known_servers, ungraded_servers};
use crate::hooks::{CONNECTOR, Client};
use crate::proxy::remote::RemoteFlags;
use crate::proxy::{self, Launch};

/// List a server's tools, propose a grade for each that has none, and put those in force
///
/// The server is started and asked for its list; no tool is called. If it cannot be, the tools that
/// agents have seen are taken. A proposal is a guess from the server's own words: read each before
/// you keep it.
#[derive(Default, clap::Args)]
pub struct Args {
    /// A server of the config, of a client or of a plugin, or the name to give COMMAND or `--url`
    /// [default: all the config's, or else all of your own that have no grades]
    server: Option<String>,
    /// Add the proposals to the config's `tool_defaults`. At a terminal, you are asked even without this
    #[arg(short, long)]
    write: bool,
    /// Do not ask before a project's server is started, or which proposals `--write` keeps
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    signer: SignerArgs,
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

/// A server's tools, by name and definition.
type Listed = Vec<(String, Json)>;

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = args.config.draft(None)?;
    let (name, configured) =
        (args.server.as_deref().map(ServerName::lossy), &setup.config.downstream_servers);
    let given = match args.command.as_slice() {
        [] => args.remote.server(&setup.config, name.as_ref()),
        line => Some(proxy::wrapped_server(&setup.config, name.as_ref(), line)),
    };
    let is_wanted = |server: &&ServerConfig| name.as_ref().is_none_or(|name| *name == server.name);
    let launches: Vec<_> = match given {
        Some(server) => vec![Launch::wrapped(&server, &[], &setup)],
        None => configured.iter().filter(is_wanted).map(|it| Launch::configured(it, &setup)).collect(),
    };
    match name {
        _ if !launches.is_empty() => {
            let graded = |launch: &Launch| Ok(graded(&setup, &launch.config, &list(launch)?));
            let tools = launches.iter().map(graded).collect::<Result<Vec<_>, CommandError>>()?;
            args.finish(ui, &setup, None, tools.into_iter().flatten().collect())
        }
        Some(name) => args.grade_named(ui, &name, &setup),
        None => match ungraded_servers(&App::ALL, &setup).as_slice() {
            [] => Err(CommandError::new(
                Exit::NotFound,
                "the config has no server, and none of yours lacks grades",
            )
            .hint("name one, or give its command line, as in `lodestar policy grade -- COMMAND`")),
            [only] => args.grade_named(ui, only, &setup),
            names if args.format.json => Err(CommandError::new(Exit::Usage, "`--json` takes one server")
                .hint(format_args!("name one of {}", quoted(names)))),
            names if args.grade_each(ui, names) => Ok(()),
            _ => Err(CommandError::quiet(Exit::Failed)),
        },
    }
}

/// For `init`, at a terminal: offers to grade the user's own servers that have no grades.
pub fn offer_grades(ui: &mut Ui, apps: &[App], signer: &SignerArgs) -> Result<(), CommandError> {
    let Ok(setup) = Setup::load(None) else { return Ok(()) };
    let names = ungraded_servers(apps, &setup);
    let question =
        format!("No grades ship for {}. Ask them for their tools, to grade those now?", quoted(&names));
    if !names.is_empty() && ui.confirm(&question)? {
        let signer = SignerArgs { approver: signer.approver.clone(), key: signer.key.clone() };
        Args { signer, ..Args::default() }.grade_each(ui, &names);
    }
    Ok(())
}

impl Args {
    /// Goes on past a server that fails. Returns whether none did.
    fn grade_each(&self, ui: &mut Ui, names: &[ServerName]) -> bool {
        let mut is_well = true;
        for name in names {
            if let Err(error) = self.config.draft(None).and_then(|setup| self.grade_named(ui, name, &setup)) {
                ui.warn(format_args!("`{name}` was not graded: {error}"));
                is_well = false;
            }
        }
        is_well
    }

    /// For a server that the config does not list.
    fn grade_named(&self, ui: &mut Ui, name: &ServerName, setup: &Setup) -> Result<(), CommandError> {
        let all = known_servers(&App::ALL, setup);
        let known = find(name, &all);
        let named = known.and_then(|it| it.config.clone()).filter(|_| self.config.config.is_none());
        let own = named.map(|path| ConfigArg { config: Some(path) }.draft(None)).transpose()?;
        // The grades of a server that serves every folder belong in the config that does.
        let is_users = own.is_none() && self.config.config.is_none() && known.is_none_or(|it| it.is_users);
        let setup = own.as_ref().unwrap_or(setup);
        let server = known.map_or_else(|| unlisted(name), |it| it.server.clone());
        let listed = match known {
            Some(known) => {
                self.confirm_start(ui, known)?;
                list(&Launch::wrapped(&proxy::with_variables(server.clone()), &known.variables, setup))
            }
            None => Err(not_found(name, &all)),
        };
        let listed = match listed {
            Ok(listed) => listed,
            Err(error) => {
                let seen = seen::tools(&server.name, setup)?;
                if seen.is_empty() {
                    return Err(error);
                }
                if known.is_some() {
                    ui.warn(&error);
                }
                ui.note(
                    "Its list cannot be had, so these are the tools that agents have seen. It may have more.",
                );
                seen
            }
        };
        let users = Some(setup.home.config()).filter(|path| is_users && path.exists());
        self.finish(ui, setup, users, graded(setup, &server, &listed))
    }

    /// A cloned repository could name any program or address, and have it sent any variable.
    fn confirm_start(&self, ui: &mut Ui, known: &KnownServer) -> Result<(), CommandError> {
        if known.is_users || self.yes {
            return Ok(());
        }
        let ServerConfig { name, command, args, url, headers, env, .. } = &known.server;
        let settings = env.iter().chain(headers).map(|(key, value)| format!("{key}={value}"));
        let line: Vec<_> =
            settings.chain([url.as_ref().unwrap_or(command).clone()]).chain(args.clone()).collect();
        let (line, source) = (line.join(" "), known.source.display());
        ui.note(format_args!(
            "{source} has `{name}` as: {}",
            text::one_line(&Scanner::shipped().redact_text(&line))
        ));
        match ui.can_prompt() && ui.confirm("It is not from your own settings. Start or contact it?")? {
            true => Ok(()),
            false => Err(CommandError::new(Exit::Usage, format_args!("`{name}` was not started"))
                .hint("it is not from your own settings; if you trust it, add `--yes`")),
        }
    }

    /// `path` is the config to write to, if not the nearest.
    fn finish(
        &self,
        ui: &mut Ui,
        setup: &Setup,
        path: Option<PathBuf>,
        mut tools: Vec<Graded>,
    ) -> Result<(), CommandError> {
        ui.show(self.format, tools.as_slice(), render)?;
        tools.retain(|tool| tool.proposed);
        let is_offered = ui.can_prompt() && !self.yes && !self.format.json;
        if tools.is_empty() {
            ui.note("Every tool has a grade.");
        } else if self.write || is_offered {
            let kept = if self.yes { tools } else { keep::chosen(ui, tools)? };
            let path = path.or_else(|| setup.config_path().map(PathBuf::from));
            let path = path.unwrap_or_else(|| setup.places.project.join(CONFIG_FILE));
            match kept.as_slice() {
                [] if self.write => return Err(CommandError::failed("no proposal was kept")),
                [] => ui.note("No proposal was kept."),
                kept => keep::write(ui, (setup, &path), &self.signer, kept)?,
            }
        } else {
            let proposals = text::count(tools.len(), "proposal");
            ui.note(format_args!("{proposals} not in force; `--write` adds them to the config."));
        }
        Ok(())
    }
}

/// By its whole name or, for a plugin's, by its own part of that if no other has it.
fn find<'a>(name: &ServerName, all: &'a [KnownServer]) -> Option<&'a KnownServer> {
    let ending = format!("_{name}");
    let is_plugins = |own: &str| own.starts_with("plugin_") && own.ends_with(&ending);
    let mut of_plugins = all.iter().filter(|it| is_plugins(it.server.name.as_str()));
    let by_part =
        || of_plugins.next().filter(|first| of_plugins.all(|it| it.server.name == first.server.name));
    all.iter().find(|it| it.server.name == *name).or_else(by_part)
}

/// A server in no settings, which may be a connector or a client's own.
fn unlisted(name: &ServerName) -> ServerConfig {
    let connector =
        name.as_str().strip_prefix(ServerName::lossy(CONNECTOR).as_str()).and_then(Set::for_connector);
    let mut clients = App::ALL.into_iter().filter_map(App::client).map(Client::name);
    let set = connector.or_else(|| clients.find_map(|client| Set::for_client(client, name.as_str())));
    ServerConfig { grades: set.map(|set| set.name.to_owned()), ..ServerConfig::named(name.clone()) }
}

fn not_found(name: &ServerName, all: &[KnownServer]) -> CommandError {
    let message =
        format_args!("no config, client or plugin has a server named `{name}`, and no agent has seen one");
    let error = CommandError::new(Exit::NotFound, message);
    match text::closest(name.as_str(), all.iter().map(|it| it.server.name.as_str())) {
        Some(known) => error.hint(format_args!("did you mean `{known}`?")),
        None => error.hint("give its command line, as in `lodestar policy grade -- COMMAND`, or its `--url`"),
    }
}

fn quoted(names: &[ServerName]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn list(launch: &Launch) -> Result<Listed, CommandError> {
    let doing = format!("Asking {} for its tools", launch.config.name);
    progress::during(&doing, || proxy::list_tools(launch)).map_err(CommandError::failed)
}

fn graded(setup: &Setup, server: &ServerConfig, listed: &Listed) -> Vec<Graded> {
    let mut config = setup.config.clone();
    config.downstream_servers = vec![server.clone()];
    let known = Grades::new(&config);
    let line = [std::slice::from_ref(&server.command), &server.args].concat();
    let recognised = server.url.as_deref().map_or_else(|| Set::for_command(&line), Set::for_url);
    let names: Vec<_> = listed.iter().map(|(name, _)| name.as_str()).collect();
    let set = recognised.or_else(|| Set::resembled(&names));
    let grade = |(name, (guess, grounds)): (&&str, (Grade, &str))| {
        let tool = ToolName::mcp(&server.name, name);
        let of_set = set.and_then(|set| Some((set.name, set.highest_grade(name)?)));
        let (grade, proposed, grounds) = match (known.written(&tool), known.of(&tool), of_set) {
            (Some(grade), ..) => (grade.clone(), false, "in the config".to_owned()),
            (None, Some(grade), _) => (grade.clone(), false, "shipped".to_owned()),
            (None, None, Some((set, grade))) => {
                (grade.clone(), true, format!("as in the shipped set `{set}`"))
            }
            (None, None, None) => (guess, true, grounds.to_owned()),
        };
        Graded { tool, grade, proposed, grounds }
    };
    // A key with `*` is a glob, so a tool with such a name could lend its grade to the others.
    let is_safe = |graded: &Graded| !(graded.proposed && graded.tool.as_str().contains('*'));
    names.iter().zip(grades::propose(listed)).map(grade).filter(is_safe).collect()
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
