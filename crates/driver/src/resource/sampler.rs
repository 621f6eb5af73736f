//! Sampler states, and the cache of `VkSampler`s behind them. A device may allow as few as 4,000.
//!
//! Any number of [`Sampler`]s can exist, and equal ones are shared. A sampler is guaranteed to have
//! a `VkSampler` only while a batch or a descriptor heap entry pins it. At the device's limit, the
//! least recently used unpinned `VkSampler`s are destroyed, and recreated when they are next
//! pinned.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use ash::vk::{self, Handle};
use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_pipe::{Color, Error, Filter, Reduction, Result, SamplerDesc, Swizzle, Wrap};

use super::ResourceDevice;
use crate::device::timeline::BatchUsage;
use crate::memory::TrimMode;
use crate::util::convert;

/// Other threads may pin the samplers that a wait released, so [`Sampler::pin`] waits up to this many times.
const MAX_PIN_RETRIES: usize = 4;

pub struct Sampler {
    device: &'static ResourceDevice,
    pub desc: SamplerDesc,
    /// The `VkSampler` handle, which is valid while the sampler is pinned.
    raw: AtomicU64,
    /// A bit for each coordinate that the shader must clamp to emulate [`Wrap::Clamp`].
    pub clamped: u8,
    /// The shader computes the border color or the linear filter. The `VkSampler` clamps to the edge in place of a border.
    pub emulates_filter: bool,
    /// Cube maps must not be seamless, and the device lacks that mode.
    pub emulates_cube_seams: bool,
    /// Shaders may need a sampler key for this sampler.
    pub affects_shaders: bool,
    pub batch_usage: BatchUsage,
}

/// Prevents the eviction of a sampler's `VkSampler`.
pub struct PinnedSampler {
    sampler: Arc<Sampler>,
    pub raw: vk::Sampler,
}

/// A [`SamplerDesc`] with the bits of its floats, so that it can be hashed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SamplerCacheKey {
    filters: [Filter; 2],
    mip_filter: Option<Filter>,
    reduction: Reduction,
    is_format_unfiltered: bool,
    wrap: [Wrap; 3],
    compare: Option<u8>,
    float_bits: [u32; 4],
    border: Color,
    integer_border: bool,
    seamless_cube: bool,
    view_swizzle: Option<[Swizzle; 4]>,
}

impl SamplerCacheKey {
    fn new(desc: &SamplerDesc) -> Self {
        Self {
            filters: [desc.min_filter, desc.mag_filter],
            mip_filter: desc.mip_filter,
            reduction: desc.reduction,
            is_format_unfiltered: desc.is_format_unfiltered,
            wrap: desc.wrap,
            compare: desc.compare.map(|compare| compare as u8),
            float_bits: [
                desc.lod_bias,
                desc.min_lod,
                desc.max_lod,
                desc.max_anisotropy,
            ]
            .map(f32::to_bits),
            border: desc.border,
            integer_border: desc.integer_border,
            seamless_cube: desc.seamless_cube,
            view_swizzle: desc.view_swizzle,
        }
    }
}

/// The two limits that a device has on samplers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SamplerLimit {
    Total,
    CustomBorder,
}

impl SamplerLimit {
    /// The limits that a sampler with this border color counts against.
    fn list_for(device: &ResourceDevice, border: Color) -> &'static [Self] {
        if uses_custom_border(device, border) {
            &[Self::CustomBorder, Self::Total]
        } else {
            &[Self::Total]
        }
    }

    fn get_max_count(self, device: &ResourceDevice) -> u32 {
        let properties = &device.adapter.properties;
        match self {
            Self::Total => properties.core.limits.max_sampler_allocation_count,
            Self::CustomBorder => properties.border.max_custom_border_color_samplers,
        }
    }
}

#[derive(Default)]
struct CacheEntry {
    sampler: Weak<Sampler>,
    /// `None` before its first pin and after an eviction.
    raw: Option<vk::Sampler>,
    pin_count: u32,
    /// [`SamplerCacheState::clock`] when it was last pinned.
    last_use: u64,
}

#[derive(Default)]
struct SamplerCacheState {
    entries: HashMap<SamplerCacheKey, CacheEntry>,
    /// The numbers of entries that have a `VkSampler`, and of those that are pinned, by [`SamplerLimit`].
    created_counts: [u32; 2],
    pinned_counts: [u32; 2],
    /// Counts pins.
    clock: u64,
}

#[derive(Default)]
pub struct Samplers(Mutex<SamplerCacheState>);

impl SamplerCacheState {
    /// Returns the entry's `VkSampler`, or `None` if pinned samplers fill a limit.
    fn pin(&mut self, device: &ResourceDevice, desc: &SamplerDesc) -> Result<Option<vk::Sampler>> {
        let key = SamplerCacheKey::new(desc);
        let limits = SamplerLimit::list_for(device, desc.border);
        if self.entries[&key].raw.is_none() {
            for &limit in limits {
                let max_count = limit.get_max_count(device);
                if self.pinned_counts[limit as usize] >= max_count {
                    return Ok(None);
                }
                if self.created_counts[limit as usize] >= max_count {
                    self.evict_least_recent(device, limit);
                }
            }
            self.entries.entry(key).or_default().raw = Some(create_sampler(device, desc)?);
            limits
                .iter()
                .for_each(|&limit| self.created_counts[limit as usize] += 1);
        }
        self.clock += 1;
        let entry = self.entries.entry(key).or_default();
        entry.last_use = self.clock;
        entry.pin_count += 1;
        if entry.pin_count == 1 {
            limits
                .iter()
                .for_each(|&limit| self.pinned_counts[limit as usize] += 1);
        }
        Ok(entry.raw)
    }

    /// Evicts a quarter of the unpinned samplers that count against `limit`, so that few pins search the cache.
    fn evict_least_recent(&mut self, device: &ResourceDevice, limit: SamplerLimit) {
        let is_evictable = |(key, entry): &(&SamplerCacheKey, &CacheEntry)| {
            entry.raw.is_some()
                && entry.pin_count == 0
                && SamplerLimit::list_for(device, key.border).contains(&limit)
        };
        let mut keys: Vec<SamplerCacheKey> = self
            .entries
            .iter()
            .filter(is_evictable)
            .map(|(key, _)| *key)
            .collect();
        keys.sort_by_cached_key(|key| self.entries[key].last_use);
        keys.truncate(keys.len().div_ceil(4));
        keys.iter().for_each(|key| self.evict_sampler(device, key));
    }

    fn evict_sampler(&mut self, device: &ResourceDevice, key: &SamplerCacheKey) {
        let Some(raw) = self.entries.get_mut(key).and_then(|entry| entry.raw.take()) else {
            return;
        };
        // SAFETY: the entry is not pinned, so no unfinished batch and no descriptor heap refers to the sampler.
        unsafe { device.raw.destroy_sampler(raw, None) };
        SamplerLimit::list_for(device, key.border)
            .iter()
            .for_each(|&limit| self.created_counts[limit as usize] -= 1);
    }
}

impl Sampler {
    pub fn get_or_create(device: &'static ResourceDevice, desc: &SamplerDesc) -> Result<Arc<Self>> {
        let desc = normalize_desc(*desc);
        let mut cache = device.samplers.0.lock();
        let entry = cache
            .entries
            .entry(SamplerCacheKey::new(&desc))
            .or_default();
        if let Some(sampler) = entry.sampler.upgrade() {
            return Ok(sampler);
        }
        let clamped = get_wrap_mask(&desc, |wrap| wrap == Wrap::Clamp);
        let emulates_filter = emulates_filter(device, &desc);
        let has_cube_seams = device.adapter.features.cube_seams.non_seamless_cube_map == vk::TRUE;
        let emulates_cube_seams = !desc.seamless_cube && !has_cube_seams;
        let sampler = Arc::new(Self {
            device,
            desc,
            raw: AtomicU64::new(0),
            clamped,
            emulates_filter,
            emulates_cube_seams,
            affects_shaders: desc.compare.is_some()
                || clamped != 0
                || emulates_filter
                || emulates_cube_seams,
            batch_usage: BatchUsage::default(),
        });
        entry.sampler = Arc::downgrade(&sampler);
        Ok(sampler)
    }

    /// Returns the `VkSampler`. The caller must have pinned the sampler.
    #[inline]
    pub fn raw(&self) -> vk::Sampler {
        vk::Sampler::from_raw(self.raw.load(Ordering::Relaxed))
    }

    /// If pinned samplers fill a limit, this waits for the submitted batches of all contexts.
    /// The caller must hold none of the driver's locks.
    pub fn pin(self: &Arc<Self>) -> Result<PinnedSampler> {
        let device = self.device;
        for retry_count in 0..=MAX_PIN_RETRIES {
            if retry_count > 0 {
                device.memory.reclaimer.trim(TrimMode::All);
                crate::resource::descriptor_heap::DescriptorHeap::unpin_unused_samplers(device);
            }
            let raw = device.samplers.0.lock().pin(device, &self.desc)?;
            if let Some(raw) = raw {
                self.raw.store(raw.as_raw(), Ordering::Relaxed);
                return Ok(PinnedSampler {
                    sampler: self.clone(),
                    raw,
                });
            }
        }
        let max_count = SamplerLimit::Total.get_max_count(device);
        let max_custom_count = SamplerLimit::CustomBorder.get_max_count(device);
        let message = format!(
            "resident handles and unsubmitted draws use more sampler states than the device limit {max_count}, \
             or {max_custom_count} with a custom border color"
        );
        Err(Error::LimitExceeded(message.into()))
    }

    /// Whether a batch that has pinned `batch_pin_count` samplers, the last of them this one, should be submitted.
    ///
    /// Only submitted batches can be waited for. Each open batch therefore takes at most half of what is unpinned,
    /// and a quarter of each limit is reserved for batches with few samplers.
    pub fn requires_submit(&self, batch_pin_count: u32) -> bool {
        let pinned_counts = self.device.samplers.0.lock().pinned_counts;
        SamplerLimit::list_for(self.device, self.desc.border)
            .iter()
            .any(|&limit| {
                let max_count = limit.get_max_count(self.device);
                batch_pin_count > max_count / 64
                    && pinned_counts[limit as usize] + batch_pin_count >= max_count / 4 * 3
            })
    }

    /// Whether pinned samplers have reached the reserved quarter of a limit that this one counts against.
    pub fn is_near_limit(&self) -> bool {
        let pinned_counts = self.device.samplers.0.lock().pinned_counts;
        let is_near = |limit: &SamplerLimit| {
            pinned_counts[*limit as usize] >= limit.get_max_count(self.device) / 4 * 3
        };
        SamplerLimit::list_for(self.device, self.desc.border)
            .iter()
            .any(is_near)
    }
}

impl Drop for PinnedSampler {
    fn drop(&mut self) {
        let Sampler {
            device, ref desc, ..
        } = *self.sampler;
        let cache = &mut *device.samplers.0.lock();
        let entry = cache.entries.entry(SamplerCacheKey::new(desc)).or_default();
        entry.pin_count -= 1;
        if entry.pin_count == 0 {
            SamplerLimit::list_for(device, desc.border)
                .iter()
                .for_each(|&limit| cache.pinned_counts[limit as usize] -= 1);
        }
    }
}

fn uses_custom_border(device: &ResourceDevice, border: Color) -> bool {
    device
        .adapter
        .features
        .border
        .custom_border_color_without_format
        == vk::TRUE
        && border != Color::default()
}

pub fn has_border(wrap: Wrap) -> bool {
    matches!(wrap, Wrap::ClampToBorder | Wrap::Clamp)
}

/// Returns a bit for each coordinate whose wrap mode satisfies `predicate`.
pub fn get_wrap_mask(desc: &SamplerDesc, predicate: impl Fn(Wrap) -> bool) -> u8 {
    (0..3)
        .filter(|&axis| predicate(desc.wrap[axis]))
        .fold(0, |bits, axis| bits | 1 << axis)
}

fn emulates_filter(device: &ResourceDevice, desc: &SamplerDesc) -> bool {
    desc.is_format_unfiltered
        || !uses_custom_border(device, desc.border) && find_standard_border(desc).is_none()
}

/// Resets the fields of `desc` that cannot affect the result, so that equivalent samplers are
/// shared.
fn normalize_desc(mut desc: SamplerDesc) -> SamplerDesc {
    if desc.min_filter == Filter::Nearest && desc.mag_filter == Filter::Nearest {
        desc.is_format_unfiltered &= desc.mip_filter == Some(Filter::Linear);
        desc.wrap = desc.wrap.map(|wrap| {
            if wrap == Wrap::Clamp {
                Wrap::ClampToEdge
            } else {
                wrap
            }
        });
    }
    if desc.is_format_unfiltered {
        desc.max_anisotropy = 1.0;
    }
    if !desc.wrap.into_iter().any(has_border) {
        desc.border = Color::default();
        desc.integer_border = false;
        desc.view_swizzle = None;
    }
    // A depth comparison reads the red channel, through a view that does not swizzle it.
    desc.view_swizzle
        .take_if(|swizzle| desc.compare.is_some() && swizzle[0] != Swizzle::R);
    desc
}

fn get_address_mode(wrap: Wrap) -> vk::SamplerAddressMode {
    match wrap {
        Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
        Wrap::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
        Wrap::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Wrap::ClampToBorder | Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        Wrap::MirrorClampToEdge => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
    }
}

/// Returns the border color of core Vulkan that gives the same results as that of `desc`.
fn find_standard_border(desc: &SamplerDesc) -> Option<vk::BorderColor> {
    use vk::BorderColor as Border;

    let one = if desc.integer_border {
        1
    } else {
        1f32.to_bits()
    };
    let color = match desc.compare {
        // A comparison reads only red.
        Some(_) => [desc.border.0[0]; 4],
        None => desc.border.0,
    };
    let is_swizzled = desc
        .view_swizzle
        .is_some_and(|swizzle| swizzle != Swizzle::IDENTITY);
    let by_class = match color {
        [0, 0, 0, 0] => [
            Border::FLOAT_TRANSPARENT_BLACK,
            Border::INT_TRANSPARENT_BLACK,
        ],
        // Vulkan leaves opaque black undefined in a view with a swizzle.
        [0, 0, 0, alpha] if alpha == one && !is_swizzled => {
            [Border::FLOAT_OPAQUE_BLACK, Border::INT_OPAQUE_BLACK]
        }
        _ if color == [one; 4] => [Border::FLOAT_OPAQUE_WHITE, Border::INT_OPAQUE_WHITE],
        _ => return None,
    };
    Some(by_class[usize::from(desc.integer_border)])
}

fn get_border_color(device: &ResourceDevice, desc: &SamplerDesc) -> vk::BorderColor {
    match (uses_custom_border(device, desc.border), desc.integer_border) {
        (true, true) => vk::BorderColor::INT_CUSTOM_EXT,
        (true, false) => vk::BorderColor::FLOAT_CUSTOM_EXT,
        (false, _) => find_standard_border(desc).unwrap_or_default(),
    }
}

fn create_sampler(device: &ResourceDevice, desc: &SamplerDesc) -> Result<vk::Sampler> {
    let features = &device.adapter.features;
    let limits = &device.capabilities.limits;
    let mut lod = [desc.min_lod, desc.max_lod.max(desc.min_lod)]
        .map(|lod| if lod.is_nan() { 0.0 } else { lod });
    if desc.mip_filter.is_none() {
        // A level of detail of at most 0.25 still selects between the minification and
        // magnification filters, but never selects a second level.
        lod = lod.map(|limit| limit.clamp(0.0, 0.25));
    }
    let mut filters = [
        desc.min_filter,
        desc.mag_filter,
        desc.mip_filter.unwrap_or_default(),
    ];
    if desc.is_format_unfiltered {
        // The shader reads single texels of both levels around the level of detail.
        filters = [Filter::Nearest; 3];
        if desc.mip_filter.is_some() {
            lod = [lod[0].floor(), lod[1].ceil()];
        }
    }
    let [min_filter, mag_filter, mip_filter] = filters;
    let emulates_filter = emulates_filter(device, desc);
    let [mode_u, mode_v, mode_w] = desc.wrap.map(|wrap| {
        if emulates_filter && has_border(wrap) {
            vk::SamplerAddressMode::CLAMP_TO_EDGE
        } else {
            get_address_mode(wrap)
        }
    });
    let mut info = vk::SamplerCreateInfo::default()
        .mag_filter(convert::filter(mag_filter))
        .min_filter(convert::filter(min_filter))
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(mip_filter as i32))
        .address_mode_u(mode_u)
        .address_mode_v(mode_v)
        .address_mode_w(mode_w)
        .mip_lod_bias(desc.lod_bias.clamp(-limits.lod_bias, limits.lod_bias))
        .anisotropy_enable(
            desc.max_anisotropy > 1.0 && features.core.sampler_anisotropy == vk::TRUE,
        )
        .max_anisotropy(desc.max_anisotropy.min(limits.anisotropy))
        .compare_enable(desc.compare.is_some())
        .compare_op(convert::compare(desc.compare.unwrap_or_default()))
        .min_lod(lod[0])
        .max_lod(lod[1])
        .border_color(get_border_color(device, desc));
    if !desc.seamless_cube && features.cube_seams.non_seamless_cube_map == vk::TRUE {
        info.flags = vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
    }
    let mode = if desc.reduction == Reduction::Min {
        vk::SamplerReductionMode::MIN
    } else {
        vk::SamplerReductionMode::MAX
    };
    let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
    if desc.reduction != Reduction::Average {
        info = info.push_next(&mut reduction);
    }
    let color = vk::ClearColorValue {
        uint32: desc.border.0,
    };
    let mut custom =
        vk::SamplerCustomBorderColorCreateInfoEXT::default().custom_border_color(color);
    if uses_custom_border(device, desc.border) {
        info = info.push_next(&mut custom);
    }
    let components = convert::swizzle(desc.view_swizzle.unwrap_or(Swizzle::IDENTITY));
    let mut mapping =
        vk::SamplerBorderColorComponentMappingCreateInfoEXT::default().components(components);
    let swizzles = &features.border_swizzle;
    if swizzles.border_color_swizzle == vk::TRUE
        && swizzles.border_color_swizzle_from_image == vk::FALSE
        && desc.view_swizzle.is_some()
    {
        info = info.push_next(&mut mapping);
    }
    // SAFETY: `info` uses only enabled features.
    device.check(unsafe { device.raw.create_sampler(&info, None) })
}

impl Drop for Sampler {
    fn drop(&mut self) {
        let key = SamplerCacheKey::new(&self.desc);
        let mut cache = self.device.samplers.0.lock();
        // Another thread may already have given the entry to a new sampler.
        if cache
            .entries
            .get(&key)
            .is_some_and(|entry| entry.sampler.strong_count() == 0)
        {
            cache.evict_sampler(self.device, &key);
            cache.entries.remove(&key);
        }
    }
}
