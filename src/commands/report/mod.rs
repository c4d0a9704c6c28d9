pub(super) mod terminal;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::log::summary::summary;
use super::logs::LogArgs;
use super::{CommandError, Exit, Ui, progress, when, words};
use crate::core::home::Home;
use crate::core::log::{Place, Reader};
use crate::core::model::{Sensitivity, Time};
use crate::report::outline::{self, Block, Cell};
use crate::report::period::Period;
use crate::report::{Detail, Report, WITHHELD, html, markdown};

/// Tell what an agent did and why, and whether its log is intact
#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or a unique prefix of it [default: the latest]
    session: Option<String>,
    /// Sum up every session active since then: `7d`, `12h`, or a date and time in UTC
    #[arg(long, value_name = "WHEN", value_parser = when::moment, conflicts_with_all = ["session", "raw_events"])]
    since: Option<Time>,
    /// Withhold the content of a session more sensitive than this
    #[arg(long, value_name = "LEVEL", value_parser = words::sensitivity(), default_value = "secret")]
    sensitivity_ceiling: Sensitivity,
    /// How to write it [default: text on a terminal, and otherwise Markdown or what the name given to --out says]
    #[arg(short, long, conflicts_with = "json")]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long)]
    json: bool,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// List every call, belief and diff, and cut nothing short
    #[arg(long)]
    all: bool,
    /// End with the first N records of the log
    #[arg(long, value_name = "N")]
    raw_events: Option<usize>,
    /// Exit 1 if any of the three opening checks fails or is unknown
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    logs: LogArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "htm")]
    Html,
    Json,
}

impl Args {
    fn detail(&self, format: Format) -> Detail {
        match format {
            _ if self.all => Detail::ALL,
            Format::Html => Detail::PAGE,
            Format::Text | Format::Markdown | Format::Json => Detail::BRIEF,
        }
    }

    fn format(&self, ui: &Ui) -> Format {
        let by_name = |path: &Path| clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok();
        let default = if self.out.is_none() && ui.is_terminal() { Format::Text } else { Format::Markdown };
        (self.json.then_some(Format::Json))
            .or(self.format)
            .or_else(|| by_name(self.out.as_ref()?))
            .unwrap_or(default)
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let (home, format) = (Home::from_env()?, args.format(ui));
    let (detail, ceiling) = (args.detail(format), args.sensitivity_ceiling);
    let (written, is_sound) = if let Some(since) = args.since {
        let logs = args.logs.nearby_since(&home, since)?;
        let period =
            progress::during("Reading the logs", || Period::read(&logs, &home, since, detail, ceiling))?;
        (write(ui, args, &period, outline::period(&period), || html::period(&period)), period.sound)
    } else {
        let place = args.logs.session_or_missing(&home, args.session.as_deref())?;
        let mut report = progress::during("Reading the log", || Report::read(&place, &home, detail))?;
        if format == Format::Html && report.calls.timeline.omitted() > 0 {
            let (total, kept) = (report.calls.total, 2 * detail.calls);
            ui.warn(format_args!("the page has the first and last {} of {total} calls; with more than {kept} a browser is slow, but `--all` puts them in", detail.calls));
        }
        let update = || report.update_beliefs(&place, &home, args.logs.store(&home, &place), args.all);
        if let Err(error) = progress::during("Indexing beliefs", update) {
            ui.warn(format_args!("beliefs are shown as they were adopted, because {error}"));
        }
        report.limit_to(ceiling, &place, &home);
        let raw = args.raw_events.map(|wanted| raw_events(&place, wanted, report.withheld_above.is_some()));
        let raw = raw.transpose()?.unwrap_or_default();
        let blocks = outline::outline(&report).into_iter().chain(raw.clone()).collect();
        (write(ui, args, &report, blocks, || html::report(&report, &raw)), report.sound)
    };
    if args.check && !is_sound { Err(CommandError::quiet(Exit::Failed)) } else { written }
}

fn write(
    ui: &mut Ui,
    args: &Args,
    data: &impl Serialize,
    blocks: Vec<Block>,
    page: impl FnOnce() -> String,
) -> Result<(), CommandError> {
    let format = args.format(ui);
    ui.deliver(args.out.as_deref(), |out| {
        Ok(match format {
            Format::Text => terminal::render(out, &blocks),
            Format::Markdown => out.line(markdown::render(&blocks).trim_end()),
            Format::Html => out.line(page()),
            Format::Json => out.json(data),
        }?)
    })
}

fn raw_events(place: &Place, wanted: usize, is_withheld: bool) -> Result<Vec<Block>, CommandError> {
    let mut reader = Reader::open(place)?;
    // The report has already said where a damaged log stops.
    let records = std::iter::from_fn(|| reader.read().ok().flatten()).take(wanted);
    let rows = records.map(|record| {
        let cells = [
            record.seq.to_string(),
            record.event.name().to_owned(),
            record.actor.to_string(),
            if is_withheld { WITHHELD.to_owned() } else { summary(&record.event) },
        ];
        cells.map(Cell::Code).to_vec()
    });
    Ok(vec![
        Block::Heading("Event log"),
        Block::Table { header: vec!["Seq", "Type", "Actor", "Record"], rows: rows.collect() },
    ])
}
