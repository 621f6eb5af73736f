//! Memory use over long runs, and many threads in one share group. `scripts/soak` runs these at full length.

use std::ptr::null;
use std::sync::Barrier;

use crate::harness::*;
use crate::memory_reuse::submit_idle_frames;

const API: Api = Api::Compatibility(4, 5);
/// The validation layer's own memory use grows, which would distort the measurements.
const UNVALIDATED_UNCACHED: Settings = &[UNVALIDATED, ("VITRIOL_CACHE_SIZE", "0")];
/// Makes the heap size independent of thread timing.
const REPRODUCIBLE_HEAP: Settings = &[
    UNVALIDATED,
    ("VITRIOL_CACHE_SIZE", "0"),
    // With rasterizer threads, lavapipe retains a deleted shader's code for a number of submissions that varies.
    ("LP_NUM_THREADS", "0"),
    // `mallinfo2` counts the free chunks in each thread's cache as allocated.
    ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"),
];
const MIB: u64 = 1 << 20;
/// The bytes that lavapipe 25.0 allocates on its queue's thread for each context that draws the scene, and never frees.
const LAVAPIPE_LEAK: u64 = 536;

/// Returns the heap size in bytes, the allocated Vulkan memory in bytes, and the Vulkan object count.
fn get_memory_usage() -> [u64; 3] {
    // SAFETY: the call takes no arguments.
    let heap = unsafe { libc::mallinfo2() };
    let shim = lock_shim();
    [
        (heap.uordblks + heap.hblkhd) as u64,
        shim.allocated_bytes(),
        shim.objects as u64,
    ]
}

/// Returns the number of this process's threads that are not sleeping, including the caller.
fn count_active_threads() -> usize {
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok())
        .filter(|status| !status.contains("State:\tS"))
        .count()
}

/// Waits until the driver's and lavapipe's threads have finished their jobs.
fn wait_for_background_work() {
    // One scan can miss a thread that another wakes meanwhile.
    while (0..2).any(|_| count_active_threads() > 1) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// Runs `step` `steps` times, and compares the final memory use with that after the first fifth.
fn expect_no_memory_growth(steps: usize, external_leak_per_step: u64, mut step: impl FnMut(usize)) {
    // The minimum over these steps excludes memory that finished batches still hold.
    const SAMPLED_STEP_COUNT: usize = 10;
    // Within these steps before the first sample, the driver requests specialized variants and workers compile them.
    const WARM_UP_STEP_COUNT: usize = 10;
    let mut measure_minimum = |range: std::ops::Range<usize>| {
        let first_sampled_index = range.end - SAMPLED_STEP_COUNT;
        let samples = range.filter_map(|index| {
            step(index);
            if index + WARM_UP_STEP_COUNT >= first_sampled_index {
                wait_for_background_work();
            }
            (index >= first_sampled_index).then(get_memory_usage)
        });
        samples
            .reduce(|minimum, sample| [0, 1, 2].map(|kind| minimum[kind].min(sample[kind])))
            .unwrap()
    };
    let early = measure_minimum(0..steps / 5);
    let late = measure_minimum(steps / 5..steps);
    println!(
        "measured: over {steps} steps, heap bytes, Vulkan's bytes and Vulkan's objects go from {early:?} to {late:?}"
    );
    // Lavapipe 25.0 accumulates 1.5 KiB for each scene on its queue's thread, and frees it after 128 scenes.
    let heap_tolerance = MIB / 4 + external_leak_per_step * (steps - steps / 5) as u64;
    assert!(
        (0..3).all(|kind| late[kind] <= early[kind] + [heap_tolerance, 0, 16][kind]),
        "{early:?} grows to {late:?}"
    );
}

#[test]
fn memory_does_not_grow_with_object_creation_and_deletion() {
    run_in_subprocess(&[REPRODUCIBLE_HEAP], || {
        install_shim();
        let _context = Context::new(API, SIZE, None).unwrap();
        let frames = select_test_length(100, 100_000);
        expect_no_memory_growth(frames, 0, |frame| {
            // Lavapipe compiles at each draw of a new program, which would take most of the time.
            let executes_draws = frame % (frames / 10) == 0;
            lock_shim().drops_draws = !executes_draws;
            let results = Scene::new().draw();
            assert!(
                !executes_draws || results == SceneResults::EXPECTED,
                "{results:?}"
            );
            expect_error(gl::NO_ERROR);
        });
    });
}

#[test]
fn memory_does_not_grow_with_context_creation_and_destruction() {
    run_in_subprocess(&[REPRODUCIBLE_HEAP], || {
        install_shim();
        lock_shim().drops_draws = true;
        let first_context = Context::new(API, SIZE, None).unwrap();
        expect_no_memory_growth(select_test_length(100, 1000), LAVAPIPE_LEAK, |index| {
            let is_shared = index % 2 == 0;
            let _context = Context::new(API, SIZE, is_shared.then_some(&first_context)).unwrap();
            let scene = Scene::new();
            scene.record();
            // Destroying a share group's last context must free the objects that were not deleted.
            if !is_shared {
                std::mem::forget(scene);
            }
            expect_error(gl::NO_ERROR);
        });
    });
}

type Step<'a> = Box<dyn Fn() + 'a>;

/// Returns each method of uploading `data`, or of making the driver allocate as many bytes.
fn create_upload_methods(data: &[u8]) -> [(&'static str, Step<'_>); 7] {
    let size = data.len() as isize;
    let pixels = data.as_ptr().cast();
    let side = (data.len() / 4).isqrt() as i32;
    // SAFETY: `data` has as many bytes as each command takes, and the draws read its first vertices.
    unsafe {
        let draw = || gl::DrawArrays(gl::POINTS, 0, 1);
        let specify = move |pixels| {
            gl::TexImage2D(
                gl::TEXTURE_2D,
                0,
                gl::RGBA8 as i32,
                side,
                side,
                0,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                pixels,
            )
        };
        [
            (
                "new storage",
                Box::new(move || gl::BufferData(gl::ARRAY_BUFFER, size, pixels, gl::STATIC_DRAW)),
            ),
            (
                "new buffers",
                Box::new(move || {
                    gl::DeleteBuffers(
                        1,
                        &create_bound_buffer(gl::COPY_READ_BUFFER, data, gl::STATIC_DRAW),
                    )
                }),
            ),
            (
                "updates",
                Box::new(move || {
                    gl::BufferSubData(gl::ARRAY_BUFFER, 0, size, pixels);
                    draw();
                }),
            ),
            (
                "mappings",
                Box::new(move || {
                    let mapping = gl::MapBufferRange(
                        gl::ARRAY_BUFFER,
                        0,
                        size,
                        gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT,
                    );
                    mapping.copy_from(pixels, data.len());
                    gl::UnmapBuffer(gl::ARRAY_BUFFER);
                    draw();
                }),
            ),
            ("texels", Box::new(move || specify(pixels))),
            (
                "new render targets",
                Box::new(move || {
                    let name = generate_name(gl::GenTextures);
                    gl::BindTexture(gl::TEXTURE_2D, name);
                    specify(null());
                    let target = create_framebuffer(name);
                    gl::Clear(gl::COLOR_BUFFER_BIT);
                    gl::DeleteFramebuffers(1, &target);
                    gl::DeleteTextures(1, &name);
                }),
            ),
            (
                "client arrays",
                Box::new(move || {
                    gl::BindVertexArray(0);
                    gl::BindBuffer(gl::ARRAY_BUFFER, 0);
                    gl::VertexAttribPointer(0, 4, gl::FLOAT, gl::FALSE, 0, pixels);
                    gl::EnableVertexAttribArray(0);
                    gl::DrawArrays(gl::POINTS, 0, size as i32 / 16);
                }),
            ),
        ]
    }
}

#[test]
fn memory_is_bounded_when_streaming_without_flush() {
    // Twelve submitted batches and the open one each hold 32 MiB, which is eight steps of 4 MiB.
    const HELD_STEP_COUNT: u64 = 13 * 8;
    // The costliest step takes a staging chunk of 5 MiB, of which a memory block of 64 MiB holds twelve.
    const MAX_GROWTH_MIB: u64 = HELD_STEP_COUNT.div_ceil(12) * 64;
    run_in_subprocess(&[UNVALIDATED_UNCACHED], || {
        install_shim();
        lock_shim().drops_draws = true;
        // Every batch then stays in flight for as long as the driver allows.
        lock_shim().hides_progress = true;
        let data = vec![1; 4 * MIB as usize];
        for (method, upload) in create_upload_methods(&data) {
            let _context = Context::new(API, SIZE, None).unwrap();
            create_vertex_array(&SQUARE);
            // SAFETY: the command takes no data.
            unsafe {
                gl::BufferData(
                    gl::ARRAY_BUFFER,
                    data.len() as isize,
                    null(),
                    gl::STREAM_DRAW,
                )
            };
            submit_idle_frames();
            let initial_bytes = lock_shim().allocated_bytes();
            let steps = select_test_length(256, 1024);
            let peak_bytes = (0..steps)
                .inspect(|_| upload())
                .map(|_| lock_shim().allocated_bytes())
                .max()
                .unwrap();
            let growth = (peak_bytes - initial_bytes) / MIB;
            println!(
                "measured: {method}: {} MiB streamed, and Vulkan's memory grows by {growth} MiB",
                steps * 4
            );
            assert!(
                growth <= MAX_GROWTH_MIB,
                "{method}: {growth} MiB, expected at most {MAX_GROWTH_MIB}"
            );
            expect_error(gl::NO_ERROR);
        }
    });
}

const VERTEX: &str = "#version 330\nin vec4 position; void main() { gl_Position = position; }";

/// Uploads to private and shared objects, compiles a program, draws, and checks the result.
fn run_share_group_round(
    thread: u32,
    round: u32,
    [shared_texture, shared_buffer, shared_program]: [u32; 3],
) {
    let color = [thread as u8 * 30, round as u8, 255, 255];
    let own_program = create_program(
        VERTEX,
        &format!(
            "#version 420\nuniform sampler2D own; layout(binding = 1) uniform sampler2D common_one; out vec4 color;
             void main() {{ color = texture(own, vec2({})) * texture(common_one, vec2(0.1)).g; }}",
            round % 3
        ),
    );
    let own_texture = create_solid_texture(8, color);
    // SAFETY: each pointer is valid for the size that its command accesses.
    unsafe {
        gl::TextureSubImage2D(
            shared_texture,
            0,
            thread as i32,
            7,
            1,
            1,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            color.as_ptr().cast(),
        );
        gl::NamedBufferSubData(shared_buffer, 0, 32, SQUARE.as_ptr().cast());
        gl::BindTextureUnit(1, shared_texture);
        gl::BindBuffer(gl::ARRAY_BUFFER, shared_buffer);
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, null());
        gl::EnableVertexAttribArray(0);
        for program in [shared_program, own_program] {
            gl::UseProgram(program);
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        }
        let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
        gl::DeleteProgram(own_program);
        gl::DeleteTextures(1, &own_texture);
        assert_ne!(gl::ClientWaitSync(fence, 0, u64::MAX), gl::WAIT_FAILED);
        gl::DeleteSync(fence);
    }
    expect_rectangle([0, 0, 4, 4], color);
    if round.is_multiple_of(4) {
        assert_eq!(Scene::new().draw(), SceneResults::EXPECTED);
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::BindVertexArray(0);
            gl::BindSampler(0, 0);
        }
    }
}

#[test]
fn eight_threads_in_one_share_group_upload_compile_and_draw() {
    run_in_subprocess(&[&[], &[("VITRIOL_THREAD", "always")]], || {
        let first_context = Context::new(API, SIZE, None).unwrap();
        let fragment = "#version 330\nout vec4 color; void main() { color = vec4(1); }";
        let shared_objects = [
            create_solid_texture(8, GREEN),
            create_bound_buffer(gl::ARRAY_BUFFER, &SQUARE, gl::DYNAMIC_DRAW),
            create_program(VERTEX, fragment),
        ];
        // SAFETY: the command takes no arguments.
        unsafe { gl::Finish() };
        let rounds = select_test_length(3, 40) as u32;
        let start = Barrier::new(8);
        std::thread::scope(|scope| {
            let first_context = &first_context;
            let start = &start;
            for thread in 1..8 {
                // Joining while the first context is busy revokes its bias on the share group's lock under contention.
                scope.spawn(move || {
                    start.wait();
                    let _context = Context::new(API, SIZE, Some(first_context)).unwrap();
                    (0..rounds)
                        .for_each(|round| run_share_group_round(thread, round, shared_objects));
                });
            }
            start.wait();
            (0..rounds).for_each(|round| run_share_group_round(0, round, shared_objects));
        });
    });
}
