//! `work verify-receipt` and `work key`.

use std::path::PathBuf;

use super::authorize::{Answer, checked};
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::approval::signing::PublicKey;
use crate::core::home::Home;
use crate::core::log::task::{Action, Receipt};
use crate::core::model::Time;
use crate::core::util::document::Document;
use crate::work::{Controller, WorkError, receipt};

/// Check a receipt with nothing but a key; exit 4 if it is not good
#[derive(clap::Args)]
pub struct Args {
    /// What `work authorize` printed
    file: PathBuf,
    /// What `work key` printed on the machine that issued it [default: this machine's key]
    #[arg(long, value_name = "FILE")]
    public_key: Option<PathBuf>,
    /// Insist that it is for this action
    #[arg(long = "action", value_name = "ACTION")]
    wanted: Option<Action>,
    /// Also check the task's present state, and use the receipt up. This needs the task's log
    #[arg(long)]
    spend: bool,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn verify(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let key = match &args.public_key {
        Some(path) => PublicKey::try_from(Document::read(path)?.text)?,
        None => receipt::key(home)?,
    };
    let good = receipt::read(&Document::read(&args.file)?)
        .and_then(|signed| receipt::check(&signed, &key, args.wanted.as_ref(), Time::now()).map(|()| signed));
    let signed = checked(ui, args.format, good.map_err(WorkError::from))?;
    if args.spend {
        let tracked = super::find(home, &args.logs, Some(signed.body.binding.task.as_str()))?;
        checked(
            ui,
            args.format,
            tracked.and_then(|tracked| Controller::take(home, tracked, &mut |_| {})?.spend(&signed)),
        )?;
    }
    let Receipt { id, action, binding, expires, .. } = &signed.body;
    Ok(ui.show(args.format, &Answer::verified(&signed.body), |ui, _| {
        ui.line(format_args!("VERIFIED: receipt for {action} of {}", binding.task))?;
        ui.fields([
            ("id", id.clone()),
            ("commit", binding.commit.to_string()),
            ("target", format!("{} at {}", binding.target.branch, binding.target_head)),
            ("expires", if args.spend { "it is now spent".to_owned() } else { expires.to_string() }),
        ])
    })?)
}

pub fn key(ui: &mut Ui, home: &Home, format: JsonFlag) -> Result<(), CommandError> {
    let key = receipt::key(home)?;
    Ok(ui
        .show(format, &serde_json::json!({"public_key": key}), |ui, _| ui.line(key.to_string().trim_end()))?)
}
