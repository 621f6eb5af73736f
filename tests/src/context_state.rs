//! Errors, attribute stacks and debug output.

use std::ffi::CStr;
use std::ptr::null_mut;

use crate::harness::*;

#[test]
fn failed_command_has_no_effect_and_first_error_is_retained() {
    let _gl = create_test_context(Api::Core(4, 1));
    // SAFETY: the array holds two boxes.
    unsafe {
        gl::BlendFuncSeparate(gl::SRC_ALPHA, gl::ONE, gl::ONE, gl::TEXTURE_2D);
        gl::ScissorArrayv(0, 2, [5, 5, 5, 5, 0, 0, -1, 0].as_ptr());
    }
    expect_error(gl::INVALID_ENUM);
    assert_eq!(
        (get_integer(gl::BLEND_SRC_RGB), get_integer(gl::SCISSOR_BOX)),
        (gl::ONE as i32, 0)
    );
}

#[test]
fn core_context_rejects_removed_state() {
    let _gl = create_test_context(Api::Core(3, 3));
    // SAFETY: the command takes no pointer.
    unsafe { gl::Enable(gl::ALPHA_TEST) };
    expect_error(gl::INVALID_ENUM);
    assert_eq!(get_string(gl::EXTENSIONS), "");
    expect_error(gl::INVALID_ENUM);
}

#[test]
fn pop_attrib_restores_only_pushed_groups() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::PushAttrib(gl::DEPTH_BUFFER_BIT);
        gl::DepthFunc(gl::GREATER);
        gl::Enable(gl::DEPTH_TEST);
        gl::Enable(gl::BLEND);
        gl::PopAttrib();
        gl::PopAttrib();
    }
    expect_error(gl::STACK_UNDERFLOW);
    assert_eq!(
        [gl::DEPTH_FUNC, gl::DEPTH_TEST, gl::BLEND].map(get_integer),
        [gl::LESS as i32, 0, 1]
    );
}

/// Removes the only message from the debug log, and returns its text.
#[track_caller]
fn take_debug_message() -> String {
    let mut text = [0u8; 512];
    // SAFETY: the size of `text` is passed with it, and the other arrays may be null.
    let message_count = unsafe {
        let log = text.as_mut_ptr().cast();
        gl::GetDebugMessageLog(
            9,
            text.len() as i32,
            null_mut(),
            null_mut(),
            null_mut(),
            null_mut(),
            null_mut(),
            log,
        )
    };
    assert_eq!(message_count, 1);
    CStr::from_bytes_until_nul(&text)
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned()
}

#[test]
fn debug_message_contains_command_and_reason() {
    let _gl = create_test_context(Api::Core(4, 3));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::DEBUG_OUTPUT);
        gl::LineWidth(0.0);
    }
    expect_error(gl::INVALID_VALUE);
    assert_eq!(
        take_debug_message(),
        "GL_INVALID_VALUE in glLineWidth: width 0 is not positive"
    );
}

#[test]
fn debug_message_contains_name_and_value_of_invalid_enum() {
    let _gl = create_test_context(Api::Core(4, 3));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::DEBUG_OUTPUT);
        gl::BindBuffer(gl::TEXTURE_2D, 0);
    }
    expect_error(gl::INVALID_ENUM);
    let message = take_debug_message();
    assert!(
        message.starts_with("GL_INVALID_ENUM in glBindBuffer: "),
        "{message}"
    );
    assert!(
        message.contains("target GL_TEXTURE_2D (0x0de1)"),
        "{message}"
    );
}

#[test]
fn debug_message_contains_out_of_range_value_and_limit() {
    let _gl = create_test_context(Api::Core(4, 3));
    let limit = get_integer(gl::MAX_VERTEX_ATTRIBS);
    create_vertex_array(&SQUARE);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::DEBUG_OUTPUT);
        gl::EnableVertexAttribArray(1000);
    }
    expect_error(gl::INVALID_VALUE);
    let message = take_debug_message();
    assert!(
        message.starts_with("GL_INVALID_VALUE in glEnableVertexAttribArray: index 1000 "),
        "{message}"
    );
    assert!(
        message.contains(&format!("GL_MAX_VERTEX_ATTRIBS {limit}")),
        "{message}"
    );
}

#[test]
fn ati_fragment_shader_error_contains_arguments() {
    const REG_1_ATI: u32 = 0x8922;
    const SWIZZLE_STR_ATI: u32 = 0x8976;
    let _gl = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enable(gl::DEBUG_OUTPUT);
        call!(glBeginFragmentShaderATI());
        for coordinates in [gl::TEXTURE0, gl::TEXTURE2] {
            call!(glSampleMapATI(REG_1_ATI => u32, coordinates => u32, SWIZZLE_STR_ATI => u32));
        }
    }
    expect_error(gl::INVALID_OPERATION);
    let message = take_debug_message();
    assert!(
        message.contains("dst GL_REG_1_ATI (0x8922), interp GL_TEXTURE2 (0x84c2)"),
        "{message}"
    );
    assert!(
        message.ends_with("dst is already routed in this pass"),
        "{message}"
    );
}

/// The query clamps the color under the share group's lock, which the unit selection already holds.
#[test]
fn multi_tex_env_color_query_returns_color_of_unit() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    let expected = [0.25, 0.5, 0.75, 1.0];
    let mut color = [0.0f32; 4];
    // SAFETY: both arrays hold four components.
    unsafe {
        call!(glMultiTexEnvfvEXT(gl::TEXTURE1 => u32, gl::TEXTURE_ENV => u32, gl::TEXTURE_ENV_COLOR => u32, expected.as_ptr() => *const f32));
        call!(glGetMultiTexEnvfvEXT(gl::TEXTURE1 => u32, gl::TEXTURE_ENV => u32, gl::TEXTURE_ENV_COLOR => u32, color.as_mut_ptr() => *mut f32));
    }
    expect_error(gl::NO_ERROR);
    assert_eq!(color, expected);
}
