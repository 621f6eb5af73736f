//! Reads the instructions that operate on samplers and images.

use super::{Instruction, Reader, Result};
use rspirv::spirv::{ImageOperands, Op as Spv};
use vitriol_ir::*;

impl Reader<'_> {
    fn get_image_type(&self, instruction: &Instruction) -> Result<ImageType> {
        self.b
            .type_of(self.get_operand(instruction, 0)?)
            .as_image()
            .ok_or_else(|| instruction.unsupported_error())
    }

    /// Returns the first `size` components of the coordinate operand. SPIR-V allows a coordinate to have unused
    /// components.
    fn read_coordinate(&self, instruction: &Instruction, size: u8) -> Result<Expr> {
        let coordinate = self.cast_integer(self.get_operand(instruction, 1)?, Scalar::Int)?;
        let scalar = self.b.type_of(coordinate).scalar().unwrap_or(Scalar::Float);
        self.add_checked_expression(
            ExprKind::Swizzle(coordinate, (0..size).collect()),
            Type::vector(scalar, size),
        )
    }

    /// Returns a texture operation that has only the image and the optional image operands, which start at word
    /// `start`.
    fn read_image_operands(
        &self,
        instruction: &Instruction,
        op: TextureOp,
        start: usize,
    ) -> Result<Texture> {
        let mut texture = Texture::new(op, self.get_operand(instruction, 0)?, None);
        let flags =
            ImageOperands::from_bits_retain(instruction.words.get(start).copied().unwrap_or(0));
        let mut index = start;
        let mut next_operand = |mask: ImageOperands| {
            index += usize::from(flags.intersects(mask));
            flags
                .intersects(mask)
                .then(|| self.cast_integer(self.get_operand(instruction, index)?, Scalar::Int))
                .transpose()
        };
        texture.bias = next_operand(ImageOperands::BIAS)?;
        texture.lod = next_operand(ImageOperands::LOD)?;
        texture.gradients = next_operand(ImageOperands::GRAD)?
            .zip(next_operand(ImageOperands::GRAD)?)
            .map(Into::into);
        texture.offset = next_operand(
            ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS,
        )?;
        texture.sample = next_operand(ImageOperands::SAMPLE)?;
        Ok(texture)
    }

    pub(super) fn read_texel_place(
        &self,
        instruction: &Instruction,
        sample: Option<Expr>,
    ) -> Result<Expr> {
        let image = self.get_image_type(instruction)?;
        let coordinate = self.read_coordinate(instruction, image.texel_coordinate_count())?;
        let sample = sample
            .filter(|_| image.multisampled)
            .map(|sample| self.cast_integer(sample, Scalar::Int))
            .transpose()?;
        self.add_checked_expression(
            ExprKind::Texel {
                image: self.get_operand(instruction, 0)?,
                coordinate,
                sample,
            },
            Type::Vector(image.scalar, 4),
        )
    }

    pub(super) fn read_image_write(&self, instruction: &Instruction) -> Result<Stmt> {
        let place = self.read_texel_place(
            instruction,
            self.read_image_operands(instruction, TextureOp::Fetch, 3)?
                .sample,
        )?;
        let data = self.get_operand(instruction, 2)?;
        let ty = self.b.type_of(place);
        let last_component = self.b.type_of(data).row_count() - 1;
        let widened = ExprKind::Swizzle(
            self.cast_integer_to_type(data, &ty)?,
            (0..4)
                .map(|component| last_component.min(component))
                .collect(),
        );
        Ok(Stmt::Store {
            place,
            value: self.add_checked_expression(widened, ty)?,
        })
    }

    pub(super) fn read_texture_operation(&self, instruction: &Instruction) -> Result<Expr> {
        use Spv::*;
        let is_dref = matches!(
            instruction.op,
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
                | ImageDrefGather
        );
        let is_projective = matches!(
            instruction.op,
            ImageSampleProjImplicitLod
                | ImageSampleProjExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
        );
        let op = match instruction.op {
            ImageRead => {
                let texel = self.read_texel_place(
                    instruction,
                    self.read_image_operands(instruction, TextureOp::Fetch, 2)?
                        .sample,
                )?;
                return Ok(self
                    .b
                    .truncate(texel, self.get_type(instruction.ty)?.row_count()));
            }
            ImageFetch => TextureOp::Fetch,
            ImageGather => {
                TextureOp::Gather(self.get_constant_index(instruction.get_word(2)?)?.min(3) as u8)
            }
            ImageDrefGather => TextureOp::Gather(0),
            ImageQueryLod => TextureOp::QueryLod,
            ImageQuerySize | ImageQuerySizeLod => TextureOp::Size,
            ImageQueryLevels => TextureOp::Levels,
            ImageQuerySamples => TextureOp::Samples,
            op if is_dref
                || is_projective
                || matches!(op, ImageSampleImplicitLod | ImageSampleExplicitLod) =>
            {
                TextureOp::Sample
            }
            _ => return Err(instruction.unsupported_error()),
        };
        let image = self.get_image_type(instruction)?;
        let mut texture = self.read_image_operands(
            instruction,
            op,
            2 + usize::from(is_dref || instruction.op == ImageGather),
        )?;
        match op {
            TextureOp::Levels | TextureOp::Samples => {}
            TextureOp::Size => {
                texture.lod = self
                    .get_operands_from(instruction, 1)?
                    .first()
                    .map(|&lod| self.cast_integer(lod, Scalar::Int))
                    .transpose()?;
            }
            TextureOp::QueryLod => {
                texture.coordinate =
                    Some(self.read_coordinate(instruction, image.dimension.coordinate_count())?)
            }
            _ => {
                texture.coordinate =
                    Some(self.read_coordinate(instruction, image.coordinate_count())?)
            }
        }
        texture.reference = is_dref
            .then(|| self.get_operand(instruction, 2))
            .transpose()?;
        texture.projector = is_projective
            .then(|| {
                self.extract_part(
                    self.get_operand(instruction, 1)?,
                    image.coordinate_count().into(),
                )
            })
            .transpose()?;
        let ty = texture.result_type(image);
        self.add_checked_expression(ExprKind::Texture(Box::new(texture)), ty)
    }
}
