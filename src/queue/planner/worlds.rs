//! Sets of imagined worlds, in which chances are found by counting bits.

use std::ops::{BitAnd, BitOr, Not};

const WORDS: usize = 8;
/// Chances are drawn to this many binary places.
const PRECISION: u32 = 11;

/// A subset of a fixed number of equally likely worlds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Worlds([u64; WORDS]);

impl Worlds {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    pub fn chance(self) -> f64 {
        let (mut count, mut word) = (0, 0);
        // Plain loops keep unoptimised builds, and so the tests, quick.
        while word < WORDS {
            count += self.0[word].count_ones();
            word += 1;
        }
        f64::from(count) / (WORDS * 64) as f64
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    fn zip(mut self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let mut word = 0;
        while word < WORDS {
            self.0[word] = combine(self.0[word], other.0[word]);
            word += 1;
        }
        self
    }
}

impl BitAnd for Worlds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for Worlds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Not for Worlds {
    type Output = Self;

    fn not(self) -> Self {
        self.zip(Self::ALL, |a, b| a ^ b)
    }
}

/// Draws sets of worlds from a fixed sequence, so that equal situations give equal plans.
pub(super) struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A set that holds each world with the given chance.
    pub fn roll(&mut self, chance: f64) -> Worlds {
        let digits = (chance * f64::from(1 << PRECISION)).round() as u32;
        if digits >> PRECISION > 0 {
            return Worlds::ALL;
        }
        // From the last binary digit up: `|` with a fair coin gives (1 + p) / 2, and `&` gives p / 2.
        let mut worlds = Worlds::NONE;
        for place in digits.trailing_zeros()..PRECISION {
            for word in &mut worlds.0 {
                let coins = self.0.u64(..);
                *word = if digits >> place & 1 == 1 { *word | coins } else { *word & coins };
            }
        }
        worlds
    }
}
