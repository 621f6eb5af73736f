//! Validation of shader inputs and outputs.

use super::Parser;
use super::conversion::is_unsized;
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use crate::diagnostic::{Result, bail, ensure};
use crate::extension::Extensions;
use crate::feature;
use crate::keyword::QualifierFlags;
use crate::language::NEVER;
use vitriol_ir::{BuiltIn, Global, Interpolation, Qualifiers, Scalar, Stage, Storage, Type};

/// The kind of interface that an input or output belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InterfaceKind {
    Attribute,
    FragmentOutput,
    /// An input or output between two shader stages.
    Varying(Storage),
}

impl InterfaceKind {
    pub fn new(stage: Stage, storage: Storage) -> Self {
        match (stage, storage) {
            (Stage::Vertex, Storage::Input) => Self::Attribute,
            (Stage::Fragment, Storage::Output) => Self::FragmentOutput,
            _ => Self::Varying(storage),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Attribute => "a vertex input",
            Self::FragmentOutput => "a fragment output",
            Self::Varying(Storage::Input) => "an input",
            Self::Varying(_) => "an output",
        }
    }
}

fn contains_scalar(ty: &Type, predicate: impl Fn(Scalar) -> bool) -> bool {
    ty.contains(&|part| part.scalar().is_some_and(&predicate))
}

impl Parser<'_> {
    fn get_interface_kind(&self, storage: Storage) -> InterfaceKind {
        InterfaceKind::new(self.language.stage, storage)
    }

    /// Returns the type of `global` without its outer per-vertex array dimension, if it has one.
    pub(super) fn strip_per_vertex_dimension(&self, global: &Global) -> Type {
        if global.is_per_vertex(self.language.stage) {
            global.ty.part_type(0)
        } else {
            global.ty.clone()
        }
    }

    /// Validates an input or output outside a block, and applies its default qualifiers and implicit size.
    pub(super) fn check_interface_variable(
        &mut self,
        qualifier: &Qualifier,
        global: &mut Global,
    ) -> Result<()> {
        let stage = self.language.stage;
        let interface_kind = self.get_interface_kind(global.storage);
        ensure!(
            stage != Stage::Compute,
            self.location,
            "a compute shader cannot declare the input or output `{}`",
            global.name
        );
        let mut keys = LayoutKeys::LOCATION | LayoutKeys::COMPONENT;
        keys.set(
            LayoutKeys::INDEX,
            interface_kind == InterfaceKind::FragmentOutput,
        );
        keys.set(LayoutKeys::NONCOHERENT, global.qualifiers.framebuffer_fetch);
        self.check_interface_qualifier(qualifier, global.storage, keys)?;
        if global.qualifiers.framebuffer_fetch {
            self.record_framebuffer_fetch(qualifier.layout.keys)?;
        }
        self.size_per_vertex_array(global)?;
        let ty = self.strip_per_vertex_dimension(global);
        self.check_interface_type(&ty, global.storage, &global.qualifiers)?;
        self.check_varying_shape_in_es(&ty, global.storage)?;
        if let Some(location) = global.qualifiers.location {
            let feature = if let InterfaceKind::Varying(_) = interface_kind {
                feature::SEPARATE_SHADERS
            } else {
                feature::ATTRIBUTE_LOCATIONS
            };
            self.require_feature(
                feature,
                format_args!("`location` on {}", interface_kind.name()),
            )?;
            let uses_attribute_keyword = qualifier.flags.contains(QualifierFlags::ATTRIBUTE)
                && !self.language.is_version_at_least(130, 100);
            ensure!(
                !uses_attribute_keyword,
                self.location,
                "`location` on `{}` requires `in` instead of `attribute`",
                global.name
            );
            let limit = match (interface_kind, global.qualifiers.index) {
                (InterfaceKind::FragmentOutput, _) => self.limits.draw_buffers,
                _ => u32::MAX,
            };
            let is_in_range = !self.language.es || location + ty.flat_length() <= limit;
            ensure!(
                is_in_range,
                self.location,
                "`{}` at location {location} exceeds gl_MaxDrawBuffers ({limit})",
                global.name
            );
        }
        if let Some(index) = global.qualifiers.index {
            ensure!(
                global.qualifiers.location.is_some(),
                self.location,
                "`index` on `{}` requires a `location`",
                global.name
            );
            ensure!(
                index <= 1,
                self.location,
                "`index` on `{}` must be 0 or 1, not {index}",
                global.name
            );
        }
        self.check_component(&ty, &global.qualifiers, false)?;
        self.apply_output_defaults(qualifier, global)
    }

    /// Records a framebuffer fetch through a variable with the layout qualifiers `keys`.
    pub(super) fn record_framebuffer_fetch(&self, keys: LayoutKeys) -> Result<()> {
        if !keys.contains(LayoutKeys::NONCOHERENT) {
            self.require_feature(
                feature::COHERENT_FETCH,
                "framebuffer fetch without `layout(noncoherent)`",
            )?;
            self.b.module_mut().info.coherent_framebuffer_fetch = true;
        }
        Ok(())
    }

    /// Validates the qualifiers of an input, output, interface block or block member. `keys` lists the layout qualifiers
    /// that are allowed in addition to those of the interface.
    pub(super) fn check_interface_qualifier(
        &self,
        qualifier: &Qualifier,
        storage: Storage,
        mut keys: LayoutKeys,
    ) -> Result<()> {
        let stage = self.language.stage;
        let interface_kind = self.get_interface_kind(storage);
        let mut flags =
            QualifierFlags::STORAGE | QualifierFlags::PRECISE | QualifierFlags::INVARIANT;
        if let InterfaceKind::Varying(_) = interface_kind {
            flags |=
                QualifierFlags::INTERPOLATION | QualifierFlags::CENTROID | QualifierFlags::SAMPLE;
        }
        if let (Stage::TessControl, Storage::Output) | (Stage::TessEvaluation, Storage::Input) =
            (stage, storage)
        {
            flags |= QualifierFlags::PATCH;
        }
        if interface_kind == InterfaceKind::Varying(Storage::Output) {
            keys |= LayoutKeys::XFB | LayoutKeys::STREAM;
        }
        if qualifier.flags.contains(QualifierFlags::VARYING)
            && !self
                .language
                .extensions
                .contains(Extensions::EXT_GPU_SHADER4)
        {
            flags -= QualifierFlags::INTERPOLATION | QualifierFlags::SAMPLE;
        }
        self.check_allowed_qualifiers(qualifier, flags, keys, interface_kind.name())?;
        if qualifier.flags.contains(QualifierFlags::INVARIANT) {
            self.check_invariant(storage, None)
        } else {
            Ok(())
        }
    }

    pub(super) fn check_invariant(
        &self,
        storage: Storage,
        built_in: Option<BuiltIn>,
    ) -> Result<()> {
        let is_allowed = match (storage, self.get_interface_kind(storage)) {
            (_, InterfaceKind::FragmentOutput) => self.language.is_version_at_least(130, 100),
            (Storage::Output, _) => true,
            // Early versions require `invariant` on both the output and the matching input.
            (Storage::Input, InterfaceKind::Varying(_)) => {
                !self.language.is_version_at_least(NEVER, 300)
                    && built_in != Some(BuiltIn::FrontFacing)
            }
            _ => false,
        };
        ensure!(is_allowed, self.location, "only an output can be invariant");
        Ok(())
    }

    /// Validates the type of an input or output. `ty` excludes the per-vertex dimension.
    pub(super) fn check_interface_type(
        &self,
        ty: &Type,
        storage: Storage,
        qualifiers: &Qualifiers,
    ) -> Result<()> {
        let interface_kind = self.get_interface_kind(storage);
        let element = ty.without_arrays();
        let description = format_args!("{} of type `{ty}`", interface_kind.name());
        let has_64_bit = ty.contains_64_bit();
        let is_allowed = match interface_kind {
            InterfaceKind::Attribute => element.as_struct().is_none(),
            InterfaceKind::FragmentOutput => {
                (element.is_scalar() || element.is_vector())
                    && !has_64_bit
                    && !(self.language.es && ty.part_type(0).is_array())
            }
            InterfaceKind::Varying(_) => true,
        };
        ensure!(
            is_allowed && !contains_scalar(ty, |scalar| scalar == Scalar::Bool),
            self.location,
            "{description} is not allowed"
        );
        let has_integers = contains_scalar(ty, Scalar::is_integer);
        if has_integers {
            self.require_feature(
                if interface_kind == InterfaceKind::Attribute {
                    feature::INTEGER_ATTRIBUTES
                } else {
                    feature::INTEGERS
                },
                description,
            )?;
        }
        if element.as_struct().is_some() {
            self.require_feature(feature::STRUCTURE_VARYINGS, description)?;
        }
        if interface_kind == InterfaceKind::Attribute && ty.is_array() {
            self.require_feature(feature::ATTRIBUTE_ARRAYS, description)?;
        }
        if interface_kind == InterfaceKind::Attribute && element.scalar() == Some(Scalar::Double) {
            self.require_feature(feature::DOUBLE_ATTRIBUTES, description)?;
        }
        let is_interpolated = match (self.language.stage, storage) {
            (Stage::Fragment, Storage::Input) => true,
            (Stage::Vertex, Storage::Output) => self.language.es && self.language.version == 300,
            _ => false,
        };
        let is_flat = qualifiers.interpolation == Some(Interpolation::Flat);
        ensure!(
            is_flat || !is_interpolated || !(has_integers || has_64_bit || ty.contains_opaque()),
            self.location,
            "{description} must be flat"
        );
        Ok(())
    }

    /// ESSL allows only one level of array or structure in an input or output between stages.
    fn check_varying_shape_in_es(&self, ty: &Type, storage: Storage) -> Result<()> {
        let is_aggregate = |ty: &Type| ty.shape().is_none();
        let is_nested = ty
            .as_array()
            .is_some_and(|array| is_aggregate(&array.element))
            || ty.members().iter().any(|member| is_aggregate(&member.ty));
        ensure!(
            !self.language.es || !is_nested,
            self.location,
            "{} cannot have the nested type `{ty}`",
            self.get_interface_kind(storage).name()
        );
        Ok(())
    }

    pub(super) fn check_component(
        &self,
        ty: &Type,
        qualifiers: &Qualifiers,
        block_has_location: bool,
    ) -> Result<()> {
        let Some(component) = qualifiers.component else {
            return Ok(());
        };
        ensure!(
            qualifiers.location.is_some() || block_has_location,
            self.location,
            "`component = {component}` requires a `location`"
        );
        ensure!(
            ty.fits_at_component(component),
            self.location,
            "the type `{ty}` cannot start at component {component}"
        );
        Ok(())
    }

    /// Applies the default stream, transform feedback buffer and invariance to an output or output block.
    pub(super) fn apply_output_defaults(
        &mut self,
        qualifier: &Qualifier,
        global: &mut Global,
    ) -> Result<()> {
        if global.storage != Storage::Output {
            return Ok(());
        }
        let qualifiers = &mut global.qualifiers;
        qualifiers.invariant |= self.defaults.all_invariant;
        qualifiers.stream = qualifiers.stream.or(self.defaults.stream);
        qualifiers.xfb_buffer = qualifiers.xfb_buffer.or(self.defaults.xfb_buffer);
        self.check_stream_and_xfb(qualifier, &global.ty, qualifiers)
    }

    /// Validates the stream and transform feedback qualifiers of an output, and records its `xfb_stride`.
    pub(super) fn check_stream_and_xfb(
        &self,
        qualifier: &Qualifier,
        ty: &Type,
        qualifiers: &mut Qualifiers,
    ) -> Result<()> {
        let stream = qualifiers.stream.unwrap_or(0);
        let buffer = qualifiers.xfb_buffer.unwrap_or(0);
        ensure!(
            stream < self.limits.vertex_streams,
            self.location,
            "`stream` is {stream}, but must be less than GL_MAX_VERTEX_STREAMS ({})",
            self.limits.vertex_streams
        );
        // The elements of a captured block array use consecutive buffers.
        let buffer_count = if ty.is_block() && qualifiers.xfb_offset.is_some() {
            ty.flat_length()
        } else {
            1
        };
        let max_buffers = self.limits.transform_feedback_buffers;
        ensure!(
            buffer + buffer_count <= max_buffers,
            self.location,
            "transform feedback buffer {} must be less than gl_MaxTransformFeedbackBuffers ({max_buffers})",
            buffer + buffer_count - 1
        );
        if let Some(offset) = qualifiers.xfb_offset {
            let alignment = ty.xfb_alignment();
            ensure!(
                !is_unsized(ty) || ty.is_block(),
                self.location,
                "the unsized array type `{ty}` cannot have an `xfb_offset`"
            );
            ensure!(
                offset.is_multiple_of(alignment),
                self.location,
                "`xfb_offset` is {offset}, which is not a multiple of {alignment}"
            );
            qualifiers.xfb_buffer = Some(buffer);
        }
        let Some(stride) = qualifier.layout.get_value(LayoutKeys::XFB_STRIDE) else {
            return Ok(());
        };
        let mut module = self.b.module_mut();
        let previous = module
            .info
            .xfb_strides
            .get_mut(buffer as usize)
            .and_then(|slot| slot.replace(stride));
        if let Some(previous) = previous.filter(|&previous| previous != stride) {
            bail!(
                self.location,
                "`xfb_stride` {stride} conflicts with the previous stride {previous} of buffer {buffer}"
            );
        }
        Ok(())
    }

    /// Checks that a fragment shader writes only one of `gl_FragColor`, `gl_FragData` and user-defined outputs, and that
    /// multiple ESSL outputs have locations.
    pub(super) fn check_fragment_outputs(&self) -> Result<()> {
        let last_data = self
            .b
            .module()
            .find_built_in(BuiltIn::LastFragData, Storage::Input);
        if last_data.is_some_and(|id| !self.b.module().globals[id].redeclared) {
            self.record_framebuffer_fetch(LayoutKeys::empty())?;
        }
        let module = self.b.module();
        if module.stage != Stage::Fragment {
            return Ok(());
        }
        let outputs = || {
            module
                .globals
                .iter()
                .filter(|global| global.storage == Storage::Output)
        };
        let output_group = |global: &Global| match global.qualifiers.built_in {
            Some(BuiltIn::FragColor | BuiltIn::SecondaryFragColor) => Some(0),
            Some(BuiltIn::FragData | BuiltIn::SecondaryFragData) => Some(1),
            Some(_) => None,
            None => Some(2),
        };
        let mut written =
            outputs().filter(|global| global.assigned && output_group(global).is_some());
        if let Some(first) = written.next()
            && let Some(other) = written.find(|other| output_group(other) != output_group(first))
        {
            bail!(
                self.location,
                "a shader cannot write both `{}` and `{}`",
                first.name,
                other.name
            );
        }
        let user_outputs = || outputs().filter(|global| global.qualifiers.built_in.is_none());
        let needs_locations = self.language.es
            && !self.has_feature(feature::DUAL_SOURCE_ES)
            && user_outputs().count() > 1;
        match user_outputs().find(|global| needs_locations && global.qualifiers.location.is_none())
        {
            Some(global) => bail!(
                self.location,
                "`{}` requires a location because the shader has multiple outputs",
                global.name
            ),
            None => Ok(()),
        }
    }
}
