//! A long session's HTML report in headless Chromium: how long it takes to open, and to search.

use std::fs;
use std::io::{Write as _, stdout};
use std::process::Stdio;

use crate::corpus::Corpus;
use crate::{Outcome, Scratch, lodestar, timed};

/// Runs after the page's own script. Each time includes the layout that follows.
const TIMER: &str = r#"<script type="module">
const laidOut = () => (document.body.offsetHeight, performance.now());
const times = [`opens in ${laidOut().toFixed()} ms; searches take`];
const search = document.getElementById("search");
search.scrollIntoView();
for (const text of ["s", "sr", "src/lib", "no such text", ""]) {
  const start = performance.now();
  search.value = text;
  search.dispatchEvent(new Event("input", { bubbles: true }));
  times.push((laidOut() - start).toFixed());
}
document.documentElement.textContent = `RESULT ${times.join(" ")} ms RESULT`;
</script>"#;

pub fn run() -> Outcome {
    let corpus = Corpus::load()?;
    for calls in [1000, 10_000, 20_000] {
        let scratch = Scratch::new()?;
        corpus.record(&scratch, "s", calls)?;
        timed(scratch.command(lodestar()).args(["report", "-o", "report.html"]))?;
        let path = scratch.project.join("report.html");
        // Its policy would refuse the timer.
        let page = fs::read_to_string(&path)?.replacen("Content-Security-Policy", "", 1);
        fs::write(&path, format!("{page}{TIMER}"))?;
        let mut chromium = scratch.command("chromium");
        chromium.args("--headless --disable-gpu --no-first-run --disable-background-networking".split(' '));
        chromium.args(["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]);
        chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let shown = String::from_utf8(chromium.arg(&path).stderr(Stdio::null()).output()?.stdout)?;
        let result = shown.split("RESULT").nth(1).ok_or("Chromium gave no result")?;
        writeln!(stdout(), "{calls} calls, {} kB:{result}", page.len() / 1000)?;
    }
    Ok(())
}
