//! Mappings between IR and SPIR-V enums. The writer looks up the IR side of each table, and the reader the SPIR-V side.

use rspirv::spirv::{self, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op};
use vitriol_ir::*;

/// Returns the second element of the first entry whose first element is `key`.
pub fn lookup_forward<A: PartialEq, B: Copy>(table: &[(A, B)], key: A) -> Option<B> {
    table
        .iter()
        .find(|entry| entry.0 == key)
        .map(|entry| entry.1)
}

/// Returns the first element of the first entry whose second element is `key`.
pub fn lookup_reverse<A: Copy, B: PartialEq>(table: &[(A, B)], key: B) -> Option<A> {
    table
        .iter()
        .find(|entry| entry.1 == key)
        .map(|entry| entry.0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opcode {
    Core(spirv::Op),
    Extended(GlslStd450Op),
}

/// The component types that an instruction accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarClass {
    Any,
    Float,
    Integer,
    Signed,
    Unsigned,
    Bool,
}

impl ScalarClass {
    pub fn includes(self, scalar: Scalar) -> bool {
        match self {
            Self::Any => true,
            Self::Float => scalar.is_float(),
            Self::Integer => scalar.is_integer(),
            Self::Signed => scalar.is_signed_integer(),
            Self::Unsigned => scalar.is_integer() && !scalar.is_signed_integer(),
            Self::Bool => scalar == Scalar::Bool,
        }
    }
}

macro_rules! instructions {
    ($($kind:ident $set:path { $($op:ident: $($class:ident $name:ident)|+),+ $(,)? })+) => {
        /// The operations that map to a single instruction with the same operands in the same order.
        pub static OPERATIONS: &[(Op, ScalarClass, Opcode)] =
            &[$($($((Op::$op, ScalarClass::$class, Opcode::$kind(<$set>::$name)),)+)+)+];
    };
}

instructions! {
    Core spirv::Op {
        Add: Float FAdd | Integer IAdd, Mul: Float FMul | Integer IMul, Sub: Float FSub | Integer ISub,
        Div: Float FDiv | Signed SDiv | Unsigned UDiv, Mod: Float FMod | Signed SRem | Unsigned UMod,
        Negate: Float FNegate | Integer SNegate, Not: Integer Not | Bool LogicalNot,
        And: Integer BitwiseAnd | Bool LogicalAnd, Or: Integer BitwiseOr | Bool LogicalOr,
        Xor: Integer BitwiseXor | Bool LogicalNotEqual,
        ShiftLeft: Integer ShiftLeftLogical, ShiftRight: Signed ShiftRightArithmetic | Unsigned ShiftRightLogical,
        Less: Float FOrdLessThan | Signed SLessThan | Unsigned ULessThan,
        LessEqual: Float FOrdLessThanEqual | Signed SLessThanEqual | Unsigned ULessThanEqual,
        Greater: Float FOrdGreaterThan | Signed SGreaterThan | Unsigned UGreaterThan,
        GreaterEqual: Float FOrdGreaterThanEqual | Signed SGreaterThanEqual | Unsigned UGreaterThanEqual,
        Equal: Float FOrdEqual | Integer IEqual | Bool LogicalEqual,
        NotEqual: Float FUnordNotEqual | Integer INotEqual | Bool LogicalNotEqual,
        IsNan: Float IsNan, IsInf: Float IsInf, Any: Bool Any, All: Bool All, Select: Any Select,
        Dot: Float Dot, OuterProduct: Float OuterProduct, Transpose: Float Transpose, MatrixCompMult: Float FMul,
        BitCount: Integer BitCount, BitfieldReverse: Integer BitReverse, BitfieldInsert: Integer BitFieldInsert,
        BitfieldExtract: Signed BitFieldSExtract | Unsigned BitFieldUExtract,
        Dfdx: Float DPdx, Dfdy: Float DPdy, Fwidth: Float Fwidth,
        DfdxFine: Float DPdxFine, DfdyFine: Float DPdyFine, FwidthFine: Float FwidthFine,
        DfdxCoarse: Float DPdxCoarse, DfdyCoarse: Float DPdyCoarse, FwidthCoarse: Float FwidthCoarse,
    }
    Extended GlslStd450Op {
        Radians: Float Radians, Degrees: Float Degrees, Sin: Float Sin, Cos: Float Cos, Tan: Float Tan,
        Asin: Float Asin, Acos: Float Acos, Atan: Float Atan, Atan2: Float Atan2,
        Sinh: Float Sinh, Cosh: Float Cosh, Tanh: Float Tanh, Asinh: Float Asinh, Acosh: Float Acosh, Atanh: Float Atanh,
        Pow: Float Pow, Exp: Float Exp, Log: Float Log, Exp2: Float Exp2, Log2: Float Log2,
        Sqrt: Float Sqrt, InverseSqrt: Float InverseSqrt,
        Abs: Float FAbs | Signed SAbs, Sign: Float FSign | Signed SSign,
        Floor: Float Floor, Trunc: Float Trunc, Round: Float Round, RoundEven: Float RoundEven, Ceil: Float Ceil,
        Fract: Float Fract,
        Min: Float FMin | Signed SMin | Unsigned UMin | Float NMin,
        Max: Float FMax | Signed SMax | Unsigned UMax | Float NMax,
        Clamp: Float FClamp | Signed SClamp | Unsigned UClamp | Float NClamp,
        Mix: Float FMix, Step: Float Step, SmoothStep: Float SmoothStep, Fma: Float Fma, Ldexp: Float Ldexp,
        FindLsb: Integer FindILsb, FindMsb: Signed FindSMsb | Unsigned FindUMsb,
        Cross: Float Cross, Normalize: Float Normalize, FaceForward: Float FaceForward, Reflect: Float Reflect,
        Refract: Float Refract, Length: Float Length, Distance: Float Distance,
        Determinant: Float Determinant, Inverse: Float MatrixInverse,
        InterpolateAtCentroid: Float InterpolateAtCentroid, InterpolateAtSample: Float InterpolateAtSample,
        InterpolateAtOffset: Float InterpolateAtOffset,
        PackUnorm2x16: Float PackUnorm2x16, PackSnorm2x16: Float PackSnorm2x16, PackHalf2x16: Float PackHalf2x16,
        PackUnorm4x8: Float PackUnorm4x8, PackSnorm4x8: Float PackSnorm4x8,
        UnpackUnorm2x16: Unsigned UnpackUnorm2x16, UnpackSnorm2x16: Unsigned UnpackSnorm2x16,
        UnpackHalf2x16: Unsigned UnpackHalf2x16,
        UnpackUnorm4x8: Unsigned UnpackUnorm4x8, UnpackSnorm4x8: Unsigned UnpackSnorm4x8,
    }
}

pub static ATOMICS: &[(AtomicOp, ScalarClass, spirv::Op)] = &[
    (AtomicOp::Load, ScalarClass::Any, spirv::Op::AtomicLoad),
    (AtomicOp::Add, ScalarClass::Integer, spirv::Op::AtomicIAdd),
    (AtomicOp::Add, ScalarClass::Float, spirv::Op::AtomicFAddEXT),
    (AtomicOp::Sub, ScalarClass::Integer, spirv::Op::AtomicISub),
    (AtomicOp::Min, ScalarClass::Signed, spirv::Op::AtomicSMin),
    (AtomicOp::Min, ScalarClass::Unsigned, spirv::Op::AtomicUMin),
    (AtomicOp::Max, ScalarClass::Signed, spirv::Op::AtomicSMax),
    (AtomicOp::Max, ScalarClass::Unsigned, spirv::Op::AtomicUMax),
    (AtomicOp::And, ScalarClass::Integer, spirv::Op::AtomicAnd),
    (AtomicOp::Or, ScalarClass::Integer, spirv::Op::AtomicOr),
    (AtomicOp::Xor, ScalarClass::Integer, spirv::Op::AtomicXor),
    (
        AtomicOp::Exchange,
        ScalarClass::Any,
        spirv::Op::AtomicExchange,
    ),
    (
        AtomicOp::CompareExchange,
        ScalarClass::Integer,
        spirv::Op::AtomicCompareExchange,
    ),
];

macro_rules! group_operators {
    ($($operator:ident: $($class:ident $name:ident)|+,)+) => {
        pub static GROUP_OPERATORS: &[(GroupOperator, ScalarClass, spirv::Op)] =
            &[$($((GroupOperator::$operator, ScalarClass::$class, spirv::Op::$name),)+)+];
    };
}

group_operators! {
    Add: Float GroupNonUniformFAdd | Integer GroupNonUniformIAdd,
    Mul: Float GroupNonUniformFMul | Integer GroupNonUniformIMul,
    Min: Float GroupNonUniformFMin | Signed GroupNonUniformSMin | Unsigned GroupNonUniformUMin,
    Max: Float GroupNonUniformFMax | Signed GroupNonUniformSMax | Unsigned GroupNonUniformUMax,
    And: Integer GroupNonUniformBitwiseAnd | Bool GroupNonUniformLogicalAnd,
    Or: Integer GroupNonUniformBitwiseOr | Bool GroupNonUniformLogicalOr,
    Xor: Integer GroupNonUniformBitwiseXor | Bool GroupNonUniformLogicalXor,
}

/// Finds the instruction in `table` that performs `op` on components of type `scalar`.
pub fn find_instruction<O: PartialEq, I: Copy>(
    table: &[(O, ScalarClass, I)],
    op: O,
    scalar: Scalar,
) -> Option<I> {
    table
        .iter()
        .find(|entry| entry.0 == op && entry.1.includes(scalar))
        .map(|entry| entry.2)
}

/// Finds the operation that `instruction` performs, and the component types that it accepts.
pub fn find_operation<O: Copy, I: PartialEq>(
    table: &[(O, ScalarClass, I)],
    instruction: I,
) -> Option<(O, ScalarClass)> {
    table
        .iter()
        .find(|entry| entry.2 == instruction)
        .map(|entry| (entry.0, entry.1))
}

/// Declares tables of pairs. A variant that has the same name on both sides is written once.
macro_rules! enum_tables {
    ($($(#[$doc:meta])* $table:ident: $left:ty => $right:ty { $($a:ident $(=> $b:ident)?),+ $(,)? })+) => {$(
        $(#[$doc])*
        pub static $table: &[($left, $right)] = &[$((<$left>::$a, enum_tables!(@right $right, $a $($b)?))),+];
    )+};
    (@right $right:ty, $same:ident) => { <$right>::$same };
    (@right $right:ty, $other:ident $own:ident) => { <$right>::$own };
}

enum_tables! {
    STAGES: Stage => ExecutionModel {
        Vertex, TessControl => TessellationControl, TessEvaluation => TessellationEvaluation, Geometry, Fragment,
        Compute => GLCompute,
    }
    INPUT_PRIMITIVES: Primitive => ExecutionMode {
        Points => InputPoints, Lines => InputLines, LinesAdjacency => InputLinesAdjacency, Triangles,
        TrianglesAdjacency => InputTrianglesAdjacency, Quads, Isolines,
    }
    OUTPUT_PRIMITIVES: Primitive => ExecutionMode {
        Points => OutputPoints, LineStrip => OutputLineStrip, TriangleStrip => OutputTriangleStrip,
    }
    SPACINGS: Spacing => ExecutionMode {
        Equal => SpacingEqual, FractionalEven => SpacingFractionalEven, FractionalOdd => SpacingFractionalOdd,
    }
    WINDINGS: Winding => ExecutionMode { Clockwise => VertexOrderCw, CounterClockwise => VertexOrderCcw }
    DEPTH_LAYOUTS: DepthLayout => ExecutionMode { Greater => DepthGreater, Less => DepthLess, Unchanged => DepthUnchanged }
    INTERPOLATIONS: Interpolation => Decoration { Flat, NoPerspective }
    SAMPLINGS: Sampling => Decoration { Centroid, Sample }
    MEMORY: Memory => Decoration {
        COHERENT => Coherent, VOLATILE => Volatile, RESTRICT => Restrict, READ_ONLY => NonWritable,
        WRITE_ONLY => NonReadable,
    }
    /// If a built-in has two entries, the second is the OpenGL-only variant.
    BUILT_INS: BuiltIn => spirv::BuiltIn {
        VertexId => VertexIndex, VertexId, InstanceId => InstanceIndex, InstanceId, BaseVertex, BaseInstance,
        DrawId => DrawIndex, Position, PointSize, ClipDistance, CullDistance, PrimitiveId, InvocationId, Layer,
        ViewportIndex, PatchVertices, TessLevelOuter, TessLevelInner, TessCoord, FragCoord, FrontFacing, PointCoord,
        SampleId, SamplePosition, SampleMask, HelperInvocation, FragDepth, FragStencilRef => FragStencilRefEXT,
        NumWorkGroups => NumWorkgroups, WorkGroupId => WorkgroupId, LocalInvocationId, GlobalInvocationId,
        LocalInvocationIndex, SubgroupSize, SubgroupInvocation => SubgroupLocalInvocationId, SubgroupEqMask,
        SubgroupGeMask, SubgroupGtMask, SubgroupLeMask, SubgroupLtMask, NumSubgroups, SubgroupId,
    }
    /// The capability that Vulkan requires of a shader that declares a built-in, in any stage.
    BUILT_IN_CAPABILITIES: BuiltIn => Capability {
        BaseVertex => DrawParameters, BaseInstance => DrawParameters, DrawId => DrawParameters, ClipDistance,
        CullDistance, ViewportIndex => MultiViewport, SampleId => SampleRateShading, SamplePosition => SampleRateShading,
        FragStencilRef => StencilExportEXT, SubgroupSize => GroupNonUniform, SubgroupInvocation => GroupNonUniform,
        SubgroupEqMask => GroupNonUniformBallot, SubgroupGeMask => GroupNonUniformBallot,
        SubgroupGtMask => GroupNonUniformBallot, SubgroupLeMask => GroupNonUniformBallot,
        SubgroupLtMask => GroupNonUniformBallot, NumSubgroups => GroupNonUniform, SubgroupId => GroupNonUniform,
    }
    /// The operations whose instruction has a scope and then the same operands.
    SUBGROUP_OPERATIONS: SubgroupOp => spirv::Op {
        Elect => GroupNonUniformElect, VoteAny => GroupNonUniformAny, VoteAll => GroupNonUniformAll,
        VoteEqual => GroupNonUniformAllEqual, Ballot => GroupNonUniformBallot,
        ReadInvocation => GroupNonUniformBroadcast, ReadFirstInvocation => GroupNonUniformBroadcastFirst,
        InverseBallot => GroupNonUniformInverseBallot, BallotBitExtract => GroupNonUniformBallotBitExtract,
        BallotFindLsb => GroupNonUniformBallotFindLSB, BallotFindMsb => GroupNonUniformBallotFindMSB,
        Shuffle => GroupNonUniformShuffle, ShuffleXor => GroupNonUniformShuffleXor,
        ShuffleUp => GroupNonUniformShuffleUp, ShuffleDown => GroupNonUniformShuffleDown,
        QuadBroadcast => GroupNonUniformQuadBroadcast,
    }
    /// The instructions of `SPV_KHR_subgroup_vote` and `SPV_KHR_shader_ballot`, which have no scope.
    UNSCOPED_SUBGROUP_OPERATIONS: SubgroupOp => spirv::Op {
        VoteAny => SubgroupAnyKHR, VoteAll => SubgroupAllKHR, VoteEqual => SubgroupAllEqualKHR,
        Ballot => SubgroupBallotKHR, ReadInvocation => SubgroupReadInvocationKHR,
        ReadFirstInvocation => SubgroupFirstInvocationKHR,
    }
    SUBGROUP_CAPABILITIES: SubgroupFeatures => Capability {
        BASIC => GroupNonUniform, VOTE => GroupNonUniformVote, ARITHMETIC => GroupNonUniformArithmetic,
        BALLOT => GroupNonUniformBallot, SHUFFLE => GroupNonUniformShuffle,
        SHUFFLE_RELATIVE => GroupNonUniformShuffleRelative, CLUSTERED => GroupNonUniformClustered,
        QUAD => GroupNonUniformQuad,
    }
    GROUP_RANGES: GroupRange => spirv::GroupOperation { Reduce, InclusiveScan, ExclusiveScan, ClusteredReduce }
    DIMENSIONS: Dimension => spirv::Dim {
        D1 => Dim1D, D2 => Dim2D, D3 => Dim3D, Cube => DimCube, Rect => DimRect, Buffer => DimBuffer,
        Attachment => DimSubpassData,
    }
    IMAGE_FORMATS: ImageFormat => spirv::ImageFormat {
        Rgba32f, Rgba16f, Rg32f, Rg16f, R11fG11fB10f, R32f, R16f, Rgba16, Rgb10A2, Rgba8, Rg16, Rg8, R16, R8,
        Rgba16Snorm, Rgba8Snorm, Rg16Snorm, Rg8Snorm, R16Snorm, R8Snorm, Rgba32i, Rgba16i, Rgba8i, Rg32i, Rg16i, Rg8i,
        R32i, R16i, R8i, Rgba32ui, Rgba16ui, Rgb10A2ui => Rgb10a2ui, Rgba8ui, Rg32ui, Rg16ui, Rg8ui, R32ui, R16ui, R8ui,
    }
}
