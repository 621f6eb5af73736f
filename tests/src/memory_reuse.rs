//! Device memory is reused while it is needed and freed afterwards, whichever context allocated it.

use std::ptr::null;

use crate::harness::*;

const API: Api = Api::Compatibility(4, 5);
const MIB: u64 = 1 << 20;
/// The size of the first memory block for buffers, which is the minimum growth from an allocation.
const MIN_BLOCK_BYTES: u64 = 8 * MIB;

/// Submits enough batches for unused storage, then its slabs, and then their memory blocks to expire.
pub fn submit_idle_frames() {
    for _ in 0..100 {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::Finish();
        }
    }
}

fn create_context_with_shim() -> Context {
    install_shim();
    lock_shim().drops_draws = true;
    let context = Context::new(API, SIZE, None).unwrap();
    draw_square();
    submit_idle_frames();
    context
}

fn get_allocated_bytes() -> u64 {
    lock_shim().allocated_bytes()
}

#[track_caller]
fn expect_growth_at_most(initial_bytes: u64, max_growth: u64) {
    let growth = get_allocated_bytes().saturating_sub(initial_bytes);
    assert!(
        growth <= max_growth,
        "Vulkan's memory grew by {growth} bytes, expected at most {max_growth}"
    );
    expect_error(gl::NO_ERROR);
}

fn bind_vertex_buffer(name: u32) {
    // SAFETY: the pointer is an offset into the bound buffer.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, null());
        gl::EnableVertexAttribArray(0);
    }
}

fn create_vertex_buffer(size: u64) -> u32 {
    let name = create_bound_buffer(
        gl::ARRAY_BUFFER,
        &vec![0u8; size as usize],
        gl::DYNAMIC_DRAW,
    );
    bind_vertex_buffer(name);
    name
}

/// Draws from the bound vertex buffer and then writes `size` bytes of it, which renames it, `count` times.
fn draw_and_update(count: usize, size: u64) {
    let data = vec![0u8; size as usize];
    for _ in 0..count {
        // SAFETY: `data` has `size` bytes, and the buffer has a vertex.
        unsafe {
            gl::DrawArrays(gl::POINTS, 0, 1);
            gl::BufferSubData(gl::ARRAY_BUFFER, 0, size as isize, data.as_ptr().cast());
        }
    }
}

fn finish() {
    // SAFETY: the command takes no arguments.
    unsafe { gl::Finish() };
}

fn create_texture_storage(size: i32) -> u32 {
    let name = generate_name(gl::GenTextures);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, name);
        gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, size, size);
    }
    name
}

#[test]
fn storage_used_by_idle_context_does_not_block_reuse() {
    run_in_subprocess(&[&[]], || {
        let main_context = create_context_with_shim();
        for size in [1 << 10, MIB] {
            let name = create_vertex_buffer(size);
            finish();
            // This context's batch uses the first storage, and is not submitted until the thread ends.
            let barrier = &std::sync::Barrier::new(2);
            let main_context = &main_context;
            std::thread::scope(|scope| {
                scope.spawn(move || {
                    let _context = Context::new(API, SIZE, Some(main_context)).unwrap();
                    bind_vertex_buffer(name);
                    // SAFETY: the buffer has a vertex.
                    unsafe { gl::DrawArrays(gl::POINTS, 0, 1) };
                    barrier.wait();
                    barrier.wait();
                });
                barrier.wait();
                let initial_count = lock_shim().created_buffer_count;
                for _ in 0..200 {
                    draw_and_update(if size == MIB { 1 } else { 50 }, size);
                    finish();
                }
                let created_count = lock_shim().created_buffer_count - initial_count;
                barrier.wait();
                assert!(
                    created_count <= 4,
                    "200 frames of {size}-byte updates created {created_count} buffers"
                );
            });
        }
    });
}

#[test]
fn idle_context_releases_staging_memory_and_deleted_textures() {
    run_in_subprocess(&[&[]], || {
        let main_context = create_context_with_shim();
        let loader = Context::new(API, SIZE, Some(&main_context)).unwrap();
        submit_idle_frames();
        let initial_bytes = get_allocated_bytes();
        lock_shim().hides_progress = true;
        let names = [1024, 1024, 2048, 4096].map(|size| create_solid_texture(size, GREEN));
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::BindTexture(gl::TEXTURE_2D, 0);
            gl::Flush();
        }
        assert!(get_allocated_bytes() > initial_bytes + 128 * MIB);
        lock_shim().hides_progress = false;

        main_context.make_current().unwrap();
        // SAFETY: the array has as many names as the count.
        unsafe { gl::DeleteTextures(names.len() as i32, names.as_ptr()) };
        submit_idle_frames();
        expect_growth_at_most(initial_bytes, MIN_BLOCK_BYTES);
        drop(loader);
    });
}

#[test]
fn renamed_storage_is_reused_by_other_buffers() {
    run_in_subprocess(&[&[]], || {
        let _context = create_context_with_shim();
        let initial_bytes = get_allocated_bytes();
        // Each frame needs 16 MiB of storage, and all together 320 MiB.
        for _ in 0..20 {
            create_vertex_buffer(32 << 10);
            draw_and_update(500, 48);
            finish();
        }
        expect_growth_at_most(initial_bytes, 64 * MIB);
    });
}

#[test]
fn renamed_storage_is_freed_when_unused() {
    run_in_subprocess(&[&[]], || {
        let _context = create_context_with_shim();
        for size in [4 << 10, 64 << 10, MIB] {
            create_vertex_buffer(size);
            lock_shim().hides_progress = true;
            draw_and_update((64 * MIB / size) as usize, size);
            lock_shim().hides_progress = false;
            finish();
            let initial_object_count = lock_shim().objects;
            submit_idle_frames();
            let freed_count = initial_object_count - lock_shim().objects;
            assert!(
                freed_count >= 60,
                "{freed_count} of 64 Vulkan buffers were freed for {size}-byte storage"
            );
        }
    });
}

#[test]
fn periodic_streaming_stops_allocating() {
    run_in_subprocess(&[&[]], || {
        let _context = create_context_with_shim();
        let names = [256, 32 << 10, MIB].map(|size| (create_vertex_buffer(size), size));
        // The 100 batches between two updates exceed the initial retention.
        let draw_frame = || {
            for (name, size) in names {
                bind_vertex_buffer(name);
                draw_and_update(if size == MIB { 8 } else { 300 }, size);
            }
            submit_idle_frames();
        };
        (0..3).for_each(|_| draw_frame());
        let initial_count = lock_shim().created_buffer_count;
        (0..3).for_each(|_| draw_frame());
        assert_eq!(lock_shim().created_buffer_count, initial_count);
    });
}

#[test]
fn memory_of_deleted_small_buffers_is_freed() {
    run_in_subprocess(&[&[]], || {
        let _context = create_context_with_shim();
        let initial_bytes = get_allocated_bytes();
        let names: Vec<u32> = (0..1024)
            .map(|_| create_bound_buffer(gl::COPY_READ_BUFFER, &[0u8; 64 << 10], gl::DYNAMIC_DRAW))
            .collect();
        assert!(get_allocated_bytes() >= initial_bytes + 56 * MIB);
        // SAFETY: the vector has as many names as the count.
        unsafe { gl::DeleteBuffers(names.len() as i32, names.as_ptr()) };
        submit_idle_frames();
        expect_growth_at_most(initial_bytes, 0);
    });
}

#[test]
fn unused_storage_is_freed_before_allocation_fails() {
    run_in_subprocess(&[&[]], || {
        let _context = create_context_with_shim();
        let name = create_vertex_buffer(40 * MIB);
        lock_shim().hides_progress = true;
        draw_and_update(3, 40 * MIB);
        let limit = get_allocated_bytes();
        lock_shim().memory_limit = limit;
        create_texture_storage(4096);
        expect_error(gl::NO_ERROR);
        create_texture_storage(4096);
        expect_error(gl::OUT_OF_MEMORY);
        // SAFETY: the pointer is to one name.
        unsafe { gl::DeleteBuffers(1, &name) };
    });
}

#[test]
fn fragmented_memory_is_reused_without_overlap() {
    run_in_subprocess(&[&[UNVALIDATED]], || {
        let _context = create_context_with_shim();
        let get_size = |index: usize| [3, 17, 40, 100][index / 2 % 4];
        let get_color = |index: usize| [index as u8, (index >> 8) as u8, 1, 255];
        let create_texture = |index: usize| {
            let name = create_solid_texture(get_size(index), get_color(index));
            if index.is_multiple_of(64) {
                finish();
            }
            name
        };
        let mut names: Vec<u32> = (0..4000).map(create_texture).collect();
        finish();
        let initial_bytes = get_allocated_bytes();
        // SAFETY: each pointer is to one name.
        names
            .iter()
            .step_by(2)
            .for_each(|name| unsafe { gl::DeleteTextures(1, name) });
        for index in (0..names.len()).step_by(2) {
            names[index] = create_texture(index);
        }
        expect_growth_at_most(initial_bytes, 0);
        for (index, &name) in names.iter().enumerate() {
            let mut texels = vec![[0u8; 4]; get_size(index).pow(2) as usize];
            let size = size_of_val(&texels[..]) as i32;
            // SAFETY: `texels` has `size` bytes.
            unsafe {
                gl::GetTextureImage(
                    name,
                    0,
                    gl::RGBA,
                    gl::UNSIGNED_BYTE,
                    size,
                    texels.as_mut_ptr().cast(),
                )
            };
            assert!(
                texels.iter().all(|&texel| texel == get_color(index)),
                "texture {index} was overwritten"
            );
        }
    });
}
