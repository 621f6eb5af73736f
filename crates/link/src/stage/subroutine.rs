//! Assigns subroutine indices and uniform locations, and lowers subroutine calls to switch
//! statements.

use foldhash::{HashMap, HashSet};
use vitriol_ir::limit::MAX_OPERATIONS;
use vitriol_ir::{
    Callee, Case, FunctionId, Global, GlobalId, Module, Stmt, Storage, Type, pass, walk_statements,
};

use crate::access::AccessChain;
use crate::error::{Result, check_limit};
use crate::leaf::Leaf;
use crate::uniform::RangeAllocator;
use crate::{Limits, StageReflection, Subroutine, SubroutineUniform};

/// The name of the `uint` uniform array that holds the selected function index for each location.
/// The context supplies its values.
pub const SUBROUTINE_INDICES_NAME: &str = "gl_SubroutineIndices";

/// Returns the start of a range below `limit` for each request, which is an optional explicit start
/// and a length. Explicit ranges are reserved first.
fn allocate_ranges(requests: &[(Option<u32>, u32)], limit: u32) -> Option<Vec<u32>> {
    let mut allocator = RangeAllocator::new(limit);
    for &(start, length) in requests {
        if let Some(start) = start {
            let is_free = allocator.reserve(start, length);
            if !is_free {
                return None;
            }
        }
    }
    requests
        .iter()
        .map(|&(start, length)| start.or_else(|| allocator.allocate(length)))
        .collect()
}

/// Returns the subroutine functions with their indices.
fn assign_function_indices(module: &Module, limits: &Limits) -> Result<Vec<(FunctionId, u32)>> {
    let functions = module
        .functions
        .iter_with_handles()
        .filter(|(_, function)| !function.subroutine_types.is_empty());
    let (ids, requests): (Vec<_>, Vec<_>) = functions
        .filter(|(_, function)| function.defined)
        .map(|(id, function)| (id, (function.subroutine_index, 1)))
        .unzip();
    check_limit(limits.subroutines, ids.len(), format_args!("subroutines"))?;
    let names: HashSet<_> = ids.iter().map(|&id| &module.functions[id].name).collect();
    let same_name_functions = module
        .functions
        .iter()
        .filter(|function| function.defined && names.contains(&function.name));
    ensure!(
        same_name_functions.count() == names.len(),
        "a subroutine's name is overloaded"
    );
    let Some(indices) = allocate_ranges(&requests, limits.subroutines) else {
        fail!("two subroutines have the same index")
    };
    Ok(ids.into_iter().zip(indices).collect())
}

/// Limits code growth: each subroutine call expands to a call of every function that the uniform
/// can select.
fn check_call_count(module: &Module, subroutine_count: usize) -> Result {
    let mut operand_count = 0;
    for function in module.functions.iter() {
        walk_statements(&function.body, &mut |stmt| {
            if let Stmt::Call {
                callee: Callee::Subroutine(_),
                arguments,
                ..
            } = stmt
            {
                operand_count += (1 + arguments.len()) * subroutine_count;
            }
        });
    }
    check_limit(
        MAX_OPERATIONS,
        operand_count,
        format_args!("operations for subroutine calls"),
    )
}

pub fn lower_subroutines(
    module: &mut Module,
    limits: &Limits,
    reflection: &mut StageReflection,
) -> Result {
    let functions = assign_function_indices(module, limits)?;
    let subroutine = |&(id, index): &(FunctionId, u32)| Subroutine {
        name: module.functions[id].name.to_string(),
        index,
    };
    reflection.subroutines = functions.iter().map(subroutine).collect();
    reflection
        .subroutines
        .sort_by_key(|subroutine| subroutine.index);

    let is_uniform = |(_, global): &(GlobalId, &Global)| {
        matches!(global.ty.without_arrays(), Type::Subroutine(_))
    };
    let uniforms: Vec<_> = module
        .globals
        .iter_with_handles()
        .filter(is_uniform)
        .collect();
    if uniforms.is_empty() {
        return Ok(());
    }
    let requests: Vec<_> = uniforms
        .iter()
        .map(|(_, global)| (global.qualifiers.location, global.ty.flat_length()))
        .collect();
    let Some(locations) = allocate_ranges(&requests, limits.subroutine_locations) else {
        fail!(
            "the subroutine uniforms of the {} stage overlap, or exceed {} locations",
            module.stage.name(),
            limits.subroutine_locations
        );
    };

    let mut dispatch_tables = HashMap::default();
    for ((id, global), first) in uniforms.into_iter().zip(locations) {
        let Type::Subroutine(kind) = global.ty.without_arrays() else {
            continue;
        };
        let implements = |(function, _): &(FunctionId, u32)| {
            module.functions[*function].subroutine_types.contains(kind)
        };
        let compatible: Vec<_> = functions.iter().copied().filter(implements).collect();
        ensure!(
            !compatible.is_empty(),
            "no function implements subroutine uniform `{}`",
            global.name
        );
        let mut location = first;
        for leaf in Leaf::root(&*global.name, &global.ty, &global.qualifiers).collect_leaves() {
            reflection.subroutine_uniforms.push(SubroutineUniform {
                name: leaf.resource_name(),
                array_size: leaf.array_size(),
                location,
                compatible: compatible.iter().map(|function| function.1).collect(),
            });
            location += leaf.ty.flat_length();
        }
        dispatch_tables.insert(id, (first, compatible));
    }

    check_call_count(module, functions.len())?;
    let ty = Type::array(Type::UINT, reflection.subroutine_location_count());
    let indices = module
        .globals
        .push(Global::new(SUBROUTINE_INDICES_NAME, ty, Storage::Uniform));
    pass::rewrite_statements(module, |b, stmt| {
        let Stmt::Call {
            callee: Callee::Subroutine(uniform),
            arguments,
            result,
        } = stmt
        else {
            return b.push(stmt);
        };
        let Some(access) = AccessChain::from_expr(&b.function(), uniform) else {
            return;
        };
        let (location, compatible) = &dispatch_tables[&access.global];
        let selector = b.index(
            b.global(indices),
            b.add(b.uint(*location), access.build_flat_index(b)),
        );
        let case = |(position, &(function, index)): (usize, &(FunctionId, u32))| {
            let call = Stmt::Call {
                callee: Callee::Function(function),
                arguments: arguments.clone(),
                result,
            };
            Case {
                value: (position > 0).then_some(index),
                body: vec![call, Stmt::Break],
            }
        };
        b.push(Stmt::Switch {
            selector,
            cases: compatible.iter().enumerate().map(case).collect(),
        });
    });
    Ok(())
}
