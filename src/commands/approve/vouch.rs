//! `approve vouch` and `approve clear`.

use clap::builder::NonEmptyStringValueParser;

use crate::commands::logs::LogArgs;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::words::OneOf;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::approval::{Vouch, Vouched};
use crate::core::firewall::sentinels::Sentinel;
use crate::core::home::Home;
use crate::core::log::rules_of;
use crate::core::log::state::State;
use crate::core::log::{self, Place};
use crate::core::model::Time;
use crate::core::session;
use crate::core::util::{paths, text};

/// Vouch for a value or a source, for the rest of one session
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).multiple(true))]
pub struct VouchArgs {
    /// An address, a link or a name that calls may then have as a target
    #[arg(group = "subject", value_name = "VALUE", value_parser = NonEmptyStringValueParser::new())]
    values: Vec<String>,
    /// A tool, a file, a URL or an action, whose results then vouch for what they name
    #[arg(long, group = "subject", value_parser = NonEmptyStringValueParser::new())]
    source: Vec<String>,
    #[command(flatten)]
    common: Common,
}

/// Declare harmless what a sentinel has seen so far in one session
#[derive(clap::Args)]
pub struct ClearArgs {
    /// The sentinels to clear [default: all three]
    #[arg(value_name = "SENTINEL", value_parser = OneOf::new(Sentinel::ALL, Sentinel::word))]
    sentinels: Vec<Sentinel>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// The session's id, or a unique prefix of it [default: the latest]
    #[arg(long)]
    session: Option<String>,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn vouch(ui: &mut Ui, args: &VouchArgs) -> Result<(), CommandError> {
    // The agent may have named a file by a relative or an absolute path.
    let in_full = |source: &String| match std::path::absolute(source) {
        Ok(path) if path.is_file() => paths::real(&path).display().to_string(),
        _ => source.clone(),
    };
    let sources = args.source.iter().map(in_full).map(Vouched::Source);
    args.common.sign(ui, |_| Ok(args.values.iter().cloned().map(Vouched::Value).chain(sources).collect()))
}

pub fn clear(ui: &mut Ui, args: &ClearArgs) -> Result<(), CommandError> {
    let chosen = if args.sentinels.is_empty() { Sentinel::ALL.as_slice() } else { &args.sentinels };
    args.common.sign(ui, |place| {
        let before = log::fold::<State>(place)?.tally.records;
        Ok(chosen
            .iter()
            .map(|sentinel| Vouched::Cleared { sentinel: sentinel.to_string(), before })
            .collect())
    })
}

impl Common {
    fn sign(
        &self,
        ui: &mut Ui,
        subjects: impl FnOnce(&Place) -> Result<Vec<Vouched>, CommandError>,
    ) -> Result<(), CommandError> {
        let home = Home::from_env()?;
        let place = self.logs.session(&home, self.session.as_deref())?;
        let pinned = rules_of(&place).map(|rules| rules.approvers).unwrap_or_default().or_of_user(&home)?;
        let signer = self.signer.signer(&home, &pinned)?;
        let mut recorded = Vec::new();
        for subject in subjects(&place)? {
            let (project, session) = (place.project.clone(), place.session.clone());
            let signed = signer.sign(Vouch { project, session, subject, at: Time::now() })?;
            pinned.author_of(&signed).map_err(|why| {
                CommandError::new(
                    Exit::NotAuthorised,
                    format_args!("this needs a pinned approver's signature: {why}"),
                )
                .hint(format_args!("pinned for the session: {pinned}"))
            })?;
            recorded.push(signed.body.clone());
            session::record_vouch(&place, &home, signed)?;
        }
        Ok(ui.show(self.format, &recorded, |ui, recorded| {
            let line =
                |vouch: &Vouch| format!("{} {} in session {}.", signer.id, vouch.subject, vouch.session);
            recorded.iter().try_for_each(|vouch| ui.line(text::one_line(&line(vouch))))
        })?)
    }
}
