//! Landing on a remote: a bare repository on the file system, and the same behind the real sshd.

/// Makes a test of each function for each way to reach the remote.
macro_rules! over_each_transport {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn file() {
                super::$test(super::Team::on_file_system())
            }

            #[test]
            #[ignore = "needs sshd"]
            fn ssh() {
                super::$test(super::Team::over_ssh())
            }
        }
    )+};
}

mod following;
mod outages;
mod races;
mod team;
