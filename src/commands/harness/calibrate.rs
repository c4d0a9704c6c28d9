use std::io;

use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui, progress};
use crate::core::firewall::memory::calibrate::{calibrate, record};
use crate::core::home::Home;
use crate::core::model::calibration::{Bin, Calibration, MIN_SAMPLES, Metrics};
use crate::core::util::text::count;

const BAR_WIDTH: usize = 30;

/// Set stated confidence against how calls really ended
///
/// The result is logged. From then on, a call whose declared decision rests on a class that was
/// found overconfident is held.
#[derive(clap::Args)]
pub struct Args {
    /// The sessions' ids, or unique prefixes [default: the latest]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// Do not log the result
    #[arg(long)]
    no_record: bool,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let places = args.logs.sessions(&home, &args.sessions, false)?;
    let sessions: Vec<_> = places.into_iter().map(|place| (place, u64::MAX)).collect();
    let result = progress::during("Reading the logs", || calibrate(&sessions))?;
    if let Some((first, _)) = sessions.first().filter(|_| !args.no_record) {
        if sessions.iter().any(|(other, _)| other.folder() != first.folder()) {
            return Err(CommandError::failed("these sessions are of different projects")
                .hint("name one project's, or add `--no-record`"));
        }
        record(&result, first, &home)?;
    }
    Ok(ui.show(args.format, &result.calibration, render)?)
}

fn render(ui: &mut Ui, calibration: &Calibration) -> io::Result<()> {
    let Some(overall) = &calibration.overall else {
        return ui.line("Too few samples: no call that ended was made on a stated confidence.");
    };
    let classes = calibration.classes.iter().map(|(class, metrics)| row(class, metrics));
    ui.table(
        ["Class", "Samples", "Confidence", "Accuracy", "Brier", "ECE", "Gap", "Verdict"],
        classes.chain([row("overall", overall)]),
    )?;
    ui.line("\nReliability: the bar is how often calls succeeded, and | is how often that was expected.")?;
    overall.reliability_bins.iter().try_for_each(|bin| ui.line(bar(bin)))
}

fn row(class: &str, metrics: &Metrics) -> [String; 8] {
    let verdict = match (metrics.enough_samples, metrics.flagged) {
        (false, _) => format!("too few samples (needs {MIN_SAMPLES})"),
        (true, false) => "calibrated".to_owned(),
        (true, true) => {
            format!("flagged: {}confident", if metrics.calibration_gap > 0.0 { "over" } else { "under" })
        }
    };
    let [confidence, accuracy, brier, ece] =
        [metrics.mean_confidence, metrics.empirical_accuracy, metrics.brier_score, metrics.ece]
            .map(|value| format!("{value:.3}"));
    [
        class.to_owned(),
        metrics.n.to_string(),
        confidence,
        accuracy,
        brier,
        ece,
        format!("{:+.3}", metrics.calibration_gap),
        verdict,
    ]
}

fn bar(bin: &Bin) -> String {
    let cells = |share: f64| (share * BAR_WIDTH as f64).round() as usize;
    let cell = |at| match at {
        _ if at == cells(bin.mean_confidence).min(BAR_WIDTH - 1) => '|',
        _ if at < cells(bin.empirical_accuracy) => '█',
        _ => '·',
    };
    let bar: String = (0..BAR_WIDTH).map(cell).collect();
    format!(
        "  {:.1}–{:.1}  {bar}  {:.2} of {}",
        bin.from,
        bin.from + 0.1,
        bin.empirical_accuracy,
        count(bin.n, "sample")
    )
}
