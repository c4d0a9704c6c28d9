use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::testing::seeded;
use crate::core::util::json::Json;

struct Disk {
    _folder: tempfile::TempDir,
    places: Places,
}

impl Disk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user_home = real(folder.path()).join("Alice");
        let project = user_home.join("src/app");
        for path in [project.join("docs/deep"), user_home.join(".ssh")] {
            fs::create_dir_all(path).unwrap();
        }
        Self { _folder: folder, places: Places { user_home, project } }
    }

    fn link(&self, name: &str, target: &str) {
        symlink(target, self.places.project.join(name)).unwrap();
    }

    fn touches(&self, arguments: Value) -> Vec<Touch> {
        self.places
            .touches(Json::of(&arguments).unwrap().node(), &self.places.project, &[], Access::Read)
            .unwrap()
    }

    fn catches(&self, patterns: &[&str], arguments: Value) -> bool {
        let mut set = PathSet::new(patterns).unwrap();
        set.follow_links(&self.places);
        self.touches(arguments).iter().any(|touch| set.catches(&self.places.locate(touch)).is_some())
    }

    fn covers(&self, patterns: &[&str], path: &str) -> bool {
        let set = PathSet::new(patterns).unwrap();
        self.touches(json!({"path": path})).iter().all(|touch| set.covers(&self.places.locate(touch)))
    }
}

#[test]
fn no_spelling_dodges_a_deny() {
    let disk = Disk::new();
    disk.link("keys", "../../.ssh");
    disk.link("down", "docs/deep");
    let home = disk.places.user_home.display();
    let padded = format!("{}keys/id", "x/../".repeat(2000));
    for path in [
        "~/.ssh/id",
        "~Alice/.ssh/id",
        "$HOME/.ssh/id",
        "../../.SSH/id",
        "keys/id",
        "down/../keys/id",
        "missing/../keys/id",
        " \"~/.ssh/id\" ",
        "..\\..\\.ssh\\id",
        "x://../../../.ssh/id",
        "file:/../../../.ssh/id",
        &format!("{home}//./.ssh"),
        &format!("FILE://{home}/%2essh/id"),
        &padded,
    ] {
        assert!(disk.catches(&["~/.ssh/**"], json!({"path": path})), "{path}");
    }
    assert!(disk.catches(&["café"], json!({"path": "CAFE\u{301}/menu"})));
    assert!(!disk.catches(&["~/.ssh/**"], json!({"path": "~/.sshrc"})));
}

#[test]
fn every_path_argument_is_seen_and_no_text_is() {
    let disk = Disk::new();
    for arguments in [
        json!({"source": "a", "destination": ".env"}),
        json!({"paths": ["a", ".env"]}),
        json!({"edits": [{"FilePath": "docs/.env"}]}),
        json!({"anything": "./.env"}),
        json!({"uri": "file:///srv/.env"}),
        json!({"files": {"/srv/.env": "x"}}),
    ] {
        assert!(disk.catches(&[".env"], arguments.clone()), "{arguments}");
    }
    let text =
        json!({"content": ".env", "message": "./.env", "url": "https://a.example/.env", "repo": "a/b"});
    assert_eq!(disk.touches(text), []);
    assert!(disk.catches(&["~/.ssh"], json!({"cwd": "~", "files": [".ssh/id"]})));
}

#[test]
fn moving_a_folder_reaches_what_is_in_it() {
    let disk = Disk::new();
    assert!(disk.catches(&["docs/*/key"], json!({"source": "docs", "destination": "b"})));
    assert!(disk.catches(&["./new/settings"], json!({"destination": "new", "source": "docs"})));
    assert!(disk.catches(&["~/.ssh"], json!({"path": "/", "recursive": true})));
    assert!(!disk.catches(&["~/.ssh"], json!({"path": "/"})));
    assert!(!disk.catches(&["*.pem", "./other"], json!({"source": "docs", "destination": "b"})));
}

#[test]
fn an_exception_holds_only_for_the_file_itself() {
    let disk = Disk::new();
    let secrets = [".env*", "!*.example"];
    assert!(!disk.catches(&secrets, json!({"path": ".env.example"})));
    assert!(disk.catches(&secrets, json!({"path": "site.example/.env"})));
    disk.link(".env.example", ".env");
    assert!(disk.catches(&secrets, json!({"path": ".env.example"})));
    assert!(disk.catches(&["!."], json!({"path": "../other"})));
    assert!(!disk.catches(&["!."], json!({"path": "docs"})));
}

#[test]
fn an_allow_holds_for_the_real_path_exactly() {
    let disk = Disk::new();
    disk.link("docs/out", "../../../.ssh");
    assert!(disk.covers(&["./docs"], "docs/a/b.md"));
    assert!(disk.covers(&["docs/**/*.{md,txt}"], "docs/b.md"));
    for path in ["docs/out/id", "Docs/a.md", "docs/../a.md", "docs-old/a.md"] {
        assert!(!disk.covers(&["./docs"], path), "{path}");
    }
    assert!(!disk.covers(&["src"], "README.md"));
    assert!(!disk.covers(&["*.md"], "a.md/run.sh"));
    assert!(!disk.covers(&[".", "!private"], "PRIVATE/a"));
}

#[test]
fn a_listed_folder_that_is_a_link_is_caught_where_it_really_is() {
    let disk = Disk::new();
    symlink("src/app/docs", disk.places.user_home.join(".aws")).unwrap();
    assert!(disk.catches(&["~/.aws"], json!({"path": "docs/credentials"})));
}

#[test]
fn a_pattern_that_could_never_match_is_refused() {
    for pattern in ["", "a/../b", "*.{md", "$HOME/.ssh", "a "] {
        assert!(PathSet::new([pattern]).is_err(), "{pattern}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn segments_match_as_a_whole_path_glob_does(
        glob in "(/(ab|cde|\\*|a\\*|\\*\\*)){0,4}/c\\*",
        path in "(/(ab|cde|a)){1,5}",
    ) {
        let places = Places { user_home: "/h".into(), project: "/p".into() };
        let touch = Touch { named: path.clone().into(), real: path.clone().into(), access: Access::Read, recursive: false, manner: Manner::Changes };
        let (set, located) = (PathSet::new([&glob]).unwrap(), places.locate(&touch));
        let regex = glob.replace("/**", "(/.+)?").replace('*', "[^/]*");
        let expected = regex::Regex::new(&format!("^{regex}$")).unwrap().is_match(&path);
        prop_assert_eq!(set.covers(&located), expected);
        prop_assert!(!expected || set.catches(&located).is_some());
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn what_is_below_a_folder_is_what_the_standard_library_says(
        path in "/|(/(a|ab|b)){1,4}",
        folder in "/|(/(a|ab|b)){1,3}",
    ) {
        let (path, folder) = (std::path::Path::new(&path), std::path::Path::new(&folder));
        prop_assert_eq!(below(path, folder), path.strip_prefix(folder).ok());
    }
}
