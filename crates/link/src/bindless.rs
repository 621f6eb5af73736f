//! Lowers the sampler and image values of `ARB_bindless_texture`.
//!
//! A handle becomes a `uvec2` whose first word indexes one of the driver's descriptor heaps.
//! Uniforms that can only hold a unit, and are used only as direct operands of lookups, remain
//! ordinary resources.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use vitriol_ir::*;

use crate::error::Result;

/// The number of descriptors in each heap.
pub const HEAP_SIZE: u32 = 1 << 15;

/// The name of the globals that access a heap. There is one global per sampler or image type.
pub const HEAP_NAME: &str = "gl_HandleHeap";

const HANDLE_TYPE: Type = Type::Vector(Scalar::Uint, 2);

pub fn lower_handles(modules: &mut [Module]) -> Result {
    let declared: Bindless = modules.iter().map(|module| module.info.bindless).collect();
    for pair in [
        Bindless::BINDLESS_SAMPLER | Bindless::BOUND_SAMPLER,
        Bindless::BINDLESS_IMAGE | Bindless::BOUND_IMAGE,
    ] {
        ensure!(
            !declared.contains(pair),
            "the shaders declare both a bindless and a bound default layout for uniforms"
        );
    }
    if !declared.is_empty() {
        let uniforms = modules.iter().flat_map(find_handle_uniforms).collect();
        modules
            .iter_mut()
            .for_each(|module| lower_module(module, &uniforms));
    }
    Ok(())
}

fn has_handles(ty: &Type) -> bool {
    ty.contains(&|part| part.as_image().is_some())
}

/// Returns the sampler or image operand of a texture or image operation.
fn get_lookup_operand(kind: &ExprKind) -> Option<Expr> {
    match kind {
        ExprKind::Texture(texture) => Some(texture.sampler),
        ExprKind::Texel { image, .. } => Some(*image),
        _ => None,
    }
}

/// Returns the names of the uniforms that may hold a handle, or whose samplers or images are used
/// as values.
fn find_handle_uniforms(module: &Module) -> Vec<Name> {
    let mut globals: Vec<_> = module
        .globals
        .handles()
        .filter(|&id| module.globals[id].qualifiers.bindless)
        .collect();
    for function in module.functions.iter() {
        let mut values = Vec::new();
        walk_statements(&function.body, &mut |stmt| {
            values.extend(stmt.expressions())
        });
        for kind in function
            .reachable_expressions()
            .into_iter()
            .map(|expr| function.kind_of(expr))
        {
            values.extend(
                kind.operands()
                    .into_iter()
                    .filter(|&operand| Some(operand) != get_lookup_operand(kind).or(kind.base())),
            );
        }
        globals.extend(
            values
                .into_iter()
                .filter(|&value| has_handles(function.type_of(value)))
                .filter_map(|value| function.root_global(value)),
        );
    }
    globals
        .into_iter()
        .map(|id| module.globals[id].name.clone())
        .collect()
}

/// Returns `ty` with each sampler and image replaced by `uvec2`. The original type is stored in
/// `qualifiers.handle` for queries.
fn lower_type(ty: &Type, qualifiers: &mut Qualifiers) -> Type {
    match ty.without_arrays() {
        Type::Sampler(image) | Type::Image(image) => {
            qualifiers.handle = Some(HandleType {
                image: *image,
                is_image: matches!(ty.without_arrays(), Type::Image(_)),
            });
            ty.with_innermost(HANDLE_TYPE)
        }
        Type::Struct(structure) if has_handles(ty) => {
            let mut structure = StructType::clone(structure);
            structure
                .members
                .iter_mut()
                .for_each(|member| member.ty = lower_type(&member.ty, &mut member.qualifiers));
            ty.with_innermost(Type::Struct(Arc::new(structure)))
        }
        _ => ty.clone(),
    }
}

fn lower_module(module: &mut Module, uniforms: &HashSet<Name>) {
    let is_bound_uniform = |global: &Global| {
        global.storage == Storage::Uniform
            && !global.ty.is_block()
            && !uniforms.contains(&global.name)
    };
    let is_bound: Vec<bool> = module.globals.iter().map(is_bound_uniform).collect();
    let is_bound_resource = |function: &Function, expr| {
        function
            .root_global(expr)
            .is_some_and(|id| is_bound.get(id.index()) != Some(&false))
    };
    let mut heaps = HashMap::default();
    for id in module.functions.handles() {
        let b = Builder::new(module, id);
        let expressions: Vec<Expr> = b.function().expressions.handles().collect();
        let mut atomic_targets = HashSet::default();
        walk_statements(&b.function().body, &mut |stmt| {
            atomic_targets.extend(if let Stmt::Atomic { place, .. } = stmt {
                Some(*place)
            } else {
                None
            })
        });
        let types: Vec<Type> = b
            .function()
            .expressions
            .iter()
            .map(|node| node.ty.clone())
            .collect();
        for &expr in &expressions {
            if has_handles(&types[expr.index()]) && !is_bound_resource(&b.function(), expr) {
                b.function_mut().expressions[expr].ty =
                    lower_type(&types[expr.index()], &mut Qualifiers::default());
            }
        }
        for expr in expressions {
            let mut kind = b.kind_of(expr);
            let Some(handle) =
                get_lookup_operand(&kind).filter(|&operand| b.type_of(operand) == HANDLE_TYPE)
            else {
                continue;
            };
            // Atomic operations use a separate heap global, which later gets a format qualifier.
            let key = (
                types[handle.index()].clone(),
                atomic_targets.contains(&expr),
            );
            let heap = *heaps
                .entry(key)
                .or_insert_with_key(|(ty, _)| b.add_global(create_heap_global(ty)));
            let element = b.index(b.global(heap), b.index_constant(handle, 0));
            kind.for_each_operand_mut(|operand| {
                *operand = if *operand == handle {
                    element
                } else {
                    *operand
                }
            });
            b.function_mut().expressions[expr].kind = kind;
        }
        let mut function = b.function_mut();
        function.result = lower_type(&function.result, &mut Qualifiers::default());
        function
            .locals
            .iter_mut()
            .for_each(|local| local.ty = lower_type(&local.ty, &mut Qualifiers::default()));
    }
    for (global, _) in module
        .globals
        .iter_mut()
        .zip(is_bound)
        .filter(|(_, is_bound)| !is_bound)
    {
        global.ty = lower_type(&global.ty, &mut global.qualifiers);
    }
    // Conversions between a handle and `uvec2` are now no-ops.
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Bitcast(operand) if b.type_of(operand) == b.type_of(expr) => Some(operand),
        _ => None,
    });
}

/// Creates the global for a heap of `element`. A handle carries no memory qualifiers, so the heap
/// is declared coherent.
fn create_heap_global(element: &Type) -> Global {
    let qualifiers = Qualifiers {
        memory: Memory::COHERENT,
        ..Qualifiers::default()
    };
    Global::new(
        HEAP_NAME,
        Type::array(element.clone(), HEAP_SIZE),
        Storage::Uniform,
    )
    .with_qualifiers(qualifiers)
}
