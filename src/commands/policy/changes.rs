//! What changed in a config and its policy, for a person to accept.

use std::borrow::Cow;
use std::io;

use crate::commands::Ui;
use crate::core::config::Texts;
use crate::core::scan::Scanner;
use crate::core::util::document::Document;

pub fn show_changes(ui: &mut Ui, old: Option<&Texts>, new: Option<&Texts>) -> io::Result<()> {
    show_change(ui, old.map(|texts| &texts.config), new.map(|texts| &texts.config))?;
    show_change(ui, old.and_then(|texts| texts.policy.as_ref()), new.and_then(|texts| texts.policy.as_ref()))
}

/// A mask is made from its secret, so one that was replaced still shows as a change.
pub fn show_change(ui: &mut Ui, old: Option<&Document>, new: Option<&Document>) -> io::Result<()> {
    let Some(name) = new.or(old).map(|document| document.path.display().to_string()) else { return Ok(()) };
    let scanner = Scanner::shipped();
    let [old, new]: [String; 2] = [old, new].map(|document| {
        let lines = document.into_iter().flat_map(|document| document.text.split_inclusive('\n'));
        lines.map(|line| masked(&scanner, line)).collect()
    });
    ui.diff(&name, &old, &new)
}

/// No mask may reach from one value to another, or a setting could be hidden inside a made-up key.
fn masked<'a>(scanner: &Scanner, line: &'a str) -> Cow<'a, str> {
    let masked = scanner.redact_text(line);
    let joints = |text: &str| ["\"", ": ", ":\t", "\r"].map(|joint| text.matches(joint).count());
    if joints(&masked) == joints(line) {
        return masked;
    }
    line.split_inclusive(['"', ':', '\r']).map(|piece| scanner.redact_text(piece)).collect::<String>().into()
}
