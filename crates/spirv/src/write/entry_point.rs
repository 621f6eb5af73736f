//! Writes the entry point and its execution modes.

use super::Writer;
use super::emitter::id_operands;
use crate::table::*;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, ExecutionMode as Mode, Op, Word};
use vitriol_ir::{BuiltIn, Handle, Interlock, Spacing, Stage, Storage, Winding};

impl Writer<'_> {
    /// Whether the emitted code uses the output `built_in`.
    fn uses_output(&self, built_in: BuiltIn) -> bool {
        let global = self.module.find_built_in(built_in, Storage::Output);
        global.is_some_and(|global| self.globals.borrow()[global.index()].is_some())
    }

    pub(super) fn write_entry_point(&self, main: Word) {
        let stage = self.module.stage;
        let info = &self.module.info;
        let add_mode = |mode: Option<Mode>, arguments: &[u32]| {
            let Some(mode) = mode else { return };
            let mut operands = vec![Operand::IdRef(main), mode.into()];
            operands.extend(arguments.iter().copied().map(Operand::from));
            self.emitter.module().execution_modes.push(Instruction::new(
                Op::ExecutionMode,
                None,
                None,
                operands,
            ));
        };
        let input_primitive = info
            .input_primitive
            .and_then(|primitive| lookup_forward(INPUT_PRIMITIVES, primitive));
        let output_vertices = [info.output_vertices.unwrap_or(1).max(1)];
        self.emitter.require_capability(Capability::Shader);
        match stage {
            Stage::Vertex => {}
            Stage::TessControl => {
                self.emitter.require_capability(Capability::Tessellation);
                add_mode(Some(Mode::OutputVertices), &output_vertices);
            }
            Stage::TessEvaluation => {
                self.emitter.require_capability(Capability::Tessellation);
                add_mode(input_primitive, &[]);
                add_mode(
                    lookup_forward(SPACINGS, info.spacing.unwrap_or(Spacing::Equal)),
                    &[],
                );
                add_mode(
                    lookup_forward(WINDINGS, info.winding.unwrap_or(Winding::CounterClockwise)),
                    &[],
                );
                add_mode(info.point_mode.then_some(Mode::PointMode), &[]);
            }
            Stage::Geometry => {
                self.emitter.require_capability(Capability::Geometry);
                add_mode(input_primitive, &[]);
                add_mode(
                    info.output_primitive
                        .and_then(|primitive| lookup_forward(OUTPUT_PRIMITIVES, primitive)),
                    &[],
                );
                add_mode(Some(Mode::OutputVertices), &output_vertices);
                add_mode(Some(Mode::Invocations), &[info.invocations.unwrap_or(1)]);
            }
            Stage::Fragment => {
                // Row 0 of every framebuffer is GL's bottom row, so this origin is GL's lower left.
                add_mode(Some(Mode::OriginUpperLeft), &[]);
                add_mode(
                    (info.early_fragment_tests || info.post_depth_coverage)
                        .then_some(Mode::EarlyFragmentTests),
                    &[],
                );
                if info.post_depth_coverage {
                    self.emitter
                        .require_capability(Capability::SampleMaskPostDepthCoverage);
                    add_mode(Some(Mode::PostDepthCoverage), &[]);
                }
                if let Some(Interlock {
                    per_sample,
                    ordered,
                }) = info.interlock
                {
                    let (capability, modes) = if per_sample {
                        (
                            Capability::FragmentShaderSampleInterlockEXT,
                            [
                                Mode::SampleInterlockUnorderedEXT,
                                Mode::SampleInterlockOrderedEXT,
                            ],
                        )
                    } else {
                        (
                            Capability::FragmentShaderPixelInterlockEXT,
                            [
                                Mode::PixelInterlockUnorderedEXT,
                                Mode::PixelInterlockOrderedEXT,
                            ],
                        )
                    };
                    self.emitter.require_capability(capability);
                    add_mode(Some(modes[usize::from(ordered)]), &[]);
                }
                if self.uses_output(BuiltIn::FragDepth) {
                    add_mode(Some(Mode::DepthReplacing), &[]);
                    add_mode(
                        info.depth_layout
                            .and_then(|layout| lookup_forward(DEPTH_LAYOUTS, layout)),
                        &[],
                    );
                }
                add_mode(
                    self.uses_output(BuiltIn::FragStencilRef)
                        .then_some(Mode::StencilRefReplacingEXT),
                    &[],
                );
            }
            Stage::Compute => add_mode(Some(Mode::LocalSize), &info.local_size.unwrap_or([1; 3])),
        }
        if self.module.globals.iter().any(super::variable::is_captured) {
            self.emitter
                .require_capability(Capability::TransformFeedback);
            add_mode(Some(Mode::Xfb), &[]);
        }
        let mut operands = vec![
            STAGES[stage as usize].1.into(),
            Operand::IdRef(main),
            "main".into(),
        ];
        operands.extend(id_operands(&self.interface.borrow()));
        self.emitter.module().entry_points.push(Instruction::new(
            Op::EntryPoint,
            None,
            None,
            operands,
        ));
    }
}
