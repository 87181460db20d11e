fn main() -> std::process::ExitCode {
    stackseam::run()
}
