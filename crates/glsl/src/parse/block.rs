//! Interface blocks.

use super::Parser;
use super::conversion::is_unsized;
use super::interface::InterfaceKind;
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use super::scope::{Declaration, Variable};
use super::type_specifier::MemberList;
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::keyword::QualifierFlags;
use crate::token::{Punct, Symbol};
use vitriol_ir::layout::{LayoutRule, TypeLayout, align_up};
use vitriol_ir::{Global, Member, Packing, Qualifiers, Sampling, Stage, Storage, Type};

impl Parser<'_> {
    pub(super) fn parse_interface_block(&mut self, qualifier: &Qualifier) -> Result<()> {
        let name = self.expect_name()?;
        ensure!(
            self.scopes.is_global(),
            self.location,
            "the block `{}` must be declared at global scope",
            &self.symbols[name]
        );
        let mut global = Global {
            used: false,
            ..Global::new("", Type::Void, self.get_global_storage(qualifier)?)
        };
        global.qualifiers = qualifier.to_ir();
        self.apply_block_qualifiers(qualifier, &mut global)?;
        let is_built_in = self.symbols[name].starts_with("gl_");
        if !is_built_in {
            self.check_not_reserved(name)?;
        }
        self.expect(Punct::LeftBrace)?;
        let mut members = MemberList::default();
        while members.list.is_empty() || !self.next_is(Punct::RightBrace) {
            self.parse_block_member_declaration(&global, is_built_in, &mut members)?;
        }
        self.advance();
        global.ty =
            self.check_type_limits(Type::new_block(self.symbols.get_name(name), members.list))?;
        let instance = self.peek_name();
        if let Some(instance) = instance {
            self.advance();
            self.require_feature(feature::INSTANCE_NAMES, "a block's instance name")?;
            global.name = self.symbols.get_name(instance);
            global.ty = self.parse_array_dimensions(global.ty)?;
        }
        self.expect(Punct::Semicolon)?;
        ensure!(
            !is_unsized(&global.ty.part_type(0)) || !global.ty.is_array(),
            self.location,
            "only the outermost dimension of `{}` can be unsized",
            global.name
        );
        let is_unsized_uniform_block = global.storage == Storage::Uniform && is_unsized(&global.ty);
        ensure!(
            !is_unsized_uniform_block,
            self.location,
            "the uniform block array `{}` requires an explicit size",
            global.name
        );
        match global.storage {
            Storage::Input | Storage::Output => {
                self.check_interface_block(qualifier, &mut global)?
            }
            _ => self.check_buffer_block(&global)?,
        }
        let is_nested = self
            .strip_per_vertex_dimension(&global)
            .as_array()
            .is_some_and(|array| array.element.is_array());
        ensure!(
            !self.language.es || !is_nested,
            self.location,
            "the block `{}` cannot be an array of arrays in {}",
            global.name,
            self.language
        );
        self.check_sized_in_es(&global)?;
        self.declare_block_name(name, global.storage)?;
        if is_built_in {
            self.redeclare_block(global)
        } else {
            self.declare_block(global, instance, &members.names)
        }
    }

    fn declare_block(
        &mut self,
        global: Global,
        instance: Option<Symbol>,
        members: &[Symbol],
    ) -> Result<()> {
        let id = self.b.add_global(global);
        if let Some(instance) = instance {
            self.check_not_reserved(instance)?;
            return self.declare_name(instance, Declaration::Variable(Variable::Global(id)));
        }
        (0..).zip(members).try_for_each(|(member, &name)| {
            self.declare_name(name, Declaration::Variable(Variable::Member(id, member)))
        })
    }

    /// Validates the block's qualifiers, and applies the defaults that its members inherit.
    fn apply_block_qualifiers(&mut self, qualifier: &Qualifier, global: &mut Global) -> Result<()> {
        ensure!(
            qualifier.precision.is_none(),
            self.location,
            "a block cannot have a precision qualifier"
        );
        let keys = LayoutKeys::BINDING
            | LayoutKeys::BLOCK_PACKING
            | LayoutKeys::MATRIX_ORDER
            | LayoutKeys::ALIGN;
        let stage = self.language.stage;
        match global.storage {
            Storage::Uniform => {
                self.require_feature(feature::UNIFORM_BLOCKS, "a uniform block")?;
                self.check_allowed_qualifiers(
                    qualifier,
                    QualifierFlags::UNIFORM,
                    keys,
                    "a uniform block",
                )?;
            }
            Storage::Buffer => self.check_allowed_qualifiers(
                qualifier,
                QualifierFlags::BUFFER | QualifierFlags::MEMORY,
                keys,
                "a storage block",
            )?,
            storage @ (Storage::Input | Storage::Output) => {
                self.require_feature(feature::INTERFACE_BLOCKS, "an input or output block")?;
                let is_allowed = InterfaceKind::new(stage, storage)
                    == InterfaceKind::Varying(storage)
                    && stage != Stage::Compute;
                ensure!(
                    is_allowed,
                    self.location,
                    "a {} shader cannot declare {} block",
                    stage.name(),
                    InterfaceKind::new(stage, storage).name()
                );
                self.check_allowed_qualifiers(
                    qualifier,
                    QualifierFlags::IN | QualifierFlags::OUT | QualifierFlags::AUXILIARY,
                    LayoutKeys::all(),
                    "a block",
                )?;
                self.check_interface_qualifier(qualifier, storage, LayoutKeys::LOCATION)?;
                if storage == Storage::Output {
                    global.qualifiers.stream = global.qualifiers.stream.or(self.defaults.stream);
                    global.qualifiers.xfb_buffer =
                        global.qualifiers.xfb_buffer.or(self.defaults.xfb_buffer);
                }
                return Ok(());
            }
            _ => bail!(
                self.location,
                "a block must be `in`, `out`, `uniform` or `buffer`"
            ),
        }
        self.check_packing(qualifier, global.storage)?;
        let defaults = self.defaults.block_defaults_mut(global.storage);
        let qualifiers = &mut global.qualifiers;
        qualifiers.packing.get_or_insert(defaults.packing);
        qualifiers.row_major.get_or_insert(defaults.row_major);
        Ok(())
    }

    pub(super) fn check_packing(&self, qualifier: &Qualifier, storage: Storage) -> Result<()> {
        let is_allowed =
            storage == Storage::Buffer || qualifier.layout.packing != Some(Packing::Std430);
        ensure!(
            is_allowed,
            self.location,
            "only a shader storage block can be `std430`"
        );
        Ok(())
    }

    /// Parses one member declaration, which can have several declarators.
    fn parse_block_member_declaration(
        &mut self,
        block: &Global,
        is_built_in: bool,
        members: &mut MemberList,
    ) -> Result<()> {
        let qualifier = self.parse_qualifiers()?;
        if block.storage == Storage::Buffer
            && qualifier.flags.contains(QualifierFlags::SHARED)
            && !self.language.es
        {
            self.log.add_warning(
                self.location,
                "`shared` has no effect on a member of a shader storage block",
            );
        } else if qualifier.flags.intersects(QualifierFlags::STORAGE) {
            let matches_block = self.get_global_storage(&qualifier)? == block.storage
                && !qualifier.flags.contains(QualifierFlags::VARYING);
            ensure!(
                matches_block,
                self.location,
                "the storage qualifier of a member must match that of its block"
            );
        }
        let base = self.parse_member_type()?;
        let qualifier = self.strip_image_qualifiers(&qualifier, &base, false);
        loop {
            let name = if is_built_in {
                self.expect_name()
            } else {
                self.expect_new_name()
            }?;
            let ty = self.parse_array_dimensions(base.clone())?;
            ensure!(
                !self.is_opaque(&ty),
                self.location,
                "the block member `{}` cannot have the opaque type `{ty}`",
                &self.symbols[name]
            );
            ensure!(
                !is_unsized(&ty.part_type(0)),
                self.location,
                "only the outermost dimension of `{}` can be unsized",
                &self.symbols[name]
            );
            let mut qualifiers = qualifier.to_ir();
            if !is_built_in {
                qualifiers.precision = self.resolve_precision(qualifier.precision, &ty)?;
                let is_last = self.next_is(Punct::Semicolon)
                    && self.tokens[self.position + 1].is_punct(Punct::RightBrace);
                let allows_unsized =
                    !self.language.es || (block.storage == Storage::Buffer && is_last);
                ensure!(
                    allows_unsized || !is_unsized(&ty),
                    self.location,
                    "the array `{}` requires an explicit size",
                    &self.symbols[name]
                );
            }
            match block.storage {
                Storage::Input | Storage::Output => {
                    self.apply_interface_member_qualifiers(block, &qualifier, &ty, &mut qualifiers)?
                }
                _ => self.apply_buffer_member_qualifiers(block, &qualifier, &mut qualifiers)?,
            }
            self.add_member(members, name, ty, qualifiers)?;
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon);
            }
        }
    }

    fn apply_buffer_member_qualifiers(
        &self,
        block: &Global,
        qualifier: &Qualifier,
        member: &mut Qualifiers,
    ) -> Result<()> {
        let memory = if block.storage == Storage::Buffer {
            QualifierFlags::MEMORY
        } else {
            QualifierFlags::empty()
        };
        let keys = LayoutKeys::MATRIX_ORDER | LayoutKeys::OFFSET | LayoutKeys::ALIGN;
        self.check_allowed_qualifiers(
            qualifier,
            QualifierFlags::STORAGE | QualifierFlags::PRECISE | memory,
            keys,
            "a member of this block",
        )?;
        let inherited = &block.qualifiers;
        member.memory |= inherited.memory;
        member.packing = inherited.packing;
        member.row_major = member.row_major.or(inherited.row_major);
        for align in [member.align, inherited.align].into_iter().flatten() {
            ensure!(
                align.is_power_of_two(),
                self.location,
                "`align` is {align}, which is not a power of two"
            );
        }
        member.align = member.align.or(inherited.align);
        if member.offset.is_some() || member.align.is_some() {
            self.require_feature(
                feature::ENHANCED_LAYOUTS,
                "`offset` or `align` on a block member",
            )?;
            let is_standard = matches!(member.packing, Some(Packing::Std140 | Packing::Std430));
            ensure!(
                is_standard,
                self.location,
                "`offset` and `align` require a `std140` or `std430` block"
            );
        }
        Ok(())
    }

    fn check_buffer_block(&self, block: &Global) -> Result<()> {
        let limits = self.limits;
        let limit = if block.storage == Storage::Buffer {
            limits.storage_buffer_bindings
        } else {
            limits.uniform_buffer_bindings
        };
        self.check_binding(&block.qualifiers, block.ty.flat_length(), limit)?;
        let members = block.ty.without_arrays().members();
        if members
            .iter()
            .all(|member| member.qualifiers.offset.is_none())
        {
            return Ok(());
        }
        let rule = if block.qualifiers.packing == Some(Packing::Std430) {
            LayoutRule::Std430
        } else {
            LayoutRule::Std140
        };
        let mut end = 0;
        for Member {
            name,
            ty,
            qualifiers,
        } in members
        {
            let TypeLayout {
                size, alignment, ..
            } = rule.lay_out(ty, qualifiers.row_major == Some(true), None);
            if let Some(offset) = qualifiers.offset {
                ensure!(
                    offset.is_multiple_of(alignment),
                    self.location,
                    "the offset {offset} of `{name}` is not a multiple of its base alignment {alignment}"
                );
                ensure!(
                    offset >= end,
                    self.location,
                    "the offset {offset} of `{name}` overlaps the previous member, which ends at {end}"
                );
            }
            end = align_up(
                qualifiers.offset.unwrap_or(end),
                alignment.max(qualifiers.align.unwrap_or(1)),
            )
            .saturating_add(size);
        }
        Ok(())
    }

    fn apply_interface_member_qualifiers(
        &self,
        block: &Global,
        qualifier: &Qualifier,
        ty: &Type,
        member: &mut Qualifiers,
    ) -> Result<()> {
        self.check_interface_qualifier(
            qualifier,
            block.storage,
            LayoutKeys::LOCATION | LayoutKeys::COMPONENT,
        )?;
        let inherited = &block.qualifiers;
        member.patch |= inherited.patch;
        member.invariant |= self.defaults.all_invariant && block.storage == Storage::Output;
        if member.sampling == Sampling::Center {
            member.sampling = inherited.sampling;
        }
        self.check_interface_type(ty, block.storage, member)?;
        if member.location.is_some() {
            self.require_feature(feature::MEMBER_LOCATIONS, "`location` on a block member")?;
        }
        self.check_component(ty, member, inherited.location.is_some())?;
        for (member_value, block_value, qualifier_name) in [
            (&mut member.stream, inherited.stream, "stream"),
            (&mut member.xfb_buffer, inherited.xfb_buffer, "xfb_buffer"),
        ] {
            ensure!(
                member_value.is_none_or(|member_value| member_value == block_value.unwrap_or(0)),
                self.location,
                "the `{qualifier_name}` of a member must match the value {} of its block",
                block_value.unwrap_or(0)
            );
            *member_value = member_value.or(block_value);
        }
        self.check_stream_and_xfb(qualifier, ty, member)
    }

    fn check_interface_block(&mut self, qualifier: &Qualifier, block: &mut Global) -> Result<()> {
        let members = block.ty.without_arrays().members();
        let location_count = members
            .iter()
            .filter(|member| member.qualifiers.location.is_some())
            .count();
        let is_partial = (1..members.len()).contains(&location_count);
        block.qualifiers.patch |= members.iter().all(|member| member.qualifiers.patch);
        match block.qualifiers.location {
            Some(_) => self.require_feature(feature::SEPARATE_SHADERS, "`location` on a block")?,
            None => ensure!(
                !is_partial,
                self.location,
                "the block `{}` has no location, so all or none of its members must have one",
                block.ty.without_arrays()
            ),
        }
        self.size_per_vertex_array(block)?;
        self.check_variable_size(&block.ty)?;
        let is_allowed = location_count == 0 || !self.strip_per_vertex_dimension(block).is_array();
        ensure!(
            is_allowed,
            self.location,
            "the members of the block array `{}` cannot have locations",
            block.name
        );

        self.apply_output_defaults(qualifier, block)
    }
}
