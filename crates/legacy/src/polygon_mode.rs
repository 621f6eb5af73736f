//! Polygon mode emulation: a geometry stage that draws unfilled polygons as lines or points, and omits interior edges
//! and edges whose edge flag is false.
//!
//! The input primitive is triangles with adjacency. The first corner is the provoking vertex. The adjacent vertex after
//! a corner repeats that corner if the edge that starts there is drawn, and is the edge's other end otherwise.

use vitriol_ir::*;

use crate::replay::STIPPLE_NAME;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PolygonModeKey {
    pub points: bool,
    pub flat_shade: bool,
    pub two_sided_color: bool,
}

/// The uniforms of the geometry stage.
pub struct PolygonModeUniforms {
    /// Half the viewport's width and height.
    pub half_size: [f32; 2],
    /// The polygon offset. `units` and `clamp` are in normalized device coordinates.
    pub factor: f32,
    pub units: f32,
    pub clamp: f32,
    pub front_counter_clockwise: bool,
    /// Whether front faces and back faces, in that order, are drawn.
    pub faces_drawn: [bool; 2],
}

impl PolygonModeUniforms {
    /// Returns the contents of uniform buffer 0.
    pub fn to_buffer_data(&self) -> [f32; 8] {
        let [width, height] = self.half_size;
        let [front, back] = self.faces_drawn.map(f32::from);
        [
            width,
            height,
            self.factor,
            self.units,
            front,
            back,
            self.front_counter_clockwise.into(),
            self.clamp,
        ]
    }
}

const COLORS: [(BuiltIn, BuiltIn); 2] = [
    (BuiltIn::FrontColor, BuiltIn::BackColor),
    (BuiltIn::FrontSecondaryColor, BuiltIn::BackSecondaryColor),
];

/// Creates the varying that is positive for front-facing polygons. It replaces `gl_FrontFacing`, which is always true
/// for lines and points.
fn create_facing_varying(storage: Storage) -> Global {
    let qualifiers = Qualifiers {
        interpolation: Some(Interpolation::Flat),
        ..Qualifiers::default()
    };
    Global::new("gl_OutlineFacing", Type::FLOAT, storage).with_qualifiers(qualifiers)
}

/// Makes `fragment` read `gl_FrontFacing` from the facing varying of the original polygon.
pub fn forward_front_facing(fragment: &mut Module) {
    let Some(front_facing) = fragment.find_built_in(BuiltIn::FrontFacing, Storage::Input) else {
        return;
    };
    let input = fragment.globals.push(create_facing_varying(Storage::Input));
    pass::replace_global(fragment, front_facing, |b| {
        b.op(Op::Greater, &[b.global(input), b.float(0.0)])
    });
}

/// Returns the back color that corresponds to `output`, if that is a front color.
pub(crate) fn get_back_color(output: &Global) -> Option<BuiltIn> {
    let pair = COLORS
        .iter()
        .find(|pair| output.qualifiers.built_in == Some(pair.0));
    pair.map(|pair| pair.1)
}

/// Returns true if `fragment` reads `output` from the provoking vertex.
pub(crate) fn is_flat(output: &Global, fragment: Option<&Module>, flat_shade: bool) -> bool {
    let get_slot = |global: &Global| (global.qualifiers.location, global.qualifiers.component);
    let mut inputs = fragment
        .into_iter()
        .flat_map(|module| module.globals.iter());
    let reader = inputs.find(|global| {
        global.storage == Storage::Input
            && global.qualifiers.location.is_some()
            && get_slot(global) == get_slot(output)
    });
    match reader.and_then(|reader| reader.qualifiers.interpolation) {
        Some(interpolation) => interpolation == Interpolation::Flat,
        None => flat_shade && get_back_color(output).is_some(),
    }
}

/// An output of the vertex stage that the geometry stage forwards.
struct ForwardedOutput {
    input: Expr,
    /// The back color, which replaces `input` for back-facing polygons.
    back: Option<Expr>,
    output: Expr,
    flat: bool,
    /// True for the stipple parameters, which both ends of an edge read from its first corner.
    is_stipple: bool,
}

impl PolygonModeKey {
    /// Creates the geometry stage to insert between `vertex` and `fragment`, which are already linked to each other.
    pub fn to_module(&self, vertex: &Module, fragment: Option<&Module>) -> Module {
        let mut module = Module::new(Stage::Geometry);
        module.info.compatibility = true;
        module.info.input_primitive = Some(Primitive::TrianglesAdjacency);
        module.info.output_primitive = Some(if self.points {
            Primitive::Points
        } else {
            Primitive::LineStrip
        });
        module.info.output_vertices = Some(6);
        module.info.invocations = Some(1);
        self.build_main(&Builder::new_main(&mut module), vertex, fragment);
        module
    }

    fn declare_forwarded_outputs(
        &self,
        b: &Builder,
        vertex: &Module,
        fragment: Option<&Module>,
    ) -> Vec<ForwardedOutput> {
        let declare = |output: &Global, storage, ty| {
            let Qualifiers {
                built_in,
                location,
                component,
                interpolation,
                ..
            } = output.qualifiers;
            let qualifiers = Qualifiers {
                built_in,
                location,
                component,
                interpolation,
                ..Qualifiers::default()
            };
            let global = Global::new(output.name.clone(), ty, storage).with_qualifiers(qualifiers);
            b.global(b.add_global(Global {
                assigned: storage == Storage::Output,
                ..global
            }))
        };
        let input =
            |output: &Global| declare(output, Storage::Input, Type::array(output.ty.clone(), 6));
        let is_forwarded = |global: &&Global| {
            use BuiltIn::{BackColor, BackSecondaryColor, Layer, ViewportIndex};
            let is_omitted = matches!(
                global.qualifiers.built_in,
                Some(BackColor | BackSecondaryColor | Layer | ViewportIndex)
            );
            global.storage == Storage::Output && !is_omitted
        };
        let forward_output = |output: &Global| {
            let back = get_back_color(output);
            let flat = is_flat(output, fragment, self.flat_shade);
            let back = back
                .filter(|_| self.two_sided_color)
                .and_then(|back| vertex.find_built_in(back, Storage::Output));
            let back = back.map(|back| input(&vertex.globals[back]));
            let is_stipple = &*output.name == STIPPLE_NAME;
            let copy = declare(output, Storage::Output, output.ty.clone());
            ForwardedOutput {
                input: input(output),
                back,
                output: copy,
                flat,
                is_stipple,
            }
        };
        vertex
            .globals
            .iter()
            .filter(is_forwarded)
            .map(forward_output)
            .collect()
    }

    fn build_main(&self, b: &Builder, vertex: &Module, fragment: Option<&Module>) {
        let forwarded_outputs = self.declare_forwarded_outputs(b, vertex, fragment);
        let uniforms = b.global(b.add_global(Global::new(
            "outline",
            Type::array(Type::VEC4, 2),
            Storage::Uniform,
        )));
        let uniform =
            |index: u32| b.index_constant(b.index_constant(uniforms, index / 4), index % 4);
        let is_positive = |value| b.op(Op::Greater, &[value, b.float(0.0)]);
        let positions = b.built_in(
            BuiltIn::Position,
            Storage::Input,
            "gl_Position",
            Type::array(Type::VEC4, 6),
        );
        let position = b.built_in(
            BuiltIn::Position,
            Storage::Output,
            "gl_Position",
            Type::VEC4,
        );
        let corners = [0, 2, 4].map(|corner| b.new_variable(b.index_constant(positions, corner)));

        // The determinant of x, y and w has the sign of the visible part's area, even with corners behind the eye.
        let [p, q, r] = corners.map(|corner| b.swizzle(corner, &[0, 1, 3]));
        let counter_clockwise = is_positive(b.dot(p, b.op(Op::Cross, &[q, r])));
        let is_front =
            b.new_variable(b.op(Op::Equal, &[counter_clockwise, is_positive(uniform(6))]));
        let is_drawn = b.new_variable(is_positive(b.select(is_front, uniform(4), uniform(5))));

        let to_pixels = b.construct_vector(&[uniform(0), uniform(1), b.float(1.0)]);
        let [p, q, r] = corners.map(|corner| {
            b.new_variable(b.mul(
                b.div(b.truncate(corner, 3), b.index_constant(corner, 3)),
                to_pixels,
            ))
        });
        let normal = b.new_variable(b.op(Op::Abs, &[b.op(Op::Cross, &[b.sub(q, p), b.sub(r, p)])]));
        let slope = b.div(
            b.op(
                Op::Max,
                &[b.index_constant(normal, 0), b.index_constant(normal, 1)],
            ),
            b.index_constant(normal, 2),
        );
        let offset = b.new_variable(b.add(
            b.mul(
                b.select(
                    is_positive(b.index_constant(normal, 2)),
                    slope,
                    b.float(0.0),
                ),
                uniform(2),
            ),
            uniform(3),
        ));
        b.if_then(b.op(Op::NotEqual, &[uniform(7), b.float(0.0)]), || {
            let [below, above] = [Op::Min, Op::Max].map(|op| b.op(op, &[offset, uniform(7)]));
            b.store(offset, b.select(is_positive(uniform(7)), below, above));
        });

        let facing = b.global(b.add_global(create_facing_varying(Storage::Output)));
        let reads_primitive_id = fragment.is_some_and(|module| {
            module
                .find_built_in(BuiltIn::PrimitiveId, Storage::Input)
                .is_some()
        });
        let emit = |corner: u32, edge_start: u32| {
            b.store(facing, b.convert(is_front, Scalar::Float));
            if reads_primitive_id {
                let input = b.built_in(
                    BuiltIn::PrimitiveId,
                    Storage::Input,
                    "gl_PrimitiveIDIn",
                    Type::INT,
                );
                b.store(
                    b.built_in(
                        BuiltIn::PrimitiveId,
                        Storage::Output,
                        "gl_PrimitiveID",
                        Type::INT,
                    ),
                    input,
                );
            }
            for &ForwardedOutput {
                input,
                back,
                output,
                flat,
                is_stipple,
            } in &forwarded_outputs
            {
                if is_stipple {
                    let counter_component = u8::from(corner != edge_start);
                    b.store(
                        output,
                        b.swizzle(
                            b.index_constant(input, edge_start),
                            &[counter_component, 1, 2, 3],
                        ),
                    );
                    continue;
                }
                let from = |input| b.index_constant(input, if flat { 0 } else { corner });
                b.store(
                    output,
                    back.map_or(from(input), |back| {
                        b.select(is_front, from(input), from(back))
                    }),
                );
            }
            b.store(
                b.index_constant(position, 2),
                b.add(
                    b.index_constant(position, 2),
                    b.mul(offset, b.index_constant(position, 3)),
                ),
            );
            b.push(Stmt::EmitVertex { stream: 0 });
        };
        for corner in [0, 2, 4] {
            let is_boundary = b.op(
                Op::AllEqual,
                &[
                    b.index_constant(positions, corner),
                    b.index_constant(positions, corner + 1),
                ],
            );
            b.if_then(b.op(Op::And, &[is_drawn, is_boundary]), || {
                emit(corner, corner);
                if !self.points {
                    emit((corner + 2) % 6, corner);
                }
                b.push(Stmt::EndPrimitive { stream: 0 });
            });
        }
    }
}
