//! Merges the compilation units of a stage: their layout qualifiers, globals and functions.

use foldhash::{HashMap, HashSet};
use vitriol_ir::{
    BuiltIn, ExprKind, Function, FunctionId, GlobalId, Handle, Module, Name, StageInfo, Stmt,
    Storage, walk_statements,
};

use super::forwarding::forward_prototypes;
use super::{get_redeclared_per_vertex_members, uses_per_vertex};
use crate::declaration::{self, TypeComparison, get_external_name, merge_optional};
use crate::error::Result;

pub fn merge_units(units: &[&Module]) -> Result<Module> {
    let module = if let [only] = units {
        (*only).clone()
    } else {
        check_redeclarations(units)?;
        let mut merger = Merger {
            module: Module::new(units[0].stage),
            globals: HashMap::default(),
            functions: HashMap::default(),
            runtime_initialized: HashSet::default(),
        };
        units.iter().try_for_each(|unit| merger.add_unit(unit))?;
        for overloads in merger.functions.values() {
            forward_prototypes(&mut merger.module, overloads);
        }
        merger.module
    };
    let has_main = module
        .main
        .is_some_and(|main| module.functions[main].defined);
    ensure!(has_main, "the {} stage has no `main`", module.stage.name());
    Ok(module)
}

/// A built-in that one unit redeclares must be redeclared identically by every unit that uses it.
fn check_redeclarations(units: &[&Module]) -> Result {
    let find_built_in = |unit: &Module, built_in, storage| {
        unit.find_built_in(built_in, storage)
            .map(|id| unit.globals[id].clone())
    };
    let frag_coord = units.iter().find_map(|unit| unit.info.frag_coord);
    let depth_layout = units.iter().find_map(|unit| unit.info.depth_layout);
    for unit in units {
        if find_built_in(unit, BuiltIn::FragCoord, Storage::Input).is_some_and(|global| global.used)
        {
            ensure!(
                unit.info.frag_coord == frag_coord,
                "`gl_FragCoord` is not redeclared identically in every shader"
            );
        }
        if find_built_in(unit, BuiltIn::FragDepth, Storage::Output)
            .is_some_and(|global| global.assigned)
        {
            ensure!(
                unit.info.depth_layout == depth_layout,
                "`gl_FragDepth` is not redeclared identically in every shader"
            );
        }
    }
    for storage in [Storage::Input, Storage::Output] {
        let Some(members) = units
            .iter()
            .find_map(|unit| get_redeclared_per_vertex_members(unit, storage))
        else {
            continue;
        };
        for unit in units {
            let is_consistent = !uses_per_vertex(unit, storage)
                || get_redeclared_per_vertex_members(unit, storage).as_ref() == Some(&members);
            ensure!(
                is_consistent,
                "`gl_PerVertex` is not redeclared identically in every {} shader",
                unit.stage.name()
            );
        }
    }
    Ok(())
}

fn merge_stage_info(merged: &mut StageInfo, other: &StageInfo) -> Result {
    let strides_match = merged
        .xfb_strides
        .iter_mut()
        .zip(&other.xfb_strides)
        .all(|(merged, other)| merge_optional(merged, other));
    let layouts = [
        (
            merge_optional(&mut merged.input_primitive, &other.input_primitive),
            "input primitives",
        ),
        (
            merge_optional(&mut merged.output_primitive, &other.output_primitive),
            "output primitives",
        ),
        (
            merge_optional(&mut merged.output_vertices, &other.output_vertices),
            "output vertex counts",
        ),
        (
            merge_optional(&mut merged.invocations, &other.invocations),
            "invocation counts",
        ),
        (
            merge_optional(&mut merged.spacing, &other.spacing),
            "vertex spacings",
        ),
        (
            merge_optional(&mut merged.winding, &other.winding),
            "vertex orders",
        ),
        (
            merge_optional(&mut merged.local_size, &other.local_size),
            "local sizes",
        ),
        (
            merge_optional(&mut merged.frag_coord, &other.frag_coord),
            "layouts of `gl_FragCoord`",
        ),
        (
            merge_optional(&mut merged.depth_layout, &other.depth_layout),
            "layouts of `gl_FragDepth`",
        ),
        (
            merge_optional(&mut merged.interlock, &other.interlock),
            "interlocks",
        ),
        (
            merge_optional(&mut merged.view_count, &other.view_count),
            "numbers of views",
        ),
        (strides_match, "xfb_strides"),
    ];
    if let Some((_, qualifier_name)) = layouts.iter().find(|layout| !layout.0) {
        fail!("the shaders of one stage declare different {qualifier_name}");
    }
    merged.version = merged.version.max(other.version);
    merged.conversions = merged.conversions.max(other.conversions);
    merged.es |= other.es;
    merged.compatibility |= other.compatibility;
    merged.point_mode |= other.point_mode;
    merged.early_fragment_tests |= other.early_fragment_tests;
    merged.post_depth_coverage |= other.post_depth_coverage;
    merged.coherent_framebuffer_fetch |= other.coherent_framebuffer_fetch;
    merged.advanced_blend |= other.advanced_blend;
    merged.variable_local_size |= other.variable_local_size;
    ensure!(
        !merged.variable_local_size || merged.local_size.is_none(),
        "the local size is both fixed and variable"
    );
    merged.bindless |= other.bindless;
    Ok(())
}

struct Merger {
    module: Module,
    /// Keyed by storage class, whether the global is a block, and external name.
    globals: HashMap<(Storage, bool, Name), GlobalId>,
    /// The overloads of each name.
    functions: HashMap<Name, Vec<FunctionId>>,
    /// Globals whose initializers are not constant.
    runtime_initialized: HashSet<GlobalId>,
}

impl Merger {
    fn add_unit(&mut self, unit: &Module) -> Result {
        merge_stage_info(&mut self.module.info, &unit.info)?;
        let globals = unit
            .globals
            .iter()
            .map(|global| self.add_global(global))
            .collect::<Result<Vec<_>>>()?;
        let declare =
            |(id, function)| self.declare_function(function, !unit.initializers.contains(&id));
        let functions = unit
            .functions
            .iter_with_handles()
            .map(declare)
            .collect::<Result<Vec<_>>>()?;

        for (function, &id) in unit
            .functions
            .iter()
            .zip(&functions)
            .filter(|(function, _)| function.defined)
        {
            ensure!(
                !self.module.functions[id].defined,
                "function `{}` is defined more than once",
                function.name
            );
            self.module.functions[id] = remap_function(function, &globals, &functions);
        }
        self.module.main = self
            .module
            .main
            .or(unit.main.map(|main| functions[main.index()]));
        self.module
            .subroutine_types
            .extend(unit.subroutine_types.iter().cloned());

        let mut runtime_initialized = HashSet::default();
        for initializer in unit.initializers.iter().map(|id| functions[id.index()]) {
            self.module.initializers.push(initializer);
            let function = &self.module.functions[initializer];
            walk_statements(&function.body, &mut |stmt| {
                if let Stmt::Store { place, .. } = stmt {
                    runtime_initialized.extend(function.root_global(*place));
                }
            });
        }
        if let Some(&global) = runtime_initialized
            .intersection(&self.runtime_initialized)
            .next()
        {
            fail!(
                "`{}` has more than one initializer that is not constant",
                self.module.globals[global].name
            );
        }
        self.runtime_initialized.extend(runtime_initialized);
        Ok(())
    }

    fn add_global(&mut self, global: &vitriol_ir::Global) -> Result<GlobalId> {
        let key = (
            global.storage,
            global.ty.is_block(),
            get_external_name(global).clone(),
        );
        if let Some(&id) = self.globals.get(&key).filter(|_| !key.2.is_empty()) {
            declaration::merge_declaration(
                &mut self.module.globals[id],
                global,
                TypeComparison::WITH_STRUCT_NAMES,
            )?;
            return Ok(id);
        }
        let id = self.module.globals.push(global.clone());
        self.globals.insert(key, id);
        Ok(id)
    }

    /// Returns the function with the signature of `function` in the merged module, adding a
    /// prototype if there is none.
    fn declare_function(&mut self, function: &Function, is_visible: bool) -> Result<FunctionId> {
        let prototype = || Function {
            defined: false,
            body: Vec::new(),
            ..function.clone()
        };
        // Functions that the front end generates are private to their unit.
        if !is_visible || function.name.is_empty() || function.name.starts_with("gl_") {
            return Ok(self.module.functions.push(prototype()));
        }
        let overloads = self.functions.entry(function.name.clone()).or_default();
        let same_parameters = |merged: &Function| {
            merged.parameters.len() == function.parameters.len()
                && merged
                    .parameter_types()
                    .zip(function.parameter_types())
                    .all(|(a, b)| TypeComparison::WITH_STRUCT_NAMES.types_match(a, b))
        };
        if let Some(&id) = overloads
            .iter()
            .find(|&&id| same_parameters(&self.module.functions[id]))
        {
            let merged = &self.module.functions[id];
            let signatures_match = TypeComparison::WITH_STRUCT_NAMES
                .types_match(&merged.result, &function.result)
                && merged
                    .parameters
                    .iter()
                    .zip(&function.parameters)
                    .all(|(a, b)| a.direction == b.direction);
            ensure!(
                signatures_match,
                "the declarations of function `{}` differ in return type or parameter qualifiers",
                function.name
            );
            return Ok(id);
        }
        let id = self.module.functions.push(prototype());
        overloads.push(id);
        Ok(id)
    }
}

/// Clones `function`, and maps its global and callee handles to those of the merged module.
fn remap_function(function: &Function, globals: &[GlobalId], functions: &[FunctionId]) -> Function {
    let mut function = function.clone();
    for node in function.expressions.iter_mut() {
        if let ExprKind::Global(global) = &mut node.kind {
            *global = globals[global.index()];
        }
    }
    function.for_each_callee_mut(|callee| *callee = functions[callee.index()]);
    function
}
