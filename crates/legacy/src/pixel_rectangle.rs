//! The shader stages that draw bitmaps and pixel rectangles.
//!
//! Each instance of a four-vertex triangle strip is one rectangle in clip space. The other raster position data comes
//! from attributes that all instances share.

use vitriol_ir::*;

use crate::Varying;
use crate::shader::ShaderBuilder;

/// The vertex inputs in location order. The texture coordinate sets use consecutive locations from `TexCoords`.
#[derive(Clone, Copy)]
pub enum Input {
    /// x0, y0, x1, y1.
    Corners,
    Color,
    /// Four words: the image's texture coordinates at the corners, or the bits of a bitmap tile.
    ImageData,
    /// The depth and the fog coordinate.
    DepthAndFog,
    SecondaryColor,
    TexCoords,
}

pub const INPUT_COUNT: usize = Input::TexCoords as usize + MAX_TEXTURE_COORDS;

/// The width and height of a bitmap tile. Each byte of [`Input::ImageData`] is one row, from the bottom, with the
/// leftmost pixel in its most significant bit.
pub const BITMAP_TILE_SIZE: [u8; 2] = [8, 16];

/// The meaning of a rectangle's image. Each kind except `Bitmap` uses the first sampler slot of the fragment stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// Fragments whose bit is zero are discarded.
    Bitmap,
    /// The image replaces the primary color.
    Color,
    /// The image multiplies the primary color.
    ScaledColor,
    /// The image replaces the depth.
    Depth,
    /// The image replaces the stencil reference value.
    Stencil,
    /// Fragments are discarded unless their stencil value has all bits of the primary color's red component. This
    /// writes stencil values on a device without stencil export.
    StencilBits,
}

const TILE_BITS_TYPE: Type = Type::Vector(Scalar::Uint, 4);

/// Texture coordinates, or for a bitmap the pixel coordinates in the tile.
fn declare_image_coordinate(b: &ShaderBuilder, storage: Storage) -> Expr {
    let ty = Type::Vector(Scalar::Float, 2);
    b.find_or_add_global(Global::new("gl_ImageCoord", ty, storage))
}

fn declare_tile_bits(b: &ShaderBuilder, storage: Storage) -> Expr {
    let qualifiers = Qualifiers {
        interpolation: Some(Interpolation::Flat),
        ..Qualifiers::default()
    };
    let global = Global::new("gl_TileBits", TILE_BITS_TYPE, storage);
    b.find_or_add_global(global.with_qualifiers(qualifiers))
}

fn load_image_data(b: &ShaderBuilder) -> Expr {
    let qualifiers = Qualifiers {
        location: Some(Input::ImageData as u32),
        ..Qualifiers::default()
    };
    let global = Global::new("image_data", TILE_BITS_TYPE, Storage::Input);
    b.find_or_add_global(global.with_qualifiers(qualifiers))
}

/// Creates the vertex stage for a fragment stage whose `FragmentKey::image` is `image`.
pub fn create_vertex_stage(image: Option<ImageKind>) -> Module {
    ShaderBuilder::build_module(Stage::Vertex, MAX_TEXTURE_COORDS as u32, |b| {
        let input = |input: Input| b.load_generic_attribute(input as u32);
        let vertex = b.built_in(BuiltIn::VertexId, Storage::Input, "gl_VertexID", Type::INT);
        let bits = b.op(
            Op::And,
            &[
                b.splat(vertex, 2),
                b.construct_vector(&[b.int(1), b.int(2)]),
            ],
        );
        let is_far_corner = b.snapshot(b.convert(bits, Scalar::Bool));
        let corner = |corners| {
            b.select(
                is_far_corner,
                b.swizzle(corners, &[2, 3]),
                b.truncate(corners, 2),
            )
        };
        b.write_varying(
            Varying::Position,
            b.extend_to_vec4(b.construct_vector(&[
                corner(input(Input::Corners)),
                b.index_constant(input(Input::DepthAndFog), 0),
            ])),
        );
        if let Some(kind) = image {
            let coordinates = if kind == ImageKind::Bitmap {
                b.store(declare_tile_bits(b, Storage::Output), load_image_data(b));
                let [width, height] = BITMAP_TILE_SIZE.map(f32::from);
                b.float_vector(&[0.0, 0.0, width, height])
            } else {
                b.bitcast(load_image_data(b), Scalar::Float)
            };
            let output = declare_image_coordinate(b, Storage::Output);
            b.store(output, corner(coordinates));
        }
        b.write_varying(Varying::COLOR, input(Input::Color));
        b.write_varying(Varying::SECONDARY_COLOR, input(Input::SecondaryColor));
        b.write_varying(
            Varying::FogCoord,
            b.swizzle(input(Input::DepthAndFog), &[1; 4]),
        );
        for set in 0..MAX_TEXTURE_COORDS as u8 {
            b.write_varying(
                Varying::TexCoord(set),
                b.load_generic_attribute(Input::TexCoords as u32 + u32::from(set)),
            );
        }
    })
}

/// The value of a rectangle's image at a fragment.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    kind: ImageKind,
    /// The texel, or for a bitmap the bit.
    value: Expr,
}

impl Image {
    /// Must precede the declaration of any other sampler.
    pub fn read(b: &ShaderBuilder, kind: ImageKind) -> Self {
        let coordinate = declare_image_coordinate(b, Storage::Input);
        let value = match kind {
            ImageKind::Bitmap => read_tile_bit(b, coordinate),
            ImageKind::ScaledColor => {
                let texel = sample_image(b, Scalar::Float, coordinate);
                b.mul(texel, b.read_varying(Varying::COLOR))
            }
            ImageKind::Color | ImageKind::Depth => sample_image(b, Scalar::Float, coordinate),
            ImageKind::Stencil | ImageKind::StencilBits => {
                sample_image(b, Scalar::Uint, coordinate)
            }
        };
        Self {
            kind,
            value: b.snapshot(value),
        }
    }

    pub fn get_color(self) -> Option<Expr> {
        matches!(self.kind, ImageKind::Color | ImageKind::ScaledColor).then_some(self.value)
    }

    /// Writes the depth or stencil output, or discards the fragment. Must follow all texture lookups.
    pub fn finish_fragment(self, b: &ShaderBuilder) {
        let red = || b.index_constant(self.value, 0);
        let discard_if = |condition| b.if_then(condition, || b.push(Stmt::Discard));
        match self.kind {
            ImageKind::Bitmap => discard_if(b.op(Op::Equal, &[self.value, b.uint(0)])),
            ImageKind::Color | ImageKind::ScaledColor => {}
            ImageKind::Depth => b.store(
                b.declare_output(BuiltIn::FragDepth, "gl_FragDepth", Type::FLOAT),
                b.saturate(red()),
            ),
            ImageKind::Stencil => b.store(
                b.declare_output(BuiltIn::FragStencilRef, "gl_FragStencilRefARB", Type::INT),
                b.convert(red(), Scalar::Int),
            ),
            ImageKind::StencilBits => {
                let mask = b.index_constant(b.read_varying(Varying::COLOR), 0);
                let mask = b.snapshot(b.convert(b.add(mask, b.float(0.5)), Scalar::Uint));
                discard_if(b.op(Op::NotEqual, &[b.op(Op::And, &[red(), mask]), mask]));
            }
        }
    }
}

fn read_tile_bit(b: &ShaderBuilder, coordinate: Expr) -> Expr {
    let and = |value, mask| b.op(Op::And, &[value, b.uint(mask)]);
    let pixel = b.snapshot(b.convert(coordinate, Scalar::Uint));
    let x = and(b.index_constant(pixel, 0), 7);
    let y = b.snapshot(and(b.index_constant(pixel, 1), 15));
    let bits = b.new_variable(declare_tile_bits(b, Storage::Input));
    let word = b.index(bits, b.div(y, b.uint(4)));
    let shift = b.add(b.mul(and(y, 3), b.uint(8)), b.sub(b.uint(7), x));
    and(b.op(Op::ShiftRight, &[word, shift]), 1)
}

fn sample_image(b: &ShaderBuilder, scalar: Scalar, coordinate: Expr) -> Expr {
    let ty = Type::Sampler(ImageType {
        scalar,
        ..ImageType::new(Dimension::D2)
    });
    // A sampler without a binding does not conflict with the target of texture unit 0.
    let sampler = b.find_or_add_global(Global::new("image", ty, Storage::Uniform));
    b.texture(Texture::new(TextureOp::Sample, sampler, Some(coordinate)))
}
