//! Serializes Vulkan enums and flags, and lists of them, as their raw values. For `#[serde(with)]`.

use ash::vk;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use vitriol_pipe::MAX_COLOR_ATTACHMENTS;

pub trait RawEnum {
    type Raw: Serialize + DeserializeOwned;

    fn to_raw_value(&self) -> Self::Raw;
    fn from_raw_value(raw: Self::Raw) -> Self;
}

macro_rules! impl_raw_enum {
    ($($name:ty: $raw:ty),*; lists: $($list:ty),*) => {
        $(impl RawEnum for $name {
            type Raw = $raw;

            fn to_raw_value(&self) -> $raw {
                self.as_raw()
            }

            fn from_raw_value(raw: $raw) -> Self {
                Self::from_raw(raw)
            }
        })*
        $(impl<T: RawEnum> RawEnum for $list {
            type Raw = Vec<T::Raw>;

            fn to_raw_value(&self) -> Self::Raw {
                self.iter().map(T::to_raw_value).collect()
            }

            fn from_raw_value(raw: Self::Raw) -> Self {
                raw.into_iter().map(T::from_raw_value).collect()
            }
        })*
    };
}

impl_raw_enum! {
    vk::Format: i32, vk::ProvokingVertexModeEXT: i32, vk::LineRasterizationModeEXT: i32, vk::ColorComponentFlags: u32;
    lists: Vec<T>, SmallVec<[T; MAX_COLOR_ATTACHMENTS]>
}

pub fn serialize<S: Serializer>(value: &impl RawEnum, serializer: S) -> Result<S::Ok, S::Error> {
    value.to_raw_value().serialize(serializer)
}

pub fn deserialize<'de, T: RawEnum, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Raw::deserialize(deserializer).map(T::from_raw_value)
}
