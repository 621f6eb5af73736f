//! Compile and link tasks, which may run on the driver's worker threads (`KHR_parallel_shader_compile`).

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

/// Work that runs once, on a worker thread or on the first thread that needs its result.
pub struct Task<T> {
    work: Mutex<Option<Box<dyn FnOnce() -> T + Send>>>,
    result: OnceLock<T>,
}

impl<T> Task<T> {
    pub fn new(work: impl FnOnce() -> T + Send + 'static) -> Arc<Self> {
        Arc::new(Self {
            work: Mutex::new(Some(Box::new(work))),
            result: OnceLock::new(),
        })
    }

    pub fn from_result(result: T) -> Arc<Self> {
        Arc::new(Self {
            work: Mutex::new(None),
            result: result.into(),
        })
    }

    pub fn is_done(&self) -> bool {
        self.result.get().is_some()
    }

    /// Runs the work, or waits for the thread that is running it.
    pub fn wait_for_result(&self) -> &T {
        self.result.get_or_init(|| {
            let work = self.work.lock().take();
            work.expect("the compiler panicked on another thread")()
        })
    }
}
