//! Non-seamless cube maps on a device that always filters across faces. The cube map is bound as a
//! 2D array, and the shader selects the face, so each face is filtered with its own wrap modes.

use foldhash::HashMap;
use vitriol_ir::*;

use super::VariantKey;

pub fn lower(module: &mut Module, key: &VariantKey) {
    let mut original_types = HashMap::default();
    for id in module.globals.handles() {
        let global = &mut module.globals[id];
        let (&Type::Sampler(image), Some(first_slot)) = (global.ty.without_arrays(), global.slot)
        else {
            continue;
        };
        let length = global.ty.flat_length();
        let is_bound_as_array = (first_slot..first_slot + length)
            .filter_map(|slot| key.find_sampler_key(slot))
            .any(|sampler_key| sampler_key.is_cube_as_array);
        if image.dimension != Dimension::Cube || !is_bound_as_array {
            continue;
        }
        let sampler = Type::Sampler(ImageType {
            dimension: Dimension::D2,
            arrayed: true,
            ..image
        });
        global.ty = if global.ty.is_array() {
            Type::array(sampler, length)
        } else {
            sampler
        };
        original_types.insert(id, image);
    }
    if original_types.is_empty() {
        return;
    }
    pass::rewrite_expressions(module, |b, expr| {
        let ExprKind::Texture(texture) = b.kind_of(expr) else {
            return None;
        };
        let global = b.function().root_global(texture.sampler)?;
        let is_cube_array = original_types.get(&global)?.arrayed;
        match texture.op {
            TextureOp::Size => Some(get_cube_size(b, b.texture(*texture), is_cube_array)),
            TextureOp::QueryLod => query_lod(b, *texture),
            _ => sample_face(b, *texture, is_cube_array),
        }
    });
}

/// Converts the size of the 2D array to the result of `textureSize` for the cube map.
fn get_cube_size(b: &Builder, array_size: Expr, is_cube_array: bool) -> Expr {
    let face_size = b.truncate(array_size, 2);
    if !is_cube_array {
        return face_size;
    }
    b.construct_vector(&[face_size, b.div(b.index_constant(array_size, 2), b.int(6))])
}

/// The face that a direction selects.
struct Face<'a, 'm> {
    b: &'a Builder<'m>,
    is_z_major: Expr,
    /// Applies only if `is_z_major` is false.
    is_y_major: Expr,
    is_negative: Expr,
}

impl<'a, 'm> Face<'a, 'm> {
    fn new(b: &'a Builder<'m>, direction: Expr) -> Self {
        let components = [0, 1, 2].map(|axis| b.index_constant(direction, axis));
        let [x, y, z] = components.map(|component| b.op(Op::Abs, &[component]));
        let mut face = Self {
            b,
            is_z_major: b.op(Op::GreaterEqual, &[z, b.op(Op::Max, &[x, y])]),
            is_y_major: b.op(Op::GreaterEqual, &[y, x]),
            is_negative: b.bool(false),
        };
        face.is_negative = b.op(Op::Less, &[face.select_by_axis(components), b.float(0.0)]);
        face
    }

    fn select_by_axis(&self, [x, y, z]: [Expr; 3]) -> Expr {
        self.b
            .select(self.is_z_major, z, self.b.select(self.is_y_major, y, x))
    }

    /// Returns the face's index among the layers of one cube map, as a `float`.
    fn get_index(&self) -> Expr {
        let b = self.b;
        let positive_index = self.select_by_axis([0.0, 2.0, 4.0].map(|index| b.float(index)));
        b.add(positive_index, b.convert(self.is_negative, Scalar::Float))
    }

    /// Returns the `sc`, `tc` and `|ma|` of GL's cube map table. The mapping is linear, so it also
    /// applies to derivatives.
    fn transform_vector(&self, vector: Expr) -> Expr {
        let b = self.b;
        let sign = b.select(self.is_negative, b.float(-1.0), b.float(1.0));
        let [x, y, z] = [0, 1, 2].map(|axis| b.index_constant(vector, axis));
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|component| b.mul(component, sign));
        let negate = |value| b.op(Op::Negate, &[value]);
        self.select_by_axis([
            b.construct_vector(&[negate(signed_z), negate(y), signed_x]),
            b.construct_vector(&[x, signed_z, signed_y]),
            b.construct_vector(&[signed_x, negate(y), signed_z]),
        ])
    }
}

/// Neighboring fragments may select different faces, so the level of detail comes from the
/// derivatives of the direction, and not from those of the face coordinates.
fn sample_face(b: &Builder, mut texture: Texture, is_cube_array: bool) -> Option<Expr> {
    let coordinate = texture.coordinate?;
    let direction = b.truncate(coordinate, 3);
    let face = Face::new(b, direction);
    let on_face = face.transform_vector(direction);
    let major = b.index_constant(on_face, 2);
    let centered = b.div(b.truncate(on_face, 2), major);

    let mut layer = face.get_index();
    if is_cube_array {
        let size = b.texture(Texture::new(TextureOp::Size, texture.sampler, None));
        let cube_count = b.index_constant(get_cube_size(b, size, true), 2);
        let last_cube = b.convert(b.sub(cube_count, b.int(1)), Scalar::Float);
        let rounded = b.op(Op::RoundEven, &[b.index_constant(coordinate, 3)]);
        let cube = b.op(Op::Clamp, &[rounded, b.float(0.0), last_cube]);
        layer = b.add(layer, b.mul(cube, b.float(6.0)));
    }
    let half = b.float(0.5);
    texture.coordinate = Some(b.construct_vector(&[b.add(b.mul(centered, half), half), layer]));

    let mut scale = b.div(half, major);
    if let Some(bias) = texture.bias.take() {
        scale = b.mul(scale, b.op(Op::Exp2, &[bias]));
    }
    let project_gradient = |gradient| {
        let gradient = face.transform_vector(gradient);
        let major_change = b.mul(centered, b.index_constant(gradient, 2));
        b.mul(b.sub(b.truncate(gradient, 2), major_change), scale)
    };
    texture.gradients = super::lower_sampler_state::get_gradients(b, &texture, direction)
        .map(|gradients| gradients.map(project_gradient));
    Some(b.texture(texture))
}

/// The query takes implicit derivatives, so all fragments project onto each of the three axes.
fn query_lod(b: &Builder, texture: Texture) -> Option<Expr> {
    let direction = texture.coordinate?;
    let query_axis = |[s, t, major]: [u8; 3]| {
        let divisor = b.mul(b.swizzle(direction, &[major]), b.float(2.0));
        let coordinate = b.div(b.swizzle(direction, &[s, t]), divisor);
        b.texture(Texture::new(texture.op, texture.sampler, Some(coordinate)))
    };
    let results = [[2, 1, 0], [0, 2, 1], [0, 1, 2]].map(query_axis);
    Some(Face::new(b, direction).select_by_axis(results))
}
