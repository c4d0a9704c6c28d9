use std::path::{Path, PathBuf};

use serde_json::json;

use super::edit;
use super::source::ConfigArg;
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui, progress};
use crate::core::config::{CONFIG_FILE, Config, Project};
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::core::policy::{Draft, PolicyDocument, STARTER};
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::{files, paths, text};

const POLICY_FILE: &str = "policy.yaml";
const SCHEMA_FILE: &str = "policy.schema.json";

/// Write a short, commented starting policy, and point the project's config at it
#[derive(clap::Args)]
pub struct Args {
    /// Draft the narrowest policy that allows what ran in these sessions; with none named, in all the project's
    #[arg(long, value_name = "SESSION", num_args = 0..)]
    from_log: Option<Vec<String>>,
    /// Write only the policy, to this YAML file; `-` prints it
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let project = Project::here(&home)?;
    let text =
        args.from_log.as_ref().map_or_else(|| Ok(STARTER.to_owned()), |sessions| args.draft(sessions))?;
    let absolute = |path: &PathBuf| paths::normal(&project.cwd.join(path));
    match &args.out {
        Some(out) if out == Path::new("-") => {
            Ok(ui.done(args.format, json!({"text": text}), text.trim_end())?)
        }
        Some(out) => {
            let file = args.write(Document { path: absolute(out), text })?;
            Ok(ui.done(args.format, json!({"file": file}), format_args!("Wrote {file}."))?)
        }
        None => {
            let config = args.config.config.as_ref().map_or_else(|| project.root.join(CONFIG_FILE), absolute);
            args.install(ui, &config, &text)
        }
    }
}

impl Args {
    /// Writes the policy and its schema beside the config, and has the config name it.
    fn install(&self, ui: &mut Ui, config: &Path, text: &str) -> Result<(), CommandError> {
        let pointed = pointing_at_policy(config)?;
        let text = format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{text}");
        let file = self.write(Document { path: config.with_file_name(POLICY_FILE), text })?;
        files::write_json(&config.with_file_name(SCHEMA_FILE), &schemars::schema_for!(PolicyDocument))?;
        pointed.iter().try_for_each(edit::save)?;
        let config = config.display().to_string();
        let flag = self
            .config
            .config
            .as_ref()
            .map(|path| format!(" --config {}", path.display()))
            .unwrap_or_default();
        Ok(ui.show(self.format, &json!({"file": file, "config": config}), |ui, _| {
            ui.line(format_args!("Wrote {file}."))?;
            pointed.iter().try_for_each(|_| ui.line(format_args!("{config} now names it.")))?;
            ui.line(format_args!("Read it, then put it in force with `lodestar policy trust{flag}`."))
        })?)
    }

    fn draft(&self, sessions: &[String]) -> Result<String, CommandError> {
        let setup = self.config.draft(None)?;
        let (mut book, mut draft) = (Rulebook::new(&setup)?, Draft::new(setup.places.clone()));
        let places = self.logs.sessions(&setup.home, sessions, true)?;
        let learn = |place| crate::replay::learn(&mut book, place, &mut draft);
        progress::during("Reading the logs", || places.iter().try_for_each(learn))?;
        let (calls, sessions) = (text::count(draft.calls(), "call"), text::count(places.len(), "session"));
        if draft.calls() == 0 {
            return Err(CommandError::failed(format_args!("no call ran in {sessions}"))
                .hint("`lodestar log list` shows the others"));
        }
        let heading = format!(
            "# Drafted from the {calls} that ran in {sessions}. Anything else is denied or, at L4, held."
        );
        Ok(format!("{heading}\n{}", draft.to_yaml(setup.project_id().as_str())))
    }

    /// Returns the file's name.
    fn write(&self, policy: Document) -> Result<String, CommandError> {
        let path = policy.path.display();
        if !policy.is_yaml() {
            return Err(CommandError::failed(format_args!(
                "the policy is YAML, so {path} must end in .yaml"
            )));
        }
        if policy.path.exists() && !self.force {
            return Err(CommandError::failed(format_args!("{path} exists"))
                .hint("`--force` replaces it, and `--out FILE` writes elsewhere"));
        }
        edit::save(&policy)?;
        Ok(path.to_string())
    }
}

/// The config as it must be to name the new policy. None if it does already.
fn pointing_at_policy(path: &Path) -> Result<Option<Document>, CommandError> {
    let old = match Document::read(path) {
        Err(DocumentError::Missing(path)) => Document { path, text: "{}\n".to_owned() },
        read => read?,
    };
    let config = Config::parse(&old)?;
    let kept = |what: String| {
        Err(CommandError::failed(format_args!("{} {what}", path.display()))
            .hint("`--out FILE` writes a policy and leaves the config alone"))
    };
    match config.policy.and_then(|policy| policy.file) {
        _ if config.agent_wall.is_some() => {
            kept("is an Agent Wall file, which holds its own rules".to_owned())
        }
        Some(file) if file == Path::new(POLICY_FILE) => Ok(None),
        Some(file) => kept(format!("already has the policy {}", file.display())),
        None => {
            let entry = json!({"file": POLICY_FILE, "allow_unsigned": true});
            Ok(Some(Document { text: edit::set_top(&old.text, "policy", &entry), ..old }))
        }
    }
}
