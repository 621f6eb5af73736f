//! Which Vulkan memory the driver allocates on devices other than lavapipe, and what a failed allocation leaves behind.

use std::os::fd::IntoRawFd;

use ash::vk;

use crate::harness::*;

const API: Api = Api::Compatibility(4, 5);
const MIB: u64 = 1 << 20;

#[test]
fn failed_memory_import_closes_its_file_descriptor() {
    const HANDLE_TYPE_OPAQUE_FD: u32 = 0x9586;
    run_in_subprocess(&[&[]], || {
        install_shim();
        lock_shim().driver_id = Some(vk::DriverId::MESA_RADV);
        let _context = Context::new(API, SIZE, None).unwrap();
        let count_descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let initial_count = count_descriptors();
        let descriptor = tempfile::tempfile().unwrap().into_raw_fd();
        let buffer = generate_name(gl::CreateBuffers);
        let mut memory = 0;
        lock_shim()
            .failing_commands
            .insert(c"vkAllocateMemory", vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        // SAFETY: each pointer is to one name.
        unsafe {
            call!(glCreateMemoryObjectsEXT(1 => i32, &mut memory => *mut u32));
            call!(glImportMemoryFdEXT(memory => u32, MIB => u64, HANDLE_TYPE_OPAQUE_FD => u32, descriptor => i32));
            expect_error(gl::NO_ERROR);
            call!(glNamedBufferStorageMemEXT(buffer => u32, 16 => isize, memory => u32, 0 => u64));
            expect_error(gl::OUT_OF_MEMORY);
            call!(glDeleteMemoryObjectsEXT(1 => i32, &memory => *const u32));
        }
        lock_shim().failing_commands.clear();
        assert_eq!(count_descriptors(), initial_count);
    });
}

/// Returns the total size of the live allocations whose memory type has `flags`.
fn sum_allocations(flags: vk::MemoryPropertyFlags) -> u64 {
    let shim = lock_shim();
    let matching = shim
        .allocations
        .values()
        .filter(|allocation| allocation.flags.contains(flags));
    matching.map(|allocation| allocation.size).sum()
}

#[test]
fn read_back_uses_cached_memory_that_is_not_coherent() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        lock_shim().has_incoherent_cache = true;
        let _context = Context::new(API, SIZE, None).unwrap();
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::ClearColor(0.0, 1.0, 0.0, 1.0);
            gl::Clear(gl::COLOR_BUFFER_BIT);
        }
        assert_eq!(sum_allocations(vk::MemoryPropertyFlags::HOST_CACHED), 0);
        expect_color(GREEN);
        assert!(sum_allocations(vk::MemoryPropertyFlags::HOST_CACHED) > 0);
        assert_eq!(
            lock_shim().get_call_count(c"vkInvalidateMappedMemoryRanges"),
            1
        );
    });
}

#[test]
fn dynamic_buffers_use_at_most_half_of_a_small_bar_heap() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        let _context = Context::new(API, SIZE, None).unwrap();
        let bar_flags =
            vk::MemoryPropertyFlags::DEVICE_LOCAL | vk::MemoryPropertyFlags::HOST_VISIBLE;
        let data = vec![1u8; 4 * MIB as usize];
        // The second round finds the budget that the first has returned.
        for _ in 0..2 {
            let buffers =
                [(); 40].map(|()| create_bound_buffer(gl::ARRAY_BUFFER, &data, gl::DYNAMIC_DRAW));
            expect_error(gl::NO_ERROR);
            let bar_bytes = sum_allocations(bar_flags);
            assert!((120 * MIB..=128 * MIB).contains(&bar_bytes), "{bar_bytes}");
            // SAFETY: the list is passed with its length.
            unsafe { gl::DeleteBuffers(buffers.len() as i32, buffers.as_ptr()) };
            crate::memory_reuse::submit_idle_frames();
            assert!(sum_allocations(bar_flags) <= 16 * MIB);
        }
    });
}

#[test]
fn buffers_past_the_mapping_budget_are_not_mapped_and_keep_their_contents() {
    const BUFFER_SIZE: usize = MIB as usize;
    run_in_subprocess(&[&[("VITRIOL_MAPPING_BUDGET", "16")]], || {
        install_shim();
        let _context = Context::new(API, SIZE, None).unwrap();
        // Buffers then fall back to host-visible memory, as on an integrated GPU.
        lock_shim().device_heap_is_full = true;
        let buffers: Vec<_> = (0..96u8)
            .map(|value| {
                let buffer =
                    create_bound_buffer(gl::ARRAY_BUFFER, &[0u8; BUFFER_SIZE], gl::DYNAMIC_DRAW);
                // SAFETY: the mapping has one byte.
                unsafe {
                    let byte = gl::MapNamedBufferRange(buffer, 5, 1, gl::MAP_WRITE_BIT);
                    byte.cast::<u8>().write(value);
                    gl::UnmapNamedBuffer(buffer);
                    gl::Finish();
                }
                buffer
            })
            .collect();
        for (value, buffer) in (0..).zip(buffers) {
            let mut bytes = [u8::MAX; 3];
            // SAFETY: `bytes` has the size of the range.
            unsafe { gl::GetNamedBufferSubData(buffer, 4, 3, bytes.as_mut_ptr().cast()) };
            assert_eq!(bytes, [0, value, 0]);
        }
        expect_error(gl::NO_ERROR);
        let shim = lock_shim();
        let mapped = shim.allocations.values().filter(|it| it.is_mapped);
        let mapped_bytes: u64 = mapped.map(|allocation| allocation.size).sum();
        // Staging memory is mapped beyond the budget.
        assert!(mapped_bytes <= 48 * MIB, "{mapped_bytes} bytes are mapped");
    });
}

#[test]
fn large_images_are_dedicated_if_the_device_prefers_it() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        let _context = Context::new(API, SIZE, None).unwrap();
        for (prefers_dedicated, side, expected_count) in
            [(false, 1024, 0), (true, 64, 0), (true, 1024, 1)]
        {
            lock_shim().prefers_dedicated = prefers_dedicated;
            create_framebuffer(create_solid_texture(side, GREEN));
            expect_color(GREEN);
            let shim = lock_shim();
            let dedicated = shim
                .allocations
                .values()
                .filter(|allocation| allocation.is_dedicated);
            assert_eq!(dedicated.count(), expected_count, "{side} texels wide");
        }
    });
}
