pub(super) mod terminal;

use std::path::{Path, PathBuf};

use super::log::summary::summary;
use super::logs::LogArgs;
use super::{CommandError, Exit, Ui};
use crate::core::files::At as _;
use crate::core::home::Home;
use crate::core::log::{Place, Reader};
use crate::report::outline::{Block, Cell, outline};
use crate::report::{ROWS_AT_EACH_END, Report, markdown};

/// Tell what an agent did and why, and whether its log is intact
#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or a unique prefix of it. By default, the latest
    session: Option<String>,
    /// By default, text on a terminal, and otherwise Markdown or what the name given to --out says
    #[arg(short, long, conflicts_with = "json")]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long)]
    json: bool,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// List every call and belief, however many
    #[arg(long)]
    all: bool,
    /// End with the first N records of the log
    #[arg(long, value_name = "N")]
    raw_events: Option<usize>,
    /// Exit 1 unless all three opening answers are the good ones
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
    Json,
}

impl Args {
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
    let home = Home::from_env()?;
    let place = args.logs.session(&home, args.session.as_deref())?;
    let report = Report::read(&place, &home, if args.all { usize::MAX } else { ROWS_AT_EACH_END })?;
    let format = args.format(ui);
    let written = match &args.out {
        Some(path) => {
            let file =
                crate::core::files::private().write(true).truncate(true).open(path).at("write", path)?;
            write(&mut Ui::to_file(file), format, &report, &place, args)
                .inspect(|()| ui.note(format_args!("Wrote {}", path.display())))
        }
        None => write(ui, format, &report, &place, args),
    };
    if args.check && !report.sound { Err(CommandError::quiet(Exit::Failed)) } else { written }
}

fn write(
    ui: &mut Ui,
    format: Format,
    report: &Report,
    place: &Place,
    args: &Args,
) -> Result<(), CommandError> {
    let mut blocks = outline(report);
    if let Some(wanted) = args.raw_events {
        blocks.extend(raw_events(place, wanted)?);
    }
    match format {
        Format::Text => terminal::render(ui, &blocks)?,
        Format::Markdown => ui.line(markdown::render(&blocks).trim_end())?,
        Format::Json => ui.json(report)?,
    }
    Ok(ui.flush()?)
}

fn raw_events(place: &Place, wanted: usize) -> Result<[Block; 2], CommandError> {
    let mut reader = Reader::open(place)?;
    // The report has already said where a damaged log stops.
    let records = std::iter::from_fn(|| reader.read().ok().flatten()).take(wanted);
    let rows = records.map(|record| {
        let cells = [
            record.seq.to_string(),
            record.event.name().to_owned(),
            record.actor.to_string(),
            summary(&record.event),
        ];
        cells.map(Cell::Code).to_vec()
    });
    Ok([
        Block::Heading("Event log"),
        Block::Table { header: vec!["Seq", "Type", "Actor", "Record"], rows: rows.collect() },
    ])
}
