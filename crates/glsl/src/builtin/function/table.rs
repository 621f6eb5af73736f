//! The table of built-in functions without a sampler or image parameter.

use super::lower::{self, Lowering, Lowering::*};
use super::signature::{Pattern, Pattern::*, Shapes, SignatureEntry};
use crate::feature::{SUBGROUP_BALLOT, SUBGROUP_BASIC};
use crate::{Availability, Extensions as E, NEVER};
use vitriol_ir::Op::*;
use vitriol_ir::Scalar::*;
use vitriol_ir::SubgroupOp::*;
use vitriol_ir::{
    AtomicOp, Barrier as B, Clock as C, GroupOperator as O, GroupRange as R, QuadDirection, Stages,
};

const G: Pattern = Generic;
const S: Pattern = Component;
const BOOL: Pattern = Fixed(Bool, 1);
const INT: Pattern = Fixed(Int, 1);
const UINT: Pattern = Fixed(Uint, 1);
const UVEC4: Pattern = Fixed(Uint, 4);

const SCALAR: Shapes = &[(1, 1)];
const VEC2: Shapes = &[(1, 2)];
const VEC3: Shapes = &[(1, 3)];
const VEC4: Shapes = &[(1, 4)];
const GEN_TYPE: Shapes = &[(1, 1), (1, 2), (1, 3), (1, 4)];
const VECTORS: Shapes = &[(1, 2), (1, 3), (1, 4)];
const SQUARE_MATRICES: Shapes = &[(2, 2), (3, 3), (4, 4)];
const MATRICES: Shapes = &[
    (2, 2),
    (2, 3),
    (2, 4),
    (3, 2),
    (3, 3),
    (3, 4),
    (4, 2),
    (4, 3),
    (4, 4),
];

const fn since(desktop: u16, es: u16) -> Availability {
    Availability::since(desktop, es)
}

const fn from_extensions(extensions: E) -> Availability {
    Availability::from_extensions(extensions)
}

const ALWAYS: Availability = Availability::ALWAYS;
const GLSL_130: Availability = since(130, 300);
const SHADER4: Availability = GLSL_130.or(E::EXT_GPU_SHADER4);
const SHADER5: Availability = since(400, 310).or(E::ARB_GPU_SHADER5);
const INTEGERS: Availability = SHADER5.or(E::MESA_SHADER_INTEGER_FUNCTIONS);
const BITS: Availability = since(330, 300)
    .or(E::ARB_SHADER_BIT_ENCODING)
    .or(E::ARB_GPU_SHADER5);
const PACK_8: Availability = SHADER5.or(E::ARB_SHADING_LANGUAGE_PACKING);
const PACK_UNORM_16: Availability = since(400, 300)
    .or(E::ARB_GPU_SHADER5)
    .or(E::ARB_SHADING_LANGUAGE_PACKING);
const PACK_16: Availability = since(420, 300).or(E::ARB_SHADING_LANGUAGE_PACKING);
const INT64: Availability = from_extensions(E::ARB_GPU_SHADER_INT64);
const INTERPOLATION: Availability = since(400, 320)
    .or(E::ARB_GPU_SHADER5)
    .or(E::OES_SHADER_MULTISAMPLE_INTERPOLATION)
    .only_in(Stages::FRAGMENT);
const COMPUTE: Availability = since(430, 310).or(E::ARB_COMPUTE_SHADER);
const COUNTER_OPS: Availability = since(460, NEVER);
const COUNTER_OPS_ARB: Availability = from_extensions(E::ARB_SHADER_ATOMIC_COUNTER_OPS);
const MEMORY_ATOMICS: Availability = COMPUTE.or(E::ARB_SHADER_STORAGE_BUFFER_OBJECT);
const ATOMIC_INT64: Availability = from_extensions(E::NV_SHADER_ATOMIC_INT64);
const BALLOT: Availability = from_extensions(E::ARB_SHADER_BALLOT);
const SUBGROUP_VOTE: Availability = from_extensions(E::KHR_SHADER_SUBGROUP_VOTE);
const SUBGROUP_ARITHMETIC: Availability = from_extensions(E::KHR_SHADER_SUBGROUP_ARITHMETIC);
const SUBGROUP_CLUSTERED: Availability = from_extensions(E::KHR_SHADER_SUBGROUP_CLUSTERED);
const SUBGROUP_QUAD: Availability = from_extensions(E::KHR_SHADER_SUBGROUP_QUAD);

/// Each entry lists: availability, the generic type's component types and dimensions, the signature, and the lowering
/// of each function name.
macro_rules! signatures {
    ($($availability:expr, [$($scalar:ident)+] $shapes:ident ($($parameter:expr),*) -> $result:expr => {
        $($name:ident: $lowering:expr),+ $(,)?
    })*) => {
        pub(super) static SIGNATURES: &[SignatureEntry] = &[$(SignatureEntry {
            availability: $availability,
            scalars: &[$($scalar),+],
            shapes: $shapes,
            parameters: &[$($parameter),*],
            result: $result,
            functions: &[$((stringify!($name), $lowering)),+],
        }),*];
    };
}

signatures! {
    // Angles and exponentials.
    ALWAYS, [Float] GEN_TYPE (G) -> G => {
        radians: Op(Radians), degrees: Op(Degrees), sin: Op(Sin), cos: Op(Cos), tan: Op(Tan), asin: Op(Asin),
        acos: Op(Acos), atan: Op(Atan), exp: Op(Exp), log: Op(Log), exp2: Op(Exp2), log2: Op(Log2),
    }
    ALWAYS, [Float] GEN_TYPE (G, G) -> G => { atan: Op(Atan2), pow: Op(Pow) }
    GLSL_130, [Float] GEN_TYPE (G) -> G => {
        sinh: Op(Sinh), cosh: Op(Cosh), tanh: Op(Tanh), asinh: Op(Asinh), acosh: Op(Acosh), atanh: Op(Atanh),
    }

    // Common functions.
    ALWAYS, [Float Double] GEN_TYPE (G) -> G => {
        sqrt: Op(Sqrt), inversesqrt: Op(InverseSqrt), abs: Op(Abs), sign: Op(Sign), floor: Op(Floor), ceil: Op(Ceil),
        fract: Op(Fract), normalize: Op(Normalize),
    }
    SHADER4, [Int Int64] GEN_TYPE (G) -> G => { abs: Op(Abs), sign: Op(Sign) }
    GLSL_130, [Float Double] GEN_TYPE (G) -> G => { trunc: Op(Trunc), roundEven: Op(RoundEven) }
    SHADER4, [Float Double] GEN_TYPE (G) -> G => { round: Op(Round) }
    from_extensions(E::EXT_GPU_SHADER4), [Float] GEN_TYPE (G) -> G => { truncate: Op(Trunc) }
    ALWAYS, [Float Double] GEN_TYPE (G, G) -> G => {
        mod: Op(Mod), min: Op(Min), max: Op(Max), step: Op(Step), reflect: Op(Reflect),
    }
    ALWAYS, [Float Double] VECTORS (G, S) -> G => { mod: Op(Mod), min: Op(Min), max: Op(Max) }
    ALWAYS, [Float Double] VECTORS (S, G) -> G => { step: Op(Step) }
    ALWAYS, [Float Double] GEN_TYPE (G, G, G) -> G => {
        clamp: Op(Clamp), mix: Op(Mix), smoothstep: Op(SmoothStep), faceforward: Op(FaceForward),
    }
    ALWAYS, [Float Double] VECTORS (G, S, S) -> G => { clamp: Op(Clamp) }
    ALWAYS, [Float Double] VECTORS (G, G, S) -> G => { mix: Op(Mix) }
    ALWAYS, [Float Double] VECTORS (S, S, G) -> G => { smoothstep: Op(SmoothStep) }
    // Added in GLSL 1.30, but older shaders rely on drivers that accept them in every version.
    since(110, 300), [Int Uint Int64 Uint64] GEN_TYPE (G, G) -> G => { min: Op(Min), max: Op(Max) }
    since(110, 300), [Int Uint Int64 Uint64] VECTORS (G, S) -> G => { min: Op(Min), max: Op(Max) }
    since(110, 300), [Int Uint Int64 Uint64] GEN_TYPE (G, G, G) -> G => { clamp: Op(Clamp) }
    since(110, 300), [Int Uint Int64 Uint64] VECTORS (G, S, S) -> G => { clamp: Op(Clamp) }
    GLSL_130, [Float Double Int64 Uint64] GEN_TYPE (G, G, WithScalar(Bool)) -> G => { mix: Pure(lower::lower_select) }
    since(450, 310).or(E::EXT_SHADER_INTEGER_MIX).or(E::ARB_ES3_1_COMPATIBILITY),
        [Int Uint Bool] GEN_TYPE (G, G, WithScalar(Bool)) -> G => { mix: Pure(lower::lower_select) }
    GLSL_130, [Float Double] GEN_TYPE (G, Out(&G)) -> G => { modf: Split(ModfFraction, Trunc) }
    GLSL_130, [Float Double] GEN_TYPE (G) -> WithScalar(Bool) => { isnan: Op(IsNan), isinf: Op(IsInf) }
    since(400, 320).or(E::ARB_GPU_SHADER5).or(E::OES_GPU_SHADER5), [Float] GEN_TYPE (G, G, G) -> G => { fma: Op(Fma) }
    ALWAYS, [Double] GEN_TYPE (G, G, G) -> G => { fma: Op(Fma) }
    INTEGERS, [Float] GEN_TYPE (G, Out(&WithScalar(Int))) -> G => { frexp: Split(FrexpSignificand, FrexpExponent) }
    ALWAYS, [Double] GEN_TYPE (G, Out(&WithScalar(Int))) -> G => { frexp: Split(FrexpSignificand, FrexpExponent) }
    INTEGERS, [Float] GEN_TYPE (G, WithScalar(Int)) -> G => { ldexp: Op(Ldexp) }
    ALWAYS, [Double] GEN_TYPE (G, WithScalar(Int)) -> G => { ldexp: Op(Ldexp) }
    from_extensions(E::AMD_SHADER_TRINARY_MINMAX), [Float Int Uint] GEN_TYPE (G, G, G) -> G => {
        min3: Reduce(Min), max3: Reduce(Max), mid3: Pure(lower::lower_median),
    }

    // Bits and packing.
    BITS, [Float] GEN_TYPE (G) -> WithScalar(Int) => { floatBitsToInt: Bitcast }
    BITS, [Float] GEN_TYPE (G) -> WithScalar(Uint) => { floatBitsToUint: Bitcast }
    BITS, [Float] GEN_TYPE (WithScalar(Int)) -> G => { intBitsToFloat: Bitcast }
    BITS, [Float] GEN_TYPE (WithScalar(Uint)) -> G => { uintBitsToFloat: Bitcast }
    INT64, [Double] GEN_TYPE (G) -> WithScalar(Int64) => { doubleBitsToInt64: Bitcast }
    INT64, [Double] GEN_TYPE (G) -> WithScalar(Uint64) => { doubleBitsToUint64: Bitcast }
    INT64, [Double] GEN_TYPE (WithScalar(Int64)) -> G => { int64BitsToDouble: Bitcast }
    INT64, [Double] GEN_TYPE (WithScalar(Uint64)) -> G => { uint64BitsToDouble: Bitcast }
    ALWAYS, [Double] SCALAR (Fixed(Uint, 2)) -> G => { packDouble2x32: Bitcast }
    ALWAYS, [Double] SCALAR (G) -> Fixed(Uint, 2) => { unpackDouble2x32: Bitcast }
    ALWAYS, [Int64] SCALAR (Fixed(Int, 2)) -> G => { packInt2x32: Bitcast }
    ALWAYS, [Int64] SCALAR (G) -> Fixed(Int, 2) => { unpackInt2x32: Bitcast }
    ALWAYS, [Uint64] SCALAR (Fixed(Uint, 2)) -> G => { packUint2x32: Bitcast }
    ALWAYS, [Uint64] SCALAR (G) -> Fixed(Uint, 2) => { unpackUint2x32: Bitcast }
    PACK_UNORM_16, [Float] VEC2 (G) -> UINT => { packUnorm2x16: Op(PackUnorm2x16) }
    PACK_UNORM_16, [Float] VEC2 (UINT) -> G => { unpackUnorm2x16: Op(UnpackUnorm2x16) }
    PACK_16, [Float] VEC2 (G) -> UINT => { packSnorm2x16: Op(PackSnorm2x16), packHalf2x16: Op(PackHalf2x16) }
    PACK_16, [Float] VEC2 (UINT) -> G => { unpackSnorm2x16: Op(UnpackSnorm2x16), unpackHalf2x16: Op(UnpackHalf2x16) }
    PACK_8, [Float] VEC4 (G) -> UINT => { packUnorm4x8: Op(PackUnorm4x8), packSnorm4x8: Op(PackSnorm4x8) }
    PACK_8, [Float] VEC4 (UINT) -> G => { unpackUnorm4x8: Op(UnpackUnorm4x8), unpackSnorm4x8: Op(UnpackSnorm4x8) }

    // Geometry and matrices.
    ALWAYS, [Float Double] GEN_TYPE (G) -> S => { length: Op(Length) }
    ALWAYS, [Float Double] GEN_TYPE (G, G) -> S => { distance: Op(Distance), dot: Op(Dot) }
    ALWAYS, [Float Double] VEC3 (G, G) -> G => { cross: Op(Cross) }
    ALWAYS, [Float Double] GEN_TYPE (G, G, S) -> G => { refract: Op(Refract) }
    ALWAYS, [Float Double] MATRICES (G, G) -> G => { matrixCompMult: Op(MatrixCompMult) }
    since(120, 300), [Float Double] MATRICES (Column, Row) -> G => { outerProduct: Op(OuterProduct) }
    since(120, 300), [Float Double] MATRICES (G) -> Transposed => { transpose: Op(Transpose) }
    since(150, 300), [Float Double] SQUARE_MATRICES (G) -> S => { determinant: Op(Determinant) }
    since(140, 300), [Float Double] SQUARE_MATRICES (G) -> G => { inverse: Op(Inverse) }

    // Vector relations.
    ALWAYS, [Float Double Int Uint Int64 Uint64] VECTORS (G, G) -> WithScalar(Bool) => {
        lessThan: Op(Less), lessThanEqual: Op(LessEqual), greaterThan: Op(Greater), greaterThanEqual: Op(GreaterEqual),
    }
    ALWAYS, [Float Double Int Uint Int64 Uint64 Bool] VECTORS (G, G) -> WithScalar(Bool) => {
        equal: Op(Equal), notEqual: Op(NotEqual),
    }
    ALWAYS, [Bool] VECTORS (G) -> S => { any: Op(Any), all: Op(All) }
    ALWAYS, [Bool] VECTORS (G) -> G => { not: Op(Not) }

    // Integers.
    INTEGERS, [Uint] GEN_TYPE (G, G, Out(&G)) -> G => { uaddCarry: Effect(lower::lower_add_carry), usubBorrow: Effect(lower::lower_sub_borrow) }
    INTEGERS, [Uint] GEN_TYPE (G, G, Out(&G), Out(&G)) -> Void => { umulExtended: Effect(lower::lower_mul_extended) }
    INTEGERS, [Int] GEN_TYPE (G, G, Out(&G), Out(&G)) -> Void => { imulExtended: Effect(lower::lower_mul_extended) }
    INTEGERS, [Int Uint] GEN_TYPE (G, INT, INT) -> G => { bitfieldExtract: Op(BitfieldExtract) }
    INTEGERS, [Int Uint] GEN_TYPE (G, G, INT, INT) -> G => { bitfieldInsert: Op(BitfieldInsert) }
    INTEGERS, [Int Uint] GEN_TYPE (G) -> G => { bitfieldReverse: Op(BitfieldReverse) }
    INTEGERS, [Int Uint] GEN_TYPE (G) -> WithScalar(Int) => { bitCount: Op(BitCount), findLSB: Op(FindLsb), findMSB: Op(FindMsb) }

    // Fragment processing.
    since(110, 300).or(E::OES_STANDARD_DERIVATIVES).only_in(Stages::FRAGMENT), [Float] GEN_TYPE (G) -> G => {
        dFdx: Op(Dfdx), dFdy: Op(Dfdy), fwidth: Op(Fwidth),
    }
    since(450, NEVER).or(E::ARB_DERIVATIVE_CONTROL).only_in(Stages::FRAGMENT), [Float] GEN_TYPE (G) -> G => {
        dFdxFine: Op(DfdxFine), dFdyFine: Op(DfdyFine), fwidthFine: Op(FwidthFine),
        dFdxCoarse: Op(DfdxCoarse), dFdyCoarse: Op(DfdyCoarse), fwidthCoarse: Op(FwidthCoarse),
    }
    INTERPOLATION, [Float] GEN_TYPE (Reference(&G)) -> G => { interpolateAtCentroid: Interpolate(InterpolateAtCentroid) }
    INTERPOLATION, [Float] GEN_TYPE (Reference(&G), INT) -> G => { interpolateAtSample: Interpolate(InterpolateAtSample) }
    INTERPOLATION, [Float] GEN_TYPE (Reference(&G), Fixed(Float, 2)) -> G => { interpolateAtOffset: Interpolate(InterpolateAtOffset) }

    // GLSL 4.40 defines noise to be zero.
    since(110, NEVER), [Float] GEN_TYPE (G) -> Fixed(Float, 1) => { noise1: Effect(lower::lower_zero) }
    since(110, NEVER), [Float] GEN_TYPE (G) -> Fixed(Float, 2) => { noise2: Effect(lower::lower_zero) }
    since(110, NEVER), [Float] GEN_TYPE (G) -> Fixed(Float, 3) => { noise3: Effect(lower::lower_zero) }
    since(110, NEVER), [Float] GEN_TYPE (G) -> Fixed(Float, 4) => { noise4: Effect(lower::lower_zero) }

    // Geometry shaders.
    ALWAYS.only_in(Stages::GEOMETRY), [Int] SCALAR () -> Void => {
        EmitVertex: Effect(lower::lower_emit_vertex), EndPrimitive: Effect(lower::lower_end_primitive),
    }
    since(400, NEVER).or(E::ARB_GPU_SHADER5).only_in(Stages::GEOMETRY), [Int] SCALAR (G) -> Void => {
        EmitStreamVertex: Effect(lower::lower_emit_vertex), EndStreamPrimitive: Effect(lower::lower_end_primitive),
    }

    // Barriers.
    from_extensions(E::NV_FRAGMENT_SHADER_INTERLOCK).only_in(Stages::FRAGMENT), [Int] SCALAR () -> Void => {
        beginInvocationInterlockNV: Barrier(B::BeginInterlock), endInvocationInterlockNV: Barrier(B::EndInterlock),
    }
    from_extensions(E::ARB_FRAGMENT_SHADER_INTERLOCK).only_in(Stages::FRAGMENT), [Int] SCALAR () -> Void => {
        beginInvocationInterlockARB: Barrier(B::BeginInterlock), endInvocationInterlockARB: Barrier(B::EndInterlock),
    }
    ALWAYS.only_in(Stages::TESS_CONTROL.union(Stages::COMPUTE)), [Int] SCALAR () -> Void => { barrier: Barrier(B::Control) }
    since(420, 310).or(E::ARB_SHADER_IMAGE_LOAD_STORE), [Int] SCALAR () -> Void => { memoryBarrier: Barrier(B::Memory) }
    COMPUTE, [Int] SCALAR () -> Void => {
        memoryBarrierAtomicCounter: Barrier(B::Buffer), memoryBarrierBuffer: Barrier(B::Buffer),
        memoryBarrierImage: Barrier(B::Image),
    }
    COMPUTE.only_in(Stages::COMPUTE), [Int] SCALAR () -> Void => {
        memoryBarrierShared: Barrier(B::Shared), groupMemoryBarrier: Barrier(B::Group),
    }

    // Atomic counters and memory.
    since(420, 310).or(E::ARB_SHADER_ATOMIC_COUNTERS), [Uint] SCALAR (Counter) -> G => {
        atomicCounter: Atomic(AtomicOp::Load), atomicCounterIncrement: Effect(lower::lower_counter_increment),
        atomicCounterDecrement: Effect(lower::lower_counter_decrement),
    }
    COUNTER_OPS, [Uint] SCALAR (Counter, G) -> G => {
        atomicCounterAdd: ADD, atomicCounterSubtract: SUB, atomicCounterMin: MIN, atomicCounterMax: MAX,
        atomicCounterAnd: AND, atomicCounterOr: OR, atomicCounterXor: XOR, atomicCounterExchange: EXCHANGE,
    }
    COUNTER_OPS_ARB, [Uint] SCALAR (Counter, G) -> G => {
        atomicCounterAddARB: ADD, atomicCounterSubtractARB: SUB, atomicCounterMinARB: MIN, atomicCounterMaxARB: MAX,
        atomicCounterAndARB: AND, atomicCounterOrARB: OR, atomicCounterXorARB: XOR, atomicCounterExchangeARB: EXCHANGE,
    }
    COUNTER_OPS, [Uint] SCALAR (Counter, G, G) -> G => { atomicCounterCompSwap: SWAP }
    COUNTER_OPS_ARB, [Uint] SCALAR (Counter, G, G) -> G => { atomicCounterCompSwapARB: SWAP }
    MEMORY_ATOMICS, [Int Uint] SCALAR (Reference(&G), G) -> G => {
        atomicAdd: ADD, atomicMin: MIN, atomicMax: MAX, atomicAnd: AND, atomicOr: OR, atomicXor: XOR,
        atomicExchange: EXCHANGE,
    }
    MEMORY_ATOMICS, [Int Uint] SCALAR (Reference(&G), G, G) -> G => { atomicCompSwap: SWAP }
    from_extensions(E::NV_SHADER_ATOMIC_FLOAT), [Float] SCALAR (Reference(&G), G) -> G => { atomicAdd: ADD, atomicExchange: EXCHANGE }
    ATOMIC_INT64, [Int64 Uint64] SCALAR (Reference(&G), G) -> G => {
        atomicAdd: ADD, atomicMin: MIN, atomicMax: MAX, atomicAnd: AND, atomicOr: OR, atomicXor: XOR,
        atomicExchange: EXCHANGE,
    }
    ATOMIC_INT64, [Int64 Uint64] SCALAR (Reference(&G), G, G) -> G => { atomicCompSwap: SWAP }

    // Subgroup operations.
    since(460, NEVER), [Bool] SCALAR (G) -> G => {
        anyInvocation: Group(VoteAny), allInvocations: Group(VoteAll), allInvocationsEqual: Group(VoteEqual),
    }
    from_extensions(E::ARB_SHADER_GROUP_VOTE), [Bool] SCALAR (G) -> G => {
        anyInvocationARB: Group(VoteAny), allInvocationsARB: Group(VoteAll), allInvocationsEqualARB: Group(VoteEqual),
    }
    from_extensions(E::EXT_SHADER_GROUP_VOTE), [Bool] SCALAR (G) -> G => {
        anyInvocationEXT: Group(VoteAny), allInvocationsEXT: Group(VoteAll), allInvocationsEqualEXT: Group(VoteEqual),
    }
    from_extensions(E::EXT_DEMOTE_TO_HELPER_INVOCATION).only_in(Stages::FRAGMENT), [Bool] SCALAR () -> G => {
        helperInvocationEXT: Effect(lower::lower_helper_invocation),
    }
    BALLOT, [Uint64] SCALAR (BOOL) -> G => { ballotARB: Effect(lower::lower_ballot) }
    BALLOT, [Float Int Uint] GEN_TYPE (G, UINT) -> G => { readInvocationARB: Group(ReadInvocation) }
    BALLOT, [Float Int Uint] GEN_TYPE (G) -> G => { readFirstInvocationARB: Group(ReadFirstInvocation) }
    SUBGROUP_BASIC, [Bool] SCALAR () -> G => { subgroupElect: Group(Elect) }
    SUBGROUP_BASIC, [Int] SCALAR () -> Void => {
        subgroupBarrier: Barrier(B::SubgroupControl), subgroupMemoryBarrier: Barrier(B::SubgroupMemory),
        subgroupMemoryBarrierBuffer: Barrier(B::SubgroupBuffer), subgroupMemoryBarrierImage: Barrier(B::SubgroupImage),
    }
    SUBGROUP_BASIC.only_in(Stages::COMPUTE), [Int] SCALAR () -> Void => { subgroupMemoryBarrierShared: Barrier(B::SubgroupShared) }
    SUBGROUP_VOTE, [Bool] SCALAR (G) -> G => { subgroupAny: Group(VoteAny), subgroupAll: Group(VoteAll) }
    SUBGROUP_VOTE, [Float Double Int Uint Bool] GEN_TYPE (G) -> BOOL => { subgroupAllEqual: Group(VoteEqual) }
    SUBGROUP_BALLOT, [Float Double Int Uint Bool] GEN_TYPE (G, UINT) -> G => { subgroupBroadcast: Group(ReadInvocation) }
    SUBGROUP_BALLOT, [Float Double Int Uint Bool] GEN_TYPE (G) -> G => { subgroupBroadcastFirst: Group(ReadFirstInvocation) }
    SUBGROUP_BALLOT, [Bool] SCALAR (G) -> UVEC4 => { subgroupBallot: Group(Ballot) }
    SUBGROUP_BALLOT, [Bool] SCALAR (UVEC4) -> G => { subgroupInverseBallot: Group(InverseBallot) }
    SUBGROUP_BALLOT, [Bool] SCALAR (UVEC4, UINT) -> G => { subgroupBallotBitExtract: Group(BallotBitExtract) }
    SUBGROUP_BALLOT, [Uint] SCALAR (UVEC4) -> G => {
        subgroupBallotFindLSB: Group(BallotFindLsb), subgroupBallotFindMSB: Group(BallotFindMsb),
        subgroupBallotBitCount: Group(BallotBitCount(R::Reduce)),
        subgroupBallotInclusiveBitCount: Group(BallotBitCount(R::InclusiveScan)),
        subgroupBallotExclusiveBitCount: Group(BallotBitCount(R::ExclusiveScan)),
    }
    from_extensions(E::KHR_SHADER_SUBGROUP_SHUFFLE), [Float Double Int Uint Bool] GEN_TYPE (G, UINT) -> G => {
        subgroupShuffle: Group(Shuffle), subgroupShuffleXor: Group(ShuffleXor),
    }
    from_extensions(E::KHR_SHADER_SUBGROUP_SHUFFLE_RELATIVE), [Float Double Int Uint Bool] GEN_TYPE (G, UINT) -> G => {
        subgroupShuffleUp: Group(ShuffleUp), subgroupShuffleDown: Group(ShuffleDown),
    }
    SUBGROUP_ARITHMETIC, [Float Double Int Uint] GEN_TYPE (G) -> G => {
        subgroupAdd: Group(Arithmetic(O::Add, R::Reduce)), subgroupMul: Group(Arithmetic(O::Mul, R::Reduce)),
        subgroupMin: Group(Arithmetic(O::Min, R::Reduce)), subgroupMax: Group(Arithmetic(O::Max, R::Reduce)),
        subgroupInclusiveAdd: Group(Arithmetic(O::Add, R::InclusiveScan)), subgroupInclusiveMul: Group(Arithmetic(O::Mul, R::InclusiveScan)),
        subgroupInclusiveMin: Group(Arithmetic(O::Min, R::InclusiveScan)), subgroupInclusiveMax: Group(Arithmetic(O::Max, R::InclusiveScan)),
        subgroupExclusiveAdd: Group(Arithmetic(O::Add, R::ExclusiveScan)), subgroupExclusiveMul: Group(Arithmetic(O::Mul, R::ExclusiveScan)),
        subgroupExclusiveMin: Group(Arithmetic(O::Min, R::ExclusiveScan)), subgroupExclusiveMax: Group(Arithmetic(O::Max, R::ExclusiveScan)),
    }
    SUBGROUP_ARITHMETIC, [Int Uint Bool] GEN_TYPE (G) -> G => {
        subgroupAnd: Group(Arithmetic(O::And, R::Reduce)), subgroupOr: Group(Arithmetic(O::Or, R::Reduce)),
        subgroupXor: Group(Arithmetic(O::Xor, R::Reduce)),
        subgroupInclusiveAnd: Group(Arithmetic(O::And, R::InclusiveScan)), subgroupInclusiveOr: Group(Arithmetic(O::Or, R::InclusiveScan)),
        subgroupInclusiveXor: Group(Arithmetic(O::Xor, R::InclusiveScan)),
        subgroupExclusiveAnd: Group(Arithmetic(O::And, R::ExclusiveScan)), subgroupExclusiveOr: Group(Arithmetic(O::Or, R::ExclusiveScan)),
        subgroupExclusiveXor: Group(Arithmetic(O::Xor, R::ExclusiveScan)),
    }
    SUBGROUP_CLUSTERED, [Float Double Int Uint] GEN_TYPE (G, UINT) -> G => {
        subgroupClusteredAdd: Group(Arithmetic(O::Add, R::ClusteredReduce)), subgroupClusteredMul: Group(Arithmetic(O::Mul, R::ClusteredReduce)),
        subgroupClusteredMin: Group(Arithmetic(O::Min, R::ClusteredReduce)), subgroupClusteredMax: Group(Arithmetic(O::Max, R::ClusteredReduce)),
    }
    SUBGROUP_CLUSTERED, [Int Uint Bool] GEN_TYPE (G, UINT) -> G => {
        subgroupClusteredAnd: Group(Arithmetic(O::And, R::ClusteredReduce)), subgroupClusteredOr: Group(Arithmetic(O::Or, R::ClusteredReduce)),
        subgroupClusteredXor: Group(Arithmetic(O::Xor, R::ClusteredReduce)),
    }
    SUBGROUP_QUAD, [Float Double Int Uint Bool] GEN_TYPE (G, UINT) -> G => { subgroupQuadBroadcast: Group(QuadBroadcast) }
    SUBGROUP_QUAD, [Float Double Int Uint Bool] GEN_TYPE (G) -> G => {
        subgroupQuadSwapHorizontal: Group(QuadSwap(QuadDirection::Horizontal)),
        subgroupQuadSwapVertical: Group(QuadSwap(QuadDirection::Vertical)),
        subgroupQuadSwapDiagonal: Group(QuadSwap(QuadDirection::Diagonal)),
    }

    // Clocks and residency.
    from_extensions(E::ARB_SHADER_CLOCK), [Uint] VEC2 () -> G => { clock2x32ARB: Clock(C::Subgroup) }
    from_extensions(E::ARB_SHADER_CLOCK), [Uint64] SCALAR () -> G => { clockARB: Clock(C::Subgroup) }
    from_extensions(E::EXT_SHADER_CLOCK), [Uint] VEC2 () -> G => { clock2x32EXT: Clock(C::Subgroup) }
    from_extensions(E::EXT_SHADER_REALTIME_CLOCK), [Uint] VEC2 () -> G => { clockRealtime2x32EXT: Clock(C::Device) }
    from_extensions(E::EXT_SHADER_REALTIME_CLOCK), [Uint64] SCALAR () -> G => { clockRealtimeEXT: Clock(C::Device) }
    from_extensions(E::ARB_SPARSE_TEXTURE2.union(E::ARB_SPARSE_TEXTURE_CLAMP)), [Int] SCALAR (G) -> BOOL => {
        sparseTexelsResidentARB: Effect(lower::lower_texels_resident),
    }
}

const ADD: Lowering = Atomic(AtomicOp::Add);
const SUB: Lowering = Atomic(AtomicOp::Sub);
const MIN: Lowering = Atomic(AtomicOp::Min);
const MAX: Lowering = Atomic(AtomicOp::Max);
const AND: Lowering = Atomic(AtomicOp::And);
const OR: Lowering = Atomic(AtomicOp::Or);
const XOR: Lowering = Atomic(AtomicOp::Xor);
const EXCHANGE: Lowering = Atomic(AtomicOp::Exchange);
const SWAP: Lowering = Atomic(AtomicOp::CompareExchange);
