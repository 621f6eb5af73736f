//! Built-in variables. Each one is added to the module when the shader first uses or redeclares it.

use super::Parser;
use super::conversion::is_same_type;
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use super::scope::Variable;
use crate::builtin::variable::{self, Block};
use crate::builtin::{constant, uniform};
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::keyword::QualifierFlags;
use crate::language::Availability;
use crate::token::Symbol;
use foldhash::HashMap;
use vitriol_ir::{
    BuiltIn, FragCoordLayout, Global, GlobalId, Literal, Member, Precision, Qualifiers, Scalar,
    Stage, Storage, Type,
};
use vitriol_options::ShaderOptions;

#[derive(Default)]
pub(super) struct BuiltIns {
    declared: HashMap<String, Variable>,
    /// The interfaces whose built-in block is redeclared. Members that the redeclaration omits are unavailable.
    redeclared_blocks: Vec<Storage>,
}

fn create_unused_global(
    Member {
        name,
        ty,
        qualifiers,
    }: Member,
    storage: Storage,
) -> Global {
    Global {
        used: false,
        ..Global::new(name, ty, storage).with_qualifiers(qualifiers)
    }
}

impl Parser<'_> {
    pub(super) fn resolve_built_in_variable(&mut self, name: String) -> Result<Variable> {
        if let Some(variable) = self.built_ins.declared.get(&name) {
            return Ok(variable.clone());
        }
        let variable = match constant::find_constant(&name, &self.language, self.limits) {
            Some((value, ty)) => Variable::Constant(value, ty),
            None if name == "gl_WorkGroupSize" => self.get_work_group_size()?,
            None if name.ends_with("MaskARB") => Variable::NarrowMask(self.add_built_in(&name)?),
            None => Variable::Global(self.add_built_in(&name)?),
        };
        self.built_ins.declared.insert(name, variable.clone());
        Ok(variable)
    }

    fn get_work_group_size(&self) -> Result<Variable> {
        let Some(size) = self.b.module().info.local_size else {
            bail!(
                self.location,
                "`gl_WorkGroupSize` requires an earlier declaration of the local size"
            )
        };
        Ok(Variable::Constant(
            size.into_iter().map(Literal::Uint).collect(),
            Type::Vector(Scalar::Uint, 3),
        ))
    }

    fn add_built_in(&mut self, name: &str) -> Result<GlobalId> {
        let language = self.language;
        let limits = self.limits;
        let arrayed_block = [Storage::Input, Storage::Output]
            .into_iter()
            .find_map(|storage| {
                Block::for_interface(language.stage, storage)
                    .filter(|block| block.instance == Some(name))
                    .map(|block| (block, storage))
            });
        let mut global =
            if let Some((entry, is_in_block)) = variable::Variable::find_by_name(name, &language) {
                let is_omitted =
                    is_in_block && self.built_ins.redeclared_blocks.contains(&entry.storage);
                ensure!(
                    !is_omitted,
                    self.location,
                    "`{name}` is not in the redeclaration of its block"
                );
                // A shader can use both the extension name and the core name of one variable.
                if let Some(alias) = self.b.module().find_built_in(entry.built_in, entry.storage) {
                    return Ok(alias);
                }
                create_unused_global(entry.to_declaration(&language, limits), entry.storage)
            } else if let Some((block, storage)) = arrayed_block {
                let members = block
                    .iter_members(language)
                    .map(|entry| entry.to_declaration(&language, limits))
                    .collect();
                let mut global = create_unused_global(
                    Member::new(
                        name,
                        Type::array(Type::new_block(block.name, members), None),
                    ),
                    storage,
                );
                self.size_per_vertex_array(&mut global)?;
                global
            } else if let Some(ty) = uniform::find_uniform_type(name, &language, limits) {
                let precision = (language.es && ty.is_scalar()).then_some(Precision::Low);
                create_unused_global(Member::new(name, ty), Storage::Uniform).with_qualifiers(
                    Qualifiers {
                        precision,
                        ..Qualifiers::default()
                    },
                )
            } else {
                bail!(self.location, "`{name}` is not declared")
            };
        self.apply_output_defaults(&Qualifier::default(), &mut global)?;
        Ok(self.b.add_global(global))
    }

    /// Checks that the built-in variable `original` can be redeclared with type `new`.
    fn check_built_in_type(
        &self,
        original: &Member,
        new: &Type,
        max_index: Option<u32>,
    ) -> Result<()> {
        let name = &original.name;
        let omits_size = new.is_array()
            && new.length().is_none()
            && original.ty.is_array()
            && new.part_type(0) == original.ty.part_type(0);
        let is_compatible = self.check_array_redeclaration(&original.ty, new, max_index)?
            || is_same_type(&original.ty, new)
            || omits_size;
        ensure!(
            is_compatible,
            self.location,
            "`{name}` has type `{}`, not `{new}`",
            original.ty
        );
        let limit = original
            .qualifiers
            .built_in
            .and_then(|built_in| variable::get_max_array_size(built_in, self.limits));
        if let (Some(limit), Some(length)) = (limit, new.length()) {
            ensure!(
                length <= limit,
                self.location,
                "the size {length} of `{name}` exceeds the maximum of {limit}"
            );
        }
        Ok(())
    }

    /// Handles the declaration of a variable whose name starts with `gl_`.
    pub(super) fn redeclare_built_in(
        &mut self,
        name: Symbol,
        qualifier: &Qualifier,
        ty: Type,
    ) -> Result<()> {
        let name = self.symbols[name].to_owned();
        let result = self.apply_redeclaration(name.clone(), qualifier, ty.clone());
        if result.is_ok() || !self.has_option(ShaderOptions::ALLOW_BUILT_IN_REDECLARATION) {
            return result;
        }
        // An invalid redeclaration with the variable's own type has no effect.
        match self.resolve_built_in_variable(name) {
            Ok(Variable::Global(id)) if is_same_type(&self.b.module().globals[id].ty, &ty) => {
                Ok(())
            }
            _ => result,
        }
    }

    fn apply_redeclaration(&mut self, name: String, qualifier: &Qualifier, ty: Type) -> Result<()> {
        let Some((entry, is_in_block)) = variable::Variable::find_by_name(&name, &self.language)
        else {
            bail!(
                self.location,
                "the name `{name}` starts with the reserved prefix `gl_`"
            )
        };
        let is_in_redeclared_block =
            is_in_block && self.built_ins.redeclared_blocks.contains(&entry.storage);
        let id = match self.resolve_built_in_variable(name.clone())? {
            Variable::Global(id) if !is_in_redeclared_block => id,
            _ => bail!(
                self.location,
                "`{name}` cannot be redeclared outside its redeclared block"
            ),
        };
        let mut global = self.b.module().globals[id].clone();
        let storage = self.get_global_storage(qualifier)?;
        let may_omit_storage =
            self.language.es || (!self.language.is_version_at_least(130, 300) && !is_in_block);
        let is_compatible =
            storage == global.storage || (storage == Storage::Private && may_omit_storage);
        ensure!(
            is_compatible,
            self.location,
            "a redeclaration cannot change the storage qualifier of `{name}`"
        );
        let original = Member {
            name: global.name.clone(),
            ty: global.ty.clone(),
            qualifiers: global.qualifiers.clone(),
        };
        self.check_built_in_type(&original, &ty, global.max_index)?;
        self.check_built_in_qualifier(&global, qualifier)?;
        if ty.length().is_some() {
            global.ty = ty;
        }
        global.redeclared = !is_in_block;
        global.qualifiers = Qualifiers {
            invariant: original.qualifiers.invariant,
            ..qualifier.to_ir()
        };
        global.qualifiers.invariant |= qualifier.flags.contains(QualifierFlags::INVARIANT);
        copy_fixed_qualifiers(&mut global.qualifiers, &original.qualifiers);
        self.apply_output_defaults(qualifier, &mut global)?;
        self.b.module_mut().globals[id] = global;
        Ok(())
    }

    /// Validates the qualifiers of a redeclared built-in variable, and records those that apply to the whole stage.
    fn check_built_in_qualifier(&self, global: &Global, qualifier: &Qualifier) -> Result<()> {
        use BuiltIn::*;
        let name = &global.name;
        let keys = qualifier.layout.keys;
        let (feature, allowed) = match global.qualifiers.built_in {
            Some(FragCoord) => (
                feature::FRAG_COORD_LAYOUT,
                LayoutKeys::ORIGIN_UPPER_LEFT | LayoutKeys::PIXEL_CENTER_INTEGER,
            ),
            Some(FragDepth) => (feature::CONSERVATIVE_DEPTH, LayoutKeys::DEPTH_CONDITION),
            Some(FrontColor | BackColor | FrontSecondaryColor | BackSecondaryColor) => {
                (feature::INTEGERS, LayoutKeys::empty())
            }
            Some(LastFragData) => {
                self.record_framebuffer_fetch(keys)?;
                (feature::FRAMEBUFFER_FETCH, LayoutKeys::NONCOHERENT)
            }
            Some(Position | PointSize) => (feature::SEPARATE_SHADERS, LayoutKeys::empty()),
            Some(
                TexCoord | ClipDistance | CullDistance | SampleMask | TessLevelOuter
                | TessLevelInner,
            ) => (Availability::ALWAYS, LayoutKeys::empty()),
            _ => bail!(self.location, "`{name}` cannot be redeclared"),
        };
        self.require_feature(feature, format_args!("redeclaring `{name}`"))?;
        self.check_interface_qualifier(qualifier, global.storage, allowed)?;
        let info = &mut self.b.module_mut().info;
        let is_compatible = match global.qualifiers.built_in {
            Some(FragCoord) => {
                let layout = FragCoordLayout {
                    origin_upper_left: keys.contains(LayoutKeys::ORIGIN_UPPER_LEFT),
                    pixel_center_integer: keys.contains(LayoutKeys::PIXEL_CENTER_INTEGER),
                };
                info.frag_coord.replace(layout) == Some(layout)
            }
            Some(FragDepth) => {
                std::mem::replace(&mut info.depth_layout, qualifier.layout.depth)
                    == qualifier.layout.depth
            }
            _ => return Ok(()),
        };
        ensure!(
            global.redeclared || !global.used,
            self.location,
            "`{name}` must be redeclared before its use"
        );
        ensure!(
            !global.redeclared || is_compatible,
            self.location,
            "`{name}` was already redeclared with different layout qualifiers"
        );
        Ok(())
    }

    /// Handles the declaration of a block whose name starts with `gl_`.
    pub(super) fn redeclare_block(&mut self, mut global: Global) -> Result<()> {
        let language = self.language;
        let storage = global.storage;
        let declared_type = global.ty.without_arrays().clone();
        let Some(block) = Block::for_interface(language.stage, storage)
            .filter(|block| declared_type.to_string() == block.name)
        else {
            bail!(
                self.location,
                "`{declared_type}` is not a built-in block of this interface"
            )
        };
        let instance = block.instance.unwrap_or_default();
        let has_expected_instance = *global.name == *instance
            && global.ty.is_array() == block.instance.is_some()
            && !global
                .ty
                .part_type(0)
                .as_array()
                .is_some_and(|array| array.element.is_block());
        ensure!(
            has_expected_instance,
            self.location,
            "the instance name of this `{declared_type}` must be `{instance}`"
        );
        let mut names = block.instance.into_iter().chain(
            block
                .iter_members(language)
                .map(|entry| entry.name)
                .filter(|_| instance.is_empty()),
        );
        let is_undeclared = names.all(|name| !self.built_ins.declared.contains_key(name));
        ensure!(
            is_undeclared,
            self.location,
            "`{declared_type}` must be redeclared before any use or redeclaration of its members"
        );
        self.built_ins.redeclared_blocks.push(storage);

        let mut members = declared_type.members().to_vec();
        for member in &mut members {
            // Stages that write `gl_Layer` or `gl_ViewportIndex` through an extension can also list them in the block.
            let extension_output = variable::Variable::find_by_name(&member.name, &language)
                .map(|(entry, _)| entry)
                .filter(|entry| {
                    matches!(entry.built_in, BuiltIn::Layer | BuiltIn::ViewportIndex)
                        && entry.storage == storage
                        && language.stage < Stage::Geometry
                });
            let Some(entry) = block
                .iter_members(language)
                .chain(extension_output)
                .find(|entry| *entry.name == *member.name)
            else {
                bail!(
                    self.location,
                    "`{declared_type}` has no member `{}`",
                    member.name
                )
            };
            let original = entry.to_declaration(&language, self.limits);
            self.check_built_in_type(&original, &member.ty, None)?;
            ensure!(
                member.qualifiers.location.is_none(),
                self.location,
                "`{}` cannot have a location",
                member.name
            );
            copy_fixed_qualifiers(&mut member.qualifiers, &original.qualifiers);
        }
        global.redeclared = true;
        global.ty = global
            .ty
            .with_innermost(Type::new_block(block.name, members.clone()));
        let id = self.b.add_global(global);
        match block.instance {
            Some(instance) => self
                .built_ins
                .declared
                .extend([(instance.to_owned(), Variable::Global(id))]),
            None => self.built_ins.declared.extend(
                (0..)
                    .zip(members)
                    .map(|(index, member)| (member.name.to_string(), Variable::Member(id, index))),
            ),
        }
        Ok(())
    }

    /// Checks the clip and cull distances against `gl_MaxCombinedClipAndCullDistances`.
    pub(super) fn check_distance_count(&self) -> Result<()> {
        let module = self.b.module();
        let limit = self.limits.combined_clip_and_cull_distances;
        for storage in [Storage::Input, Storage::Output] {
            let count = |built_in| {
                let global = &module.globals[module.find_built_in(built_in, storage)?];
                global
                    .ty
                    .length()
                    .or(global.max_index.map(|index| index + 1))
            };
            let total: u32 = [BuiltIn::ClipDistance, BuiltIn::CullDistance]
                .into_iter()
                .filter_map(count)
                .sum();
            ensure!(
                total <= limit,
                self.location,
                "{total} clip and cull distances exceed gl_MaxCombinedClipAndCullDistances ({limit})"
            );
        }
        Ok(())
    }
}

/// Copies the qualifiers that a redeclaration cannot change.
fn copy_fixed_qualifiers(new: &mut Qualifiers, original: &Qualifiers) {
    new.built_in = original.built_in;
    new.precision = original.precision;
    new.patch = original.patch;
}
