//! The `weir` executable.

fn main() -> std::process::ExitCode {
    weir_queue::weir()
}
