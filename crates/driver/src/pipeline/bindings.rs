//! A program's binding table, and the layouts that are built from it.
//!
//! SPIR-V decorations, descriptor set layouts and descriptor writes all read
//! [`build_binding_table`], so they agree.

use std::fmt::Write;

use ash::{khr, vk};
use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_ir::Scalar;
use vitriol_link::{Executable, ResourceKind};
use vitriol_pipe::{Features, Format, Result, Stage};

use super::PipelineDevice;
use crate::device::{ShaderPath, Workarounds};
use crate::resource::descriptor_heap::DescriptorHeap;
use crate::shader::{
    ATTACHMENT_SLOT, Binding, PUSH_CONSTANT_BYTES, SAMPLED_ATTACHMENT_SLOT, SLOTS,
    get_read_attachment_mask, writes_layer,
};
use crate::util::convert;

const KINDS: usize = ResourceKind::ImageBuffer as usize + 1;

/// Lists each stage's resources in declaration order, followed by the driver's own. If `device` is
/// `None`, the driver's resources have their default kinds.
pub fn build_binding_table(
    executable: &Executable,
    device: Option<&PipelineDevice>,
) -> Vec<Binding> {
    let stages = || executable.stages.iter().flatten();
    let mut table: Vec<_> = stages()
        .flat_map(|code| {
            let stage = code.module.stage;
            code.resources.iter().map(move |resource| Binding {
                stage,
                kind: resource.kind,
                slot: resource.slot,
                count: resource.count,
            })
        })
        .collect();
    if stages().any(|code| !code.module.info.es && code.module.stage != Stage::Compute) {
        table.push(Binding::for_tables(
            device.map_or(ResourceKind::UniformBuffer, |device| device.tables_kind),
        ));
    }
    let read = executable
        .stage(Stage::Fragment)
        .map_or(0, |code| get_read_attachment_mask(&code.module));
    let is_sampled = device.is_some_and(|device| samples_attachments(device, executable));
    table.extend(
        iterate_attachments(read)
            .map(|attachment| Binding::for_fetch_attachment(attachment, is_sampled)),
    );
    table
}

/// Iterates over the attachment indices in the mask `bits`.
pub fn iterate_attachments(bits: u8) -> impl Iterator<Item = u32> {
    (0..u8::BITS).filter(move |attachment| bits >> attachment & 1 != 0)
}

/// Returns true if the program must read attachments as textures.
fn samples_attachments(device: &PipelineDevice, executable: &Executable) -> bool {
    !device
        .capabilities
        .features
        .contains(Features::FRAMEBUFFER_FETCH)
        || device
            .adapter
            .workarounds
            .contains(Workarounds::INPUT_ATTACHMENT_IGNORES_LAYER)
            && writes_layer(executable)
}

/// A program's binding table as text, with one line for each Vulkan binding.
pub fn describe_bindings(executable: &Executable) -> String {
    let mut text = String::new();
    for (
        binding_index,
        entry @ Binding {
            stage,
            kind,
            slot,
            count,
        },
    ) in build_binding_table(executable, None)
        .into_iter()
        .enumerate()
    {
        let _ = match entry {
            _ if entry.is_tables() => writeln!(
                text,
                "binding {binding_index}: the driver's clip planes and stipple"
            ),
            _ if entry.descriptor_type() == vk::DescriptorType::INPUT_ATTACHMENT => {
                writeln!(
                    text,
                    "binding {binding_index}: color attachment {}",
                    slot - ATTACHMENT_SLOT
                )
            }
            _ => writeln!(
                text,
                "binding {binding_index}: {} {kind:?}, slot {slot}, count {count}",
                stage.name()
            ),
        };
    }
    text
}

/// Maps each stage, kind and slot to the dirty bit of the binding that contains it. Bindings from
/// index 63 on share one bit.
pub struct BindingMasks([[[u8; SLOTS]; KINDS]; Stage::COUNT]);

impl BindingMasks {
    const ABSENT: u8 = u64::BITS as u8;
    pub const NONE: Self = Self([[[Self::ABSENT; SLOTS]; KINDS]; Stage::COUNT]);

    fn from_table(table: &[Binding]) -> Self {
        let mut binding_masks = Self::NONE;
        for (binding_index, entry) in table.iter().enumerate() {
            let slots = &mut binding_masks.0[entry.stage as usize][entry.kind as usize];
            slots[entry.slot as usize..][..entry.count as usize].fill(binding_index.min(63) as u8);
        }
        binding_masks
    }

    #[inline(always)]
    pub fn get_mask(&self, stage: Stage, kind: ResourceKind, slot: u32) -> u64 {
        1u64.unbounded_shl(self.0[stage as usize][kind as usize][slot as usize].into())
    }

    /// Returns the mask of the first `count` bindings.
    #[inline(always)]
    pub fn mask_of_first(count: usize) -> u64 {
        !u64::MAX.unbounded_shl(count as u32)
    }
}

/// The Vulkan layouts of one binding table. Programs with equal tables share a layout, so that
/// descriptors stay valid across a program switch.
pub struct Layout {
    pub table: Vec<Binding>,
    pub binding_masks: BindingMasks,
    /// On a device without null descriptors, the format of the view that replaces one in each texel buffer binding.
    pub null_texel_formats: Vec<Format>,
    /// How programs with this layout are bound. Programs that read input attachments use monolithic
    /// pipelines: only a pipeline can request rasterization-order reads, and lavapipe rejects input
    /// attachments in shader objects.
    pub path: ShaderPath,
    pub reads_attachments: bool,
    /// Programs with this layout read attachments as textures instead of input attachments.
    pub samples_attachments: bool,
    /// True if set 0 uses push descriptors, and false if it is allocated from a pool.
    pub pushed: bool,
    pub set: vk::DescriptorSetLayout,
    /// Set 1, for programs that use bindless handles.
    pub heap: Option<&'static DescriptorHeap>,
    pub pipeline: vk::PipelineLayout,
}

/// Every layout has this range, so push constants also stay valid across a program switch.
pub const PUSH_RANGE: vk::PushConstantRange = vk::PushConstantRange {
    stage_flags: vk::ShaderStageFlags::ALL_GRAPHICS,
    offset: 0,
    size: PUSH_CONSTANT_BYTES,
};

#[derive(Clone, PartialEq, Eq, Hash)]
struct LayoutKey {
    table: Vec<Binding>,
    uses_handles: bool,
    null_texel_formats: Vec<Format>,
}

#[derive(Default)]
pub struct Layouts(Mutex<HashMap<LayoutKey, &'static Layout>>);

/// Returns a format of the sampled type of each buffer sampler, in the order of the binding table.
fn list_null_texel_formats(executable: &Executable) -> Vec<Format> {
    let stages = executable.stages.iter().flatten();
    stages
        .flat_map(|code| &code.resources)
        .filter(|resource| resource.kind == ResourceKind::SamplerBuffer)
        .map(|resource| match resource.image.map(|image| image.scalar) {
            Some(Scalar::Int) => Format::R32G32B32A32_SINT,
            Some(Scalar::Uint) => Format::R32G32B32A32_UINT,
            _ => Format::R32G32B32A32_SFLOAT,
        })
        .collect()
}

impl Layouts {
    /// # Safety
    ///
    /// No program or batch of `device` is left.
    pub unsafe fn destroy_all(self, device: &PipelineDevice) {
        for layout in self.0.into_inner().into_values() {
            // SAFETY: guaranteed by the caller. `Layout::get_or_create` leaked the box.
            unsafe {
                device.raw.destroy_pipeline_layout(layout.pipeline, None);
                device.raw.destroy_descriptor_set_layout(layout.set, None);
                drop(Box::from_raw(std::ptr::from_ref(layout).cast_mut()));
            }
        }
    }
}

impl Layout {
    pub fn get_or_create(
        device: &'static PipelineDevice,
        executable: &Executable,
    ) -> Result<&'static Self> {
        let key = LayoutKey {
            table: build_binding_table(executable, Some(device)),
            uses_handles: executable.uses_handles(),
            null_texel_formats: if device.adapter.has_null_descriptors() {
                Vec::new()
            } else {
                list_null_texel_formats(executable)
            },
        };
        let mut layouts = device.layouts.0.lock();
        if let Some(layout) = layouts.get(&key) {
            return Ok(layout);
        }
        let layout = Box::leak(Box::new(Self::new(device, key.clone())?));
        Ok(*layouts.entry(key).or_insert(layout))
    }

    pub fn list_set_layouts(&self) -> Vec<vk::DescriptorSetLayout> {
        [self.set]
            .into_iter()
            .chain(self.heap.map(|heap| heap.layout))
            .collect()
    }

    fn new(device: &'static PipelineDevice, key: LayoutKey) -> Result<Self> {
        let table = key.table;
        let heap = key
            .uses_handles
            .then(|| DescriptorHeap::get_or_create(device))
            .transpose()?;
        let descriptors: u32 = table.iter().map(|entry| entry.count).sum();
        // Null descriptors are replaced only where a set is allocated, so that pushing needs no check.
        let pushed = device.adapter.has_extension(khr::push_descriptor::NAME)
            && device.adapter.has_null_descriptors()
            && descriptors
                <= device
                    .adapter
                    .properties
                    .push
                    .max_push_descriptors
                    .min(u64::BITS);
        let binding = |(binding_index, entry): (u32, &Binding)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding_index)
                .descriptor_type(entry.descriptor_type())
                .descriptor_count(entry.count)
                .stage_flags(if entry.is_tables() {
                    vk::ShaderStageFlags::ALL_GRAPHICS
                } else {
                    convert::stage(entry.stage)
                })
        };
        let bindings: Vec<_> = (0..).zip(&table).map(binding).collect();
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if pushed {
            info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
        }
        // SAFETY: the linker keeps the counts within the device's limits.
        let set = device.check(unsafe { device.raw.create_descriptor_set_layout(&info, None) })?;
        let reads_attachments = table
            .iter()
            .any(|entry| entry.descriptor_type() == vk::DescriptorType::INPUT_ATTACHMENT);
        let path = if reads_attachments {
            ShaderPath::Pipelines
        } else {
            device.path
        };
        let layout = Self {
            binding_masks: BindingMasks::from_table(&table),
            samples_attachments: table.iter().any(|entry| {
                entry.kind == ResourceKind::Sampler && entry.slot >= SAMPLED_ATTACHMENT_SLOT
            }),
            table,
            null_texel_formats: key.null_texel_formats,
            path,
            reads_attachments,
            pushed,
            set,
            heap,
            pipeline: vk::PipelineLayout::null(),
        };
        let sets = layout.list_set_layouts();
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&[PUSH_RANGE]);
        // SAFETY: the set layouts outlive the pipeline layout.
        let pipeline = device.check(unsafe { device.raw.create_pipeline_layout(&info, None) });
        // SAFETY: nothing else has the set layout yet.
        let pipeline = pipeline
            .inspect_err(|_| unsafe { device.raw.destroy_descriptor_set_layout(set, None) })?;
        Ok(Self { pipeline, ..layout })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_slots_of_an_array_share_the_dirty_bit_of_its_binding() {
        let block = Binding {
            stage: Stage::Vertex,
            kind: ResourceKind::UniformBuffer,
            slot: 0,
            count: 1,
        };
        let samplers = Binding {
            stage: Stage::Fragment,
            kind: ResourceKind::Sampler,
            slot: 1,
            count: 2,
        };
        let masks = BindingMasks::from_table(&[block, samplers]);
        assert_eq!(
            masks.get_mask(Stage::Vertex, ResourceKind::UniformBuffer, 0),
            0b01
        );
        assert_eq!(
            masks.get_mask(Stage::Fragment, ResourceKind::UniformBuffer, 0),
            0
        );
        assert_eq!(
            [0, 1, 2, 3].map(|slot| masks.get_mask(Stage::Fragment, ResourceKind::Sampler, slot)),
            [0, 0b10, 0b10, 0]
        );
    }

    #[test]
    fn bindings_from_index_63_share_the_last_dirty_bit() {
        let list_bindings = |stage| {
            (0..14).map(move |slot| Binding {
                stage,
                kind: ResourceKind::Sampler,
                slot,
                count: 1,
            })
        };
        let table: Vec<Binding> = Stage::ALL.into_iter().flat_map(list_bindings).collect();
        let masks = BindingMasks::from_table(&table);
        let get_mask =
            |index: usize| masks.get_mask(table[index].stage, table[index].kind, table[index].slot);
        assert_eq!(
            [62, 63, 64, 69].map(get_mask),
            [1 << 62, 1 << 63, 1 << 63, 1 << 63]
        );
        assert_eq!(
            [0, 3, 64, 70].map(BindingMasks::mask_of_first),
            [0, 0b111, u64::MAX, u64::MAX]
        );
    }

    #[test]
    fn fetch_attachments_use_slots_after_those_of_the_application() {
        let input_attachment = Binding::for_fetch_attachment(0, false);
        assert_eq!(
            input_attachment.descriptor_type(),
            vk::DescriptorType::INPUT_ATTACHMENT
        );
        let last_image = Binding {
            slot: vitriol_pipe::MAX_IMAGES as u32 - 1,
            ..input_attachment
        };
        assert_eq!(
            last_image.descriptor_type(),
            vk::DescriptorType::STORAGE_IMAGE
        );
        let sampled = Binding::for_fetch_attachment(0, true);
        assert_eq!(
            sampled.descriptor_type(),
            vk::DescriptorType::COMBINED_IMAGE_SAMPLER
        );
        assert_eq!(sampled.slot as usize, vitriol_pipe::MAX_SAMPLERS);
    }
}
