//! Built-in functions: the overloads available in each language version, and their lowering to IR.

mod image;
mod lower;
mod signature;
mod table;
mod texture;
mod texture_name;

use crate::{Language, Limits};
use smallvec::SmallVec;
use vitriol_ir::{Builder, Dimension, Direction, Expr, ImageType, Scalar, Type};

#[derive(Clone, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub direction: Direction,
    /// The argument must have exactly this type, and is passed as an l-value instead of a copy.
    pub by_reference: bool,
}

impl From<Type> for Parameter {
    fn from(ty: Type) -> Self {
        Self {
            ty,
            direction: Direction::In,
            by_reference: false,
        }
    }
}

impl Parameter {
    fn new_output(ty: Type) -> Self {
        Self {
            direction: Direction::Out,
            ..ty.into()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Overload {
    pub parameters: SmallVec<[Parameter; 4]>,
    pub result: Type,
    /// Whether a call may be part of a constant expression.
    pub constant: bool,
    lowering: lower::Lowering,
}

/// The inputs for lowering one call.
struct Call<'a, 'm> {
    b: &'a Builder<'m>,
    language: &'a Language,
    limits: &'a Limits,
    arguments: &'a [Expr],
    result: &'a Type,
}

/// The return value of a lowered call (`None` for `void`), or an error message.
type LoweringResult = Result<Option<Expr>, String>;

impl Overload {
    /// Validates a call and emits its IR. `arguments` must already have the parameter types.
    pub fn emit_call(
        &self,
        b: &Builder,
        language: &Language,
        limits: &Limits,
        arguments: &[Expr],
    ) -> LoweringResult {
        self.lowering.lower_call(&Call {
            b,
            language,
            limits,
            arguments,
            result: &self.result,
        })
    }
}

/// Returns true if the specification of `language` defines a built-in function called `name`.
pub fn is_built_in_function(name: &str, language: &Language) -> bool {
    let is_legacy =
        texture_name::TextureFunction::from_name(name).is_some_and(|form| form.sampler.is_some());
    let is_removed = is_legacy && language.es && language.version >= 300;
    !is_removed
        && (signature::find_signatures(name, language).next().is_some()
            || !get_overloads(name, language, None).is_empty())
}

/// Returns the overloads of `name` in `language`. If `first_argument` is a sampler or image type, only the overloads
/// for that type are returned.
pub fn get_overloads(
    name: &str,
    language: &Language,
    first_argument: Option<&Type>,
) -> Vec<Overload> {
    let mut overloads = Vec::new();
    let argument_image = first_argument.and_then(Type::as_image);
    let images = || {
        argument_image.into_iter().chain(
            argument_image
                .is_none()
                .then(iter_image_types)
                .into_iter()
                .flatten(),
        )
    };
    if let Some(form) = texture_name::TextureFunction::from_name(name) {
        images().for_each(|image| texture::add_overloads(form, image, language, &mut overloads));
    } else if name == "textureSamplesIdenticalEXT" {
        overloads.extend(
            images()
                .filter_map(|image| texture::create_samples_identical_overload(image, language)),
        );
    } else if let Some(function) = image::ImageFunction::from_name(name) {
        overloads.extend(images().filter_map(|image| function.create_overload(image, language)));
    } else {
        signature::find_signatures(name, language)
            .for_each(|(entry, lowering)| entry.add_overloads(lowering, language, &mut overloads));
    }
    overloads
}

/// Iterates over the sampler types of all language versions.
fn iter_image_types() -> impl Iterator<Item = ImageType> {
    use Dimension::*;
    let shapes = [D1, D2, D3, Cube, Rect, Buffer, External]
        .into_iter()
        .flat_map(|dimension| {
            let variants = (0..8).map(move |bits| ImageType {
                arrayed: bits & 1 != 0,
                multisampled: bits & 2 != 0,
                shadow: bits & 4 != 0,
                ..ImageType::new(dimension)
            });
            variants.filter(move |image| {
                (!image.arrayed || matches!(dimension, D1 | D2 | Cube))
                    && (!image.multisampled || dimension == D2 && !image.shadow)
                    && (!image.shadow || matches!(dimension, D1 | D2 | Cube | Rect))
            })
        });
    shapes.flat_map(|image| {
        let count = if image.shadow || image.dimension == External {
            1
        } else {
            3
        };
        [Scalar::Float, Scalar::Int, Scalar::Uint]
            .map(|scalar| ImageType { scalar, ..image })
            .into_iter()
            .take(count)
    })
}
