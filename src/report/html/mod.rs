//! The report as one self-contained page, and the parts that the dashboard shares with it.
//!
//! Outside text is made safe twice over, in places that no template can miss: the templates escape
//! markup in everything, and [`finish`] spells out control and direction characters in the whole page.

mod chart;
pub mod filters;
mod parts;

use askama::Template;
use base64::Engine as _;

pub use parts::{Blocks, Call, Counters, Findings, Verdict};

use super::outline::{self, Block};
use super::period::Period;
use super::{Beliefs, Report, clock};
use crate::core::model::Digest;
use crate::core::util::text;

/// A browser lays out only those runs of so many calls that are in view.
const RUN: usize = 100;

pub const REPORT: Assets = Assets {
    style: include_str!("../../../templates/report.css"),
    script: include_str!("../../../templates/report.js"),
};

/// A page's own style and script, which stand inside it.
#[derive(Clone, Copy)]
pub struct Assets {
    pub style: &'static str,
    pub script: &'static str,
}

impl Assets {
    /// A content security policy under which these two run, and nothing else runs or loads.
    pub fn policy(self) -> String {
        let hash = |text| base64::engine::general_purpose::STANDARD.encode(Digest::of(text).bytes());
        format!(
            "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; img-src data:; base-uri 'none'; \
             form-action 'none'",
            hash(self.style),
            hash(self.script),
        )
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    assets: Assets,
    report: &'a Report,
    appendix: &'a [Block],
}

#[derive(Template)]
#[template(path = "period.html")]
struct PeriodPage<'a> {
    assets: Assets,
    period: &'a Period,
}

pub fn report(report: &Report, appendix: &[Block]) -> String {
    finish(&ReportPage { assets: REPORT, report, appendix })
}

pub fn period(period: &Period) -> String {
    finish(&PeriodPage { assets: REPORT, period })
}

/// The one way in which a template becomes text.
pub fn finish(template: &impl Template) -> String {
    // Writing to a string fails only if a value's `Display` does, and none here can.
    text::lines(&template.render().unwrap_or_default()).into_owned()
}
