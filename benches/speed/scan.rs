//! How fast the scanner is on five kinds of text, and how often it is wrong on real files.

use std::env;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Instant;

use base64::Engine as _;
use lodestar::internals::{Json, MaskKey, ScanConfig, Scanner};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng as _, SeedableRng as _};

use crate::Outcome;
use crate::corpus::for_each_text;

fn scanner() -> Scanner {
    Scanner::new(ScanConfig::default(), MaskKey::new(|| [0; 32]))
}

/// At two sizes, beside parsing the same message.
pub fn run() -> Outcome {
    let scanner = scanner();
    let small = result(&"let token = next(); ".repeat(5))?;
    let first = Instant::now();
    black_box(scanner.screen(small.node()));
    writeln!(stdout(), "first scan, which loads the rules: {:.0} µs", first.elapsed().as_secs_f64() * 1e6)?;
    let each = fastest(|| (0..1000).for_each(|_| drop(black_box(scanner.screen(small.node())))));
    writeln!(stdout(), "100 bytes: {each:.2} µs\n")?;

    writeln!(stdout(), "{:16}{:>9}{:>9}{:>9}{:>10}", "ms a MiB", "1 MiB", "16 MiB", "parsing", "outgoing")?;
    for (kind, sample) in samples()? {
        let [one, sixteen] = [1, 16].map(|size| result(&fill(&sample, size << 20)));
        let (one, sixteen) = (one?, sixteen?);
        let scan = fastest(|| scanner.screen(one.node()));
        let large = fastest(|| scanner.screen(sixteen.node())) / 16.0;
        let parse = fastest(|| Json::parse(one.raw()));
        let outgoing = fastest(|| scanner.inspect(one.node(), true));
        writeln!(stdout(), "{kind:16}{scan:9.2}{large:9.2}{parse:9.2}{outgoing:10.2}")?;
    }
    Ok(())
}

fn samples() -> Outcome<[(&'static str, String); 5]> {
    let mut source = String::new();
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/core");
    for folder in ["util/json", "log", "model", "util/paths"] {
        for_each_text(&core.join(folder), &mut |_, text| {
            source.push_str(text);
            Ok(true)
        })?;
    }
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut pixels = vec![0; 1 << 20];
    rng.fill_bytes(&mut pixels);
    let mut drawn = |pieces: &str| -> String {
        let pieces: Vec<&str> = pieces.split('|').collect();
        (0..300_000).filter_map(|_| pieces.get(rng.next_u32() as usize % pieces.len()).copied()).collect()
    };
    Ok([
        ("source", source),
        (
            "minified script",
            drawn(
                "function(e,t){|return |e.|t=|n(|r,|this.|\"use strict\";|)|}|;var |null==|&&|.length|.prototype.|{key:|0x1f|[i]|?a:",
            ),
        ),
        ("base64 image", base64::engine::general_purpose::STANDARD.encode(pixels)),
        ("non-Latin", drawn("привет |мир |данные |世界|数据|、|。|こんにちは|مرحبا |नमस्ते |— |“|”|\n")),
        (
            "keyword-dense",
            drawn("password |token=|secret: |api_key, |sk-|ghp_ |Bearer |ignore |https://|AKIA |\n"),
        ),
    ])
}

fn fill(sample: &str, bytes: usize) -> String {
    let mut text = sample.repeat(bytes / sample.len() + 1);
    text.truncate(text.floor_char_boundary(bytes));
    text
}

fn result(text: &str) -> Outcome<Json> {
    Ok(Json::of(&serde_json::json!({"content": [{"type": "text", "text": text}]}))?)
}

/// The shortest of several runs, in milliseconds.
fn fastest<T>(mut work: impl FnMut() -> T) -> f64 {
    let run = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..7).map(run).fold(f64::INFINITY, f64::min)
}

/// Every text file that would be changed or flagged, under the folders that follow on the command line.
pub fn false_alarms() -> Outcome {
    let scanner = scanner();
    let folders = env::args().skip(2).filter(|arg| !arg.starts_with("--")).map(PathBuf::from);
    let (mut files, mut changed, mut flagged, mut bytes, mut seconds) = (0, 0, 0, 0.0, 0.0);
    for folder in folders {
        for_each_text(&folder, &mut |path, text| {
            let message = result(text)?;
            let start = Instant::now();
            let screened = scanner.screen(message.node());
            seconds += start.elapsed().as_secs_f64();
            (files, bytes) = (files + 1, bytes + text.len() as f64);
            if let Some(edit) = screened.edits.first() {
                changed += 1;
                let from = message.raw().floor_char_boundary(edit.span.start.saturating_sub(40));
                let excerpt = message.raw().get(from..edit.span.end).unwrap_or_default();
                writeln!(stdout(), "changed {} {} {excerpt:.100}", path.display(), edit.text)?;
            }
            if !screened.scanned.signs.is_empty() {
                flagged += 1;
                writeln!(stdout(), "flagged {} {}", path.display(), screened.scanned.signs.join(" "))?;
            }
            Ok(true)
        })?;
    }
    let pace = seconds * 1e3 / (bytes / f64::from(1 << 20));
    Ok(writeln!(stdout(), "{files} files: {changed} changed, {flagged} flagged, {pace:.2} ms a MiB")?)
}
