//! Replaces the alpha of a frame with 1.
//!
//! An X compositor blends every window of depth 32, and a Vulkan surface need not support an opaque mode for one.

use vitriol_format::Swizzle;
use vitriol_pipe::{self as pipe, Aspect, Blit, BlitImage, Filter, Screen, Texture, TextureDesc};

/// Returns a copy of `texture` whose alpha is 1.
pub fn create_opaque_copy(
    screen: &dyn Screen,
    pipe: &mut dyn pipe::Context,
    texture: &Texture,
    desc: &TextureDesc,
) -> pipe::Result<Texture> {
    let copy = screen.create_texture(desc)?;
    let describe_image = |texture| BlitImage {
        texture,
        format: desc.format,
        level: 0,
        layer: 0,
        corners: [0, 0, desc.extent[0] as i32, desc.extent[1] as i32],
    };
    let mut swizzle = Swizzle::IDENTITY;
    swizzle[3] = Swizzle::One;
    pipe.blit(&Blit {
        source: describe_image(texture),
        destination: describe_image(&copy),
        aspect: Aspect::Color,
        swizzle,
        filter: Filter::Nearest,
        scissor: None,
    });
    Ok(copy)
}
