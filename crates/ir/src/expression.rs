//! Expressions: pure trees that read variables.
//!
//! An expression has no side effects and no position in the control flow. It is evaluated each time a statement that
//! refers to it executes, before that statement has any effect. Handles may be shared freely.
//! [`crate::Builder::snapshot`] captures an expression's current value.
//!
//! A *place* (an lvalue) is a variable, an [`ExprKind::Texel`], or a member, index or swizzle of a place. Using a place
//! as an operand reads it, and statements can write it. An out-of-range index selects an undefined element and never
//! faults.

use crate::{Constant, Expr, GlobalId, ImageType, LocalId, Op, Scalar, Type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub type Operands = SmallVec<[Expr; 4]>;

/// Component indices, 0 for `x` to 3 for `w`.
pub type Swizzle = SmallVec<[u8; 4]>;

/// An entry in a function's expression arena.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExprNode {
    pub kind: ExprKind,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExprKind {
    Constant(Constant),
    Global(GlobalId),
    Local(LocalId),
    Member(Expr, u32),
    /// An element of an array, matrix or vector, by an `int` or `uint`.
    Index(Expr, Expr),
    /// Components of a vector or a scalar.
    Swizzle(Expr, Swizzle),
    /// Constructs a vector from scalars and vectors, a matrix from columns, or an array or structure from its parts.
    /// The operands fill the result exactly and need no conversion.
    Construct(Operands),
    /// Converts each component of a scalar, vector or matrix to this expression's component type.
    Convert(Expr),
    /// Reinterprets a scalar or vector as this expression's type, which has the same total size.
    Bitcast(Expr),
    Op(Op, Operands),
    Texture(Box<Texture>),
    /// A four-component texel of an image. Reading it is `imageLoad`, writing it `imageStore`, and an atomic
    /// operation acts on its first component.
    Texel {
        image: Expr,
        coordinate: Expr,
        sample: Option<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextureOp {
    /// Returns a `float` if there is a `reference`, and otherwise four components.
    Sample,
    Fetch,
    /// Gathers the component with this index.
    Gather(u8),
    QueryLod,
    /// The operand is a sampler or an image.
    Size,
    Levels,
    /// The operand is a sampler or an image.
    Samples,
    /// Whether a load from an image reads committed memory. The operands are those of [`ExprKind::Texel`].
    ImageResidency,
}

/// One of the two results of a sparse lookup. Both are written as the same instruction, which Vulkan's compiler merges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SparseResult {
    Texel,
    /// A `bool` that is true if the lookup reads only committed memory.
    Residency,
}

/// A texture operation. Arguments that GLSL packs into one vector have separate fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    pub op: TextureOp,
    pub sampler: Expr,
    /// Exactly [`ImageType::coordinate_count`] components, without the layer for `QueryLod`. Unnormalized for rectangle
    /// textures.
    pub coordinate: Option<Expr>,
    /// Divides the coordinate and the reference.
    pub projector: Option<Expr>,
    /// The depth reference value of a shadow sampler.
    pub reference: Option<Expr>,
    pub bias: Option<Expr>,
    /// A `float` for `Sample`; an `int` for `Fetch` and `Size`, where it defaults to 0.
    pub lod: Option<Expr>,
    pub gradients: Option<[Expr; 2]>,
    /// The minimum level of detail, for a `Sample` without `lod`.
    pub min_lod: Option<Expr>,
    /// The texel offset. It must be constant except for `Gather`, which also accepts an array of four offsets.
    pub offset: Option<Expr>,
    pub sample: Option<Expr>,
    /// A depth comparison returns a color, as before GLSL 1.30. The result is luminance unless the driver applies
    /// another `GL_DEPTH_TEXTURE_MODE`.
    pub depth_mode: bool,
    pub sparse: Option<SparseResult>,
}

impl Texture {
    pub fn new(op: TextureOp, sampler: Expr, coordinate: Option<Expr>) -> Self {
        Self {
            op,
            sampler,
            coordinate,
            projector: None,
            reference: None,
            bias: None,
            lod: None,
            gradients: None,
            min_lod: None,
            offset: None,
            sample: None,
            depth_mode: false,
            sparse: None,
        }
    }

    pub fn result_type(&self, image: ImageType) -> Type {
        match self.sparse {
            Some(SparseResult::Residency) => Type::BOOL,
            _ => self.get_texel_type(image),
        }
    }

    /// Returns the result type of the operation without `sparse`.
    pub fn get_texel_type(&self, image: ImageType) -> Type {
        self.op
            .result_type(image, self.reference.is_some() && !self.depth_mode)
    }
}

impl TextureOp {
    pub fn result_type(self, image: ImageType, returns_comparison: bool) -> Type {
        match self {
            Self::Sample if returns_comparison => Type::FLOAT,
            Self::Sample | Self::Fetch | Self::Gather(_) => Type::Vector(image.scalar, 4),
            Self::QueryLod => Type::VEC2,
            Self::Size => Type::vector(Scalar::Int, image.size_component_count()),
            Self::Levels | Self::Samples => Type::INT,
            Self::ImageResidency => Type::BOOL,
        }
    }
}

/// The body of both operand visitors, which differ only in mutability.
macro_rules! visit_operands {
    ($kind:expr, $visit:ident $(, $mut:tt)?) => {
        match $kind {
            ExprKind::Constant(_) | ExprKind::Global(_) | ExprKind::Local(_) => {}
            ExprKind::Member(base, _) | ExprKind::Swizzle(base, _) | ExprKind::Convert(base) | ExprKind::Bitcast(base) => {
                $visit(base)
            }
            ExprKind::Index(base, index) => [base, index].into_iter().for_each($visit),
            ExprKind::Construct(operands) | ExprKind::Op(_, operands) => operands.into_iter().for_each($visit),
            ExprKind::Texel { image, coordinate, sample } => [image, coordinate].into_iter().chain(sample).for_each($visit),
            ExprKind::Texture(texture) => {
                let Texture { op: _, depth_mode: _, sparse: _, sampler, coordinate, projector, reference, bias, lod, gradients, min_lod, offset, sample } =
                    &$($mut)? **texture;
                let optional = [coordinate, projector, reference, bias, lod, min_lod, offset, sample].into_iter().flatten();
                [sampler].into_iter().chain(optional).chain(gradients.into_iter().flatten()).for_each($visit)
            }
        }
    };
}

impl ExprKind {
    pub fn operands(&self) -> Operands {
        let mut operands = Operands::new();
        let mut visit = |operand: &Expr| operands.push(*operand);
        visit_operands!(self, visit);
        operands
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        visit_operands!(self, visit, mut);
    }

    /// The operand that a member, index or swizzle selects from, or the image of a texel.
    pub fn base(&self) -> Option<Expr> {
        match *self {
            Self::Member(base, _)
            | Self::Index(base, _)
            | Self::Swizzle(base, _)
            | Self::Texel { image: base, .. } => Some(base),
            _ => None,
        }
    }
}
