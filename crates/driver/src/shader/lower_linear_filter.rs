//! Linear filters for a format that the device cannot filter. The Vulkan sampler reads the nearest texel and applies the
//! wrap modes, and the shader interpolates between such lookups.

use vitriol_ir::*;

use super::filter_lookup::{FilterLookup, Levels};

impl FilterLookup<'_, '_> {
    /// Returns the result of the lookup, with clamping to the edge in place of a border.
    pub fn filter_texels(&self) -> Expr {
        let b = self.b;
        let selection = self.select_filter();
        let sample_level = |level| self.sample_level(level, selection.is_linear);
        match selection.levels {
            Levels::One(level) => sample_level(level),
            Levels::Between(level) => {
                let [fine, coarse] =
                    [Op::Floor, Op::Ceil].map(|op| sample_level(Some(b.op(op, &[level]))));
                b.op(Op::Mix, &[fine, coarse, b.op(Op::Fract, &[level])])
            }
        }
    }

    /// Returns the filtered result within `level`. `None` is the base level.
    pub fn sample_level(&self, level: Option<Expr>, is_linear: Expr) -> Expr {
        let b = self.b;
        let texture = self.select_level(level);
        if !self.key.is_format_unfiltered {
            return b.texture(texture);
        }
        let size = self.get_level_size(level);
        let position = self.scale_to_texels(self.coordinate, size);
        let half = b.float(0.5);
        // The nearest filter is a linear one at the center of a texel.
        let first_texel = b.select(
            is_linear,
            b.sub(position, half),
            b.op(Op::Floor, &[position]),
        );
        let weights = b.op(Op::Fract, &[first_texel]);
        let first_center = b.add(b.op(Op::Floor, &[first_texel]), half);

        let axis_count = self.image.dimension.coordinate_count();
        let read_corner = |corner: u32| {
            let steps = Vec::from_iter((0..axis_count).map(|axis| (corner >> axis & 1) as f32));
            let mut coordinate = b.add(first_center, b.float_vector(&steps));
            if self.image.dimension != Dimension::Rect {
                coordinate = b.div(coordinate, size);
            }
            if let Some(original) = texture.coordinate.filter(|_| self.image.arrayed) {
                let layer = b.index_constant(original, axis_count.into());
                coordinate = b.construct_vector(&[coordinate, layer]);
            }
            b.texture(Texture {
                coordinate: Some(coordinate),
                ..texture.clone()
            })
        };
        let mut texels = Vec::from_iter((0..1 << axis_count).map(read_corner));
        for axis in 0..axis_count {
            let weight = b.index_constant(weights, axis.into());
            texels = Vec::from_iter(
                texels
                    .chunks(2)
                    .map(|pair| b.op(Op::Mix, &[pair[0], pair[1], weight])),
            );
        }
        texels[0]
    }
}
