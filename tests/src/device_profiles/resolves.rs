//! A whole resolve right after a render pass is part of that pass, for each aspect.

use crate::harness::*;

const EXTENT: i32 = SIZE as i32;
const DEPTH_STENCIL: u32 = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;
const ALL_BUFFERS: u32 = gl::COLOR_BUFFER_BIT | DEPTH_STENCIL;

fn create_target(sample_count: i32, depth_format: u32) -> u32 {
    let framebuffer = generate_name(gl::CreateFramebuffers);
    let depth_attachment = match depth_format {
        gl::DEPTH24_STENCIL8 => gl::DEPTH_STENCIL_ATTACHMENT,
        _ => gl::DEPTH_ATTACHMENT,
    };
    for (attachment, format) in [
        (gl::COLOR_ATTACHMENT0, gl::RGBA8),
        (depth_attachment, depth_format),
    ] {
        let renderbuffer = generate_name(gl::CreateRenderbuffers);
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::NamedRenderbufferStorageMultisample(
                renderbuffer,
                sample_count,
                format,
                EXTENT,
                EXTENT,
            );
            gl::NamedFramebufferRenderbuffer(
                framebuffer,
                attachment,
                gl::RENDERBUFFER,
                renderbuffer,
            );
        }
    }
    framebuffer
}

fn read_float(format: u32) -> f32 {
    let mut value = -1.0f32;
    // SAFETY: the pixel is one float.
    unsafe { gl::ReadPixels(5, 7, 1, 1, format, gl::FLOAT, (&raw mut value).cast()) };
    value
}

/// Clears a target to red, depth 0 and stencil 3, and draws green with depth 0.5 and stencil 9 into a multisampled one.
/// Resolves `mask`, binds the result, and returns the number of render passes after the first clear.
fn resolve_after_draw(depth_format: u32, mask: u32) -> u64 {
    let source = create_target(4, depth_format);
    let target = create_target(0, depth_format);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindFramebuffer(gl::FRAMEBUFFER, target);
        gl::ClearColor(1.0, 0.0, 0.0, 1.0);
        gl::ClearDepth(0.0);
        gl::ClearStencil(3);
        gl::Clear(ALL_BUFFERS);
        gl::Finish();
        gl::BindFramebuffer(gl::FRAMEBUFFER, source);
        let pass_count = measure_counter(Counter::RenderPasses, || {
            // The second frame must wait for the first one's resolve.
            for _ in 0..2 {
                gl::Clear(ALL_BUFFERS);
                draw_square();
                let size = EXTENT;
                gl::BlitNamedFramebuffer(
                    source,
                    target,
                    0,
                    0,
                    size,
                    size,
                    0,
                    0,
                    size,
                    size,
                    mask,
                    gl::NEAREST,
                );
            }
            gl::Finish();
        });
        gl::BindFramebuffer(gl::FRAMEBUFFER, target);
        pass_count
    }
}

fn create_drawing_context() -> Context {
    let context = Context::new(Api::Compatibility(4, 6), SIZE, None).unwrap();
    create_program(
        PLAIN_VERTEX,
        "#version 460\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }",
    );
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::DEPTH_TEST);
        gl::DepthFunc(gl::ALWAYS);
        gl::Enable(gl::STENCIL_TEST);
        gl::StencilFunc(gl::ALWAYS, 9, u32::MAX);
        gl::StencilOp(gl::REPLACE, gl::REPLACE, gl::REPLACE);
    }
    context
}

fn expect_resolved_buffers(mask: u32, has_stencil: bool) {
    let is_resolved = |bit: u32| mask & bit != 0;
    expect_color(if is_resolved(gl::COLOR_BUFFER_BIT) {
        GREEN
    } else {
        RED
    });
    let depth = read_float(gl::DEPTH_COMPONENT);
    let expected_depth = if is_resolved(gl::DEPTH_BUFFER_BIT) {
        0.5
    } else {
        0.0
    };
    assert!(
        (depth - expected_depth).abs() < 1e-4,
        "depth {depth} with mask {mask:#x}"
    );
    if has_stencil {
        let expected_stencil = if is_resolved(gl::STENCIL_BUFFER_BIT) {
            9.0
        } else {
            3.0
        };
        assert_eq!(
            read_float(gl::STENCIL_INDEX),
            expected_stencil,
            "mask {mask:#x}"
        );
    }
    expect_error(gl::NO_ERROR);
}

/// Runs as a driver that needs no workarounds. Lavapipe resolves depth and stencil correctly only together.
fn create_context_without_workarounds() -> Context {
    // SAFETY: no other thread has started.
    unsafe { std::env::remove_var("VITRIOL_WORKAROUNDS") };
    create_drawing_context()
}

#[test]
fn whole_depth_and_stencil_resolve_adds_no_render_pass() {
    const DEVICE: Settings = &[(
        MOCK_DEVICE,
        "driverID=VK_DRIVER_ID_MESA_RADV,independentResolveNone=1",
    )];
    run_in_subprocess(&[DEVICE], || {
        let _context = create_context_without_workarounds();
        for mask in [ALL_BUFFERS, DEPTH_STENCIL] {
            assert_eq!(
                resolve_after_draw(gl::DEPTH24_STENCIL8, mask),
                2,
                "mask {mask:#x}"
            );
            expect_resolved_buffers(mask, true);
        }
        assert_eq!(resolve_after_draw(gl::DEPTH_COMPONENT32F, ALL_BUFFERS), 2);
        expect_resolved_buffers(ALL_BUFFERS, false);
    });
}

#[test]
fn resolve_of_one_aspect_keeps_the_other() {
    let check_masks = || {
        for mask in [gl::DEPTH_BUFFER_BIT, gl::STENCIL_BUFFER_BIT] {
            resolve_after_draw(gl::DEPTH24_STENCIL8, mask);
            expect_resolved_buffers(mask, true);
        }
    };
    const DEPENDENT_MODES: Settings = &[(
        MOCK_DEVICE,
        "driverID=VK_DRIVER_ID_MESA_RADV,independentResolveNone=0,independentResolve=0",
    )];
    run_in_subprocess(&[&[], DEPENDENT_MODES], || {
        let _context = create_context_without_workarounds();
        check_masks();
    });
}
