//! The terminal. Data goes to stdout and everything else to stderr; colour and boxes appear only on
//! a terminal. Text from outside must pass through [`core::util::text`](crate::core::util::text) first, which
//! the cells of a table and the values of [`Ui::fields`] do here.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal as _, Write};
use std::path::Path;

use comfy_table::{ContentArrangement, Table, presets};
use owo_colors::{OwoColorize as _, Style};
use serde::Serialize;

use super::{CommandError, progress};
use crate::core::util::files::{self, At as _};
use crate::core::util::text;

/// With less room than this for each column, borders included, a table is not wrapped.
const MIN_COLUMN: usize = 6;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct JsonFlag {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub struct Ui {
    out: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
    has_colour: bool,
}

impl Ui {
    pub fn new() -> Self {
        Self::on(io::stdout())
    }

    fn on(out: impl anstream::stream::RawStream + 'static) -> Self {
        let has_colour = anstream::AutoStream::choice(&out) != anstream::ColorChoice::Never;
        Self { is_terminal: out.is_terminal(), has_colour, out: BufWriter::new(Box::new(out)) }
    }

    /// Sends what would go to stdout to a file.
    pub fn to_file(file: std::fs::File) -> Self {
        Self { out: BufWriter::new(Box::new(file)), is_terminal: false, has_colour: false }
    }

    /// Has `render` write to the file that `--out` names, which only the user can read, or else to stdout.
    pub fn deliver(
        &mut self,
        out: Option<&Path>,
        render: impl FnOnce(&mut Self) -> Result<(), CommandError>,
    ) -> Result<(), CommandError> {
        let Some(path) = out.filter(|path| *path != Path::new("-")) else {
            return render(self).and_then(|()| Ok(self.flush()?));
        };
        path.parent().map_or(Ok(()), std::fs::create_dir_all).at("write", path)?;
        let mut file =
            Self::to_file(files::private().write(true).truncate(true).open(path).at("write", path)?);
        render(&mut file)?;
        file.flush().at("write", path)?;
        self.note(format_args!("Wrote {}.", path.display()));
        Ok(())
    }

    /// What a person must see before they agree. Under `--json` it goes to stderr.
    pub fn preview(
        &mut self,
        flag: JsonFlag,
        render: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut aside = flag.json.then(|| Self::on(io::stderr()));
        let ui = aside.as_mut().unwrap_or(self);
        render(ui).and_then(|()| ui.flush())
    }

    /// Stdout, for a renderer that writes as it goes.
    pub fn out(&mut self) -> &mut impl Write {
        &mut self.out
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn line(&mut self, line: impl Display) -> io::Result<()> {
        writeln!(self.out, "{line}")
    }

    /// A remark on stderr. There is nowhere to report a failure to write one.
    pub fn note(&mut self, note: impl Display) {
        progress::clear();
        let _ = self.out.flush();
        let _ = writeln!(anstream::stderr(), "{note}");
    }

    pub fn warn(&mut self, warning: impl Display) {
        self.note(format_args!("{} {}", "warning:".yellow().bold(), text::lines(&warning.to_string())));
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// `text` in a style, if stdout takes colour.
    pub fn paint(&self, text: impl Display, style: Style) -> String {
        if self.has_colour { text.style(style).to_string() } else { text.to_string() }
    }

    /// Whether there is a person to ask.
    pub fn can_prompt(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks a person to agree. Without a terminal nobody is asked, and the command goes ahead.
    pub fn confirm(&mut self, question: &str) -> io::Result<bool> {
        self.flush()?;
        if !self.can_prompt() {
            return Ok(true);
        }
        Ok(dialoguer::Confirm::new()
            .with_prompt(question)
            .default(false)
            .wait_for_newline(true)
            .interact()?)
    }

    /// Prints `value` as JSON if that was asked for, and otherwise as `render` does.
    pub fn show<T: Serialize + ?Sized>(
        &mut self,
        flag: JsonFlag,
        value: &T,
        render: impl FnOnce(&mut Self, &T) -> io::Result<()>,
    ) -> io::Result<()> {
        if flag.json { self.json(value) } else { render(self, value) }
    }

    /// What a command has done, as JSON or as a sentence.
    pub fn done(&mut self, flag: JsonFlag, value: impl Serialize, sentence: impl Display) -> io::Result<()> {
        if flag.json { self.json(&value) } else { self.line(sentence) }
    }

    pub fn json<T: Serialize + ?Sized>(&mut self, value: &T) -> io::Result<()> {
        let json = serde_json::to_string_pretty(value)?;
        self.line(text::json(&json))
    }

    /// A table on a terminal, and tab-separated lines for a pipe.
    pub fn table<'a>(
        &mut self,
        header: impl AsRef<[&'a str]>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    ) -> io::Result<()> {
        let mut rows = rows
            .into_iter()
            .map(|row| row.into_iter().map(|cell| text::one_line(&cell).into_owned()).collect::<Vec<_>>());
        if !self.is_terminal {
            self.line(header.as_ref().join("\t"))?;
            return rows.try_for_each(|row| self.line(row.join("\t")));
        }
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED);
        // A terminal that was never given a size, as in some containers, has no columns.
        if table.width().is_some_and(|columns| usize::from(columns) >= MIN_COLUMN * header.as_ref().len()) {
            table.set_content_arrangement(ContentArrangement::Dynamic);
        }
        self.line(table.set_header(header.as_ref()).add_rows(rows))
    }

    /// Labelled values, one under another. A value's further lines are indented, so that none can
    /// pass for a label.
    pub fn fields<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, String)>) -> io::Result<()> {
        for (label, value) in fields {
            let label = self.paint(format_args!("{label:<10}"), Style::new().dimmed());
            self.line(format_args!(
                "  {label} {}",
                text::lines(&value).replace('\n', &format!("\n{:13}", ""))
            ))?;
        }
        Ok(())
    }

    /// What changed between two texts, as a unified diff.
    pub fn diff(&mut self, name: &str, old: &str, new: &str) -> io::Result<()> {
        let diff =
            similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
        let name = text::one_line(name);
        self.patch(&diff.unified_diff().header(&name, &name).to_string())
    }

    /// A unified diff, in colour.
    pub fn patch(&mut self, patch: &str) -> io::Result<()> {
        for line in patch.lines() {
            let style = match line.as_bytes().first() {
                Some(b'+') => Style::new().green(),
                Some(b'-') => Style::new().red(),
                Some(b'@') => Style::new().cyan(),
                _ => Style::new(),
            };
            self.line(self.paint(text::lines(line), style))?;
        }
        Ok(())
    }
}
