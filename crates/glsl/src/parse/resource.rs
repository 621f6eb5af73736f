//! Validation of default-block uniforms: values, samplers, images, atomic counters and subroutine uniforms.

use super::Parser;
use super::conversion::is_unsized;
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use crate::diagnostic::{Result, bail, ensure};
use crate::extension::Extensions;
use crate::feature;
use crate::keyword::QualifierFlags;
use vitriol_ir::{Global, ImageFormat, ImageType, Memory, Qualifiers, Type};

/// The size of an atomic counter in bytes.
const COUNTER_SIZE: u32 = 4;

impl Parser<'_> {
    pub(super) fn check_uniform_variable(
        &mut self,
        qualifier: &Qualifier,
        global: &mut Global,
    ) -> Result<()> {
        let ty = &global.ty;
        let qualifiers = &mut global.qualifiers;
        let (flags, keys) = match ty.without_arrays() {
            Type::Sampler(_) => (
                QualifierFlags::empty(),
                LayoutKeys::LOCATION | LayoutKeys::BINDING | LayoutKeys::BINDLESS_SAMPLER,
            ),
            Type::Image(_) => (
                QualifierFlags::MEMORY,
                LayoutKeys::LOCATION
                    | LayoutKeys::BINDING
                    | LayoutKeys::IMAGE_FORMAT
                    | LayoutKeys::BINDLESS_IMAGE,
            ),
            Type::AtomicUint => (
                QualifierFlags::empty(),
                LayoutKeys::BINDING | LayoutKeys::OFFSET,
            ),
            Type::Subroutine(_) => (QualifierFlags::SUBROUTINE, LayoutKeys::LOCATION),
            _ if ty.contains_opaque() => (
                QualifierFlags::empty(),
                LayoutKeys::LOCATION | LayoutKeys::BINDLESS_SAMPLER | LayoutKeys::BINDLESS_IMAGE,
            ),
            _ => (QualifierFlags::empty(), LayoutKeys::LOCATION),
        };
        self.check_allowed_qualifiers(
            qualifier,
            flags | QualifierFlags::UNIFORM | QualifierFlags::PRECISE,
            keys,
            &format!("a uniform of type `{ty}`"),
        )?;
        qualifiers.bindless = self.is_bindless_uniform(ty, qualifier.layout.bindless);
        if let Some(location) = qualifiers.location {
            self.require_feature(feature::UNIFORM_LOCATIONS, "`location` on a uniform")?;
            self.require_feature(feature::ATTRIBUTE_LOCATIONS, "`location` on a uniform")?;
            let end = location.saturating_add(ty.sum_leaves(&|_| 1));
            let limit = self.limits.uniform_locations;
            ensure!(
                end <= limit,
                self.location,
                "`{}` at location {location} exceeds GL_MAX_UNIFORM_LOCATIONS ({limit})",
                global.name
            );
        }
        match ty.without_arrays() {
            Type::Sampler(_) => self.check_binding(
                qualifiers,
                ty.flat_length(),
                self.limits.combined_texture_image_units,
            ),
            Type::Image(image) => {
                self.check_image(*image, qualifiers)?;
                self.check_binding(qualifiers, ty.flat_length(), self.limits.image_units)
            }
            Type::AtomicUint => {
                ensure!(
                    !is_unsized(ty),
                    self.location,
                    "an array of atomic counters needs a size"
                );
                self.assign_counter_offset(qualifiers, ty.flat_length())
            }
            Type::Subroutine(_) => {
                let is_subroutine_uniform = qualifier.flags.contains(QualifierFlags::SUBROUTINE)
                    && qualifier.subroutine_types.is_empty();
                ensure!(
                    is_subroutine_uniform,
                    self.location,
                    "`{}` must be declared `subroutine uniform`",
                    global.name
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Checks that `count` consecutive bindings, starting at the declared `binding`, are less than `limit`.
    pub(super) fn check_binding(
        &self,
        qualifiers: &Qualifiers,
        count: u32,
        limit: u32,
    ) -> Result<()> {
        let Some(binding) = qualifiers.binding else {
            return Ok(());
        };
        ensure!(
            binding.saturating_add(count) <= limit,
            self.location,
            "binding {binding} + element count {count} exceeds the {limit} available binding points"
        );
        Ok(())
    }

    pub(super) fn check_image(&self, image: ImageType, qualifiers: &Qualifiers) -> Result<()> {
        let Some(format) = qualifiers.format else {
            let is_allowed = qualifiers.memory.contains(Memory::WRITE_ONLY)
                || self
                    .language
                    .extensions
                    .contains(Extensions::EXT_SHADER_IMAGE_LOAD_FORMATTED);
            ensure!(
                is_allowed && !self.language.es,
                self.location,
                "`{}` requires a format layout qualifier",
                Type::Image(image)
            );
            return Ok(());
        };
        ensure!(
            format.scalar() == image.scalar,
            self.location,
            "`{}` cannot have the format `{}`",
            Type::Image(image),
            format.name()
        );
        let is_allowed = matches!(
            format,
            ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui
        ) || qualifiers
            .memory
            .intersects(Memory::READ_ONLY | Memory::WRITE_ONLY);
        ensure!(
            is_allowed || !self.language.es,
            self.location,
            "an image with the format `{}` must be `readonly` or `writeonly`",
            format.name()
        );
        Ok(())
    }

    /// Assigns the offset of `count` atomic counters, and advances the default offset of their binding past them.
    pub(super) fn assign_counter_offset(
        &mut self,
        qualifiers: &mut Qualifiers,
        count: u32,
    ) -> Result<()> {
        let Some(binding) = qualifiers.binding else {
            bail!(
                self.location,
                "an atomic counter requires a `binding` layout qualifier"
            )
        };
        self.check_binding(qualifiers, 1, self.limits.atomic_counter_bindings)?;
        let next_offset = self.defaults.counter_offsets.entry(binding).or_default();
        let offset = *qualifiers.offset.get_or_insert(*next_offset);
        ensure!(
            offset.is_multiple_of(COUNTER_SIZE),
            self.location,
            "the atomic counter offset {offset} is not a multiple of {COUNTER_SIZE}"
        );
        *next_offset = offset.saturating_add(count * COUNTER_SIZE);
        let limit = self.limits.atomic_counter_buffer_size;
        ensure!(
            *next_offset <= limit,
            self.location,
            "the atomic counter at offset {offset} exceeds gl_MaxAtomicCounterBufferSize ({limit})"
        );
        Ok(())
    }
}
