use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::delivery::Delivery;
use crate::commands::logs::LogArgs;
use crate::commands::progress::{self, Progress};
use crate::commands::{CommandError, Exit, Ui, when, words};
use crate::core::config::{self, ConfigError, ExportConfig, Setup};
use crate::core::home::Home;
use crate::core::log::{self, Place};
use crate::core::model::Sensitivity;
use crate::core::scan::is_credential_name;
use crate::core::util::files::At as _;
use crate::core::util::text;
use crate::export::{Body, Endpoint, Header, Lines, Options, Poster, Traces, Variables, Wanted};
use crate::proxy::remote::typed_header;

/// Print a session as OpenTelemetry traces or as NDJSON, or post it to a collector
///
/// Content above the sensitivity ceiling leaves only as a hash. Traces are posted as the standard
/// OTEL_EXPORTER_OTLP_* variables say.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("posting").args(["endpoint", "send"]).conflicts_with("out"))]
pub struct Args {
    /// The session's id, or a unique prefix of it [default: the latest]
    session: Option<String>,
    /// How to write it
    #[arg(short, long, default_value = "otlp")]
    format: Format,
    /// Post to this address instead of printing
    #[arg(short, long, value_name = "URL", value_parser = config::endpoint)]
    endpoint: Option<Url>,
    /// Post traces to the collector that the config or $OTEL_EXPORTER_OTLP_ENDPOINT names, or else to localhost:4318
    #[arg(long)]
    send: bool,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Give only hashes of content more sensitive than this [default: the config's, or else internal]
    #[arg(long, value_name = "LEVEL", value_parser = words::sensitivity())]
    sensitivity_ceiling: Option<Sensitivity>,
    /// Send this header
    #[arg(short = 'H', long, value_name = "NAME: VALUE", requires = "posting")]
    header: Vec<String>,
    /// Send a header whose value is a credential, taken from this environment variable
    #[arg(long, value_name = "NAME=VARIABLE", requires = "posting")]
    header_env: Vec<String>,
    /// How long to keep trying a receiver that is down or busy
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = when::seconds)]
    retry_for: Duration,
    /// The config whose `export` key applies [default: the project's own]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// After posting, print the totals as JSON. An export itself is always JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    logs: LogArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A span for each call, below one for the agent's run
    Otlp,
    /// Every record, with its content
    Ndjson,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let (home, config, variables) = (Home::from_env()?, args.config()?, Variables::from_env());
    let poster = args.endpoint(&config, &variables)?.map(Poster::new).transpose()?;
    let ceiling = args.sensitivity_ceiling.unwrap_or(config.sensitivity_ceiling);
    let options = (args.format == Format::Otlp).then(|| Options::new(ceiling, &variables));
    variables.take_warnings().iter().for_each(|warning| ui.warn(warning));
    let place = args.logs.session_anywhere(&home, args.session.as_deref())?;
    if let Some(fault) = progress::during("Verifying", || log::verify(&place, &home))?.faults.first() {
        return Err(CommandError::failed(format_args!("session {} is damaged: {fault}", place.session))
            .hint("nothing was exported; `lodestar log verify` tells more, and `lodestar log show` prints what is intact"));
    }
    if let Some(poster) = poster {
        let noun = if args.format == Format::Otlp { "span" } else { "record" };
        let mut delivery = Delivery::new(poster, args.retry_for, noun);
        batches(&place, ceiling, options.as_ref(), true, |body| delivery.send(ui, body))?;
        return delivery.finish(ui, args.json);
    }
    ui.deliver(args.out.as_deref(), |out| {
        batches(&place, ceiling, options.as_ref(), args.out.is_some() && !out.is_terminal(), |body| {
            print(out, body)
        })
    })
}

/// Records keep their bytes, by which they are verified, unless a terminal is to show them.
fn print(ui: &mut Ui, body: Body) -> Result<(), CommandError> {
    Ok(match body {
        Body::Traces(request) => {
            ui.line(text::json(&serde_json::to_string(request).map_err(CommandError::failed)?))
        }
        Body::Lines(lines) if ui.is_terminal() => ui.line(text::json(lines.trim_end())),
        Body::Lines(lines) => ui.line(lines.trim_end()),
    }?)
}

fn batches(
    place: &Place,
    ceiling: Sensitivity,
    for_traces: Option<&Options>,
    shows_progress: bool,
    mut take: impl FnMut(Body) -> Result<(), CommandError>,
) -> Result<(), CommandError> {
    let size = place.records().metadata().at("read", &place.records())?.len();
    let mut progress = shows_progress.then(|| Progress::new("Exporting"));
    let mut reach = |bytes| progress.iter_mut().for_each(|progress| progress.reach(bytes, size));
    if let Some(options) = for_traces {
        let mut traces = Traces::open(place, options)?;
        let home = Home::from_env()?;
        while let Some(request) = traces.next_batch(&home)? {
            take(Body::Traces(&request))?;
            reach(traces.tip().end);
        }
    } else {
        let mut lines = Lines::open(place, ceiling)?;
        while let Some(batch) = lines.next_batch()? {
            take(Body::Lines(&batch))?;
            reach(lines.tip().end);
        }
    }
    Ok(())
}

impl Args {
    /// A config that nobody has accepted names no collector, and does not keep a log from being printed.
    fn config(&self) -> Result<ExportConfig, CommandError> {
        match Setup::load(self.config.as_deref()) {
            Err(ConfigError::NotAccepted(_)) if !self.send => Ok(ExportConfig::default()),
            setup => Ok(setup?.config.export.unwrap_or_default()),
        }
    }

    fn endpoint(
        &self,
        config: &ExportConfig,
        variables: &Variables,
    ) -> Result<Option<Endpoint>, CommandError> {
        let plain = self.header.iter().map(|typed| header(typed, false));
        let headers = plain.chain(self.header_env.iter().map(|typed| header(typed, true)));
        let headers = headers.collect::<Result<_, _>>()?;
        Ok(Some(match (self.format, self.endpoint.clone()) {
            (_, None) if !self.send => return Ok(None),
            (Format::Ndjson, None) => {
                return Err(CommandError::new(Exit::Usage, "`--send` is for an OpenTelemetry collector")
                    .hint("name the receiver of NDJSON with `--endpoint URL`"));
            }
            (Format::Ndjson, Some(url)) => Endpoint::for_records(url, headers)?,
            (Format::Otlp, url) => {
                let url = url.or(config.endpoint.clone());
                Endpoint::for_traces(Wanted { url, protocol: config.protocol, headers }, variables)?
            }
        }))
    }
}

/// Parsed here because clap's errors quote what was typed, which may be a credential.
fn header(typed: &str, is_secret: bool) -> Result<Header, CommandError> {
    let usage = |message: String| CommandError::new(Exit::Usage, message);
    let (name, rest) = typed_header(typed).map_err(|why| usage(why.into()))?;
    let rest = rest.as_str();
    if !is_secret && is_credential_name(&name) {
        return Err(usage(format!(
            "`{name}` holds a credential, which other users can read in a command line"
        ))
        .hint(format_args!("put it in a variable, and give `--header-env {name}=VARIABLE`")));
    }
    let value = if is_secret {
        std::env::var(rest).ok().filter(|value| !value.is_empty())
    } else {
        Some(rest.to_owned())
    };
    let value =
        value.ok_or_else(|| usage(format!("the variable named for the header `{name}` is not set")))?;
    Ok(Header { name, value, is_secret })
}
