//! Checks that run elsewhere: through a user's own profile, over the real sshd, and on real Slurm.

/// Makes a test of each function for each engine that is named.
macro_rules! under {
    ($engines:tt: $($test:ident),+ $(,)?) => { $(under!(@each $test $engines);)+ };
    (@each $test:ident [$($engine:ident),+]) => { mod $test { $(under!(@$engine $test);)+ } };
    (@local $test:ident) => { #[test] fn local() { super::$test(super::Rig::new(super::Engine::Local)) } };
    (@own $test:ident) => { #[test] fn own() { super::$test(super::Rig::new(super::Engine::Own)) } };
    (@ssh $test:ident) => {
        #[test]
        #[ignore = "needs sshd"]
        fn ssh() { super::$test(super::Rig::new(super::Engine::Ssh)) }
    };
    (@slurm $test:ident) => {
        #[test]
        #[ignore = "needs slurm"]
        fn slurm() { super::$test(super::Rig::new(super::Engine::Slurm)) }
    };
}

mod checkout;
mod endings;
mod options;
mod rig;
pub mod sshd;
mod verdicts;
