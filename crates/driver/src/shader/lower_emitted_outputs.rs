//! A geometry stage's outputs are undefined after it emits a vertex, but applications rely on them
//! keeping their values, especially the layer and the viewport index.

use foldhash::HashMap;
use vitriol_ir::{ExprKind, Global, Module, Storage, pass};

/// Redirects each written output to a private copy, and stores the copies to the outputs before
/// each vertex.
pub fn lower(module: &mut Module) {
    let mut pairs = Vec::new();
    for (output, usage) in module.globals.handles().zip(pass::global_usage(module)) {
        let Global {
            storage,
            ty,
            initializer,
            ..
        } = module.globals[output].clone();
        if storage == Storage::Output && usage.written {
            pairs.push((
                output,
                module.globals.push(Global {
                    initializer,
                    ..Global::new("", ty, Storage::Private)
                }),
            ));
        }
    }
    let copies: HashMap<_, _> = pairs.iter().copied().collect();
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Global(output) => copies.get(&output).map(|&copy| b.global(copy)),
        _ => None,
    });
    pass::insert_before_each_vertex(module, |b| {
        pairs
            .iter()
            .for_each(|&(output, copy)| b.store(b.global(output), b.global(copy)))
    });
}
