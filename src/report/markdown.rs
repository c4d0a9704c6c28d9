//! The outline as Markdown that is safe to paste into a pull request: outside text cannot become a
//! link, an image, a mention, HTML or a new row.

use super::Check;
use super::outline::{Block, Cell};
use crate::core::util::text::{lines, one_line};
use crate::undo::diff::File;

pub fn render(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn block(block: &Block) -> String {
    match block {
        Block::Title(title) => format!("# {}", words(title)),
        Block::Heading(heading) => format!("## {heading}"),
        Block::Answer { check, question, answer, details } => {
            let details: String = details.iter().map(|detail| format!("\n  - {}", words(detail))).collect();
            let mark = match check {
                Check::Passed => "✅",
                Check::Unknown => "❓",
                Check::Failed => "❌",
            };
            format!("- {mark} **{question}** {}{details}", words(answer))
        }
        Block::Paragraph(text) => words(text),
        Block::Card { title, fields } => {
            let fields: String =
                fields.iter().map(|(label, value)| format!("\n- {label}: {}", cell(value))).collect();
            format!("### {}\n{fields}", words(title))
        }
        Block::Files(files) => files.iter().map(file).collect::<Vec<_>>().join("\n\n"),
        Block::Table { header, rows } => {
            let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
            let head = [
                line(header.iter().map(ToString::to_string).collect()),
                line(vec!["---".to_owned(); header.len()]),
            ];
            // In a table a bar ends the cell even inside a code span.
            let body = rows
                .iter()
                .map(|row| line(row.iter().map(|value| cell(value).replace('|', "\\|")).collect()));
            head.into_iter().chain(body).collect::<Vec<_>>().join("\n")
        }
    }
}

fn file(File { path, how, note, diff }: &File) -> String {
    let note = note.as_ref().map(|note| format!(" ({})", words(note))).unwrap_or_default();
    let diff = diff.as_ref().map(|diff| {
        let fence = "`".repeat(longest_fence(diff).max(2) + 1);
        format!("\n\n{fence}diff\n{}\n{fence}", lines(diff.trim_end_matches('\n')))
    });
    format!("**{how}** {}{note}{}", code(path), diff.unwrap_or_default())
}

fn longest_fence(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Words(text) => words(text),
        Cell::Code(text) => code(text),
        Cell::Quote(text) => plain(text, false),
    }
}

/// Prose, in which a pair of backticks marks code, as it does in Lodestar's messages.
fn words(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    // Two spans that touched would run their fences together.
    let is_paired = parts.len() % 2 == 1 && !text.contains("``");
    if !is_paired {
        return plain(text, false);
    }
    let part =
        |(at, part): (usize, &&str)| if at % 2 == 1 { code(part) } else { plain(part, parts.len() > 1) };
    parts.iter().enumerate().map(part).collect()
}

/// Escapes cannot stop a forge from linking an address or a mention, so those become code.
fn plain(text: &str, beside_code: bool) -> String {
    let word = |word: &str| {
        if !(word.contains(['@', '#']) || word.contains("://") || word.to_ascii_lowercase().contains("www."))
        {
            return escaped(word);
        }
        if beside_code { format!(" {} ", code(word)) } else { code(word) }
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn escaped(word: &str) -> String {
    let word = one_line(word);
    let mut out = String::with_capacity(word.len());
    for (at, c) in word.char_indices() {
        let beside = |side: Option<char>| side.is_some_and(char::is_alphanumeric);
        let (before, after) = word.split_at(at);
        let is_inside_word = beside(before.chars().next_back()) && beside(after.chars().nth(1));
        if "\\`*[]<>&~$!".contains(c) || (c == '_' && !is_inside_word) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

fn code(text: &str) -> String {
    let text = one_line(text);
    let fence = "`".repeat(longest_fence(&text) + 1);
    let pad = if fence.len() > 1 || text.is_empty() || text.ends_with('\\') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;
    use crate::core::testing::seeded;

    /// The markup that a renderer finds, less plain text and code.
    fn structure(text: &str) -> Vec<String> {
        let cells = || vec![Cell::Words(format!("a{text}")), Cell::Code(text.to_owned())];
        let (path, diff) = (format!("a{text}"), Some(format!("+{text}")));
        let blocks = [
            Block::Files(vec![File { path, how: crate::core::log::event::How::Added, note: None, diff }]),
            Block::Card { title: "a".to_owned(), fields: vec![("f", Cell::Quote(format!("a{text}")))] },
            Block::Paragraph(format!("a {text}")),
            Block::Card {
                title: format!("a {text}"),
                fields: cells().into_iter().map(|cell| ("f", cell)).collect(),
            },
            Block::Table {
                header: vec!["x", "y", "z"],
                rows: vec![[cells(), vec![Cell::Words("end".into())]].concat()],
            },
        ];
        let markdown = render(&blocks);
        let mut is_in_diff = false;
        let describe = |event| match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_in_diff = !is_in_diff;
                Some("fence".to_owned())
            }
            Event::Text(_) if is_in_diff => None,
            Event::Text(text) if text.contains("://") || text.contains('@') => Some("linkable".to_owned()),
            Event::Text(text) if &*text == "end" => Some("last cell".to_owned()),
            Event::Text(_) | Event::Code(_) => None,
            Event::Start(Tag::Heading { level, .. }) => Some(level.to_string()),
            other => Some(format!("{other:?}")),
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        Parser::new_ext(&markdown, options).filter_map(describe).collect()
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn outside_text_adds_no_markup(text in r"([`*_|\\<>\[\]()!#~$@ \n]|b|<b>|http://x\.test|\]\(x\)){0,12}") {
            prop_assert_eq!(structure(&text), structure("plain"));
        }
    }
}
