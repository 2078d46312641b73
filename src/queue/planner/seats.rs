//! Sets of queued entries.

/// An entry's index in the queue.
pub(super) type Seat = usize;

/// One bit for each seat.
#[derive(Clone)]
pub(super) struct SeatSet(Vec<u64>);

impl SeatSet {
    /// The given seats of a queue of `count` entries.
    pub fn new(seats: &[Seat], count: usize) -> Self {
        let mut set = Self(vec![0; count.div_ceil(64)]);
        seats.iter().for_each(|&seat| set.insert(seat));
        set
    }

    pub fn insert(&mut self, seat: Seat) {
        self.0[seat / 64] |= 1 << (seat % 64);
    }

    pub fn contains(&self, seat: Seat) -> bool {
        self.0[seat / 64] >> (seat % 64) & 1 == 1
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours & !theirs == 0)
    }
}
