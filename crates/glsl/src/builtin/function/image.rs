//! The built-in image functions.

use super::lower::{
    Lowering, build_atomic, check_argument, create_residency_code, get_memory_qualifiers,
};
use super::{Call, LoweringResult, Overload, Parameter};
use crate::{Availability, Extensions, Language};
use vitriol_ir::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ImageFunction {
    Query(TextureOp),
    Load,
    SparseLoad,
    Store,
    Atomic(AtomicOp),
}

impl ImageFunction {
    pub fn from_name(name: &str) -> Option<Self> {
        if name == "sparseImageLoadARB" {
            return Some(Self::SparseLoad);
        }
        Some(match name.strip_prefix("image")? {
            "Size" => Self::Query(TextureOp::Size),
            "Samples" => Self::Query(TextureOp::Samples),
            "Load" => Self::Load,
            "Store" => Self::Store,
            "AtomicAdd" => Self::Atomic(AtomicOp::Add),
            "AtomicMin" => Self::Atomic(AtomicOp::Min),
            "AtomicMax" => Self::Atomic(AtomicOp::Max),
            "AtomicAnd" => Self::Atomic(AtomicOp::And),
            "AtomicOr" => Self::Atomic(AtomicOp::Or),
            "AtomicXor" => Self::Atomic(AtomicOp::Xor),
            "AtomicExchange" => Self::Atomic(AtomicOp::Exchange),
            "AtomicCompSwap" => Self::Atomic(AtomicOp::CompareExchange),
            _ => return None,
        })
    }

    fn get_availability(self, image: ImageType) -> Option<Availability> {
        use Extensions as E;
        Some(match self {
            _ if image.shadow || image.dimension == Dimension::External => return None,
            Self::Query(TextureOp::Size) => {
                Availability::since(430, 310).or(E::ARB_SHADER_IMAGE_SIZE)
            }
            Self::Query(_) if image.multisampled => {
                Availability::since_desktop(450).or(E::ARB_SHADER_TEXTURE_IMAGE_SAMPLES)
            }
            Self::Load | Self::Store => {
                Availability::since(420, 310).or(E::ARB_SHADER_IMAGE_LOAD_STORE)
            }
            Self::SparseLoad if !matches!(image.dimension, Dimension::D1 | Dimension::Buffer) => {
                Availability::from_extensions(E::ARB_SPARSE_TEXTURE2)
            }
            Self::Atomic(_) if image.scalar != Scalar::Float => Availability::since(420, 320)
                .or(E::ARB_SHADER_IMAGE_LOAD_STORE | E::OES_SHADER_IMAGE_ATOMIC),
            Self::Atomic(AtomicOp::Exchange) => {
                Availability::since(450, 320).or(E::ARB_ES3_1_COMPATIBILITY
                    | E::OES_SHADER_IMAGE_ATOMIC
                    | E::NV_SHADER_ATOMIC_FLOAT)
            }
            Self::Atomic(AtomicOp::Add) => Availability::from_extensions(E::NV_SHADER_ATOMIC_FLOAT),
            _ => return None,
        })
    }

    pub fn create_overload(self, image: ImageType, language: &Language) -> Option<Overload> {
        self.get_availability(image)
            .filter(|&availability| language.has_feature(availability))?;
        let texel = Type::Vector(image.scalar, 4);
        let component = Type::Scalar(image.scalar);
        let mut parameters = vec![Type::Image(image)];
        if !matches!(self, Self::Query(_)) {
            parameters.push(Type::vector(Scalar::Int, image.texel_coordinate_count()));
            parameters.extend(image.multisampled.then_some(Type::INT));
        }
        let output = (self == Self::SparseLoad).then(|| Parameter::new_output(texel.clone()));
        let (data, result) = match self {
            Self::Query(TextureOp::Size) => (
                vec![],
                Type::vector(Scalar::Int, image.size_component_count()),
            ),
            Self::Query(_) | Self::SparseLoad => (vec![], Type::INT),
            Self::Load => (vec![], texel),
            Self::Store => (vec![texel], Type::Void),
            Self::Atomic(op) => (
                vec![component.clone(); 1 + usize::from(op == AtomicOp::CompareExchange)],
                component,
            ),
        };
        Some(Overload {
            parameters: parameters
                .into_iter()
                .chain(data)
                .map(Parameter::from)
                .chain(output)
                .collect(),
            result,
            constant: false,
            lowering: Lowering::Image(self),
        })
    }

    pub fn lower_call(self, &Call { b, arguments, .. }: &Call) -> LoweringResult {
        let image = arguments[0];
        if let Self::Query(op) = self {
            return Ok(Some(b.texture(Texture::new(op, image, None))));
        }
        let memory = get_memory_qualifiers(b, image);
        check_argument(
            self == Self::Store || !memory.contains(Memory::WRITE_ONLY),
            "a `writeonly` image cannot be read",
        )?;
        check_argument(
            matches!(self, Self::Load | Self::SparseLoad) || !memory.contains(Memory::READ_ONLY),
            "a `readonly` image cannot be written",
        )?;
        let multisampled = b
            .type_of(image)
            .as_image()
            .is_some_and(|image| image.multisampled);
        let sample = multisampled.then(|| arguments[2]);
        let texel = b.texel(image, arguments[1], sample);
        let data = &arguments[2 + usize::from(multisampled)..];
        Ok(match self {
            Self::Atomic(op) => {
                let global = b.function().root_global(image);
                let format = global.and_then(|global| b.module().globals[global].qualifiers.format);
                let is_32_bit_format = format.is_none_or(|format| format.name().starts_with("r32"));
                check_argument(
                    is_32_bit_format,
                    "the image must have the format `r32i`, `r32ui` or `r32f`",
                )?;
                Some(build_atomic(b, op, texel, data))
            }
            Self::Store => {
                b.store(texel, data[0]);
                None
            }
            Self::SparseLoad => {
                let lookup = Texture::new(TextureOp::ImageResidency, image, Some(arguments[1]));
                let code = create_residency_code(b, Texture { sample, ..lookup });
                b.store(data[0], texel);
                Some(code)
            }
            _ => Some(b.new_variable(texel)),
        })
    }
}
