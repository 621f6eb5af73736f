//! Decides whether a context's compile and link tasks run on worker threads (`KHR_parallel_shader_compile`).

/// How the application checks the status of a compile or link. Decides whether tasks run asynchronously.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum StatusQueryPattern {
    #[default]
    Unknown,
    /// The application waited for the last result, so it will likely wait for the next. A worker would only add
    /// latency.
    Blocking,
    /// The application uses `KHR_parallel_shader_compile`.
    Polling,
}

/// Decides where a context's tasks run.
pub struct Scheduler {
    /// `GL_MAX_SHADER_COMPILER_THREADS_KHR`. Only zero has an effect.
    pub max_threads: u32,
    pub(crate) query_pattern: StatusQueryPattern,
}

impl Default for Scheduler {
    fn default() -> Self {
        Self {
            max_threads: u32::MAX,
            query_pattern: StatusQueryPattern::Unknown,
        }
    }
}

impl Scheduler {
    pub fn on_status_poll(&mut self) {
        self.query_pattern = StatusQueryPattern::Polling;
    }

    pub fn on_status_wait(&mut self) {
        if self.query_pattern != StatusQueryPattern::Polling {
            self.query_pattern = StatusQueryPattern::Blocking;
        }
    }
}
