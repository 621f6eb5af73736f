//! Converts the pixels of uploads and read-backs on the GPU.
//!
//! One compute shader converts between any two layouts, from buffer to buffer, and a scratch buffer holds the texels in
//! the texture's layout. A read-back of normalized color samples the image instead. The results equal the CPU's, so the choice between the two is invisible.

use std::time::Duration;

use vitriol_format::{Conversion, Field, Layout, Numeric};
use vitriol_pipe::*;

use super::Direction;
use crate::command::Encoder;
use crate::context::Context;
use crate::context::dispatch::ComputeShader;
use crate::memory::BufferSlice;
use crate::pipeline::InternalProgramKey;
use crate::resource::buffer::Buffer;
use crate::resource::image::Image;

const SHADER: ComputeShader = ComputeShader {
    key: InternalProgramKey::ConvertPixels,
    source: concat!("#define GROUP_SIZE 128u\n", include_str!("conversion.comp")),
};
const SAMPLING_SHADER: ComputeShader = ComputeShader {
    key: InternalProgramKey::ConvertTexels,
    source: concat!(
        "#define GROUP_SIZE 128u\n#define SAMPLES_IMAGE\n",
        include_str!("conversion.comp")
    ),
};
/// A GPU may sample a normalized channel with half precision, from which a value of up to this many bits is recovered.
const MAX_SAMPLED_BITS: u8 = 10;
/// `GROUP_SIZE` words.
const BYTES_PER_GROUP: u64 = 128 * 4;
/// The least value of `maxComputeWorkGroupCount`.
const MAX_GROUP_COUNT: u64 = 65535;
/// The shader computes byte offsets in 32 bits.
const MAX_SPAN_BYTES: u64 = 1 << 30;

/// The CPU converts pixels in host memory if that takes less time than this, which covers the extra dispatch.
const MIN_OFFLOADED_TIME: Duration = Duration::from_micros(48);

/// The shader's `Rows`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct ShaderRows {
    shifts: [u32; 4],
    sizes: [u32; 4],
    offset: u32,
    row_stride: u32,
    pixel_bytes: u32,
    is_float: u32,
}

/// The shader's uniform block.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Parameters {
    from: ShaderRows,
    to: ShaderRows,
    constants: [u32; 4],
    row_bytes: u32,
    span_bytes: u32,
    origin: [u32; 2],
}

/// The sizes of an image in linear memory.
#[derive(Clone, Copy)]
pub struct RowSpan {
    layout: Layout,
    row_bytes: u64,
    row_stride: u64,
    /// From the start of the first row to the end of the last.
    pub span_bytes: u64,
}

impl RowSpan {
    /// Without a `row_stride`, the rows are tightly packed.
    fn new(layout: Layout, region: &Region, row_stride: Option<u64>) -> Self {
        let [width, height, depth] = region.size.map(u64::from);
        let row_bytes = width * u64::from(layout.bytes);
        // The stride of a single row is not bounded by the size of its buffer.
        let row_stride = row_stride.filter(|_| height * depth > 1);
        let row_stride = row_stride.unwrap_or(row_bytes);
        Self {
            layout,
            row_bytes,
            row_stride,
            span_bytes: (height * depth - 1) * row_stride + row_bytes,
        }
    }

    fn describe_rows(self, fields: [Field; 4], offset: u64) -> ShaderRows {
        ShaderRows {
            shifts: fields.map(|field| field.shift.into()),
            sizes: fields.map(|field| field.bits.into()),
            offset: offset as u32,
            row_stride: self.row_stride as u32,
            pixel_bytes: self.layout.bytes.into(),
            is_float: (self.layout.numeric == Numeric::Sfloat).into(),
        }
    }
}

/// Returns true if the shader converts every channel of `conversion` exactly.
fn is_supported(conversion: &Conversion) -> bool {
    let from = conversion.source_layout().numeric;
    let to = conversion.destination_layout();
    let mut fields = conversion.list_source_fields().into_iter().zip(to.fields);
    fields.all(|(source, destination)| match (from, to.numeric) {
        (Numeric::Ufloat, _) | (_, Numeric::Ufloat) => false,
        _ if source.bits.max(destination.bits) > 32 => false,
        _ if source.bits == 0 || destination.bits == 0 => true,
        _ if from == to.numeric && source.bits == destination.bits => true,
        (Numeric::Unorm, Numeric::Unorm) => source.bits.max(destination.bits) <= 16,
        (Numeric::Unorm, Numeric::Sfloat) => source.bits <= 24,
        (Numeric::Sfloat, Numeric::Unorm) => destination.bits <= 24,
        (Numeric::Sfloat, Numeric::Sfloat) => true,
        _ => false,
    })
}

/// Returns the view through which the shader can read the texels of `transfer` exactly, if there is one.
fn describe_source_view(transfer: PixelTransfer) -> Option<ViewDesc> {
    let image = Image::of(transfer.texture);
    let format = image.desc.format.to_linear();
    let region = transfer.region;
    let from = transfer.conversion.source_layout();
    let is_exact = transfer.aspect == Aspect::Color
        && format.numeric() == Numeric::Unorm
        && from.numeric == Numeric::Unorm
        && from.fields == format.layout().fields
        && from
            .fields
            .iter()
            .all(|field| field.bits <= MAX_SAMPLED_BITS);
    let has_plain_view = region.size[2] == 1
        && !image.is_1d()
        && image.desc.kind != TextureKind::D3
        && image.external_state.is_none()
        && image.device.format_supports(format, FormatUses::SAMPLED);
    let usage = ViewUsage::Sampled(Aspect::Color);
    (is_exact && has_plain_view)
        .then(|| ViewDesc::single_layer(usage, format, region.level, region.origin[2]))
}

/// The two sides of a conversion.
pub struct ConversionPlan<'a> {
    transfer: PixelTransfer<'a>,
    direction: Direction,
    /// `None` for pixels in host memory.
    rows: Option<BufferRows<'a>>,
    /// The view that the shader samples, in place of a source buffer.
    pub source_view: Option<ViewDesc>,
    pub from: RowSpan,
    pub to: RowSpan,
}

impl<'a> ConversionPlan<'a> {
    pub fn new(
        transfer: PixelTransfer<'a>,
        direction: Direction,
        rows: Option<BufferRows<'a>>,
    ) -> Self {
        let create_span = |layout, buffer_direction| {
            let rows = rows.filter(|_| direction == buffer_direction);
            RowSpan::new(layout, transfer.region, rows.map(|rows| rows.row_stride))
        };
        Self {
            transfer,
            direction,
            rows,
            source_view: (direction == Direction::ToBuffer)
                .then(|| describe_source_view(transfer))
                .flatten(),
            from: create_span(transfer.conversion.source_layout(), Direction::ToTexture),
            to: create_span(
                transfer.conversion.destination_layout(),
                Direction::ToBuffer,
            ),
        }
    }

    /// Returns true if the shader, which writes whole words, stays within the buffer and writes nothing before `rows`.
    fn has_whole_words(&self, rows: BufferRows) -> bool {
        let end = rows.offset + self.to.span_bytes.next_multiple_of(4);
        rows.offset.is_multiple_of(4) && end <= Buffer::of(rows.buffer).size
    }

    /// Returns true if the GPU should convert the pixels. It is called once for each transfer.
    pub fn select_gpu(&self, encoder: &mut Encoder) -> Result<bool> {
        let adapter = encoder.device.adapter;
        let limits = &adapter.properties.core.limits;
        let max_span_bytes = MAX_SPAN_BYTES.min(limits.max_storage_buffer_range.into())
            - limits.min_storage_buffer_offset_alignment.max(4);
        // A software device runs the shader more slowly than the CPU's conversion.
        let is_possible = adapter.tuning.has_gpu_defaults
            && is_supported(self.transfer.conversion)
            && self.from.span_bytes.max(self.to.span_bytes) < max_span_bytes;
        match self.rows {
            _ if !is_possible => Ok(false),
            Some(rows) => Ok(self.direction == Direction::ToTexture || self.has_whole_words(rows)),
            None => self.should_offload(encoder),
        }
    }

    /// Accounts for the conversion of pixels in host memory, and returns true if the GPU should do it.
    fn should_offload(&self, encoder: &mut Encoder) -> Result<bool> {
        let pixel_count = self.transfer.region.size.map(u64::from).iter().product();
        let time = (self.transfer.conversion).estimate_avoidable_time(pixel_count);
        // A dispatch ends the render pass, which a tiler would have to store and load.
        if encoder.device.adapter.tuning.is_tiler || time < MIN_OFFLOADED_TIME {
            return Ok(false);
        }
        let shader = self.source_view.map_or(SHADER, |_| SAMPLING_SHADER);
        shader.count_use(encoder, time)
    }

    fn describe_parameters(&self, source_offset: u64, destination_offset: u64) -> Parameters {
        let Self { from, to, .. } = *self;
        let conversion = self.transfer.conversion;
        let source_fields = conversion.list_source_fields();
        let mut source = from.describe_rows(source_fields, source_offset);
        if self.source_view.is_some() {
            let find_channel = |field| from.layout.fields.iter().position(|&other| other == field);
            source.shifts = source_fields.map(|field| find_channel(field).unwrap_or(0) as u32);
        }
        let [x, y, _] = self.transfer.region.origin;
        Parameters {
            from: source,
            to: to.describe_rows(to.layout.fields, destination_offset),
            constants: conversion.list_constant_fields(),
            row_bytes: to.row_bytes as u32,
            span_bytes: to.span_bytes as u32,
            origin: [x, y],
        }
    }

    fn get_group_count(&self) -> u32 {
        let count = self.to.span_bytes.div_ceil(BYTES_PER_GROUP);
        count.min(MAX_GROUP_COUNT) as u32
    }
}

impl Context {
    /// Returns the storage buffer binding that contains `span` at `slice`.
    fn align_binding(&self, slice: BufferSlice, span: RowSpan) -> BufferSlice {
        let limits = &self.encoder.device.capabilities.limits;
        let misalignment = slice.offset % u64::from(limits.storage_buffer_alignment).max(4);
        BufferSlice {
            buffer: slice.buffer,
            offset: slice.offset - misalignment,
            size: (misalignment + span.span_bytes).next_multiple_of(4),
        }
    }

    pub(super) fn dispatch_conversion(
        &mut self,
        plan: &ConversionPlan,
        source: BufferSlice,
        destination: BufferSlice,
    ) -> Result<()> {
        let from = self.align_binding(source, plan.from);
        let to = self.align_binding(destination, plan.to);
        let parameters =
            plan.describe_parameters(source.offset - from.offset, destination.offset - to.offset);
        let parameters = bytemuck::bytes_of(&parameters);
        self.dispatch_internal_groups(SHADER, [from, to], parameters, plan.get_group_count())
    }

    /// `source` is the plan's source view.
    pub(super) fn dispatch_conversion_from_view(
        &mut self,
        plan: &ConversionPlan,
        source: &TextureView,
        destination: BufferSlice,
    ) -> Result<()> {
        let to = self.align_binding(destination, plan.to);
        let parameters = plan.describe_parameters(0, destination.offset - to.offset);
        let parameters = bytemuck::bytes_of(&parameters);
        let group_counts = [plan.get_group_count(), 1, 1];
        self.dispatch_with_image(SAMPLING_SHADER, source, &[to], parameters, group_counts)
    }
}
