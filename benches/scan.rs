//! How fast the scanner is on five kinds of text, and how often it is wrong on real files.
//!
//!     cargo bench --bench scan               speed, at two sizes, beside parsing the same message
//!     cargo bench --bench scan -- DIR…       every text file under DIR… that would be changed or flagged

use std::error::Error;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use base64::Engine as _;
use lodestar::core::json::Json;
use lodestar::core::scan::{MaskKey, ScanConfig, Scanner};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng as _, SeedableRng as _};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let scanner = Scanner::new(ScanConfig::default(), MaskKey::new(|| [0; 32]));
    let folders: Vec<PathBuf> =
        env::args().skip(1).filter(|arg| !arg.starts_with("--")).map(PathBuf::from).collect();
    if folders.is_empty() { speed(&scanner) } else { false_alarms(&scanner, &folders) }
}

fn speed(scanner: &Scanner) -> Outcome {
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
    for folder in ["json", "log", "model", "paths"] {
        for_each_text(&core.join(folder), &mut |_, text| {
            source.push_str(text);
            Ok(())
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

fn false_alarms(scanner: &Scanner, folders: &[PathBuf]) -> Outcome {
    let (mut files, mut changed, mut flagged, mut bytes, mut seconds) = (0, 0, 0, 0.0, 0.0);
    for folder in folders {
        for_each_text(folder, &mut |path, text| {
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
            Ok(())
        })?;
    }
    let pace = seconds * 1e3 / (bytes / f64::from(1 << 20));
    Ok(writeln!(stdout(), "{files} files: {changed} changed, {flagged} flagged, {pace:.2} ms a MiB")?)
}

/// Visits each UTF-8 file of up to 4 MiB under `path`, following no link.
fn for_each_text(path: &Path, visit: &mut impl FnMut(&Path, &str) -> Outcome) -> Outcome {
    let about = fs::symlink_metadata(path)?;
    if about.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| for_each_text(&entry?.path(), visit));
    }
    let text = (about.is_file() && about.len() <= 4 << 20).then(|| fs::read_to_string(path).ok()).flatten();
    text.filter(|text| !text.is_empty() && !text.contains('\0')).map_or(Ok(()), |text| visit(path, &text))
}
