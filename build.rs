//! A hook is a new process on every call, and much of its time goes on mapping the binary. On Linux:
//!
//! - It is linked at a fixed address, since patching over 20,000 addresses would take a sixth of the run.
//!   The heap, the stack and the system's libraries are still placed at random.
//! - The unwinder is built in, since loading it as a library would take another twentieth.
//! - In a release, the functions that a hook runs stand together, so that it touches far fewer pages.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// `cargo bench -- hook-order` writes it. A name that is missing or out of date only costs time.
const HOT_FUNCTIONS: &str = "src/hooks/functions.txt";

fn main() -> io::Result<()> {
    let is = |variable, value: &str| env::var(variable).is_ok_and(|own| own == value);
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state");
    }
    if is("CARGO_CFG_TARGET_OS", "linux") && is("PROFILE", "release") {
        gather_hot_functions(&PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()))?;
    }
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    Ok(())
}

fn gather_hot_functions(folder: &Path) -> io::Result<()> {
    let names = fs::read_to_string(HOT_FUNCTIONS)?;
    let names = names.lines().filter(|line| line.starts_with('_'));
    let sections: String = names.map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = folder.join("hook.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hook : {{\n{sections}}} }} INSERT BEFORE .text;\n"))?;
    let argument = format!("-T{}", script.display());
    if links_with(&argument, folder)? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Not every linker reads such a script.
fn links_with(argument: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("trial.rs"), "fn main() {}")?;
    let variable = |name| env::var(name).unwrap_or_default();
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("trial.rs")).arg("--out-dir").arg(folder).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
