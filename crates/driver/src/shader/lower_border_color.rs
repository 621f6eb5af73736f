//! Border colors that the device lacks. The Vulkan sampler clamps to the edge, and the shader blends
//! in the border color by the weight that the filter gives to texels outside the image.
//!
//! Within one level this is exact, because a linear filter is separable: the texels that clamping
//! repeats are those that remain inside, in the same proportions.

use vitriol_ir::*;
use vitriol_pipe::{CompareFunction, Reduction};

use super::filter_lookup::{FilterLookup, FilterSelection, Levels};

impl FilterLookup<'_, '_> {
    /// Returns the result with the border color. `edge_result` is that of the Vulkan sampler.
    pub fn apply_border(&self, edge_result: Expr) -> Expr {
        let b = self.b;
        let border = self.get_border_result(&b.type_of(edge_result));
        if let TextureOp::Gather(component) = self.texture.op {
            return self.gather_texels(edge_result, b.index_constant(border, component.into()));
        }
        let selection = self.select_filter();
        let get_weight = |level| self.compute_image_weight(level, selection.is_linear);
        let weights = match selection.levels {
            Levels::One(level) => [get_weight(level); 2],
            Levels::Between(level) => {
                [Op::Floor, Op::Ceil].map(|op| get_weight(Some(b.op(op, &[level]))))
            }
        };
        self.combine_results(edge_result, border, weights, selection)
    }

    /// `weights` are those of the image in the finer and the coarser level of `selection`.
    fn combine_results(
        &self,
        edge_result: Expr,
        border: Expr,
        weights: [Expr; 2],
        selection: FilterSelection,
    ) -> Expr {
        let b = self.b;
        let [fine_weight, coarse_weight] = weights;
        let blended = match self.key.reduction {
            Reduction::Min => b.op(Op::Min, &[edge_result, border]),
            Reduction::Max => b.op(Op::Max, &[edge_result, border]),
            Reduction::Average if self.image.scalar != Scalar::Float => edge_result,
            Reduction::Average => {
                let blended = b.op(Op::Mix, &[border, edge_result, fine_weight]);
                // The coarser level's part of `edge_result` has its own weight.
                if let Levels::Between(level) = selection.levels {
                    let coarse =
                        self.sample_level(Some(b.op(Op::Ceil, &[level])), selection.is_linear);
                    let fraction = b.op(Op::Fract, &[level]);
                    let weight = b.mul(fraction, b.sub(coarse_weight, fine_weight));
                    b.add(blended, b.mul(b.sub(coarse, border), weight))
                } else {
                    blended
                }
            }
        };
        let is_inside = b.op(Op::Equal, &[b.op(Op::Min, &weights), b.float(1.0)]);
        let reads_image = self.is_positive(b.op(Op::Max, &weights));
        b.select(
            is_inside,
            edge_result,
            b.select(reads_image, blended, border),
        )
    }

    /// Returns the result of a lookup that reads only border texels, as a value of type `ty`.
    fn get_border_result(&self, ty: &Type) -> Expr {
        let b = self.b;
        let channels = self.key.color.0.map(|bits| match self.image.scalar {
            Scalar::Int => b.int(bits.cast_signed()),
            Scalar::Uint => b.uint(bits),
            _ => b.float(f32::from_bits(bits)),
        });
        let Some(mut reference) = self.texture.reference else {
            return b.construct_vector(&channels);
        };
        if self.key.clamps_reference {
            reference = b.saturate(reference);
        }
        let compare = |op| b.op(op, &[reference, channels[0]]);
        let passes = match self.key.compare.unwrap_or_default() {
            CompareFunction::Never => b.bool(false),
            CompareFunction::Less => compare(Op::Less),
            CompareFunction::Equal => compare(Op::Equal),
            CompareFunction::LessOrEqual => compare(Op::LessEqual),
            CompareFunction::Greater => compare(Op::Greater),
            CompareFunction::NotEqual => compare(Op::NotEqual),
            CompareFunction::GreaterOrEqual => compare(Op::GreaterEqual),
            CompareFunction::Always => b.bool(true),
        };
        let result = b.convert(passes, Scalar::Float);
        b.construct_vector(&[result, result, result, b.float(1.0)][..ty.row_count().into()])
    }

    fn get_texel_position(&self, size: Expr, offset: Option<Expr>) -> Expr {
        let b = self.b;
        let position = self.scale_to_texels(self.coordinate, size);
        offset.map_or(position, |offset| {
            b.add(position, b.convert(offset, Scalar::Float))
        })
    }

    /// Returns the weight of the texels of `level` that lie inside the image.
    fn compute_image_weight(&self, level: Option<Expr>, is_linear: Expr) -> Expr {
        let b = self.b;
        let size = self.get_level_size(level);
        let position = self.get_texel_position(size, self.texture.offset);
        let distance_to_end = b.sub(size, position);
        let linear = b.op(Op::Min, &[position, distance_to_end]);
        let linear = b.saturate(b.add(linear, b.float(0.5)));
        let linear = self.multiply_components(linear, self.key.axes);
        let nearest = self.get_nearest_weight(position, size, self.key.axes & !self.clamped);
        b.select(is_linear, linear, nearest)
    }

    /// Returns 1 if `position` lies inside an image of `size` on all `axes`, and otherwise 0.
    fn get_nearest_weight(&self, position: Expr, size: Expr, axes: u8) -> Expr {
        let b = self.b;
        let is_inside = b.op(
            Op::And,
            &[
                b.op(Op::GreaterEqual, &[position, b.float(0.0)]),
                b.op(Op::Less, &[position, size]),
            ],
        );
        self.multiply_components(b.convert(is_inside, Scalar::Float), axes)
    }

    fn multiply_components(&self, weights: Expr, axes: u8) -> Expr {
        let b = self.b;
        (0..self.image.dimension.coordinate_count())
            .filter(|axis| axes >> axis & 1 != 0)
            .map(|axis| b.index_constant(weights, axis.into()))
            .fold(b.float(1.0), |product, weight| b.mul(product, weight))
    }

    fn gather_texels(&self, edge_texels: Expr, border: Expr) -> Expr {
        const TEXEL_OFFSETS: [[f32; 2]; 4] = [[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]];
        let b = self.b;
        let size = self.get_level_size(None);
        let select_texel = |index: u32| {
            let (offset, texel_offset) = match self.texture.offset {
                // `textureGatherOffsets` reads the lower left texel at each offset.
                Some(offsets) if b.type_of(offsets).is_array() => {
                    (Some(b.index_constant(offsets, index)), TEXEL_OFFSETS[3])
                }
                offset => (offset, TEXEL_OFFSETS[index as usize]),
            };
            let position = self.get_texel_position(size, offset);
            let position = b.add(position, b.float_vector(&texel_offset));
            let weight = self.get_nearest_weight(position, size, self.key.axes);
            let texel = b.index_constant(edge_texels, index);
            b.select(self.is_positive(weight), texel, border)
        };
        b.construct_vector(&[0, 1, 2, 3].map(select_texel))
    }
}
