//! Each kind of failure below the state tracker has its own GL error, and a debug message with the cause.

use std::ptr::null_mut;

use ash::vk;

use crate::harness::*;

const API: Api = Api::Compatibility(4, 5);

fn create_debug_context() -> Context {
    install_shim();
    let context = Context::new(API, SIZE, None).unwrap();
    // SAFETY: the command takes no pointers.
    unsafe { gl::Enable(gl::DEBUG_OUTPUT) };
    context
}

#[track_caller]
fn expect_error_with_message(code: u32, expected_text: &str) {
    expect_error(code);
    let mut bytes = [0u8; 512];
    let mut length = 0;
    // SAFETY: `bytes` has the given size, and the other arrays may be null.
    unsafe {
        let size = bytes.len() as i32;
        let text = bytes.as_mut_ptr().cast();
        gl::GetDebugMessageLog(
            1,
            size,
            null_mut(),
            null_mut(),
            null_mut(),
            null_mut(),
            &mut length,
            text,
        );
    }
    let message = String::from_utf8_lossy(&bytes[..length as usize]);
    assert!(
        message.contains(expected_text),
        "the message {message:?} does not contain {expected_text:?}"
    );
}

fn create_texture_storage(size: i32) {
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, generate_name(gl::GenTextures));
        gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, size, size);
    }
}

#[test]
fn resource_errors_report_their_cause() {
    run_in_subprocess(&[&[]], || {
        let _context = create_debug_context();
        lock_shim()
            .failing_commands
            .insert(c"vkCreateImage", vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        create_texture_storage(4);
        expect_error_with_message(
            gl::INVALID_OPERATION,
            &vk::Result::ERROR_FORMAT_NOT_SUPPORTED.to_string(),
        );
        lock_shim().failing_commands.clear();

        lock_shim().memory_limit = 0;
        create_texture_storage(4096);
        expect_error_with_message(
            gl::OUT_OF_MEMORY,
            "device memory allocation of 67108864 bytes failed",
        );
        lock_shim().memory_limit = u64::MAX;

        // A 32-bit size cannot exceed the limit.
        let Ok(size) = isize::try_from(1i64 << 50) else {
            return;
        };
        // SAFETY: the command takes no data.
        unsafe {
            gl::NamedBufferData(
                generate_name(gl::CreateBuffers),
                size,
                std::ptr::null(),
                gl::STATIC_DRAW,
            )
        };
        expect_error_with_message(
            gl::OUT_OF_MEMORY,
            "buffer size 1125899906842624 exceeds the device limit",
        );
    });
}

#[test]
fn draw_with_rejected_shader_generates_invalid_operation() {
    run_in_subprocess(
        &[
            &[("VITRIOL_THREAD", "never")],
            &[("VITRIOL_THREAD", "always")],
        ],
        || {
            let _context = create_debug_context();
            for command in [c"vkCreateShadersEXT", c"vkCreateGraphicsPipelines"] {
                lock_shim()
                    .failing_commands
                    .insert(command, vk::Result::ERROR_INITIALIZATION_FAILED);
            }
            draw_square();
            // SAFETY: the command takes no arguments.
            unsafe { gl::Finish() };
            expect_error_with_message(
                gl::INVALID_OPERATION,
                &vk::Result::ERROR_INITIALIZATION_FAILED.to_string(),
            );
        },
    );
}
