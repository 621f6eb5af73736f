//! Collects panics in a directory, so that one fuzzing run can find many bugs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, UnwindSafe};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

static OUTPUT_DIRECTORY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let output_directory = env::var_os("FUZZ_FINDINGS")?;
    panic::set_hook(Box::new(|panic| {
        *LAST_PANIC.lock().unwrap() = panic.to_string()
    }));
    Some(output_directory.into())
});

/// Runs `check`. If `FUZZ_FINDINGS` names a directory, a panic does not end the run: the shortest
/// `input` for each distinct panic message is saved there, with the message.
pub fn collect_findings(input: &[u8], check: impl FnOnce() + UnwindSafe) {
    let Some(output_directory) = &*OUTPUT_DIRECTORY else {
        return check();
    };
    if panic::catch_unwind(check).is_ok() {
        return;
    }
    let message = LAST_PANIC.lock().unwrap().clone();
    let mut hasher = DefaultHasher::new();
    let mut lines = message.lines();
    lines.next().hash(&mut hasher);
    // Ignore IDs, names and types, which differ between instances of the same bug.
    let words = lines.next().unwrap_or_default().split(' ');
    words
        .filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()))
        .take(10)
        .for_each(|word| word.hash(&mut hasher));
    let path = output_directory.join(format!("{:08x}", hasher.finish() as u32));
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() <= input.len() as u64) {
        return;
    }
    fs::write(&path, input).unwrap();
    fs::write(path.with_extension("txt"), message).unwrap();
}
