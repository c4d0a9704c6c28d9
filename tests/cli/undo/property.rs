//! Random work, undone in several orders.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom as _, SliceRandom as _};
use rand::{RngExt as _, SeedableRng as _};

use super::*;

const NAMES: [&str; 8] = ["src/a.txt", "src/b.txt", "'a b\"c'", "./-rf", "é/深/x", "src", "sub/s", "a.log"];
/// `A` and `B` stand for names, and `N` for a number. Many fail, or do nothing, at any one moment.
const OF_FILES: [&str; 10] = [
    "mkdir -p \"$(dirname @A)\"; echo @N >> @A",
    "printf '@N\\r\\nx\\r\\n' > @A",
    "head -c 300000 /dev/urandom > @A",
    "rm -rf @A",
    "mv @A @B",
    "chmod 751 @A",
    "rm -rf @A; ln -s ../@N @A",
    "rm -rf @A; mkdir -p @A/empty",
    "cp -R @A @B",
    "sed -i.bak '2s/.*/@N/' @A",
];
const OF_GIT: [&str; 17] = [
    "git add -A",
    "git add -A; git commit -m @N",
    "git commit --amend --allow-empty -m @N",
    "git checkout -b b/@N",
    "git checkout -f main",
    "git branch -D old",
    "git tag -a t@N -m @N",
    "git reset --hard HEAD~",
    "git reset HEAD~",
    "git clean -fdx",
    "git stash -u",
    "git stash pop",
    "git merge old",
    "git rebase old",
    "git gc --prune=now",
    "cd sub && echo @N > s && git commit -am @N",
    "git worktree add trees/@N",
];

fn project() -> Project {
    let project = Project::new();
    project.sh("git init -q ../sub && (cd ../sub && echo s > s && git add s && git commit -qm s) && git submodule -q add ../sub &&
                git commit -qm sub && git checkout -qb old && echo old > src/b.txt && git commit -qam old && git checkout -q main &&
                echo new > src/b.txt && git commit -qam new");
    project
}

fn work(random: &mut StdRng, kinds: &[&str], names: &[&str]) -> String {
    let mut script = (*kinds.choose(random).unwrap()).to_owned();
    for mark in ["@A", "@B"] {
        script = script.replace(mark, names.choose(random).unwrap());
    }
    script.replace("@N", &random.random_range(0..1_000_000).to_string())
}

/// `LODESTAR_UNDO_SEEDS` asks for more.
fn seeds() -> impl Iterator<Item = StdRng> {
    (0..std::env::var("LODESTAR_UNDO_SEEDS").map_or(3, |count| count.parse().unwrap()))
        .map(StdRng::seed_from_u64)
}

#[test]
fn going_back_passes_through_every_earlier_state() {
    for mut random in seeds() {
        let (project, mut story, mut done) = (project(), String::new(), Vec::new());
        let start = (project.contents(), project.agent("ls"));
        for _ in 0..12 {
            let kinds: &[&str] = if random.random() { &OF_FILES } else { &OF_GIT };
            let (script, state) = (work(&mut random, kinds, &NAMES), project.contents());
            story += &format!("{script}\n");
            done.push((project.script(&script), state));
        }
        let end = project.contents();
        let all = project.undo(&format!("--to {}", start.1));
        project.is_as(&start.0, &format!("{story}all undone"));
        project.undo(&all);
        project.is_as(&end, &format!("{story}all redone"));

        // Out of order, an undo either changes nothing or can itself be undone.
        for (at, (action, _)) in done.iter().enumerate().step_by(3) {
            let ran = project.run(&format!("undo --yes --json {action}"));
            if ran.code == 0 {
                project.undo(ran.json()["undo"].as_str().unwrap());
            }
            project.is_as(&end, &format!("{story}{at} tried"));
        }
        for (at, (action, state)) in done.iter().enumerate().rev() {
            let ran = project.run(&format!("undo --yes {action}"));
            assert!(ran.code == 0 || ran.code == 3, "{story}{at}: {ran:#?}");
            project.is_as(state, &format!("{story}back to {at}"));
        }
    }
}

#[test]
fn work_on_different_files_is_undone_in_any_order() {
    for mut random in seeds() {
        let (project, mut story, mut lanes) = (project(), String::new(), vec![Vec::new(); 3]);
        let start = project.contents();
        for _ in 0..10 {
            let lane = random.random_range(0..lanes.len());
            let names = [format!("shared/{lane}"), format!("shared/{lane}.d/a"), format!("src/{lane}")];
            let script = match random.random_range(0..5) {
                0 => format!("git add -A shared/{lane} || git branch lane{lane}"),
                1 => format!("sed -i.{lane} '{}s/$/!/' src/a.txt; rm src/a.txt.{lane}", lane + 5),
                _ => format!(
                    "mkdir -p shared; {}",
                    work(&mut random, &OF_FILES, &names.each_ref().map(String::as_str))
                ),
            };
            story += &format!("{script}\n");
            lanes[lane].push(project.script(&script));
        }
        let mut order: Vec<_> =
            lanes.iter().enumerate().flat_map(|(lane, actions)| vec![lane; actions.len()]).collect();
        order.shuffle(&mut random);
        for lane in &order {
            let ran = project.run(&format!("undo --yes {}", lanes[*lane].pop().unwrap()));
            assert!(ran.code == 0 || ran.code == 3, "{story}{order:?}: {ran:#?}");
        }
        project.is_as(&start, &format!("{story}{order:?}"));
    }
}
