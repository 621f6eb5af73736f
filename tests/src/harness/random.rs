//! A deterministic random number generator. `RANDOM_SEED` selects the seed.

pub struct Random(u64);

/// Parses the environment variable `name`, or returns `default` if it is unset.
pub fn get_env_integer(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

impl Random {
    /// Creates a generator. Each value of `sequence` gives a different stream.
    pub fn new(sequence: u64) -> Self {
        Self(get_env_integer("RANDOM_SEED", 1) << 16 | sequence)
    }

    pub fn next_below(&mut self, bound: u32) -> u32 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as u32 % bound
    }

    pub fn next_index(&mut self, length: usize) -> usize {
        self.next_below(length as u32) as usize
    }

    pub fn create_bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.next_below(256) as u8).collect()
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next_index(choices.len())]
    }
}
