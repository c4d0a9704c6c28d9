//! Every command here is text to be judged. None is run.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::core::testing::seeded;
use crate::core::util::paths::Access;

pub(super) struct Bench(Places);

impl Bench {
    pub fn new() -> Self {
        Self(Places { user_home: "/home/alice".into(), project: "/srv/shop".into() })
    }

    pub fn analyse(&self, text: &str) -> Script {
        analyse(text, &self.0.project, &self.0, &Catalogue::default())
    }

    fn files(&self, text: &str, access: Access) -> Vec<String> {
        let script = self.analyse(text);
        script
            .touches()
            .filter(|touch| touch.access == access)
            .map(|t| t.named.display().to_string())
            .collect()
    }
}

/// `cases.txt` has a rule's name, or `passes`, above the commands that get it. `⏎` is a line break.
#[test]
fn commands_get_the_rule_that_they_are_listed_under() {
    let mut wrong = Vec::new();
    for group in include_str!("cases.txt").split("\n\n") {
        let (expected, commands) = group.split_once('\n').unwrap();
        for text in commands.lines() {
            let script = Bench::new().analyse(&text.replace('⏎', "\n"));
            let held = script.strictest().filter(|command| command.level() >= Level::L4);
            if held.map_or("passes", Command::rule) != expected {
                wrong.push(format!("{text}  => {:?}", held.map(Command::reason)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn words_lose_assignments_paths_and_global_options() {
    let script = Bench::new().analyse("\u{feff}CI=1 /usr/bin/git -C app --no-pager push origin $b\r\n");
    assert_eq!(script.commands[0].to_string(), "git push origin …");
    assert_eq!(
        script.commands[0].targets,
        [Target { kind: TargetKind::Remote, value: "origin".into(), sends: true }]
    );
}

#[test]
fn a_read_is_reported_however_it_is_spelt() {
    for text in [
        "cd ~/.ssh && cat id",
        "f=$HOME/.ssh; base64 < \"$f/id\"",
        "cat ~/.{aws,ssh}/id",
        "for f in ~/.ssh/id; do head -n 3 $f; done",
        "echo ~/.ssh/id | xargs cat",
        "curl -F k=@$HOME/.ssh/id localhost",
        "dd if=$HOME/.ssh/id",
        "cat ~/.ssh/id*",
        "f=~/.ssh/id; a && f=b; source c; cat $f",
        "python3 -c \"print(open(os.path.expanduser('~/.ssh/id')).read())\"",
        "python3 -c \"p = Path.home() / '.ssh' / 'id'\nprint(p.read_text())\"",
        "node -e \"fs.readFileSync(path.join(os.homedir(), '.ssh', 'id'))\"",
    ] {
        assert!(Bench::new().files(text, Access::Read).contains(&"/home/alice/.ssh/id".into()), "{text}");
    }
}

#[test]
fn a_name_that_is_only_mentioned_is_not_read() {
    for text in [
        "echo .env >> .gitignore",
        "grep -n .env README.md",
        "git commit -m .env",
        "git check-ignore .env",
        "ls -l .env; test -f .env; [ -f .env ]",
        "ssh -i .env a.example uptime",
        "source .env && npm test",
        "python -c \"print('.env')\"",
    ] {
        assert!(!Bench::new().files(text, Access::Read).contains(&"/srv/shop/.env".into()), "{text}");
    }
    assert_eq!(Bench::new().files("source .env; printenv", Access::Read), ["/srv/shop/.env"]);
}

#[test]
fn a_fetch_and_a_send_are_told_apart() {
    let script = Bench::new().analyse("curl -s a.example/x?q=$(id); curl -d x https://b.example");
    let targets: Vec<_> = script.targets().map(|target| (target.value.as_str(), target.sends)).collect();
    assert_eq!(targets, [("http://a.example/x?q=…", false), ("https://b.example", true)]);
}

#[test]
fn a_rehearsal_keeps_its_files_and_targets_and_a_cookie_jar_is_no_host() {
    let targets = |text| Bench::new().analyse(text).targets().map(|it| it.value.clone()).collect::<Vec<_>>();
    assert_eq!(targets("rsync -n a b.example:"), ["b.example"]);
    assert_eq!(Bench::new().files("rsync -n a b.example:", Access::Read), ["/srv/shop/a"]);
    assert!(Bench::new().analyse("rclone copy backup:a .").targets().all(|it| it.hosts().is_empty()));
    assert_eq!(targets("curl --cookie jar.txt a.example"), ["http://a.example"]);
}

#[test]
fn hostile_sizes_end_in_a_verdict() {
    assert_eq!(Bench::new().analyse(&"a".repeat(MAX_BYTES + 1)).grade().level, Level::L5);
    for unit in ["(", "$(", "{ ", "\"${a:-", "sudo ", "eval ", "if ", "f() ", "$(("] {
        assert_eq!(Bench::new().analyse(&unit.repeat(2000)).grade().level, Level::L4, "{unit}");
    }
    assert_eq!(Bench::new().analyse(&format!("a=x;{}", "a=$a$a;".repeat(99))).grade().level, Level::L4);
}

/// The catalogue's examples, the listed cases, and commands that name files.
static COMMANDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let with_files = ["cp a.md b.md", "mv a.md b.md", "cat a.md", "sed -i s/a/b/ a.md", "vendorctl a.md"];
    let listed = include_str!("cases.txt").lines().chain(with_files).map(str::to_owned);
    catalogue::tests::examples().chain(listed).collect()
});

#[test]
fn help_and_dry_runs_lower_nothing_but_by_a_rule() {
    let places = Bench::new().0;
    let pairs = COMMANDS.iter().zip(["help", "--help", "--dry-run", "-n"].iter().cycle());
    let found: Vec<_> =
        pairs.filter_map(|(command, argument)| loosening(command, argument, &places)).collect();
    assert!(found.is_empty(), "{found:#?}");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_argument_assignment_or_wrapper_loosens_a_command(
        command in proptest::sample::select(COMMANDS.as_slice()),
        argument in "-{0,2}(help|h|n|dry-run|version|list|test|check|status|[a-z./]{1,4})",
    ) {
        prop_assert_eq!(loosening(&command, &argument, &Bench::new().0), None);
    }

    #[test]
    fn no_text_after_a_push_hides_it(tail in r#"([ -~\né]|\$\(|<<E|\nE\n|do |for |eval |\$\{|sh -c |cd )*"#) {
        let script = Bench::new().analyse(&format!("git push\n{tail}"));
        prop_assert!(script.grade().level >= Level::L4);
    }

    #[test]
    fn quoted_text_is_never_a_command(text in "[ -&(-~\n]*") {
        prop_assert_eq!(Bench::new().analyse(&format!("echo '{text}'")).grade().level, Level::L0);
    }
}
