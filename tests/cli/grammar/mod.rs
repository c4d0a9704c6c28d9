//! The forecast against real shells. Generated scripts, whose only programs are stubs that record how they
//! were called, run in a sandbox. Each call must have been foreseen, unless the script is held.

mod generate;

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use lodestar::guard::Level;
use lodestar::internals::{Catalogue, Places, Script, analyse};

use crate::rig::{Ran, Rig};

/// Ends each word of a recorded call.
const END: &str = "\x1f";

/// `ok` succeeds, `no` fails, `say` prints a word, and `turn` fails every third time.
const STUB: &str = r#"#!/bin/sh
printf '%s\037' "$PWD" "${0##*/}" "$@" "
" >> "$CALLS"
case ${0##*/} in
no) exit 1 ;;
say) echo said ;;
turn) n=0; [ -f "$CALLS.n" ] && read -r n < "$CALLS.n"; echo $((n + 1)) > "$CALLS.n"; [ $((n % 3)) != 2 ] ;;
esac
"#;

#[test]
#[ignore = "needs Bash, user namespaces and Landlock"]
fn whatever_bash_runs_was_foreseen_or_held() {
    compare("/bin/bash --norc");
}

#[test]
#[ignore = "needs zsh, user namespaces and Landlock"]
fn whatever_zsh_runs_was_foreseen_or_held() {
    compare("/bin/zsh -f");
}

/// `LODESTAR_SCRIPTS=1000..5000` takes other seeds.
fn compare(shell: &str) {
    let seeds = std::env::var("LODESTAR_SCRIPTS").unwrap_or("0..300".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let seeds = from.parse::<u64>().unwrap()..to.parse().unwrap();
    let rig = Rig::new();
    for name in ["ok", "no", "say", "turn"] {
        fs::set_permissions(rig.write(format!("stubs/{name}"), STUB), fs::Permissions::from_mode(0o755))
            .unwrap();
    }
    let places = Places { user_home: rig.dir.join("home"), project: rig.dir.clone() };
    let start = rig.dir.join("w/w/w/w/w/w");
    for folder in [places.user_home.clone(), start.join("a/b"), start.join("b")] {
        fs::create_dir_all(folder).unwrap();
    }
    let forecast = |seed| {
        let text = generate::script(seed);
        let script = analyse(&text, &start, &places, &Catalogue::default());
        (script.grade().level < Level::L4).then(|| {
            rig.write(format!("scripts/{seed}"), &text);
            (seed, text, script)
        })
    };
    let allowed: Vec<_> = seeds.clone().filter_map(forecast).collect();
    let each = format!(
        r#"top=$PWD; mkdir calls; cd '{}'; for script in "$top"/scripts/*; do
             timeout 10 env -i HOME="$top/home" PATH="$top/stubs" CALLS="$top/calls/${{script##*/}}" \
               {shell} -c "$(cat "$script")" </dev/null 2>&1 | cat >/dev/null
           done"#,
        start.display()
    );
    Ran::of(&mut rig.command(&["guard", "run", "-s", "--network", "none", "--", "sh", "-c", &each]), "").ok();

    let (mut calls, mut exact, mut missed) = (0, 0, Vec::new());
    for (seed, text, script) in &allowed {
        let recorded = fs::read(rig.dir.join(format!("calls/{seed}"))).unwrap_or_default();
        for call in String::from_utf8_lossy(&recorded).split_terminator(&format!("\n{END}")) {
            let (folder, words) = call.split_once(END).unwrap();
            calls += 1;
            exact +=
                usize::from(script.commands.iter().any(|command| command.words.join(END) + END == words));
            if !is_foreseen(script, Path::new(folder), words, &places) {
                missed.push(format!("seed {seed}: {:?} in {folder}\n{text}\n", words.replace(END, "|")));
                break;
            }
        }
    }
    missed.sort_by_key(String::len);
    let figures = format!(
        "{} of {} ran, with {calls} calls, {exact} known exactly",
        allowed.len(),
        seeds.clone().count()
    );
    assert!(
        missed.is_empty(),
        "{} missed; {figures}\n{}",
        missed.len(),
        missed[..missed.len().min(25)].join("\n")
    );
    // Holding everything, or knowing nothing, would also miss nothing.
    assert!(allowed.len() * 10 >= seeds.count() * 6, "{figures}");
    assert!(calls >= allowed.len() * 2 && exact * 10 >= calls * 6, "{figures}");
}

/// A call with the operand `./here` must also have been foreseen in its folder. A file in an unknown
/// folder is looked for in the home.
fn is_foreseen(script: &Script, folder: &Path, words: &str, places: &Places) -> bool {
    script.commands.iter().any(|command| {
        let is_placed =
            |folder: &Path| command.touches.iter().any(|touch| touch.named == folder.join("here"));
        fits(&command.words, words)
            && (!words.contains("./here") || is_placed(folder) || is_placed(&places.user_home))
    })
}

/// A word with a hole or a wildcard stands for any words, or none, that have its known text.
fn fits(foreseen: &[String], words: &str) -> bool {
    let word = |word: &String| {
        // `echo` puts no space beside a hole that turns out to be no word.
        let word = word.replace("… ", "…").replace(" …", "…");
        let pieces: Vec<_> = word.split(['…', '*', '?']).map(regex::escape).collect();
        match word.chars().all(|c| "…*?".contains(c)) && !word.is_empty() {
            true => format!("(.*{END})?"),
            false => pieces.join(".*") + END,
        }
    };
    foreseen.first().is_some_and(|name| words.starts_with(name))
        && (foreseen.join(END) + END == words
            || regex::Regex::new(&format!("(?s)^{}$", foreseen.iter().map(word).collect::<String>()))
                .unwrap()
                .is_match(words))
}

#[test]
fn a_wrong_or_missing_word_is_not_taken_as_foreseen() {
    let fit = |foreseen: &str| {
        fits(&foreseen.split(' ').map(String::from).collect::<Vec<_>>(), "ok\x1fa\x1fbc\x1f")
    };
    assert_eq!(["ok a bc", "ok …", "ok a b…", "ok a bc …"].map(fit), [true; 4]);
    assert_eq!(["ok a", "ok a b", "ok … c", "no …"].map(fit), [false; 4]);
}
