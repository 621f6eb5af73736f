//! Computes the result of a GL query from the values of its segments. `reduction.comp` does the same on the GPU.

use vitriol_pipe::{QueryKind, Statistic};

use super::{Counter, Query, SegmentValues};
use crate::command::CommandDevice;

const SUM: u32 = 0;
/// Counts the segments that wrote fewer primitives than they needed.
const OVERFLOW_COUNT: u32 = 1;
/// Subtracts the first of two segments from the second.
const DIFFERENCE: u32 = 2;

const SCALE_FRACTION_BITS: u32 = 32;
const UNIT_SCALE: u64 = 1 << SCALE_FRACTION_BITS;

/// The shader's uniform block.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Reduction {
    /// The valid bits of the combined value.
    mask: u64,
    /// A fixed-point factor, so that the CPU and the GPU round alike.
    scale: u64,
    max_value: u64,
    operation: u32,
    /// The index in [`SegmentValues`].
    value_index: u32,
    segment_count: u32,
    padding: [u32; 3],
}

impl Reduction {
    /// A result above `max_value` saturates.
    pub(super) fn new(query: &Query, device: &CommandDevice, max_value: u64) -> Self {
        let adapter = device.adapter;
        let period = f64::from(adapter.properties.core.limits.timestamp_period);
        let nanoseconds_per_tick = (period * UNIT_SCALE as f64) as u64;
        let sum = Self {
            mask: u64::MAX,
            scale: UNIT_SCALE,
            max_value,
            operation: SUM,
            value_index: 0,
            segment_count: query.segments.len() as u32,
            padding: [0; 3],
        };
        let select_value = |value_index| Self { value_index, ..sum };
        match (query.kind, query.counters.first()) {
            (QueryKind::Statistic(statistic), _) => select_value(statistic as u32),
            (QueryKind::PrimitivesGenerated(_), Some(Counter::Statistics)) => {
                select_value(Statistic::ClippingInputPrimitives as u32)
            }
            (QueryKind::PrimitivesGenerated(_), Some(Counter::Feedback(_))) => select_value(1),
            (QueryKind::AnySamplesPassed, _) => Self {
                max_value: 1,
                ..sum
            },
            (QueryKind::FeedbackOverflow(_), _) => Self {
                operation: OVERFLOW_COUNT,
                max_value: 1,
                ..sum
            },
            (QueryKind::Timestamp, _) => Self {
                scale: nanoseconds_per_tick,
                ..sum
            },
            (QueryKind::TimeElapsed, _) => Self {
                operation: DIFFERENCE,
                mask: u64::MAX >> (64 - adapter.timestamp_bits.max(1)),
                scale: nanoseconds_per_tick,
                ..sum
            },
            _ => sum,
        }
    }

    pub fn apply(&self, segments: &[SegmentValues]) -> u64 {
        let combine = |total: u64, values: &SegmentValues| match self.operation {
            OVERFLOW_COUNT => total + u64::from(values[0] != values[1]),
            DIFFERENCE => values[0].wrapping_sub(total),
            _ => total.wrapping_add(values[self.value_index as usize]),
        };
        let total = segments.iter().fold(0, combine) & self.mask;
        let scaled = (u128::from(total) * u128::from(self.scale)) >> SCALE_FRACTION_BITS;
        self.max_value.min(scaled as u64)
    }
}
