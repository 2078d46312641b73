//! The executable behind `wt submit`.

fn main() -> std::process::ExitCode {
    weir_queue::wt_submit()
}
