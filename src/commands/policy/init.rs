use std::path::{Path, PathBuf};

use serde_json::json;

use super::source::ConfigArg;
use super::{edit, replay};
use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui};
use crate::core::config::{CONFIG_FILE, Config, Project};
use crate::core::document::{Document, DocumentError};
use crate::core::files;
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::core::policy::{Draft, PolicyDocument, STARTER};
use crate::core::{self, paths, text};

const POLICY_FILE: &str = "policy.yaml";
const SCHEMA_FILE: &str = "policy.schema.json";

/// Write a short, commented starting policy, and point the project's config at it
#[derive(clap::Args)]
pub struct Args {
    /// Draft the narrowest policy that allows what ran in these sessions; with none named, in all the project's
    #[arg(long, value_name = "SESSION", num_args = 0..)]
    from_log: Option<Vec<String>>,
    /// Write only the policy, to this YAML file; `-` prints it
    #[arg(long, value_name = "FILE")]
    path: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    logs: LogArgs,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let project = Project::here(&home)?;
    let text =
        args.from_log.as_ref().map_or_else(|| Ok(STARTER.to_owned()), |sessions| args.draft(sessions))?;
    match &args.path {
        Some(path) if path == Path::new("-") => Ok(ui.line(text.trim_end())?),
        Some(path) => args.write(ui, Document { path: paths::normal(&project.cwd.join(path)), text }),
        None => {
            let named = args.config.config.as_ref().map(|path| paths::normal(&project.cwd.join(path)));
            let config = named.unwrap_or_else(|| project.root.join(CONFIG_FILE));
            let pointed = pointing_at_policy(&config)?;
            let text = format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{text}");
            args.write(ui, Document { path: config.with_file_name(POLICY_FILE), text })?;
            files::write_json(&config.with_file_name(SCHEMA_FILE), &schemars::schema_for!(PolicyDocument))?;
            if let Some(pointed) = pointed {
                edit::save(&pointed)?;
                ui.line(format_args!("{} now names it.", config.display()))?;
            }
            let flag = args
                .config
                .config
                .as_ref()
                .map(|path| format!(" --config {}", path.display()))
                .unwrap_or_default();
            Ok(ui.line(format_args!("Read it, then put it in force with `lodestar policy trust{flag}`."))?)
        }
    }
}

impl Args {
    fn draft(&self, sessions: &[String]) -> Result<String, CommandError> {
        let setup = self.config.draft(None)?;
        let (mut book, mut draft) = (Rulebook::new(&setup)?, Draft::new(setup.places.clone()));
        let places = replay::chosen(&self.logs, &setup.home, sessions, true)?;
        places.iter().try_for_each(|place| core::replay::learn(&mut book, place, &mut draft))?;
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

    fn write(&self, ui: &mut Ui, policy: Document) -> Result<(), CommandError> {
        let path = policy.path.display();
        if !policy.is_yaml() {
            return Err(CommandError::failed(format_args!(
                "the policy is YAML, so {path} must end in .yaml"
            )));
        }
        if policy.path.exists() && !self.force {
            return Err(CommandError::failed(format_args!("{path} exists"))
                .hint("`--force` replaces it, and `--path FILE` writes elsewhere"));
        }
        edit::save(&policy)?;
        Ok(ui.line(format_args!("Wrote {path}."))?)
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
            .hint("`--path FILE` writes a policy and leaves the config alone"))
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
