//! Generates a tessellation control stage for a program without one. GL allows omitting the stage,
//! and Vulkan does not.

use vitriol_ir::*;

use super::PushConstant;

/// Returns a stage that passes each vertex of the patch to `evaluation`, and writes the default
/// tessellation levels.
pub fn create_control_stage(evaluation: &Module, vertices: u32) -> Module {
    let mut module = Module::new(Stage::TessControl);
    module.info.output_vertices = Some(vertices);
    let b = Builder::new_main(&mut module);

    let vertex = b.built_in(
        BuiltIn::InvocationId,
        Storage::Input,
        "gl_InvocationID",
        Type::INT,
    );
    for input in evaluation
        .globals
        .iter()
        .filter(|global| global.is_per_vertex(Stage::TessEvaluation))
    {
        let source = b.add_global(input.clone());
        let ty = Type::array(input.ty.part_type(0), vertices);
        let copy = b.add_global(Global {
            ty,
            storage: Storage::Output,
            ..input.clone()
        });
        b.store(
            b.index(b.global(copy), vertex),
            b.index(b.global(source), vertex),
        );
    }
    let levels = [
        (
            BuiltIn::TessLevelOuter,
            "gl_TessLevelOuter",
            PushConstant::OuterLevel0,
            4,
        ),
        (
            BuiltIn::TessLevelInner,
            "gl_TessLevelInner",
            PushConstant::InnerLevel0,
            2,
        ),
    ];
    for (built_in, name, first, count) in levels {
        let qualifiers = Qualifiers {
            built_in: Some(built_in),
            patch: true,
            ..Qualifiers::default()
        };
        let lvalue = b.global(
            b.add_global(
                Global::new(name, Type::array(Type::FLOAT, count), Storage::Output)
                    .with_qualifiers(qualifiers),
            ),
        );
        (0..count)
            .for_each(|level| b.store(b.index_constant(lvalue, level), first.read_nth(&b, level)));
    }
    module
}
