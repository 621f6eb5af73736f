//! EGL with no window system.

use std::ptr::null;

use crate::harness::*;

fn clear_to_color([red, green, blue, alpha]: [u8; 4]) {
    let [red, green, blue, alpha] =
        [red, green, blue, alpha].map(|channel| f32::from(channel) / 255.0);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ClearColor(red, green, blue, alpha);
        gl::Clear(gl::COLOR_BUFFER_BIT);
    }
}

#[track_caller]
fn expect_egl_error(expected: u32) {
    // SAFETY: the command takes no arguments.
    assert_eq!(unsafe { egl::GetError() } as u32, expected);
}

#[test]
fn context_has_highest_version_of_its_api() {
    for (api, start) in [
        (Api::Compatibility(1, 0), "4.6"),
        (Api::Core(3, 2), "4.6"),
        (Api::Es(2, 0), "OpenGL ES 3.2"),
    ] {
        let _gl = create_test_context(api);
        assert!(
            get_string(gl::VERSION).starts_with(start),
            "{api:?} gives {}",
            get_string(gl::VERSION)
        );
        clear_to_color(GREEN);
        expect_color(GREEN);
    }
}

#[test]
fn context_is_current_to_one_thread_at_a_time() {
    let test = create_test_context(Api::Core(3, 3));
    let context = &test.context;
    let on_another_thread =
        |work: &(dyn Fn() + Sync)| std::thread::scope(|scope| scope.spawn(work).join().unwrap());
    on_another_thread(&|| assert!(context.make_current().unwrap_err().contains("0x3002")));
    context.release();
    on_another_thread(&|| {
        context.make_current().unwrap();
        clear_to_color(RED);
        context.release();
    });
    context.make_current().unwrap();
    expect_color(RED);
}

#[test]
fn destruction_of_current_surface_and_context_is_deferred() {
    let _gl = create_test_context(Api::Core(3, 3));
    let destroyed = Context::new(Api::Es(3, 0), SIZE, None).unwrap();
    // SAFETY: EGL checks its handles.
    unsafe {
        assert_eq!(
            egl::DestroySurface(destroyed.display, destroyed.surface),
            egl::TRUE
        );
        assert_eq!(
            egl::DestroyContext(destroyed.display, destroyed.context),
            egl::TRUE
        );
        clear_to_color(GREEN);
        expect_color(GREEN);
        destroyed.release();
        assert_eq!(
            egl::MakeCurrent(destroyed.display, null(), null(), destroyed.context),
            egl::FALSE
        );
    }
    expect_egl_error(egl::BAD_CONTEXT);
}

#[test]
fn invalid_handles_and_attributes_are_rejected() {
    let test = create_test_context(Api::Core(3, 3));
    let Context {
        display, config, ..
    } = test.context;
    let list = |name: u32, value: i32| [name as i32, value, egl::NONE as i32];
    // SAFETY: every list ends with EGL_NONE, and EGL checks its handles.
    unsafe {
        assert!(egl::CreatePbufferSurface(display, usize::MAX as _, null()).is_null());
        expect_egl_error(egl::BAD_CONFIG);
        assert!(
            egl::CreatePbufferSurface(display, config, list(egl::WIDTH, -1).as_ptr()).is_null()
        );
        expect_egl_error(egl::BAD_PARAMETER);
        assert!(
            egl::CreatePbufferSurface(display, config, list(egl::WIDTH, i32::MAX).as_ptr())
                .is_null()
        );
        expect_egl_error(egl::BAD_ALLOC);
        assert!(
            egl::CreateContext(
                display,
                config,
                null(),
                list(egl::CONTEXT_MAJOR_VERSION, 9).as_ptr()
            )
            .is_null()
        );
        expect_egl_error(egl::BAD_MATCH);
        assert_eq!(egl::SwapBuffers(display, 1 as _), egl::FALSE);
        expect_egl_error(egl::BAD_SURFACE);
    }
}

#[test]
fn fence_synchronizes_contexts_that_share_texture() {
    let test = create_test_context(Api::Core(3, 3));
    let shared = create_solid_texture(SIZE, RED);
    create_framebuffer(shared);
    clear_to_color(GREEN);
    // SAFETY: EGL checks its handles.
    unsafe {
        let fence = egl::CreateSync(test.context.display, egl::SYNC_FENCE, null());
        let other = Context::new(Api::Core(3, 3), 1, Some(&test.context)).unwrap();
        assert_eq!(
            egl::ClientWaitSync(other.display, fence, 0, egl::FOREVER) as u32,
            egl::CONDITION_SATISFIED
        );
        create_framebuffer(shared);
        expect_color(GREEN);
    }
}
