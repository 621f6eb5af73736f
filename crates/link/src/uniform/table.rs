//! The program-wide table of uniforms and buffer blocks. Matching declarations in different stages
//! share one entry.

use foldhash::HashMap;
use vitriol_ir::{Global, GlobalId, Module, Name, Stage, Storage, Type};

use crate::Stages;
use crate::access::ReferencedGlobals;
use crate::declaration::{self, TypeComparison, get_external_name};
use crate::error::Result;
use crate::stage::SUBROUTINE_INDICES_NAME;

pub struct Variable {
    pub global: Global,
    /// The variable's global in each stage that references it.
    pub stage_globals: [Option<GlobalId>; Stage::COUNT],
}

impl Variable {
    pub fn stages(&self) -> Stages {
        Stage::ALL
            .into_iter()
            .filter(|&stage| self.stage_globals[stage as usize].is_some())
            .collect()
    }

    pub fn is_active(&self) -> bool {
        !self.stages().is_empty()
    }
}

/// The key by which declarations in different stages are matched.
#[derive(PartialEq, Eq, Hash)]
enum VariableKey {
    Name(Storage, bool, Name),
    Location(u32),
    /// The storage class, binding, atomic counter offset and type name.
    Binding(Storage, u32, Option<u32>, Box<str>),
    Unshared(Stage, GlobalId),
}

fn get_variable_key(stage: Stage, id: GlobalId, global: &Global, spirv: bool) -> VariableKey {
    let qualifiers = &global.qualifiers;
    let name = get_external_name(global);
    match (qualifiers.location, qualifiers.binding) {
        _ if !spirv && !name.is_empty() => {
            VariableKey::Name(global.storage, global.ty.is_block(), name.clone())
        }
        (Some(location), _) => VariableKey::Location(location),
        (_, Some(binding)) => {
            let ty = if global.ty.is_block() {
                global.ty.with_innermost(Type::Void)
            } else {
                global.ty.clone()
            };
            VariableKey::Binding(
                global.storage,
                binding,
                qualifiers.offset,
                ty.to_string().into(),
            )
        }
        _ => VariableKey::Unshared(stage, id),
    }
}

fn iter_shareable_globals(module: &Module) -> impl Iterator<Item = (GlobalId, &Global)> {
    module.globals.iter_with_handles().filter(|(_, global)| {
        let per_stage = matches!(global.ty.without_arrays(), Type::Subroutine(_))
            || &*global.name == SUBROUTINE_INDICES_NAME;
        matches!(global.storage, Storage::Uniform | Storage::Buffer)
            && !per_stage
            && &*global.name != crate::bindless::HEAP_NAME
    })
}

/// Checks that shared declarations match across GLSL stages, and propagates explicit locations,
/// bindings, initializers and array sizes to every stage.
pub fn unify_declarations(modules: &mut [Module]) -> Result {
    let mut merged = HashMap::<VariableKey, Global>::default();
    let mut owners = HashMap::<Name, Option<(Storage, Name)>>::default();
    for module in modules.iter() {
        for (id, global) in
            iter_shareable_globals(module).filter(|(_, global)| global.state.is_empty())
        {
            // The members of a block without an instance name share the scope of default-block
            // uniforms.
            let block = global
                .ty
                .is_block()
                .then(|| (global.storage, get_external_name(global).clone()));
            let members = global
                .ty
                .members()
                .iter()
                .filter(|_| global.name.is_empty())
                .map(|member| &member.name);
            for name in members
                .chain(block.is_none().then_some(&global.name))
                .filter(|name| !name.is_empty())
            {
                let owner = owners.entry(name.clone()).or_insert_with(|| block.clone());
                ensure!(
                    *owner == block,
                    "`{name}` is declared both in a block and outside that block"
                );
            }

            let key = get_variable_key(module.stage, id, global, false);
            let Some(existing) = merged.get_mut(&key) else {
                merged.insert(key, global.clone());
                continue;
            };
            // ESSL 1.00 lets precisions differ where a stage does not use the uniform.
            let precision =
                module.info.es && (module.info.version > 100 || existing.used && global.used);
            let is_built_in = global.name.starts_with("gl_");
            declaration::merge_declaration(
                existing,
                global,
                TypeComparison {
                    struct_names: true,
                    precision: precision && !is_built_in,
                },
            )?;
        }
    }
    for module in modules {
        let keys: Vec<_> = iter_shareable_globals(module)
            .map(|(id, global)| (id, get_variable_key(module.stage, id, global, false)))
            .collect();
        for (id, key) in keys {
            if let Some(existing) = merged.get(&key) {
                module.globals[id] = Global {
                    used: module.globals[id].used,
                    ..existing.clone()
                };
            }
        }
    }
    Ok(())
}

/// Returns the uniforms and buffer blocks of all `modules`, in declaration order.
pub fn collect_variables(modules: &[Module], spirv: bool) -> Vec<Variable> {
    let mut variables = Vec::<Variable>::new();
    let mut indices = HashMap::default();
    for module in modules {
        let stage = module.stage;
        let referenced = ReferencedGlobals::new(module);
        for (id, global) in iter_shareable_globals(module) {
            let mut index = *indices
                .entry(get_variable_key(stage, id, global, spirv))
                .or_insert(variables.len());
            // Distinct SPIR-V variables can share a binding.
            let is_distinct = |existing: &Variable| {
                existing.stage_globals[stage as usize].is_some()
                    || !existing.global.ty.same_shape(&global.ty)
            };
            if variables.get(index).is_none_or(is_distinct) {
                index = variables.len();
                variables.push(Variable {
                    global: global.clone(),
                    stage_globals: [None; Stage::COUNT],
                });
            }
            variables[index].stage_globals[stage as usize] = referenced.contains(id).then_some(id);
        }
    }
    variables
}
