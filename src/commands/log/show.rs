use std::collections::HashSet;
use std::io::Write as _;
use std::time::Duration;

use owo_colors::Style;

use super::summary::summary;
use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui, when};
use crate::core::home::Home;
use crate::core::log::{ContentReader, Event, Reader, Record};
use crate::core::model::{ActionId, Effect, RequestId, Time};
use crate::core::util::text;
use crate::report::Filter;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

/// Print a session's records, one a line
#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or a unique prefix of it [default: the latest]
    session: Option<String>,
    /// Only calls that the gate judged so, with their approvals and outcomes
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    verdict: Vec<Verdict>,
    /// Only calls to this tool, by its whole or bare name; `*` is a wildcard
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Only calls with this in their tool, arguments, rules or reasons, in any letter case
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Only records from then on: `30m`, `7d`, or a date and time in UTC
    #[arg(long, value_name = "WHEN", value_parser = when::moment)]
    since: Option<Time>,
    /// Only records up to then
    #[arg(long, value_name = "WHEN", value_parser = when::moment, conflicts_with = "follow")]
    until: Option<Time>,
    /// Go on printing records as they are written
    #[arg(short, long)]
    follow: bool,
    /// Print each record's arguments or result in full beneath it
    #[arg(long, conflicts_with = "json")]
    content: bool,
    #[command(flatten)]
    logs: LogArgs,
    /// Print the records as a JSON array or, with --follow, one object a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verdict {
    #[value(alias = "allowed")]
    Allow,
    #[value(alias = "held")]
    Hold,
    #[value(alias = "denied")]
    Deny,
}

impl From<Verdict> for Effect {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allow => Self::Allow,
            Verdict::Hold => Self::Hold,
            Verdict::Deny => Self::Deny,
        }
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let place = args.logs.session_anywhere(&Home::from_env()?, args.session.as_deref())?;
    let mut filter =
        Filter::containing(args.grep.as_deref().unwrap_or_default()).map_err(CommandError::failed)?;
    filter.verdicts = args.verdict.iter().copied().map(Effect::from).collect();
    filter.tools.clone_from(&args.tool);
    let mut showing = Showing {
        args,
        filter,
        reader: Reader::open(&place)?,
        contents: ContentReader::new(&place),
        actions: HashSet::new(),
        requests: HashSet::new(),
    };
    if args.json && !args.follow {
        return showing.as_array(ui);
    }
    loop {
        while let Some(record) = showing.next()? {
            showing.print(ui, &record)?;
        }
        if !args.follow {
            return Ok(());
        }
        ui.flush()?;
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}

struct Showing<'a> {
    args: &'a Args,
    filter: Filter,
    reader: Reader,
    contents: ContentReader,
    /// Picked calls that have not ended, and their requests.
    actions: HashSet<ActionId>,
    requests: HashSet<RequestId>,
}

impl Showing<'_> {
    fn next(&mut self) -> Result<Option<Record>, CommandError> {
        while let Some(record) = self.reader.read()? {
            let is_picked = self.filter.is_empty() || self.is_of_a_picked_call(&record);
            let Args { since, until, .. } = *self.args;
            if is_picked && since <= Some(record.time) && until.is_none_or(|until| record.time <= until) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn is_of_a_picked_call(&mut self, record: &Record) -> bool {
        let (action, request) = match &record.event {
            Event::Decided(call) | Event::Joined(call) => (Some(&call.action), None),
            Event::Unpermitted(call) => (Some(&call.action), None),
            Event::Requested(asked) => (Some(&asked.action), Some(&asked.request)),
            Event::Released(released) => (Some(&released.action), Some(&released.request)),
            Event::Refused(refusal) => (refusal.action.as_ref(), refusal.request.as_ref()),
            Event::Granted(answer) | Event::Denied(answer) => (None, Some(&answer.body.subject.request)),
            Event::Rejected(rejected) => (None, rejected.request.as_ref()),
            Event::Completed(completed) => return self.actions.remove(&completed.action),
            _ => return false,
        };
        let is_picked = action.is_some_and(|action| self.actions.contains(action))
            || request.is_some_and(|request| self.requests.contains(request))
            || self.filter.picks(record, &mut self.contents);
        if is_picked {
            self.actions.extend(action.cloned());
            self.requests.extend(request.cloned());
        }
        is_picked
    }

    fn print(&mut self, ui: &mut Ui, record: &Record) -> Result<(), CommandError> {
        if self.args.json {
            return Ok(ui.line(self.line())?);
        }
        let when = ui.paint(format_args!("{:>5} {}", record.seq, record.time), Style::new().dimmed());
        let style = match &record.event {
            Event::Decided(call) if call.verdict == Effect::Deny => Style::new().red(),
            Event::Decided(call) if call.verdict == Effect::Hold => Style::new().yellow(),
            _ => Style::new(),
        };
        let name = ui.paint(format_args!("{:<21}", record.event.name()), style);
        ui.line(format_args!("{when} {name} {}", text::one_line(&summary(&record.event))))?;
        if let Some(content) = record.event.content().filter(|_| self.args.content) {
            ui.fields([("content", self.contents.json(content)?.node().pretty())])?;
        }
        Ok(())
    }

    /// The array is closed even if a damaged line ends it early.
    fn as_array(&mut self, ui: &mut Ui) -> Result<(), CommandError> {
        let mut separator = "\n";
        ui.out().write_all(b"[")?;
        let ended = loop {
            match self.next() {
                Ok(Some(_)) => write!(ui.out(), "{separator}{}", self.line())?,
                ended => break ended,
            }
            separator = ",\n";
        };
        ui.line("\n]")?;
        ended.map(drop)
    }

    /// The record last read, as it is stored.
    fn line(&self) -> String {
        text::json(&String::from_utf8_lossy(self.reader.line().trim_ascii_end())).into_owned()
    }
}
