//! Classifies identifiers as keywords, built-in types, reserved words or ordinary names for a language version.

use crate::extension::Extensions as E;
use crate::feature::{self, any};
use crate::language::{Availability, Language, NEVER};
use vitriol_ir::{Dimension, ImageType, Precision, Scalar, Type};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum IdentifierClass {
    Name,
    Reserved,
    Keyword(Keyword),
    Type(Type),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keyword {
    Qualifier(QualifierFlags),
    Precision(Precision),
    /// The `precision` keyword.
    DefaultPrecision,
    Bool(bool),
    Layout,
    Struct,
    If,
    Else,
    Switch,
    Case,
    Default,
    For,
    While,
    Do,
    Break,
    Continue,
    Return,
    Discard,
    Demote,
}

bitflags::bitflags! {
    /// The qualifiers that consist of one keyword. The low bits match [`vitriol_ir::Memory`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct QualifierFlags: u32 {
        const COHERENT = 1;
        const VOLATILE = 1 << 1;
        const RESTRICT = 1 << 2;
        const READONLY = 1 << 3;
        const WRITEONLY = 1 << 4;
        const CONST = 1 << 5;
        const IN = 1 << 6;
        const OUT = 1 << 7;
        const INOUT = 1 << 8;
        const ATTRIBUTE = 1 << 9;
        const VARYING = 1 << 10;
        const UNIFORM = 1 << 11;
        const BUFFER = 1 << 12;
        const SHARED = 1 << 13;
        const CENTROID = 1 << 14;
        const SAMPLE = 1 << 15;
        const PATCH = 1 << 16;
        const SMOOTH = 1 << 17;
        const FLAT = 1 << 18;
        const NOPERSPECTIVE = 1 << 19;
        const INVARIANT = 1 << 20;
        const PRECISE = 1 << 21;
        const SUBROUTINE = 1 << 22;
    }
}

impl QualifierFlags {
    pub const MEMORY: Self = Self::from_range(Self::COHERENT, Self::WRITEONLY);
    pub const DIRECTION: Self = Self::from_range(Self::IN, Self::INOUT);
    pub const STORAGE: Self = Self::from_range(Self::CONST, Self::SHARED);
    pub const AUXILIARY: Self = Self::from_range(Self::CENTROID, Self::PATCH);
    pub const INTERPOLATION: Self = Self::from_range(Self::SMOOTH, Self::NOPERSPECTIVE);

    const fn from_range(first: Self, last: Self) -> Self {
        Self::from_bits_retain(last.bits() * 2 - first.bits())
    }

    /// Returns the GLSL keyword of the first flag in the set.
    pub fn get_first_name(self) -> String {
        self.iter_names()
            .next()
            .map_or_else(String::new, |(name, _)| name.to_lowercase())
    }
}

/// A keyword or built-in type name.
struct Entry {
    class: IdentifierClass,
    /// The languages in which the identifier has this class.
    available: Availability,
    /// The languages in which the identifier is otherwise a reserved word.
    reserved: Availability,
}

const ALWAYS: Availability = Availability::ALWAYS;
const UNAVAILABLE: Availability = since(NEVER, NEVER);

const fn since(desktop: u16, es: u16) -> Availability {
    Availability::since(desktop, es)
}

impl IdentifierClass {
    pub fn from_identifier(text: &str, language: &Language) -> Self {
        let reserved_entry = || {
            Some(Entry {
                class: Self::Reserved,
                available: UNAVAILABLE,
                reserved: find_reserved_word(text)?,
            })
        };
        match find_keyword(text)
            .or_else(|| find_numeric_type(text))
            .or_else(|| find_opaque_type(text))
            .or_else(reserved_entry)
        {
            Some(entry) if language.has_feature(entry.available) => entry.class,
            Some(entry) if language.has_feature(entry.reserved) => Self::Reserved,
            _ => Self::Name,
        }
    }
}

fn find_keyword(text: &str) -> Option<Entry> {
    use Keyword::*;
    const LAYOUT: Availability = since(140, 300).or(any!(
        ARB_COMPUTE_SHADER,
        ARB_CONSERVATIVE_DEPTH,
        ARB_EXPLICIT_ATTRIB_LOCATION,
        ARB_EXPLICIT_UNIFORM_LOCATION,
        ARB_FRAGMENT_COORD_CONVENTIONS,
        ARB_POST_DEPTH_COVERAGE,
        ARB_SEPARATE_SHADER_OBJECTS,
        ARB_SHADER_ATOMIC_COUNTERS,
        ARB_SHADER_IMAGE_LOAD_STORE,
        ARB_SHADER_STORAGE_BUFFER_OBJECT,
        ARB_SHADING_LANGUAGE_420PACK,
        ARB_TESSELLATION_SHADER,
        ARB_UNIFORM_BUFFER_OBJECT,
        EXT_SEPARATE_SHADER_OBJECTS,
        EXT_SHADER_FRAMEBUFFER_FETCH_NON_COHERENT,
        OVR_MULTIVIEW
    ));
    const MEMORY: Availability = feature::IMAGES.or(E::ARB_SHADER_STORAGE_BUFFER_OBJECT);
    const SAMPLE: Availability =
        since(400, 320).or(any!(ARB_GPU_SHADER5, OES_SHADER_MULTISAMPLE_INTERPOLATION));
    const NOPERSPECTIVE: Availability =
        since(130, NEVER).or(any!(EXT_GPU_SHADER4, NV_SHADER_NOPERSPECTIVE_INTERPOLATION));
    const PRECISE: Availability = feature::GPU_SHADER5.or(E::OES_TESSELLATION_SHADER);
    let always = |keyword| (keyword, ALWAYS, UNAVAILABLE);
    let precision = |keyword| (keyword, since(130, 100), since(120, 100));
    let memory = |flag| (Qualifier(flag), MEMORY, since(420, 300));
    let (keyword, available, reserved) = match text {
        "if" => always(If),
        "else" => always(Else),
        "for" => always(For),
        "while" => always(While),
        "do" => always(Do),
        "break" => always(Break),
        "continue" => always(Continue),
        "return" => always(Return),
        "discard" => always(Discard),
        "struct" => always(Struct),
        "true" => always(Bool(true)),
        "false" => always(Bool(false)),
        "const" => always(Qualifier(QualifierFlags::CONST)),
        "in" => always(Qualifier(QualifierFlags::IN)),
        "out" => always(Qualifier(QualifierFlags::OUT)),
        "inout" => always(Qualifier(QualifierFlags::INOUT)),
        "uniform" => always(Qualifier(QualifierFlags::UNIFORM)),
        "switch" => (Switch, since(130, 300), ALWAYS),
        "default" => (Default, since(130, 300), ALWAYS),
        "case" => (Case, since(130, 300), UNAVAILABLE),
        "demote" => (
            Demote,
            Availability::from_extensions(E::EXT_DEMOTE_TO_HELPER_INVOCATION),
            UNAVAILABLE,
        ),
        "layout" => (Layout, LAYOUT, UNAVAILABLE),
        "precision" => precision(DefaultPrecision),
        "lowp" => precision(Precision(self::Precision::Low)),
        "mediump" => precision(Precision(self::Precision::Medium)),
        "highp" => precision(Precision(self::Precision::High)),
        "attribute" => (
            Qualifier(QualifierFlags::ATTRIBUTE),
            ALWAYS.removed_in(420, 300),
            ALWAYS,
        ),
        "varying" => (
            Qualifier(QualifierFlags::VARYING),
            ALWAYS.removed_in(420, 300),
            ALWAYS,
        ),
        "buffer" => (
            Qualifier(QualifierFlags::BUFFER),
            feature::STORAGE_BLOCKS,
            UNAVAILABLE,
        ),
        "shared" => (
            Qualifier(QualifierFlags::SHARED),
            feature::COMPUTE,
            UNAVAILABLE,
        ),
        "centroid" => (
            Qualifier(QualifierFlags::CENTROID),
            since(120, 300).or(E::EXT_GPU_SHADER4),
            UNAVAILABLE,
        ),
        "sample" => (Qualifier(QualifierFlags::SAMPLE), SAMPLE, since(400, 300)),
        "patch" => (
            Qualifier(QualifierFlags::PATCH),
            feature::TESSELLATION,
            since(NEVER, 300),
        ),
        "smooth" => (
            Qualifier(QualifierFlags::SMOOTH),
            since(130, 300),
            UNAVAILABLE,
        ),
        "flat" => (
            Qualifier(QualifierFlags::FLAT),
            feature::INTEGERS,
            since(130, 100),
        ),
        "noperspective" => (
            Qualifier(QualifierFlags::NOPERSPECTIVE),
            NOPERSPECTIVE,
            since(130, 300),
        ),
        "invariant" => (
            Qualifier(QualifierFlags::INVARIANT),
            since(120, 100),
            UNAVAILABLE,
        ),
        "precise" => (Qualifier(QualifierFlags::PRECISE), PRECISE, since(400, 310)),
        "subroutine" => (
            Qualifier(QualifierFlags::SUBROUTINE),
            feature::SUBROUTINES,
            since(400, 300),
        ),
        "volatile" => (Qualifier(QualifierFlags::VOLATILE), MEMORY, ALWAYS),
        "coherent" => memory(QualifierFlags::COHERENT),
        "restrict" => memory(QualifierFlags::RESTRICT),
        "readonly" => memory(QualifierFlags::READONLY),
        "writeonly" => memory(QualifierFlags::WRITEONLY),
        _ => return None,
    };
    Some(Entry {
        class: IdentifierClass::Keyword(keyword),
        available,
        reserved,
    })
}

/// Returns the languages that reserve `text` for future use.
fn find_reserved_word(text: &str) -> Option<Availability> {
    Some(match text {
        "asm" | "class" | "union" | "enum" | "typedef" | "template" | "this" | "goto"
        | "inline" | "noinline" | "public" | "static" | "extern" | "external" | "interface"
        | "long" | "short" | "half" | "fixed" | "unsigned" | "input" | "output" | "hvec2"
        | "hvec3" | "hvec4" | "fvec2" | "fvec3" | "fvec4" | "sampler3DRect" | "sizeof" | "cast"
        | "namespace" | "using" => ALWAYS,
        "packed" => ALWAYS.removed_in(420, 300),
        "superp" => since(130, 100),
        "common" | "partition" | "active" | "filter" => since(130, 300),
        "row_major" | "image1DShadow" | "image2DShadow" | "image1DArrayShadow"
        | "image2DArrayShadow" => since(130, NEVER).removed_in(420, NEVER),

        "resource" => since(420, 300),
        _ => return None,
    })
}

fn find_numeric_type(text: &str) -> Option<Entry> {
    let size = |digit: u8| (b'2'..=b'4').contains(&digit).then(|| digit - b'0');
    let mut available = ALWAYS;
    let ty = match text {
        "void" => Type::Void,
        "bool" => Type::BOOL,
        "int" => Type::INT,
        "uint" => Type::UINT,
        "float" => Type::FLOAT,
        "double" => Type::DOUBLE,
        "int64_t" => Type::Scalar(Scalar::Int64),
        "uint64_t" => Type::Scalar(Scalar::Uint64),
        _ => {
            let scalar_from_prefix = |prefix: &[u8]| match prefix {
                b"" => Some(Scalar::Float),
                b"b" => Some(Scalar::Bool),
                b"i" => Some(Scalar::Int),
                b"u" => Some(Scalar::Uint),
                b"d" => Some(Scalar::Double),
                b"i64" => Some(Scalar::Int64),
                b"u64" => Some(Scalar::Uint64),
                _ => None,
            };
            let matrix = |prefix, columns, rows| {
                let scalar = scalar_from_prefix(prefix).filter(|scalar| scalar.is_float())?;
                Some(Type::matrix(scalar, size(columns)?, size(rows)?))
            };
            match text.as_bytes() {
                [prefix @ .., b'v', b'e', b'c', rows] => {
                    Type::Vector(scalar_from_prefix(prefix)?, size(*rows)?)
                }
                [prefix @ .., b'm', b'a', b't', rows] => matrix(prefix, *rows, *rows)?,
                [prefix @ .., b'm', b'a', b't', columns, b'x', rows] => {
                    available = since(120, 300);
                    matrix(prefix, *columns, *rows)?
                }
                _ => return None,
            }
        }
    };
    let (available, reserved) = match ty.scalar() {
        Some(Scalar::Uint) => (feature::INTEGERS, UNAVAILABLE),
        Some(Scalar::Double) => (
            feature::DOUBLES,
            if ty.is_matrix() { UNAVAILABLE } else { ALWAYS },
        ),
        Some(Scalar::Int64 | Scalar::Uint64) => (feature::INT64, UNAVAILABLE),
        _ => (available, UNAVAILABLE),
    };
    Some(Entry {
        class: IdentifierClass::Type(ty),
        available,
        reserved,
    })
}

fn find_opaque_type(text: &str) -> Option<Entry> {
    if text == "atomic_uint" {
        let class = IdentifierClass::Type(Type::AtomicUint);
        return Some(Entry {
            class,
            available: feature::ATOMIC_COUNTERS,
            reserved: since(420, 300),
        });
    }
    let (scalar, rest) = match text.as_bytes() {
        [b'i', b's' | b'i', ..] => (Scalar::Int, &text[1..]),
        [b'u', ..] => (Scalar::Uint, &text[1..]),
        _ => (Scalar::Float, text),
    };
    let (is_image, shape) = match rest.strip_prefix("image") {
        Some(shape) => (true, shape),
        None => (false, rest.strip_prefix("sampler")?),
    };
    let (shape, shadow) = shape
        .strip_suffix("Shadow")
        .map_or((shape, false), |shape| (shape, true));
    let (shape, arrayed) = shape
        .strip_suffix("Array")
        .map_or((shape, false), |shape| (shape, true));
    let (dimension, multisampled) = match (shape, arrayed, shadow) {
        (_, _, true) if is_image || scalar != Scalar::Float => return None,
        ("1D", ..) => (Dimension::D1, false),
        ("2D", ..) => (Dimension::D2, false),
        ("Cube", ..) => (Dimension::Cube, false),
        ("2DMS", _, false) => (Dimension::D2, true),
        ("2DRect", false, _) => (Dimension::Rect, false),
        ("3D", false, false) => (Dimension::D3, false),
        ("Buffer", false, false) => (Dimension::Buffer, false),
        ("ExternalOES", false, false) if text.starts_with('s') => (Dimension::External, false),
        _ => return None,
    };
    let image = ImageType {
        dimension,
        scalar,
        arrayed,
        multisampled,
        shadow,
    };
    let (ty, available, reserved) = if is_image {
        (
            Type::Image(image),
            get_image_availability(image),
            get_image_reservation(image),
        )
    } else {
        (
            Type::Sampler(image),
            get_sampler_availability(image),
            get_sampler_reservation(image),
        )
    };
    Some(Entry {
        class: IdentifierClass::Type(ty),
        available,
        reserved,
    })
}

fn get_sampler_availability(image: ImageType) -> Availability {
    let is_float = image.scalar == Scalar::Float;
    match image.dimension {
        Dimension::External => Availability::from_extensions(any!(
            OES_EGL_IMAGE_EXTERNAL,
            OES_EGL_IMAGE_EXTERNAL_ESSL3
        )),
        Dimension::D2 if image.multisampled && image.arrayed => since(150, 320).or(any!(
            ARB_TEXTURE_MULTISAMPLE,
            OES_TEXTURE_STORAGE_MULTISAMPLE_2D_ARRAY
        )),
        Dimension::D2 if image.multisampled => since(150, 310).or(E::ARB_TEXTURE_MULTISAMPLE),
        Dimension::Cube if image.arrayed => {
            since(400, 320).or(any!(ARB_TEXTURE_CUBE_MAP_ARRAY, OES_TEXTURE_CUBE_MAP_ARRAY))
        }
        Dimension::Buffer => since(140, 320).or(any!(EXT_GPU_SHADER4, OES_TEXTURE_BUFFER)),
        Dimension::Rect if is_float => since(140, NEVER).or(E::ARB_TEXTURE_RECTANGLE),
        Dimension::Rect => since(140, NEVER).or(E::EXT_GPU_SHADER4),
        Dimension::D1 if !is_float => feature::INTEGERS.with_min_version(110, NEVER),
        Dimension::D1 if image.arrayed => feature::INTEGERS
            .or(E::EXT_TEXTURE_ARRAY)
            .with_min_version(110, NEVER),
        Dimension::D1 => feature::DESKTOP,
        _ if !is_float => feature::INTEGERS,
        Dimension::D2 if image.arrayed => feature::INTEGERS.or(E::EXT_TEXTURE_ARRAY),
        Dimension::D2 if image.shadow => since(110, 300).or(E::EXT_SHADOW_SAMPLERS),
        Dimension::Cube if image.shadow => feature::INTEGERS,
        Dimension::D3 => since(110, 300).or(E::OES_TEXTURE_3D),
        Dimension::D2 | Dimension::Cube => ALWAYS,
        Dimension::Attachment => UNAVAILABLE,
    }
}

/// Returns the languages that reserve the name of this sampler type.
fn get_sampler_reservation(image: ImageType) -> Availability {
    match image.dimension {
        Dimension::External => UNAVAILABLE,
        Dimension::Cube if image.arrayed => since(400, 320),
        Dimension::Buffer if image.scalar == Scalar::Float => since(130, 300),
        Dimension::Cube => UNAVAILABLE,
        _ if image.scalar == Scalar::Float && !image.arrayed && !image.multisampled => ALWAYS,
        _ => since(NEVER, 300),
    }
}

fn get_image_availability(image: ImageType) -> Availability {
    let es_320_or = |extension| since(420, 320).or(E::ARB_SHADER_IMAGE_LOAD_STORE.union(extension));
    match image.dimension {
        Dimension::Buffer => es_320_or(E::OES_TEXTURE_BUFFER),
        Dimension::Cube if image.arrayed => es_320_or(E::OES_TEXTURE_CUBE_MAP_ARRAY),
        Dimension::D2 | Dimension::D3 | Dimension::Cube if !image.multisampled => feature::IMAGES,
        _ => feature::IMAGES.with_min_version(110, NEVER),
    }
}

/// Returns the languages that reserve the name of this image type.
fn get_image_reservation(image: ImageType) -> Availability {
    match image.dimension {
        Dimension::Cube if image.arrayed => UNAVAILABLE,
        Dimension::Rect => since(NEVER, 310),
        _ if image.multisampled => since(NEVER, 310),
        _ => since(130, 300),
    }
}
