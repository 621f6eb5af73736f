//! Parses `layout(...)` qualifiers.

use super::Parser;
use crate::diagnostic::{Result, bail, ensure};
use crate::extension::Extensions as E;
use crate::feature::{self, any};
use crate::language::{Availability, NEVER};
use crate::token::{Punct, TokenKind};
use vitriol_ir::{
    ADVANCED_BLEND_EQUATIONS, Bindless, DepthLayout, ImageFormat, Interlock, Packing, Primitive,
    Spacing, Stages, Winding,
};

bitflags::bitflags! {
    /// The kinds of layout qualifier. The first [`VALUE_KEY_COUNT`] take an integer value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct LayoutKeys: u64 {
        const LOCATION = 1;
        const COMPONENT = 1 << 1;
        const INDEX = 1 << 2;
        const BINDING = 1 << 3;
        const OFFSET = 1 << 4;
        const ALIGN = 1 << 5;
        const STREAM = 1 << 6;
        const XFB_BUFFER = 1 << 7;
        const XFB_OFFSET = 1 << 8;
        const XFB_STRIDE = 1 << 9;
        const VERTICES = 1 << 10;
        const MAX_VERTICES = 1 << 11;
        const INVOCATIONS = 1 << 12;
        const LOCAL_SIZE_X = 1 << 13;
        const LOCAL_SIZE_Y = 1 << 14;
        const LOCAL_SIZE_Z = 1 << 15;
        const NUM_VIEWS = 1 << 16;
        const BLOCK_PACKING = 1 << 17;
        const MATRIX_ORDER = 1 << 18;
        const IMAGE_FORMAT = 1 << 19;
        const PRIMITIVE_TYPE = 1 << 20;
        const VERTEX_SPACING = 1 << 21;
        const VERTEX_ORDER = 1 << 22;
        const POINT_MODE = 1 << 23;
        const ORIGIN_UPPER_LEFT = 1 << 24;
        const PIXEL_CENTER_INTEGER = 1 << 25;
        const EARLY_FRAGMENT_TESTS = 1 << 26;
        const POST_DEPTH_COVERAGE = 1 << 27;
        const DEPTH_CONDITION = 1 << 28;
        const BLEND_SUPPORT = 1 << 29;
        const BINDLESS_SAMPLER = 1 << 30;
        const BINDLESS_IMAGE = 1 << 31;
        const LOCAL_SIZE_VARIABLE = 1 << 32;
        const INTERLOCK = 1 << 33;
        const NONCOHERENT = 1 << 34;
    }
}

const VALUE_KEY_COUNT: usize = 17;

impl LayoutKeys {
    pub const XFB: Self = Self::XFB_BUFFER
        .union(Self::XFB_OFFSET)
        .union(Self::XFB_STRIDE);
    pub const LOCAL_SIZE: Self = Self::LOCAL_SIZE_X
        .union(Self::LOCAL_SIZE_Y)
        .union(Self::LOCAL_SIZE_Z);

    fn bit_index(self) -> usize {
        self.bits().trailing_zeros() as usize
    }

    /// Returns the lowercase name of the first key in the set.
    pub fn get_first_name(self) -> String {
        self.iter_names()
            .next()
            .map_or_else(String::new, |(name, _)| name.to_lowercase())
    }
}

/// The layout qualifiers of one declaration. A later qualifier overrides an earlier one of the same kind.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub keys: LayoutKeys,
    values: [u32; VALUE_KEY_COUNT],
    pub packing: Option<Packing>,
    pub row_major: Option<bool>,
    pub format: Option<ImageFormat>,
    pub primitive: Option<Primitive>,
    pub spacing: Option<Spacing>,
    pub winding: Option<Winding>,
    pub depth: Option<DepthLayout>,
    /// A bit for each of [`ADVANCED_BLEND_EQUATIONS`].
    pub blend: u16,
    pub interlock: Option<Interlock>,
    pub bindless: Bindless,
}

impl Layout {
    pub fn get_value(&self, key: LayoutKeys) -> Option<u32> {
        self.keys
            .contains(key)
            .then(|| self.values[key.bit_index()])
    }

    /// Applies the layout qualifier `name`, which takes no value. Returns its key and availability.
    fn apply_qualifier(&mut self, name: &str) -> Option<(LayoutKeys, Availability)> {
        fn find_choice<T: Copy>(name: &str, choices: &[(&str, T)]) -> Option<T> {
            let (_, value) = choices.iter().find(|(choice, _)| *choice == name)?;
            Some(*value)
        }
        use {DepthLayout::*, Primitive::*, Spacing::*};
        let packings = [
            ("shared", Packing::Shared),
            ("packed", Packing::Packed),
            ("std140", Packing::Std140),
            ("std430", Packing::Std430),
        ];
        let primitives = [
            ("points", Points),
            ("lines", Lines),
            ("lines_adjacency", LinesAdjacency),
            ("triangles", Triangles),
            ("triangles_adjacency", TrianglesAdjacency),
            ("line_strip", LineStrip),
            ("triangle_strip", TriangleStrip),
            ("quads", Quads),
            ("isolines", Isolines),
        ];
        let spacings = [
            ("equal_spacing", Equal),
            ("fractional_even_spacing", FractionalEven),
            ("fractional_odd_spacing", FractionalOdd),
        ];
        let windings = [
            ("cw", Winding::Clockwise),
            ("ccw", Winding::CounterClockwise),
        ];
        let depths = [
            ("depth_any", Any),
            ("depth_greater", Greater),
            ("depth_less", Less),
            ("depth_unchanged", Unchanged),
        ];
        let orders = [("row_major", true), ("column_major", false)];
        let blocks = feature::UNIFORM_BLOCKS.or(E::ARB_SHADER_STORAGE_BUFFER_OBJECT);
        if let Some(value) = find_choice(name, &packings) {
            self.packing = Some(value);
            return Some((LayoutKeys::BLOCK_PACKING, blocks));
        }
        if let Some(value) = find_choice(name, &orders) {
            self.row_major = Some(value);
            return Some((LayoutKeys::MATRIX_ORDER, blocks));
        }
        if let Some(value) = find_choice(name, &primitives) {
            self.primitive = Some(value);
            return Some((LayoutKeys::PRIMITIVE_TYPE, Availability::ALWAYS));
        }
        if let Some(value) = find_choice(name, &spacings) {
            self.spacing = Some(value);
            return Some((LayoutKeys::VERTEX_SPACING, Availability::ALWAYS));
        }
        if let Some(value) = find_choice(name, &windings) {
            self.winding = Some(value);
            return Some((LayoutKeys::VERTEX_ORDER, Availability::ALWAYS));
        }
        if let Some(value) = find_choice(name, &depths) {
            self.depth = Some(value);
            return Some((LayoutKeys::DEPTH_CONDITION, feature::CONSERVATIVE_DEPTH));
        }
        Some(match name {
            "bindless_sampler" | "bound_sampler" | "bindless_image" | "bound_image" => {
                self.bindless |= Bindless::from_name(&name.to_ascii_uppercase())?;
                (
                    if name.ends_with("image") {
                        LayoutKeys::BINDLESS_IMAGE
                    } else {
                        LayoutKeys::BINDLESS_SAMPLER
                    },
                    feature::BINDLESS,
                )
            }
            "local_size_variable" => (
                LayoutKeys::LOCAL_SIZE_VARIABLE,
                feature::VARIABLE_GROUP_SIZE,
            ),
            "pixel_interlock_ordered"
            | "pixel_interlock_unordered"
            | "sample_interlock_ordered"
            | "sample_interlock_unordered" => {
                self.interlock = Some(Interlock {
                    per_sample: name.starts_with("sample"),
                    ordered: name.ends_with("_ordered"),
                });
                (LayoutKeys::INTERLOCK, feature::INTERLOCK)
            }
            "noncoherent" => (LayoutKeys::NONCOHERENT, feature::NON_COHERENT_FETCH),
            "point_mode" => (LayoutKeys::POINT_MODE, Availability::ALWAYS),
            "origin_upper_left" => (LayoutKeys::ORIGIN_UPPER_LEFT, feature::FRAG_COORD_LAYOUT),
            "pixel_center_integer" => {
                (LayoutKeys::PIXEL_CENTER_INTEGER, feature::FRAG_COORD_LAYOUT)
            }
            "early_fragment_tests" => (LayoutKeys::EARLY_FRAGMENT_TESTS, feature::IMAGES),
            "post_depth_coverage" => (
                LayoutKeys::POST_DEPTH_COVERAGE,
                Availability::from_extensions(E::ARB_POST_DEPTH_COVERAGE),
            ),
            _ if name.starts_with("blend_support_") => {
                self.blend |= match &name["blend_support_".len()..] {
                    "all_equations" => (1 << ADVANCED_BLEND_EQUATIONS.len()) - 1,
                    equation => {
                        1 << ADVANCED_BLEND_EQUATIONS
                            .iter()
                            .position(|known| *known == equation)?
                    }
                };
                (
                    LayoutKeys::BLEND_SUPPORT,
                    Availability::since(NEVER, 320).or(E::KHR_BLEND_EQUATION_ADVANCED),
                )
            }
            _ => {
                let format = ImageFormat::from_name(name)?;
                self.format = Some(format);
                (LayoutKeys::IMAGE_FORMAT, get_format_availability(format))
            }
        })
    }
}

fn get_format_availability(format: ImageFormat) -> Availability {
    use ImageFormat::*;
    match format {
        Rgba32f | Rgba16f | R32f | Rgba8 | Rgba8Snorm | Rgba32i | Rgba16i | Rgba8i | R32i
        | Rgba32ui | Rgba16ui | Rgba8ui | R32ui => feature::IMAGES,
        _ => {
            Availability::since_desktop(420).or(any!(ARB_SHADER_IMAGE_LOAD_STORE, NV_IMAGE_FORMATS))
        }
    }
}

/// Returns the key and availability of a layout qualifier that takes a value. Each declaration restricts the
/// qualifier further by stage and storage.
fn find_value_qualifier(name: &str) -> Option<(LayoutKeys, Availability)> {
    let key = LayoutKeys::from_name(&name.to_ascii_uppercase())
        .filter(|key| key.get_first_name() == name)?;
    let availability = match key {
        LayoutKeys::BINDING => feature::BINDINGS,
        LayoutKeys::OFFSET => feature::ATOMIC_COUNTERS.or(E::ARB_ENHANCED_LAYOUTS),
        LayoutKeys::INDEX => Availability::since_desktop(330).or(any!(
            ARB_EXPLICIT_ATTRIB_LOCATION,
            ARB_EXPLICIT_UNIFORM_LOCATION,
            EXT_BLEND_FUNC_EXTENDED
        )),
        LayoutKeys::STREAM => Availability::since_desktop(400)
            .or(E::ARB_GPU_SHADER5)
            .only_in(Stages::GEOMETRY),
        LayoutKeys::NUM_VIEWS => feature::MULTIVIEW,
        LayoutKeys::INVOCATIONS => feature::GEOMETRY_INVOCATIONS,
        _ if key.intersects(LayoutKeys::COMPONENT | LayoutKeys::ALIGN | LayoutKeys::XFB) => {
            feature::ENHANCED_LAYOUTS
        }
        _ => Availability::ALWAYS,
    };
    (key.bit_index() < VALUE_KEY_COUNT).then_some((key, availability))
}

impl Parser<'_> {
    pub(super) fn parse_layout(&mut self, layout: &mut Layout) -> Result<()> {
        self.expect(Punct::LeftParen)?;
        loop {
            self.parse_layout_qualifier_id(layout)?;
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::RightParen);
            }
        }
    }

    fn parse_layout_qualifier_id(&mut self, layout: &mut Layout) -> Result<()> {
        let TokenKind::Identifier(symbol) = self.peek() else {
            return Err(self.create_syntax_error("a layout qualifier"));
        };
        self.advance();
        // Layout qualifier names are case-sensitive only in ESSL.
        let mut name = self.symbols[symbol].to_owned();
        if !self.language.es {
            name.make_ascii_lowercase();
        }
        let previous = (layout.primitive, layout.depth, layout.interlock);
        let Some((key, availability)) =
            find_value_qualifier(&name).or_else(|| layout.apply_qualifier(&name))
        else {
            bail!(self.location, "unknown layout qualifier `{name}`")
        };
        self.require_feature(availability, format_args!("the layout qualifier `{name}`"))?;
        if layout.keys.contains(key) {
            let conflicts = key.intersects(
                LayoutKeys::PRIMITIVE_TYPE | LayoutKeys::DEPTH_CONDITION | LayoutKeys::INTERLOCK,
            ) && previous != (layout.primitive, layout.depth, layout.interlock);
            ensure!(
                !conflicts,
                self.location,
                "`{name}` conflicts with an earlier layout qualifier"
            );
            if !key.intersects(
                LayoutKeys::BLOCK_PACKING
                    | LayoutKeys::MATRIX_ORDER
                    | LayoutKeys::BLEND_SUPPORT
                    | LayoutKeys::BINDING
                    | LayoutKeys::OFFSET,
            ) {
                self.require_feature(
                    feature::SHADING_LANGUAGE_420PACK_OR_ES.or(E::ARB_ENHANCED_LAYOUTS),
                    format_args!("repeating `{name}`"),
                )?;
            }
        }
        layout.keys |= key;
        if let Some(number) = layout.values.get_mut(key.bit_index()) {
            self.expect(Punct::Assign)?;
            *number = self.parse_nested(|parser| parser.parse_layout_value(&name))?;
        }
        Ok(())
    }

    fn parse_layout_value(&mut self, name: &str) -> Result<u32> {
        let start = self.position;
        let value = self.parse_operand(Self::parse_conditional)?.value;
        let Some(number) = self
            .get_constant_integer(value)
            .and_then(|number| i32::try_from(number).ok())
            .filter(|&number| number >= 0)
        else {
            bail!(
                self.location,
                "the value of `{name}` must be a non-negative constant integer expression"
            )
        };
        // The conformance tests treat a parenthesized literal as a literal.
        let mut tokens = self.tokens[start..self.position].iter();
        if !tokens.all(|token| {
            matches!(token.kind, TokenKind::Number(_))
                || token.is_punct(Punct::LeftParen)
                || token.is_punct(Punct::RightParen)
        }) {
            self.require_feature(
                feature::ENHANCED_LAYOUTS,
                "an expression in a layout qualifier",
            )?;
        }
        Ok(number as u32)
    }
}
