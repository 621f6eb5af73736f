//! `vitriol cache`: shows or clears the shader disk cache.

use vitriol_cache::Cache;

use crate::{Failure, write_output};

pub fn run_cache_command(clear: bool) -> Result<(), Failure> {
    let cache = Cache::from_environment()
        .ok_or_else(|| "no cache directory: set HOME or XDG_CACHE_HOME".to_owned())?;
    let directory = cache.directory.display();
    if clear {
        cache
            .clear()
            .map_err(|error| format!("cannot clear {directory}: {error}"))?;
    }
    let usage = cache.compute_usage();
    let to_mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    let limit = if cache.limit == 0 {
        "turned off".into()
    } else {
        format!("limit {} MiB", to_mebibytes(cache.limit))
    };
    write_output(
        format!(
            "{directory}: {} entries, {:.1} MiB, {limit}\n",
            usage.entries,
            to_mebibytes(usage.bytes)
        )
        .as_bytes(),
    )
}
