//! Subgroup operations, which read values from other invocations, and the features that they belong to.

use crate::{Scalar, Type};
use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The categories of `KHR_shader_subgroup`. The bits are the same in GL and Vulkan.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SubgroupFeatures: u8 {
        const BASIC = 1;
        const VOTE = 1 << 1;
        const ARITHMETIC = 1 << 2;
        const BALLOT = 1 << 3;
        const SHUFFLE = 1 << 4;
        const SHUFFLE_RELATIVE = 1 << 5;
        const CLUSTERED = 1 << 6;
        const QUAD = 1 << 7;
    }
}

/// The operator of an arithmetic subgroup operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GroupOperator {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// The invocations whose values are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GroupRange {
    Reduce,
    InclusiveScan,
    ExclusiveScan,
    /// The second operand is the cluster size, a constant power of two.
    ClusteredReduce,
}

/// The discriminant is the direction operand of `OpGroupNonUniformQuadSwap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum QuadDirection {
    Horizontal,
    Vertical,
    Diagonal,
}

/// A variant without documentation is the GLSL function `subgroup<Variant>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SubgroupOp {
    Elect,
    /// `subgroupAny`.
    VoteAny,
    /// `subgroupAll`.
    VoteAll,
    /// `subgroupAllEqual`.
    VoteEqual,
    Ballot,
    /// `subgroupBroadcast`.
    ReadInvocation,
    /// `subgroupBroadcastFirst`.
    ReadFirstInvocation,
    InverseBallot,
    BallotBitExtract,
    BallotBitCount(GroupRange),
    BallotFindLsb,
    BallotFindMsb,
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
    QuadBroadcast,
    QuadSwap(QuadDirection),
    Arithmetic(GroupOperator, GroupRange),
}

impl SubgroupOp {
    pub const fn operand_count(self) -> usize {
        use SubgroupOp::*;
        match self {
            Elect => 0,
            ReadInvocation | BallotBitExtract | QuadBroadcast => 2,
            Shuffle | ShuffleXor | ShuffleUp | ShuffleDown => 2,
            Arithmetic(_, GroupRange::ClusteredReduce) => 2,
            _ => 1,
        }
    }

    pub fn get_feature(self) -> SubgroupFeatures {
        use SubgroupOp::*;
        match self {
            Elect => SubgroupFeatures::BASIC,
            VoteAny | VoteAll | VoteEqual => SubgroupFeatures::VOTE,
            Ballot | ReadInvocation | ReadFirstInvocation | InverseBallot | BallotBitExtract
            | BallotBitCount(_) | BallotFindLsb | BallotFindMsb => SubgroupFeatures::BALLOT,
            Shuffle | ShuffleXor => SubgroupFeatures::SHUFFLE,
            ShuffleUp | ShuffleDown => SubgroupFeatures::SHUFFLE_RELATIVE,
            QuadBroadcast | QuadSwap(_) => SubgroupFeatures::QUAD,
            Arithmetic(_, GroupRange::ClusteredReduce) => SubgroupFeatures::CLUSTERED,
            Arithmetic(..) => SubgroupFeatures::ARITHMETIC,
        }
    }

    /// Whether `ARB_shader_group_vote` or `ARB_shader_ballot` has the operation, so that every stage may use it.
    pub fn is_in_all_stages(self) -> bool {
        use SubgroupOp::*;
        matches!(
            self,
            VoteAny | VoteAll | VoteEqual | Ballot | ReadInvocation | ReadFirstInvocation
        )
    }

    pub(crate) fn get_result_type(self, operands: &[Type]) -> Type {
        use SubgroupOp::*;
        match self {
            Elect | VoteAny | VoteAll | VoteEqual | InverseBallot | BallotBitExtract => Type::BOOL,
            Ballot => Type::Vector(Scalar::Uint, 4),
            BallotBitCount(_) | BallotFindLsb | BallotFindMsb => Type::UINT,
            _ => operands[0].clone(),
        }
    }

    /// `operands` must have [`Self::operand_count`] elements.
    pub(crate) fn accepts_operands(self, operands: &[Type]) -> bool {
        use {GroupOperator::*, SubgroupOp::*};
        let [value, indices @ ..] = operands else {
            return true;
        };
        let Some(scalar) = value.scalar().filter(|_| !value.is_matrix()) else {
            return false;
        };
        let accepts_value = match self {
            VoteAny | VoteAll | Ballot => *value == Type::BOOL,
            BallotBitCount(GroupRange::ClusteredReduce) => false,
            InverseBallot | BallotBitExtract | BallotBitCount(_) | BallotFindLsb
            | BallotFindMsb => *value == Type::Vector(Scalar::Uint, 4),
            Arithmetic(Add | Mul | Min | Max, _) => scalar != Scalar::Bool,
            Arithmetic(And | Or | Xor, _) => !scalar.is_float(),
            _ => true,
        };
        accepts_value && indices.iter().all(|index| *index == Type::UINT)
    }
}
