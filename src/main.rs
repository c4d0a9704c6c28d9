fn main() -> std::process::ExitCode {
    lodestar::main()
}
