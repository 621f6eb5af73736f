//! Serializes linked programs, for `glGetProgramBinary` and the disk cache.
//!
//! A binary is a checksum followed by the payload. The checksum also covers the `build_id` of the
//! writer, so a binary that is corrupt, truncated, or from another build or device is never
//! decoded.

use serde::Serialize;
use vitriol_ir::with_sharing;

use crate::{Executable, LinkedProgram};

/// A hash of the contents of an [`Executable`].
pub type Digest = [u8; blake3::OUT_LEN];

fn serialize_value(value: &impl Serialize) -> Vec<u8> {
    with_sharing(|| postcard::to_stdvec(value))
        .expect("every sequence in a program has a known length")
}

impl Executable {
    /// Each stage is serialized on its own, so that the result does not depend on which types and names separately linked
    /// stages share.
    pub fn compute_digest(&self) -> Digest {
        let interface = Self {
            stages: Default::default(),
            ..self.clone()
        };
        let mut hasher = blake3::Hasher::new();
        hasher.update(&serialize_value(&interface));
        for stage in &self.stages {
            hasher.update(&serialize_value(stage));
        }
        hasher.finalize().into()
    }
}

fn compute_checksum(build_id: &[u8], payload: &[u8]) -> blake3::Hash {
    blake3::Hasher::new()
        .update(build_id)
        .update(payload)
        .finalize()
}

impl LinkedProgram {
    pub fn to_binary(&self, build_id: &[u8]) -> Vec<u8> {
        let payload = serialize_value(self);
        [
            compute_checksum(build_id, &payload).as_bytes(),
            &payload[..],
        ]
        .concat()
    }

    pub fn from_binary(binary: &[u8], build_id: &[u8]) -> Option<Self> {
        let (stored_checksum, payload) = binary.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (compute_checksum(build_id, payload) == *stored_checksum)
            .then(|| with_sharing(|| postcard::from_bytes(payload)).ok())?
    }
}
