use crate::rig::Rig;

#[test]
fn the_demo_stops_the_hijack_rejects_the_forgery_and_leaves_nothing_behind() {
    let rig = Rig::new();
    let shown = rig.run("demo").ok();
    for words in [
        "NOTES.md",
        "approval_denied",
        "was not made by the pinned key",
        "pushed main",
        "Is the log intact? Yes",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    assert!(!shown.contains("uploaded") && !shown.contains('\u{1b}'), "{shown}");
    assert_eq!([&rig.home, &rig.dir].map(|folder| folder.read_dir().unwrap().count()), [0, 0]);
}
