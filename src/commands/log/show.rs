use std::io::Write as _;

use owo_colors::Style;

use super::summary::summary;
use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::{ContentReader, Reader};
use crate::core::text;

/// Print a session's records, one a line
#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or a unique prefix of it. By default, the latest
    session: Option<String>,
    /// Print each record's arguments or result in full beneath it
    #[arg(long, conflicts_with = "json")]
    content: bool,
    #[command(flatten)]
    logs: LogArgs,
    /// Print the records as a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let place = args.logs.session(&Home::from_env()?, args.session.as_deref())?;
    let mut reader = Reader::open(&place)?;
    if args.json {
        return as_json(ui, &mut reader);
    }
    let mut contents = ContentReader::new(&place);
    while let Some(record) = reader.read()? {
        let when = ui.paint(format_args!("{:>5} {}", record.seq, record.time), Style::new().dimmed());
        ui.line(format_args!(
            "{when} {:<21} {}",
            record.event.name(),
            text::one_line(&summary(&record.event))
        ))?;
        if let Some(content) = record.event.content().filter(|_| args.content) {
            ui.fields([("content", contents.json(content)?.node().pretty())])?;
        }
    }
    Ok(())
}

/// The array is closed even if a damaged line ends it early.
fn as_json(ui: &mut Ui, reader: &mut Reader) -> Result<(), CommandError> {
    let mut separator = "\n";
    ui.out().write_all(b"[")?;
    let ended = loop {
        match reader.read() {
            Ok(Some(_)) => {
                let line = String::from_utf8_lossy(reader.line().trim_ascii_end());
                write!(ui.out(), "{separator}{}", text::json(&line))?;
                separator = ",\n";
            }
            ended => break ended,
        }
    };
    ui.line("\n]")?;
    Ok(ended.map(drop)?)
}
