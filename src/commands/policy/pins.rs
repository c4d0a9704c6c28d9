use std::io;

use serde::Serialize;
use serde_json::Value;

use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::firewall::pins::{self, Change, Entry, Pin};
use crate::core::home::Home;
use crate::core::model::{Digest, ProjectId};
use crate::core::util::json::Json;
use crate::core::util::text::{count, one_line};

/// Show the tools whose definitions changed since they were pinned, and accept the changes
///
/// A changed tool is kept from the agent until it is accepted; a running proxy then offers it
/// again. Once an approver is pinned, accepting needs their key. Exits 1 while a change waits.
#[derive(clap::Args)]
pub struct Args {
    /// Only these servers or tools, such as `git` or `mcp.git.push`
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only this project
    #[arg(short, long, value_name = "ID")]
    project: Option<ProjectId>,
    /// Accept the changes shown, without asking
    #[arg(long)]
    accept: bool,
    /// List every pin
    #[arg(long, conflicts_with = "accept")]
    list: bool,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    signer: SignerArgs,
}

#[derive(Serialize)]
struct Row<'a> {
    project: &'a ProjectId,
    name: String,
    digest: Digest,
    signs: &'a [String],
    resembles: Option<&'a str>,
    pinned: &'a Json,
    /// The definition that is not the pinned one.
    offered: Option<&'a Json>,
}

struct Found {
    entry: Entry,
    pin: Pin,
    change: Option<Change>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let found = find(&home, args)?;
    let rows: Vec<_> =
        found.iter().map(Found::row).filter(|row| args.list || row.offered.is_some()).collect();
    if args.list {
        return Ok(ui.show(args.format, &rows, |ui, rows| list(ui, rows))?);
    }
    ui.show(args.format, &rows, |ui, rows| show_changes(ui, rows, found.len()))?;
    if rows.is_empty() {
        return Ok(());
    }
    let changes = count(rows.len(), "change");
    if !(args.accept || !args.format.json && ui.can_prompt() && ui.confirm(&format!("Accept {changes}?"))?) {
        return Err(CommandError::failed(format_args!("{changes} not accepted")).hint(
            "accept with `lodestar policy pins --accept`, naming a server or a tool to accept only that",
        ));
    }
    for Found { entry, change, .. } in &found {
        let Some(change) = change else { continue };
        let approvers = change.approvers.or_of_user(&home)?;
        entry.accept(change, args.signer.consent(&home, &approvers, pins::ACT, change.digest())?)?;
    }
    ui.note(format_args!("Accepted {changes}."));
    Ok(())
}

fn find(home: &Home, args: &Args) -> Result<Vec<Found>, CommandError> {
    let is_named = |pin: &Pin, name: &String| {
        let subject = &pin.subject;
        *name == subject.server || Some(name) == subject.tool.as_ref() || *name == subject.to_string()
    };
    let mut found = Vec::new();
    for entry in Entry::all(home)? {
        let Some(pin) = entry.pin()? else { continue };
        let in_project = args.project.as_ref().is_none_or(|project| *project == pin.project);
        if in_project && (args.names.is_empty() || args.names.iter().any(|name| is_named(&pin, name))) {
            found.push(Found { change: entry.waiting(home)?, entry, pin });
        }
    }
    if let Some(name) = args.names.iter().find(|name| !found.iter().any(|one| is_named(&one.pin, name))) {
        return Err(CommandError::new(Exit::NotFound, format_args!("nothing named `{name}` is pinned"))
            .hint("see what is with `lodestar policy pins --list`"));
    }
    found.sort_by_cached_key(|one| (one.pin.project.to_string(), one.pin.subject.to_string()));
    Ok(found)
}

impl Found {
    fn row(&self) -> Row<'_> {
        let offered = self.change.as_ref().map(|change| &change.offered);
        Row {
            project: &self.pin.project,
            name: self.pin.subject.to_string(),
            digest: self.pin.definition.digest,
            signs: &offered.unwrap_or(&self.pin.definition).signs,
            resembles: self.pin.resembles.as_deref(),
            pinned: &self.pin.definition.shown,
            offered: offered.map(|offered| &offered.shown),
        }
    }
}

fn list(ui: &mut Ui, rows: &[Row]) -> io::Result<()> {
    let cells = |row: &Row| {
        let state = if row.offered.is_some() { "changed" } else { "pinned" };
        let resembles = row.resembles.map(|other| format!("resembles {other}"));
        let flags: Vec<_> = row.signs.iter().cloned().chain(resembles).collect();
        [row.project.to_string(), row.name.clone(), row.digest.short(), state.to_owned(), flags.join(", ")]
    };
    ui.table(["Project", "Name", "Digest", "State", "Flags"], rows.iter().map(cells))
}

fn show_changes(ui: &mut Ui, rows: &[Row], pins: usize) -> io::Result<()> {
    for row in rows {
        let name = format!("{} in {}", row.name, row.project);
        ui.diff(&name, &readable(row.pinned), &row.offered.map(readable).unwrap_or_default())?;
        if !row.signs.is_empty() {
            ui.warn(format_args!(
                "{} shows signs of injection: {}",
                one_line(&row.name),
                row.signs.join(", ")
            ));
        }
    }
    if rows.is_empty() { ui.line(format_args!("No change waits ({}).", count(pins, "pin"))) } else { Ok(()) }
}

/// Instructions as their lines, and a definition with its keys in order, so that only real changes show.
fn readable(definition: &Json) -> String {
    let sorted = || {
        // `Value` would round a long number, and so could hide a change.
        let text = format!("{:#}", serde_json::from_str::<Value>(definition.raw()).ok()?);
        Json::parse(text.as_str())
            .ok()
            .filter(|same| same.node().digest() == definition.node().digest())
            .map(|_| text)
    };
    let text = definition.node().text().map(String::from).or_else(sorted);
    text.unwrap_or_else(|| definition.node().pretty()) + "\n"
}
