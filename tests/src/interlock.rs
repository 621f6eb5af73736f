//! `ARB_fragment_shader_interlock`, which lavapipe has from Mesa 26 on.

use crate::harness::*;

const VERTEX: &str = "#version 450
    in vec4 position; flat out uint instance;
    void main() { gl_Position = position; instance = gl_InstanceID; }";
const INSTANCE_COUNT: u32 = 6;

/// Each sample's slice hashes the instances in their order. The samples of one primitive are not ordered among
/// themselves, so no texel is shared between samples.
fn create_fragment_source(qualifier: &str) -> String {
    format!(
        "#version 450
         #extension GL_ARB_fragment_shader_interlock : require
         layout(pixel_interlock_ordered) in;
         layout(r32ui, binding = 0) {qualifier} uniform uimage3D image;
         flat in uint instance;
         void main() {{
             ivec3 hash = ivec3(gl_FragCoord.xy, gl_SampleID);
             beginInvocationInterlockARB();
             imageStore(image, hash, imageLoad(image, hash) * 7u + instance);
             endInvocationInterlockARB();
         }}"
    )
}

/// The number of wrong texels after drawing to a framebuffer with at least `min_sample_count` samples.
fn count_wrong_texels(min_sample_count: i32) -> usize {
    let side = SIZE as i32;
    let slice_length = (SIZE * SIZE) as usize;
    let renderbuffer = generate_name(gl::CreateRenderbuffers);
    let texture = generate_name(gl::GenTextures);
    create_vertex_array(&SQUARE);
    // SAFETY: `texels` has the size of the texture.
    unsafe {
        gl::NamedRenderbufferStorageMultisample(
            renderbuffer,
            min_sample_count,
            gl::RGBA8,
            side,
            side,
        );
        gl::BindFramebuffer(gl::FRAMEBUFFER, generate_name(gl::GenFramebuffers));
        gl::FramebufferRenderbuffer(
            gl::FRAMEBUFFER,
            gl::COLOR_ATTACHMENT0,
            gl::RENDERBUFFER,
            renderbuffer,
        );
        let sample_count = get_integer(gl::SAMPLES).max(1);
        let mut texels = vec![0u32; slice_length * sample_count as usize];
        let data = texels.as_mut_ptr().cast();
        let target = gl::TEXTURE_3D;
        gl::BindTexture(target, texture);
        gl::TexStorage3D(target, 1, gl::R32UI, side, side, sample_count);
        gl::TexSubImage3D(
            target,
            0,
            0,
            0,
            0,
            side,
            side,
            sample_count,
            gl::RED_INTEGER,
            gl::UNSIGNED_INT,
            data,
        );
        gl::BindImageTexture(0, texture, 0, gl::TRUE, 0, gl::READ_WRITE, gl::R32UI);
        gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, INSTANCE_COUNT as i32);
        gl::MemoryBarrier(gl::TEXTURE_UPDATE_BARRIER_BIT);
        gl::GetTexImage(target, 0, gl::RED_INTEGER, gl::UNSIGNED_INT, data);

        let expected_hash = (0..INSTANCE_COUNT).fold(0, |hash, instance| hash * 7 + instance);
        texels.iter().filter(|&&hash| hash != expected_hash).count()
    }
}

#[test]
fn interlock_orders_image_accesses_with_and_without_coherent() {
    let _gl = create_test_context(Api::Compatibility(4, 5));
    let is_advertised = get_string(gl::EXTENSIONS).contains("GL_ARB_fragment_shader_interlock");
    let mut failures = Vec::new();
    for qualifier in ["coherent", ""] {
        let linked = link_program(&[
            (gl::VERTEX_SHADER, VERTEX),
            (gl::FRAGMENT_SHADER, &create_fragment_source(qualifier)),
        ]);
        assert_eq!(linked.is_ok(), is_advertised, "{linked:?}");
        let sample_counts = [0, 2, 4, 8, 16]
            .into_iter()
            .filter(|&count| count <= get_integer(gl::MAX_SAMPLES));
        for sample_count in sample_counts.filter(|_| is_advertised) {
            let wrong_count = count_wrong_texels(sample_count);
            if wrong_count > 0 {
                failures.push(format!(
                    "`{qualifier}` with {sample_count} samples: {wrong_count} wrong texels"
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
