fn main() -> std::process::ExitCode {
    lodestar::commands::main()
}
