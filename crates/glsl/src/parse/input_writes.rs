//! The `allow_input_writes` option: an input or uniform that the shader assigns is replaced by a private copy.

use super::Parser;
use super::conversion::is_unsized;
use super::value::Value;
use vitriol_ir::{Builder, ExprKind, Function, Global, GlobalId, Module, Storage, Type};
use vitriol_options::ShaderOptions;

fn is_input_or_uniform(global: &Global) -> bool {
    matches!(global.storage, Storage::Input | Storage::Uniform)
}

impl Parser<'_> {
    /// Returns true if the read-only `lvalue` is part of a variable that [`copy_written_inputs`] can replace.
    pub(super) fn can_write_input(&self, lvalue: Value) -> bool {
        if !self.has_option(ShaderOptions::ALLOW_INPUT_WRITES) {
            return false;
        }
        let Some(id) = self.b.function().root_global(lvalue.expr) else {
            return false;
        };
        let module = self.b.module();
        let global = &module.globals[id];
        let ty = &global.ty;
        let is_copyable =
            !is_unsized(ty) && !ty.without_arrays().is_block() && !ty.contains_opaque();
        // The `interpolateAt*` functions require the input itself.
        let may_be_interpolant = global.storage == Storage::Input
            && self
                .symbols
                .iter_texts()
                .any(|text| text.starts_with("interpolateAt"));
        is_input_or_uniform(global) && is_copyable && !may_be_interpolant
    }
}

/// Redirects all uses of each assigned input and uniform to a copy, which is set before the other global initializers.
pub(super) fn copy_written_inputs(module: &mut Module) {
    let originals: Vec<GlobalId> = module
        .globals
        .iter_with_handles()
        .filter(|(_, global)| global.assigned && is_input_or_uniform(global))
        .map(|(id, _)| id)
        .collect();
    for original in originals {
        let global = &mut module.globals[original];
        global.assigned = false;
        let name = format!("writable@{}", global.name);
        let copy = Global::new(name.as_str(), global.ty.clone(), Storage::Private);
        let copy = module.globals.push(copy);
        for function in module.functions.iter_mut() {
            for node in function.expressions.iter_mut() {
                if matches!(node.kind, ExprKind::Global(id) if id == original) {
                    node.kind = ExprKind::Global(copy);
                }
            }
        }
        let initializer = module.functions.push(Function::new("", Type::Void));
        module.initializers.insert(0, initializer);
        let b = Builder::new(module, initializer);
        b.store(b.global(copy), b.global(original));
    }
}
