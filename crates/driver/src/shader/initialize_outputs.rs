//! Initializes the outputs that a GLSL shader may leave unwritten. GLSL leaves them undefined, but applications rely on zero.

use foldhash::HashSet;
use vitriol_ir::*;
use vitriol_link::FragmentOutput;

/// An output, or one element of an output array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct OutputPart {
    global: GlobalId,
    element: Option<u32>,
}

pub fn lower(module: &mut Module, fragment_outputs: &[FragmentOutput]) {
    let is_glsl = module.info.version != 0;
    if !is_glsl || module.stage == Stage::Compute {
        return;
    }
    let usage = pass::global_usage(module);
    let stored = find_unconditional_stores(module);
    let mut parts = Vec::new();
    for (id, global) in module.globals.iter_with_handles() {
        let usage = usage[id.index()];
        if !needs_initial_value(global, usage) {
            continue;
        }
        let is_stored = |element| {
            !usage.read
                && stored.contains(&OutputPart {
                    global: id,
                    element,
                })
        };
        let elements = list_elements(global, module.stage, fragment_outputs);
        let unwritten = elements
            .into_iter()
            .filter(|&element| !is_stored(None) && !is_stored(element));
        parts.extend(unwritten.map(|element| OutputPart {
            global: id,
            element,
        }));
    }
    let has_patch_output = parts
        .iter()
        .any(|part| module.globals[part.global].qualifiers.patch);
    pass::prepend_to_main(module, |b| {
        parts.iter().for_each(|&part| store_initial_value(b, part));
        if has_patch_output {
            // Without the barrier, one invocation's zero could overwrite the value that another has
            // already stored.
            b.push(Stmt::Barrier(Barrier::Control));
        }
    });
}

/// Zero is not a neutral value for the point size, the depth, the sample mask, the stencil
/// reference or a tessellation level.
fn needs_initial_value(global: &Global, usage: pass::Usage) -> bool {
    use BuiltIn::{ClipDistance, ClipVertex, CullDistance, Layer, Position, ViewportIndex};
    let qualifiers = &global.qualifiers;
    if global.storage != Storage::Output || qualifiers.framebuffer_fetch {
        return false;
    }
    match qualifiers.built_in {
        Some(Position | ClipVertex | ClipDistance | CullDistance | Layer | ViewportIndex) => {
            usage.written
        }
        _ => qualifiers.location.is_some(),
    }
}

/// `None` is the whole output or, in the tessellation control stage, the invocation's own vertex.
fn list_elements(
    global: &Global,
    stage: Stage,
    fragment_outputs: &[FragmentOutput],
) -> Vec<Option<u32>> {
    if !global.ty.is_array() || global.is_per_vertex(stage) {
        return vec![None];
    }
    // The color attachments of the `gl_FragData` elements that the shader never names keep their contents.
    let is_active = |element: &u32| {
        let location = global.qualifiers.location.map(|first| first + element);
        stage != Stage::Fragment
            || fragment_outputs
                .iter()
                .any(|output| Some(output.location) == location)
    };
    (0..global.ty.part_count())
        .filter(is_active)
        .map(Some)
        .collect()
}

/// The outputs that `main` stores in full on every path. A geometry stage has none, since it may emit a vertex first.
fn find_unconditional_stores(module: &Module) -> HashSet<OutputPart> {
    let mut stored = HashSet::default();
    let Some(main) = module.main.filter(|_| module.stage != Stage::Geometry) else {
        return stored;
    };
    let main = &module.functions[main];
    for stmt in main.body.iter().take_while(|stmt| !contains_return(stmt)) {
        let Stmt::Store { place, .. } = *stmt else {
            continue;
        };
        let Some(global) = main.root_global(place) else {
            continue;
        };
        match *main.kind_of(place) {
            ExprKind::Global(_) => stored.extend([OutputPart {
                global,
                element: None,
            }]),
            ExprKind::Index(base, index) if matches!(main.kind_of(base), ExprKind::Global(_)) => {
                // GLSL allows only `gl_InvocationID` as the vertex index of a store.
                let is_own_vertex = module.globals[global].is_per_vertex(module.stage);
                let element = main.constant_index(index);
                if is_own_vertex || element.is_some() {
                    stored.insert(OutputPart { global, element });
                }
            }
            _ => {}
        }
    }
    stored
}

fn contains_return(stmt: &Stmt) -> bool {
    let mut has_return = false;
    walk_statements(std::slice::from_ref(stmt), &mut |inner| {
        has_return |= matches!(inner, Stmt::Return(_))
    });
    has_return
}

fn store_initial_value(b: &Builder, part: OutputPart) {
    use BuiltIn::{BackColor, BackSecondaryColor, FrontColor, FrontSecondaryColor, TexCoord};
    let global = b.module().globals[part.global].clone();
    let mut target = b.global(part.global);
    if let Some(element) = part.element {
        target = b.index_constant(target, element);
    } else if global.is_per_vertex(b.module().stage) {
        target = b.index(
            target,
            b.built_in(
                BuiltIn::InvocationId,
                Storage::Input,
                "gl_InvocationID",
                Type::INT,
            ),
        );
    }
    // The linker gives these the same value if the stage does not name them at all.
    let has_unit_w = matches!(
        global.qualifiers.built_in,
        Some(FrontColor | BackColor | FrontSecondaryColor | BackSecondaryColor | TexCoord)
    );
    let ty = b.type_of(target);
    let value = if has_unit_w && ty == Type::VEC4 {
        b.float_vector(&[0.0, 0.0, 0.0, 1.0])
    } else {
        b.zero(ty)
    };
    b.store(target, value);
}
