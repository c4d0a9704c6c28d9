//! Harmless scripts, grown from `rules.txt`.

use rand::rngs::StdRng;
use rand::{RngExt as _, SeedableRng as _};

/// Past this depth, a statement is a simple one.
const MAX_DEPTH: usize = 5;

pub fn script(seed: u64) -> String {
    grow("«script»", 0, &mut StdRng::seed_from_u64(seed)).replace('⏎', "\n").replace('№', &seed.to_string())
}

fn grow(text: &str, depth: usize, random: &mut StdRng) -> String {
    let Some((before, rest)) = text.split_once('«') else { return text.to_owned() };
    let (name, after) = rest.split_once('»').unwrap();
    let name = if name == "statement" && depth >= MAX_DEPTH { "simple" } else { name };
    let lines =
        include_str!("rules.txt").lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let options: Vec<_> = lines.flat_map(|line| line.split(" ¦ ")).collect();
    let grown = grow(options[random.random_range(0..options.len())], depth + 1, random);
    format!("{before}{grown}{}", grow(after, depth, random))
}
