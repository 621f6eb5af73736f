//! Stores the Vulkan driver's compiled code in the disk cache.

use std::hash::Hash;

use ash::vk;
use vitriol_cache::{Cache, Key};
use vitriol_pipe::Result;

use super::PipelineDevice;

/// Returns the cache key of the code that this device and driver compile from `inputs`.
pub fn compute_key(device: &PipelineDevice, inputs: impl Hash) -> Key {
    let info = &device.adapter.info;
    Key::from_inputs((&info.name, &info.driver, info.uuid, inputs))
}

pub struct CreatedObject {
    pub object: vk::ShaderEXT,
    /// The disk cache had its binary.
    pub is_cached: bool,
}

/// Creates a shader object from its cached binary, or else from the SPIR-V in `info`.
pub fn create_shader_object(
    device: &PipelineDevice,
    key: &Key,
    info: vk::ShaderCreateInfoEXT,
) -> Result<CreatedObject> {
    let create = |info: vk::ShaderCreateInfoEXT<'_>| {
        // SAFETY: the code is valid SPIR-V for the layout, or a binary that was compiled from it.
        // Vulkan rejects a binary from another driver version.
        unsafe { device.dynamic.create_shaders(&[info], None) }.map_err(|(_, error)| error)
    };
    if let Some(binary) = Cache::active_store().and_then(|cache| cache.get(key)) {
        let aligned: Vec<u128> = bytemuck::pod_collect_to_vec(&binary);
        let code = &bytemuck::cast_slice(&aligned)[..binary.len()];
        if let Ok(objects) = create(info.code_type(vk::ShaderCodeTypeEXT::BINARY).code(code)) {
            return Ok(CreatedObject {
                object: objects[0],
                is_cached: true,
            });
        }
    }
    Ok(CreatedObject {
        object: device.check(create(info))?[0],
        is_cached: false,
    })
}

/// Stores the binary of `object` in the disk cache.
///
/// # Safety
///
/// `object` is a live shader object of `device`.
pub unsafe fn store_shader_object(device: &PipelineDevice, key: &Key, object: vk::ShaderEXT) {
    let Some(cache) = Cache::active_store() else {
        return;
    };
    let get = device.dynamic.fp().get_shader_binary_data_ext;
    let mut size = 0;
    // SAFETY: the object is alive, and the second call gets a 16-byte aligned buffer of the
    // size that the first returned.
    unsafe {
        let _ = get(device.raw.handle(), object, &mut size, std::ptr::null_mut());
        let mut aligned = vec![0u128; size.div_ceil(16)];
        let data = aligned.as_mut_ptr().cast();
        if size > 0 && get(device.raw.handle(), object, &mut size, data) == vk::Result::SUCCESS {
            cache.put(key, &bytemuck::cast_slice(&aligned)[..size]);
        }
    }
}

/// Calls `create` with a temporary `VkPipelineCache`, which is loaded from and stored to the disk
/// cache entry `key`.
pub fn create_pipeline<T>(
    device: &PipelineDevice,
    key: &Key,
    create: impl FnOnce(vk::PipelineCache) -> Result<T>,
) -> Result<T> {
    let Some(cache) = Cache::active_store() else {
        return create(vk::PipelineCache::null());
    };
    let stored = cache.get(key).unwrap_or_default();
    let mut info = vk::PipelineCacheCreateInfo::default();
    if !stored.is_empty() {
        info = info.initial_data(&stored);
    }
    // SAFETY: the data came from `get_pipeline_cache_data`, and no other thread sees the Vulkan cache.
    unsafe {
        let raw = device.check(device.raw.create_pipeline_cache(&info, None))?;
        let pipeline = create(raw);
        // A driver that caches nothing returns only the header.
        let is_new = |data: &Vec<u8>| {
            data.len() > size_of::<vk::PipelineCacheHeaderVersionOne>() && *data != stored
        };
        if let Some(data) = device.raw.get_pipeline_cache_data(raw).ok().filter(is_new) {
            cache.put(key, &data);
        }
        device.raw.destroy_pipeline_cache(raw, None);
        pipeline
    }
}
