//! A report's outline as text for a terminal.

use std::io;

use owo_colors::Style;

use crate::commands::Ui;
use crate::core::util::text::one_line;
use crate::report::Check;
use crate::report::outline::Block;

pub fn render(ui: &mut Ui, blocks: &[Block]) -> io::Result<()> {
    let mut after_answer = false;
    for (at, block) in blocks.iter().enumerate() {
        let is_answer = matches!(block, Block::Answer { .. });
        if at > 0 && !(is_answer && after_answer) {
            ui.line("")?;
        }
        after_answer = is_answer;
        render_block(ui, block)?;
    }
    if ui.is_terminal() { sum_up(ui, blocks) } else { Ok(()) }
}

/// By the end, the opening answers have scrolled away.
fn sum_up(ui: &mut Ui, blocks: &[Block]) -> io::Result<()> {
    ui.line("")?;
    blocks.iter().try_for_each(|block| match block {
        Block::Answer { check, question, answer, .. } => render_answer(ui, *check, question, answer),
        _ => Ok(()),
    })
}

fn render_answer(ui: &mut Ui, check: Check, question: &str, answer: &str) -> io::Result<()> {
    let bold = Style::new().bold();
    let mark = match check {
        Check::Passed => ui.paint("✓", bold.green()),
        Check::Unknown => ui.paint("?", bold.yellow()),
        Check::Failed => ui.paint("✗", bold.red()),
    };
    ui.line(format_args!("{mark} {} {}", ui.paint(question, bold), one_line(answer)))
}

fn render_block(ui: &mut Ui, block: &Block) -> io::Result<()> {
    let bold = Style::new().bold();
    match block {
        Block::Title(title) => ui.line(ui.paint(one_line(title), bold)),
        Block::Heading(heading) => ui.line(ui.paint(heading, bold.underline())),
        Block::Answer { check, question, answer, details } => {
            render_answer(ui, *check, question, answer)?;
            details.iter().try_for_each(|detail| ui.line(format_args!("    {}", one_line(detail))))
        }
        Block::Paragraph(text) => ui.line(one_line(text)),
        Block::Card { title, fields } => {
            ui.line(ui.paint(one_line(title), Style::new().yellow()))?;
            ui.fields(fields.iter().map(|(label, value)| (*label, value.text().to_owned())))
        }
        Block::Files(files) => files.iter().try_for_each(|file| file.render(ui, file.how.word())),
        Block::Table { header, rows } => {
            ui.table(header, rows.iter().map(|row| row.iter().map(|cell| cell.text().to_owned())))
        }
    }
}
