//! The order of the extension string, and individual rules of extensions.

use std::ffi::c_char;
use std::mem::transmute;

use crate::harness::*;

#[test]
fn extension_string_lists_old_extensions_first() {
    let _gl = create_test_context(Api::Compatibility(4, 6));
    let extensions = get_string(gl::EXTENSIONS);
    let find_offset = |name: &str| extensions.find(&format!("GL_{name} ")).unwrap();
    let oldest_first = [
        "EXT_compiled_vertex_array",
        "ARB_multitexture",
        "EXT_texture_compression_s3tc",
        "ARB_vertex_buffer_object",
        "EXT_framebuffer_object",
        "ARB_sync",
        "ARB_direct_state_access",
    ];
    let offsets = oldest_first.map(find_offset);
    assert!(offsets.is_sorted(), "{offsets:?}");
    assert!(find_offset("EXT_texture_compression_s3tc") < 2048);
}

#[test]
fn ext_label_of_reserved_name_passes_to_its_object() {
    let _gl = create_test_context(Api::Core(4, 6));
    const BUFFER_OBJECT_EXT: u32 = 0x9151;
    // SAFETY: this is the command's signature.
    let label_object: unsafe extern "C" fn(u32, u32, i32, *const c_char) =
        unsafe { transmute(get_proc_address("glLabelObjectEXT")) };
    // SAFETY: this is the command's signature.
    let get_object_label: unsafe extern "C" fn(u32, u32, i32, *mut i32, *mut c_char) =
        unsafe { transmute(get_proc_address("glGetObjectLabelEXT")) };
    let get_label = |name| {
        let mut length = 0;
        let mut label = [0u8; 16];
        // SAFETY: the size of `label` is passed with it.
        unsafe {
            get_object_label(
                BUFFER_OBJECT_EXT,
                name,
                16,
                &mut length,
                label.as_mut_ptr().cast(),
            )
        };
        label[..length as usize].to_vec()
    };
    // SAFETY: the labels end in NUL, and each array has the length that is passed with it.
    unsafe {
        let bound = generate_name(gl::GenBuffers);
        label_object(BUFFER_OBJECT_EXT, bound, 0, c"mesh".as_ptr());
        assert_eq!(get_label(bound), b"mesh");
        assert_eq!(gl::IsBuffer(bound), 0);
        gl::BindBuffer(gl::ARRAY_BUFFER, bound);
        assert_eq!(get_label(bound), b"mesh");

        let deleted = generate_name(gl::GenBuffers);
        label_object(BUFFER_OBJECT_EXT, deleted, 0, c"stale".as_ptr());
        gl::DeleteBuffers(1, &deleted);
        label_object(BUFFER_OBJECT_EXT, deleted, 0, c"stale".as_ptr());
        expect_error(gl::INVALID_OPERATION);
        assert_eq!(get_label(generate_name(gl::GenBuffers)), b"");
    }
}

#[test]
fn generic_compressed_formats_report_no_clear_support() {
    let _gl = create_test_context(Api::Core(4, 6));
    for (format, expected) in [
        (gl::RGBA8, gl::FULL_SUPPORT),
        (gl::COMPRESSED_RGBA, gl::NONE),
    ] {
        let mut support = -1;
        // SAFETY: the query returns one value.
        unsafe {
            gl::GetInternalformativ(gl::TEXTURE_2D, format, gl::CLEAR_TEXTURE, 1, &mut support)
        };
        assert_eq!(support as u32, expected, "format {format:#x}");
    }
}

#[test]
fn sampler_in_uniform_structure_takes_a_unit_or_a_handle() {
    let _gl = create_test_context(Api::Core(4, 6));
    let source = "#version 460\n#extension GL_ARB_bindless_texture : require
        struct Material { sampler2D image; }; uniform Material material; out vec4 color;
        void main() { color = texture(material.image, vec2(0.5)); }";
    let program = link_fragment(source.as_bytes()).unwrap();
    let by_handle = create_solid_texture(1, [0, 255, 0, 255]);
    create_solid_texture(1, [0, 0, 255, 255]);
    draw_square();
    expect_color([0, 0, 255, 255]);
    // SAFETY: the commands take no pointer.
    unsafe {
        let handle = gl::GetTextureHandleARB(by_handle);
        gl::MakeTextureHandleResidentARB(handle);
        gl::UniformHandleui64ARB(get_uniform_location(program, "material.image"), handle);
    }
    draw_square();
    expect_color([0, 255, 0, 255]);
}
