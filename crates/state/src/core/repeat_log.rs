//! Logs a repeated message a few times and then only counts it, so that an error in every frame cannot flood the log.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

/// The number of times that a message is logged before it is only counted.
const MAX_LOGGED_REPEATS: u64 = 3;
const MAX_TRACKED_MESSAGES: usize = 1024;

struct RepeatCounter {
    /// Occurrence counts, keyed by the hash of the text so that the size of an entry is fixed.
    counts: BTreeMap<u64, u64>,
}

impl RepeatCounter {
    const fn new() -> Self {
        Self {
            counts: BTreeMap::new(),
        }
    }

    /// Counts an occurrence of `text`, and returns the line to log, if any. Counts are logged at powers of ten.
    fn record_occurrence(&mut self, text: String) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let key = hasher.finish();
        if self.counts.len() == MAX_TRACKED_MESSAGES && !self.counts.contains_key(&key) {
            self.evict_least_frequent();
        }
        let count = self.counts.entry(key).or_insert(0);
        *count += 1;
        match *count {
            ..MAX_LOGGED_REPEATS => Some(text),
            MAX_LOGGED_REPEATS => Some(format!("{text} (further repeats are only counted)")),
            count if count == 10u64.pow(count.ilog10()) => {
                Some(format!("{text} (occurred {count} times)"))
            }
            _ => None,
        }
    }

    /// Removes the less frequent half of the entries. Evicting only one would let two new messages evict each other.
    fn evict_least_frequent(&mut self) {
        let mut entries = Vec::from_iter(std::mem::take(&mut self.counts));
        entries.sort_by_key(|&(_, count)| count);
        self.counts
            .extend(entries.drain(MAX_TRACKED_MESSAGES / 2..));
    }
}

/// Logs `text` at `level`, unless it has already been logged [`MAX_LOGGED_REPEATS`] times in this process.
pub(crate) fn log_limited(level: log::Level, text: Arguments) {
    static COUNTER: Mutex<RepeatCounter> = Mutex::new(RepeatCounter::new());
    if !log::log_enabled!(target: "vitriol_state", level) {
        return;
    }
    let text = text.to_string();
    let line = COUNTER.lock().record_occurrence(text);
    if let Some(line) = line {
        log::log!(target: "vitriol_state", level, "{line}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_message_is_logged_three_times_and_then_counted() {
        let mut counter = RepeatCounter::new();
        let lines: Vec<_> = (0..999)
            .filter_map(|_| counter.record_occurrence("error".into()))
            .collect();
        let expected = [
            "error",
            "error",
            "error (further repeats are only counted)",
            "error (occurred 10 times)",
            "error (occurred 100 times)",
        ];
        assert_eq!(lines, expected);
        assert_eq!(
            counter.record_occurrence("another error".into()).as_deref(),
            Some("another error")
        );
    }

    #[test]
    fn distinct_messages_use_bounded_memory_and_keep_frequent_counts() {
        let mut counter = RepeatCounter::new();
        for _ in 0..9 {
            counter.record_occurrence("frequent".into());
        }
        for index in 0..5 * MAX_TRACKED_MESSAGES {
            let text = format!("invalid index {index}");
            assert_eq!(counter.record_occurrence(text.clone()), Some(text));
            assert!(counter.counts.len() <= MAX_TRACKED_MESSAGES);
        }
        assert_eq!(
            counter.record_occurrence("frequent".into()).as_deref(),
            Some("frequent (occurred 10 times)")
        );
    }
}
