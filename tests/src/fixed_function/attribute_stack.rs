//! `glPushAttrib` saves capabilities when they change, and reuses the copies of state that has not changed.

use crate::harness::*;

fn list_enabled<const N: usize>(capabilities: [u32; N]) -> [bool; N] {
    // SAFETY: the command takes no pointer.
    capabilities.map(|capability| unsafe { gl::IsEnabled(capability) } == gl::TRUE)
}

#[test]
fn nested_groups_restore_the_capabilities_of_their_own_push() {
    let _gl = create_test_context(Api::Compatibility(3, 0));
    let capabilities = [gl::DEPTH_TEST, gl::LIGHT1, gl::FOG, gl::TEXTURE_2D];
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::Enablei(gl::BLEND, 1);
        gl::PushAttrib(gl::ENABLE_BIT);
        gl::Enable(gl::FOG);
        gl::PushAttrib(gl::DEPTH_BUFFER_BIT);
        gl::Enable(gl::DEPTH_TEST);
        gl::Enable(gl::LIGHT1);
        gl::Disablei(gl::BLEND, 1);
        gl::Enablei(gl::BLEND, 0);
        gl::PushAttrib(gl::ENABLE_BIT);
        gl::Disable(gl::FOG);
        gl::Enable(gl::TEXTURE_2D);
        gl::ActiveTexture(gl::TEXTURE1);
        gl::Enable(gl::TEXTURE_2D);
        gl::PopAttrib();
        assert_eq!(list_enabled(capabilities), [true, true, true, false]);
        gl::ActiveTexture(gl::TEXTURE0);
        gl::PopAttrib();
        assert_eq!(list_enabled(capabilities), [false, true, true, false]);
        gl::PopAttrib();
        assert_eq!(list_enabled(capabilities), [false; 4]);
        assert_eq!([0, 1].map(|index| gl::IsEnabledi(gl::BLEND, index)), [0, 1]);
    }
}

#[test]
fn repeated_pushes_save_the_latest_values() {
    let _gl = create_test_context(Api::Compatibility(2, 1));
    // SAFETY: each pointer is to one vector.
    let set_values = |value: f32| unsafe {
        gl::Lightf(gl::LIGHT2, gl::SPOT_EXPONENT, value);
        gl::TexGenfv(gl::T, gl::OBJECT_PLANE, [value; 4].as_ptr());
        gl::TexParameterf(gl::TEXTURE_3D, gl::TEXTURE_MAX_LOD, value);
        gl::Viewport(value as i32, 0, 1, 1);
        gl::Scissor(value as i32, 0, 1, 1);
        gl::BlendColor(value / 16.0, 0.0, 0.0, 0.0);
    };
    let expect_values = |expected: f32| {
        let mut values = [[0.0; 4]; 6];
        // SAFETY: each query returns at most four values.
        unsafe {
            gl::GetLightfv(gl::LIGHT2, gl::SPOT_EXPONENT, values[0].as_mut_ptr());
            gl::GetTexGenfv(gl::T, gl::OBJECT_PLANE, values[1].as_mut_ptr());
            gl::GetTexParameterfv(gl::TEXTURE_3D, gl::TEXTURE_MAX_LOD, values[2].as_mut_ptr());
            gl::GetFloatv(gl::VIEWPORT, values[3].as_mut_ptr());
            gl::GetFloatv(gl::SCISSOR_BOX, values[4].as_mut_ptr());
            gl::GetFloatv(gl::BLEND_COLOR, values[5].as_mut_ptr());
        }
        values[5][0] *= 16.0;
        assert_eq!(values.map(|vector| vector[0]), [expected; 6]);
    };
    set_values(1.0);
    for inner_value in [2.0, 3.0, 3.0] {
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::PushAttrib(gl::ALL_ATTRIB_BITS);
            set_values(inner_value);
            gl::PushAttrib(gl::ALL_ATTRIB_BITS);
            set_values(9.0);
            gl::PopAttrib();
            expect_values(inner_value);
            gl::PopAttrib();
            expect_values(1.0);
        }
    }
}
