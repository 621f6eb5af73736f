//! Fingerprints the code that defines the contents of a program's history in the disk cache.

#[path = "../cache/build/fingerprint.rs"]
mod fingerprint;

fn main() -> std::io::Result<()> {
    fingerprint::define_fingerprint(
        "HISTORY_FINGERPRINT",
        &[
            "../format/src",
            "../ir/src",
            "../link/src",
            "../pipe/src",
            "src/pipeline",
            "src/shader",
        ],
    )
}
