//! A hook is a new process on every call. As a position-independent executable it would spend a
//! sixth of its run patching over 20,000 addresses, so on Linux it is linked at a fixed address.
//! The heap, the stack and the system's libraries are still placed at random. The unwinder is built in,
//! since loading it as a library of its own costs another twentieth.

fn main() {
    let is = |variable, value: &str| std::env::var(variable).is_ok_and(|own| own == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
