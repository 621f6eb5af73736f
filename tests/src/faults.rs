//! Injects Vulkan errors at each call that can fail. `scripts/soak` covers every call, and other runs a sample.

use std::collections::BTreeSet;
use std::ptr::null;

use crate::harness::*;

const API: Api = Api::Compatibility(4, 5);
const THREADED: Settings = &[("VITRIOL_THREAD", "always")];
const WITH_PIPELINES: Settings = &[(
    "VITRIOL_DISABLE",
    "VK_EXT_shader_object,VK_KHR_push_descriptor,VK_KHR_maintenance5",
)];

/// Finishes all work, and returns the pending GL errors.
fn collect_errors() -> Vec<u32> {
    // SAFETY: the command takes no arguments.
    unsafe { gl::Finish() };
    // A lost context returns an error indefinitely, so the count is capped.
    std::iter::repeat_with(get_error)
        .take_while(|&code| code != gl::NO_ERROR)
        .take(4)
        .collect()
}

/// Loses the device, so that the next context opens a new one without cached objects.
fn lose_device() {
    let _context = Context::new(API, 1, None).unwrap();
    lock_shim().pending_fault = Some((Fault::DeviceLost, 0));
    read_pixels(0, 0, 1, 1);
    assert!(lock_shim().failed_call.take().is_some());
}

/// Runs `trial` with `fault` injected at increasing call indices, until the index exceeds the trial's call count.
fn sweep_fault(fault: Fault, step: usize, mut trial: impl FnMut(&dyn Fn())) {
    let mut calls = BTreeSet::new();
    for calls_until_fault in (0..).step_by(select_test_length(step, 1)) {
        println!("{fault:?} at call {calls_until_fault}");
        trial(&|| lock_shim().pending_fault = Some((fault, calls_until_fault)));
        expect_no_validation_errors();
        let Some(call) = lock_shim().failed_call.take() else {
            assert!(calls_until_fault > 0, "no call is eligible for {fault:?}");
            return println!("measured: swept {calls_until_fault} calls for {fault:?}: {calls:?}");
        };
        calls.insert(call);
    }
}

/// Waits until worker threads have released all but `expected` Vulkan objects, and returns the live count.
fn wait_for_object_count(expected: i64, timeout_seconds: u32) -> i64 {
    let pause = |_: &_| std::thread::sleep(std::time::Duration::from_millis(10));
    (0..timeout_seconds * 100)
        .inspect(pause)
        .map(|_| lock_shim().objects)
        .find(|&count| count <= expected)
        .unwrap_or_else(|| lock_shim().objects)
}

fn check_out_of_memory(inject_fault: &dyn Fn()) {
    inject_fault();
    let context = Context::new(API, SIZE, None).unwrap_or_else(|failure| {
        assert!(
            failure.contains("0x3003"),
            "expected EGL_BAD_ALLOC: {failure}"
        );
        lock_shim().pending_fault = None;
        Context::new(API, SIZE, None).unwrap()
    });
    let mut scene = Scene::new();
    let creation_errors = collect_errors();
    let results = scene.draw();
    let draw_errors = collect_errors();
    lock_shim().pending_fault = None;
    let all_errors = [&creation_errors[..], &draw_errors].concat();
    let call = lock_shim().failed_call;
    assert!(
        !all_errors.contains(&gl::CONTEXT_LOST),
        "{call:?} loses the context"
    );
    assert!(
        all_errors.contains(&gl::OUT_OF_MEMORY)
            || all_errors.is_empty() && results == SceneResults::EXPECTED,
        "{call:?}: {all_errors:x?}, {results:?}"
    );

    // Objects that were created without an error must work once memory is available again.
    if !creation_errors.is_empty() {
        drop(scene);
        collect_errors();
        scene = Scene::new();
    }
    assert_eq!(
        (scene.draw(), collect_errors()),
        (SceneResults::EXPECTED, vec![]),
        "after {call:?} failed"
    );
    drop((scene, context));
}

fn sweep_memory(fault: Fault, step: usize) {
    install_shim();
    check_out_of_memory(&|| ());
    let baseline_count = wait_for_object_count(0, 2);
    sweep_fault(fault, step, |inject_fault| {
        lose_device();
        check_out_of_memory(inject_fault);
        let failed_call = lock_shim().failed_call;
        assert!(
            wait_for_object_count(baseline_count, 60) <= baseline_count,
            "objects leak after {failed_call:?} failed"
        );
    });
}

#[test]
fn context_recovers_from_single_allocation_failure() {
    run_in_subprocess(&[&[], WITH_PIPELINES], || {
        sweep_memory(Fault::OutOfMemoryOnce, 17)
    });
}

#[test]
fn context_recovers_from_repeated_allocation_failures() {
    run_in_subprocess(&[THREADED], || sweep_memory(Fault::OutOfMemory, 13));
}

#[test]
fn full_device_heap_falls_back_to_host_memory() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        lock_shim().device_heap_is_full = true;
        let _context = Context::new(API, SIZE, None).unwrap();
        assert_eq!(
            (Scene::new().draw(), collect_errors()),
            (SceneResults::EXPECTED, vec![])
        );
        assert!(lock_shim().allocations.values().all(|allocation| {
            !allocation
                .flags
                .contains(ash::vk::MemoryPropertyFlags::DEVICE_LOCAL)
        }));
    });
}

/// Creates a context with `EGL_LOSE_CONTEXT_ON_RESET`, and makes it current on the surface of `base`.
fn create_robust_context(base: &Context) -> egl::types::EGLContext {
    let attributes = [
        egl::CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
        egl::LOSE_CONTEXT_ON_RESET,
        egl::NONE,
    ];
    // SAFETY: the list ends with EGL_NONE, and EGL checks its handles.
    unsafe {
        let context = egl::CreateContext(
            base.display,
            base.config,
            null(),
            attributes.as_ptr().cast(),
        );
        assert_eq!(
            egl::MakeCurrent(base.display, base.surface, base.surface, context),
            egl::TRUE
        );
        context
    }
}

/// Draws two frames in a new context, and checks that every GL and EGL query reports a device loss.
fn check_device_loss(base: &Context, inject_fault: &dyn Fn()) {
    let context = create_robust_context(base);
    inject_fault();
    let scene = Scene::new();
    // SAFETY: EGL checks its handles, and the query writes one value.
    unsafe {
        for _ in 0..2 {
            scene.draw();
            egl::SwapBuffers(base.display, base.surface);
        }
        let errors = collect_errors();
        lock_shim().pending_fault = None;
        let is_lost = lock_shim().failed_call.is_some();
        assert_eq!(errors.first(), is_lost.then_some(&gl::CONTEXT_LOST));
        assert_eq!(
            gl::GetGraphicsResetStatus(),
            if is_lost {
                gl::UNKNOWN_CONTEXT_RESET
            } else {
                gl::NO_ERROR
            }
        );
        assert_eq!(
            gl::GetGraphicsResetStatus(),
            gl::NO_ERROR,
            "the reset must be reported only once"
        );
        egl::SwapBuffers(base.display, base.surface);
        assert_eq!(
            egl::GetError() as u32,
            if is_lost {
                egl::CONTEXT_LOST
            } else {
                egl::SUCCESS
            }
        );
        let mut available = 0;
        gl::GetQueryObjectuiv(1, gl::QUERY_RESULT_AVAILABLE, &mut available);
        assert_eq!(
            available, 1,
            "GL_QUERY_RESULT_AVAILABLE must be true so that polling ends"
        );
        drop(scene);
        egl::DestroyContext(base.display, context);
    }
}

#[test]
fn device_loss_is_reported_and_new_context_reuses_surface() {
    run_in_subprocess(&[&[], THREADED], || {
        install_shim();
        let base = Context::new(API, SIZE, None).unwrap();
        sweep_fault(Fault::DeviceLost, 4, |inject_fault| {
            check_device_loss(&base, inject_fault)
        });
        create_robust_context(&base);
        assert_eq!(
            (Scene::new().draw(), collect_errors()),
            (SceneResults::EXPECTED, vec![])
        );
    });
}

/// Runs `work` with a private X server and the shim installed.
fn with_x11_server(work: impl FnOnce()) {
    let server = Server::start_x11(&[]);
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("DISPLAY", &server.display) };
    install_shim();
    work();
}

const SWAPCHAINS: Settings = &[("VITRIOL_PRESENT", "swapchain")];

/// Presents `count` frames, and returns true if every swap succeeded.
fn present_frames(window: &Window, count: usize) -> bool {
    // SAFETY: the commands take no pointers.
    let frame = |_| unsafe {
        gl::ClearColor(0.0, 1.0, 0.0, 1.0);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        window.swap_buffers()
    };
    (0..count)
        .map(frame)
        .filter(|&is_presented| is_presented)
        .count()
        == count
}

#[test]
fn window_recovers_from_present_errors() {
    run_in_subprocess(&[SWAPCHAINS], || {
        with_x11_server(|| {
            for (fault, step) in [
                (Fault::OutOfMemoryOnce, 3),
                (Fault::OutOfMemory, 5),
                (Fault::OutOfDate, 1),
            ] {
                sweep_fault(fault, step, |inject_fault| {
                    let window = Window::open(WindowSystem::EglX11, API, [SIZE; 2]).unwrap();
                    inject_fault();
                    present_frames(&window, 2);
                    lock_shim().pending_fault = None;
                    assert!(
                        collect_errors()
                            .iter()
                            .all(|&code| code == gl::OUT_OF_MEMORY)
                    );
                    // More frames than the swapchain has images, so a leaked image would block the acquire.
                    assert!(present_frames(&window, 6));
                    expect_color(GREEN);
                });
            }
        })
    });
}

#[test]
fn out_of_date_swapchain_is_replaced_and_then_destroyed() {
    run_in_subprocess(&[SWAPCHAINS], || {
        with_x11_server(|| {
            let window = Window::open(WindowSystem::EglX11, API, [SIZE; 2]).unwrap();
            assert!(present_frames(&window, 1));
            lock_shim().replaced_swapchain_count = 0;
            for _ in 0..5 {
                lock_shim().pending_fault = Some((Fault::OutOfDate, 0));
                assert!(present_frames(&window, 1));
            }
            assert!(present_frames(&window, 6));
            let shim = lock_shim();
            assert_eq!(shim.replaced_swapchain_count, 5);
            assert_eq!(shim.get_call_count(c"vkQueuePresentKHR"), 12);
            assert_eq!(shim.get_call_count(c"vkQueueWaitIdle"), 0);
            let live_count = shim.get_call_count(c"vkCreateSwapchainKHR")
                - shim.get_call_count(c"vkDestroySwapchainKHR");
            assert_eq!(live_count, 1);
        })
    });
}

#[test]
fn blocked_present_does_not_stall_another_context() {
    run_in_subprocess(&[SWAPCHAINS], || {
        second_queue::enable();
        with_x11_server(|| {
            let window = Window::open(WindowSystem::EglX11, API, [SIZE; 2]).unwrap();
            let present_receiver = second_queue::block_next_present();
            let other_thread = std::thread::spawn(move || {
                let blocked_present = present_receiver.recv().unwrap();
                assert!(blocked_present.uses_second_queue);
                let _context = Context::new(API, SIZE, None).unwrap();
                assert_eq!(Scene::new().draw(), SceneResults::EXPECTED);
                drop(blocked_present);
            });
            assert!(present_frames(&window, 1));
            other_thread.join().unwrap();
            // A swapchain is retired on both queues.
            lock_shim().pending_fault = Some((Fault::OutOfDate, 0));
            assert!(present_frames(&window, 6));
            expect_color(GREEN);
            assert_eq!(lock_shim().get_call_count(c"vkQueuePresentKHR"), 7);
        })
    });
}

#[test]
fn failed_swapchain_creation_is_retried() {
    run_in_subprocess(&[SWAPCHAINS], || {
        with_x11_server(|| {
            let window = Window::open(WindowSystem::EglX11, API, [SIZE; 2]).unwrap();
            lock_shim().failing_commands.insert(
                c"vkCreateSwapchainKHR",
                ash::vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR,
            );
            assert!(present_frames(&window, 4));
            lock_shim().failing_commands.clear();
            // Frames 5 to 7 are copied, and the next attempt is at frame 8.
            assert!(present_frames(&window, 6));
            assert_eq!(lock_shim().get_call_count(c"vkQueuePresentKHR"), 3);
        })
    });
}

#[test]
fn swap_reports_surface_and_device_loss() {
    run_in_subprocess(&[SWAPCHAINS], || {
        with_x11_server(|| {
            for (fault, code) in [
                (Fault::SurfaceLost, egl::BAD_NATIVE_WINDOW),
                (Fault::DeviceLost, egl::CONTEXT_LOST),
            ] {
                sweep_fault(fault, 1, |inject_fault| {
                    let window = Window::open(WindowSystem::EglX11, API, [SIZE; 2]).unwrap();
                    assert!(present_frames(&window, 1));
                    inject_fault();
                    present_frames(&window, 2);
                    lock_shim().pending_fault = None;
                    let is_lost = lock_shim().failed_call.is_some();
                    assert_eq!(present_frames(&window, 1), !is_lost);
                    assert_eq!(
                        // SAFETY: the command takes no arguments.
                        unsafe { egl::GetError() } as u32,
                        if is_lost { code } else { egl::SUCCESS }
                    );
                    if fault == Fault::SurfaceLost {
                        expect_color(GREEN);
                    }
                });
            }
        })
    });
}
