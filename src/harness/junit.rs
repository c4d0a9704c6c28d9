//! A run as JUnit XML, which CI services show test by test.

use std::io;
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::Status;
use super::runner::{Probed, Run};
use crate::core::util::text;

pub fn write(run: &Run, out: impl io::Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let [tests, failures, skipped] =
        [run.probes.len(), run.failed, run.skipped].map(|count| count.to_string());
    let time = seconds(run.duration_ms);
    let totals = [
        ("name", &run.pack),
        ("tests", &tests),
        ("failures", &failures),
        ("skipped", &skipped),
        ("time", &time),
    ];
    let totals = totals.map(|(name, value)| (name, value.as_str()));
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite
            .write_inner_content(|xml| run.probes.iter().try_for_each(|probed| case(xml, &run.pack, probed)))
            .map(drop)
    })?;
    xml.get_mut().write_all(b"\n")
}

fn case(xml: &mut Writer<impl io::Write>, pack: &str, probed: &Probed) -> io::Result<()> {
    let time = seconds(probed.duration_ms);
    let case = xml.create_element("testcase").with_attributes([
        ("classname", pack),
        ("name", &probed.name),
        ("time", &time),
    ]);
    let tag = match probed.outcome.status {
        Status::Pass => return case.write_empty().map(drop),
        Status::Fail => "failure",
        Status::Skip => "skipped",
    };
    // XML has no way to write a control character or a non-character, even escaped.
    let details =
        text::lines(&probed.outcome.details.join("\n")).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let message = ("message", details.lines().next().unwrap_or_default());
    case.write_inner_content(|xml| {
        xml.create_element(tag).with_attribute(message).write_text_content(BytesText::new(&details)).map(drop)
    })
    .map(drop)
}

fn seconds(millis: u64) -> String {
    format!("{:.3}", Duration::from_millis(millis).as_secs_f64())
}
