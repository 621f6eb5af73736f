//! Queries, fences and the driver's own counters.

use std::sync::Arc;
use std::time::Duration;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    VerticesSubmitted,
    PrimitivesSubmitted,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClippingInputPrimitives,
    ClippingOutputPrimitives,
    FragmentInvocations,
    ControlPatches,
    EvaluationInvocations,
    ComputeInvocations,
}

/// What a query measures. Times are in nanoseconds, and the number in a variant is a vertex stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QueryKind {
    SamplesPassed,
    /// The result is 0 or 1.
    AnySamplesPassed,
    TimeElapsed,
    /// Never begun: `Context::end_query` writes the timestamp.
    Timestamp,
    PrimitivesGenerated(u32),
    PrimitivesWritten(u32),
    /// The result is 0 or 1. `None` selects all streams.
    FeedbackOverflow(Option<u32>),
    Statistic(Statistic),
}

/// The value of a query that is copied to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryValue {
    Availability,
    /// A result above `max_value` saturates.
    Result {
        max_value: u64,
    },
}

/// A point in a context's command sequence. Any thread may wait on it.
pub trait FencePoint: Send + Sync {
    /// Returns whether the fence was signaled within `timeout`.
    fn wait(&self, timeout: Duration) -> Result<bool>;
    /// Returns false until the context that created the fence has flushed.
    fn is_submitted(&self) -> bool;
}

pub type Fence = Arc<dyn FencePoint>;

/// Defines [`Counters`] from rows of `field: "monitor name", "label";`, in the order of `include/GL/vitriol.h`.
macro_rules! define_counters {
    ($($(#[$doc:meta])* $field:ident: $name:literal, $label:literal;)*) => {
        /// Event counts since the context was created.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counters {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl Counters {
            pub const COUNT: usize = [$($name),*].len();
            /// The names in `AMD_performance_monitor`.
            pub const NAMES: [&str; Self::COUNT] = [$($name),*];
            /// The labels that `VITRIOL_STATS` prints.
            pub const LABELS: [&str; Self::COUNT] = [$($label),*];

            /// Returns the counters in the order of `glGetCountersVITRIOL`.
            pub fn to_array(self) -> [u64; Self::COUNT] {
                [$(self.$field),*]
            }
        }
    };
}

define_counters! {
    draws: "draws", "draws";
    render_passes: "render-passes", "render passes";
    /// The number of shader and pipeline compiles that a draw had to start.
    compiles: "compiles", "compiles on the drawing thread";
    /// The number of CPU waits for the GPU.
    waits: "waits", "waits for the GPU";
    bytes_uploaded: "bytes-uploaded", "bytes uploaded";
    submits: "submits", "submits";
    /// The number of pipeline barriers between the commands of a batch.
    barriers: "barriers", "barriers";
    /// The number of attachments that render passes loaded. Depth and stencil count separately.
    attachment_loads: "attachment-loads", "attachment loads";
    attachment_stores: "attachment-stores", "attachment stores";
    /// The number of images that were replaced by one with more usage.
    image_promotions: "image-promotions", "image promotions";
}
