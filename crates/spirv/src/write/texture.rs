//! Writes operations on samplers and images.

use super::Value;
use super::emitter::id_operands;
use super::expression::FunctionWriter;
use super::types::Layout;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, ImageOperands, Op as Spv, StorageClass, Word};
use vitriol_ir::*;

/// The optional image operands of an instruction. They must be added in the order of their flags.
struct OptionalOperands {
    flags: ImageOperands,
    values: Vec<Word>,
}

impl OptionalOperands {
    fn new() -> Self {
        Self {
            flags: ImageOperands::empty(),
            values: Vec::new(),
        }
    }

    fn add(&mut self, flag: ImageOperands, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.flags |= flag;
            self.values.push(value.id);
        }
    }

    /// Returns the complete operand list: `required`, then the flags and the optional operands.
    fn into_operands(self, required: &[Word]) -> Vec<Operand> {
        let mut operands = id_operands(required);
        operands.extend((!self.flags.is_empty()).then_some(Operand::from(self.flags)));
        operands.extend(id_operands(&self.values));
        operands
    }
}

fn image_type_of(ty: &Type) -> ImageType {
    ty.as_image().unwrap_or(ImageType::new(Dimension::D2))
}

/// Returns the instruction that also returns a residency code.
fn get_sparse_opcode(op: Spv) -> Spv {
    match op {
        Spv::ImageSampleImplicitLod => Spv::ImageSparseSampleImplicitLod,
        Spv::ImageSampleExplicitLod => Spv::ImageSparseSampleExplicitLod,
        Spv::ImageSampleDrefImplicitLod => Spv::ImageSparseSampleDrefImplicitLod,
        Spv::ImageSampleDrefExplicitLod => Spv::ImageSparseSampleDrefExplicitLod,
        Spv::ImageFetch => Spv::ImageSparseFetch,
        Spv::ImageGather => Spv::ImageSparseGather,
        Spv::ImageDrefGather => Spv::ImageSparseDrefGather,
        _ => Spv::ImageSparseRead,
    }
}

impl FunctionWriter<'_> {
    fn evaluate_optional(&self, expr: Option<Expr>) -> Option<Value> {
        expr.map(|expr| self.evaluate_value(expr))
    }

    /// Returns the image of a sampled image, without its sampler.
    fn extract_image(&self, handle: &Value) -> Word {
        match handle.ty {
            Type::Sampler(image) if image.dimension != Dimension::Buffer => {
                self.emitter.emit_with_result(
                    Spv::Image,
                    self.declare_image_type(image, None),
                    id_operands(&[handle.id]),
                )
            }
            _ => handle.id,
        }
    }

    /// Returns the LOD for a fetch or a size query, or `None` if the image has no mip levels in Vulkan.
    fn evaluate_integer_lod(&self, handle: &Value, lod: Option<Expr>) -> Option<Value> {
        let Type::Sampler(image) = handle.ty else {
            return None;
        };
        let has_levels = !image.multisampled && image.dimension != Dimension::Buffer;
        has_levels.then(|| {
            self.evaluate_optional(lod)
                .unwrap_or_else(|| self.splat_constant(0, &Type::INT))
        })
    }

    fn emit_image_query(&self, op: Spv, ty: Type, operands: &[Word]) -> Value {
        self.emitter.require_capability(Capability::ImageQuery);
        self.emit_value(op, ty, operands)
    }

    fn emit_size_query(&self, handle: &Value, lod: Option<Expr>) -> Value {
        let ty = TextureOp::Size.result_type(image_type_of(&handle.ty), false);
        let image = self.extract_image(handle);
        match self.evaluate_integer_lod(handle, lod) {
            Some(level) => self.emit_image_query(Spv::ImageQuerySizeLod, ty, &[image, level.id]),
            None => self.emit_image_query(Spv::ImageQuerySize, ty, &[image]),
        }
    }

    /// Emits the lookup `op`, whose texel has type `ty`, or its sparse form if `sparse` selects a result.
    fn emit_lookup(
        &self,
        op: Spv,
        ty: Type,
        operands: Vec<Operand>,
        sparse: Option<SparseResult>,
    ) -> Value {
        let texel_type = self.get_value_type_id(&ty);
        let Some(result) = sparse else {
            let id = self.emitter.emit_with_result(op, texel_type, operands);
            return Value { id, ty };
        };
        self.emitter.require_capability(Capability::SparseResidency);
        let code_type = self.get_value_type_id(&Type::INT);
        let pair_type = self
            .emitter
            .declare_type(Spv::TypeStruct, id_operands(&[code_type, texel_type]));
        let pair = self
            .emitter
            .emit_with_result(get_sparse_opcode(op), pair_type, operands);
        match result {
            SparseResult::Texel => {
                let id = self.emit_extract_with_type(pair, 1, texel_type);
                Value { id, ty }
            }
            SparseResult::Residency => {
                let code = self.emit_extract_with_type(pair, 0, code_type);
                self.emit_value(Spv::ImageSparseTexelsResident, Type::BOOL, &[code])
            }
        }
    }

    pub(super) fn emit_texture_operation(&self, texture: &Texture) -> Value {
        if let (TextureOp::ImageResidency, Some(coordinate)) = (texture.op, texture.coordinate) {
            let sparse = Some(SparseResult::Residency);
            return self.emit_image_read(texture.sampler, coordinate, texture.sample, sparse);
        }
        let handle = self.evaluate_value(texture.sampler);
        let ty = texture.get_texel_type(image_type_of(&handle.ty));
        match (texture.op, self.evaluate_optional(texture.coordinate)) {
            (TextureOp::Levels, _) => {
                self.emit_image_query(Spv::ImageQueryLevels, ty, &[self.extract_image(&handle)])
            }
            (TextureOp::Samples, _) => {
                self.emit_image_query(Spv::ImageQuerySamples, ty, &[self.extract_image(&handle)])
            }
            (TextureOp::Size | TextureOp::ImageResidency, _) | (_, None) => {
                self.emit_size_query(&handle, texture.lod)
            }
            (TextureOp::QueryLod, Some(coordinate)) => {
                self.emit_image_query(Spv::ImageQueryLod, ty, &[handle.id, coordinate.id])
            }
            (TextureOp::Fetch, Some(coordinate)) => {
                let mut optional_operands = OptionalOperands::new();
                optional_operands.add(
                    ImageOperands::LOD,
                    self.evaluate_integer_lod(&handle, texture.lod),
                );
                self.add_offset(&mut optional_operands, texture);
                optional_operands.add(
                    ImageOperands::SAMPLE,
                    self.evaluate_optional(texture.sample),
                );
                let operands =
                    optional_operands.into_operands(&[self.extract_image(&handle), coordinate.id]);
                self.emit_lookup(Spv::ImageFetch, ty, operands, texture.sparse)
            }
            (TextureOp::Sample, Some(coordinate))
                if texture.depth_mode && texture.reference.is_some() =>
            {
                let luminance = self.emit_splat(
                    &self.emit_sample(texture, &handle, coordinate, Type::FLOAT),
                    3,
                );
                self.emit_construct(ty, &[luminance, self.splat_constant(1, &Type::FLOAT)])
            }
            (TextureOp::Sample | TextureOp::Gather(_), Some(coordinate)) => {
                self.emit_sample(texture, &handle, coordinate, ty)
            }
        }
    }

    fn emit_sample(&self, texture: &Texture, handle: &Value, coordinate: Value, ty: Type) -> Value {
        let divide = |value: Value, divisor: &Option<Value>| match divisor {
            Some(divisor) => self.emit_operation(Op::Div, &[value, divisor.clone()]),
            None => value,
        };
        let projector = self.evaluate_optional(texture.projector);
        let is_rectangle = image_type_of(&handle.ty).dimension == Dimension::Rect;
        let rectangle_size = is_rectangle
            .then(|| self.emit_convert(&self.emit_size_query(handle, None), Scalar::Float));
        let mut required = vec![
            handle.id,
            divide(divide(coordinate, &projector), &rectangle_size).id,
        ];
        required.extend(
            self.evaluate_optional(texture.reference)
                .map(|reference| divide(reference, &projector).id),
        );

        let mut optional_operands = OptionalOperands::new();
        let is_explicit_lod = texture.lod.is_some()
            || texture.gradients.is_some()
            || self.module.stage != Stage::Fragment;
        let op = match (texture.op, texture.reference.is_some()) {
            (TextureOp::Gather(_), true) => Spv::ImageDrefGather,
            (TextureOp::Gather(component), false) => {
                required.push(self.declare_literal(i32::from(component).into()));
                Spv::ImageGather
            }
            (_, is_dref) if is_explicit_lod => {
                if let Some(gradients) = texture.gradients {
                    optional_operands.add(
                        ImageOperands::GRAD,
                        gradients
                            .map(|gradient| divide(self.evaluate_value(gradient), &rectangle_size)),
                    );
                } else {
                    let level = self
                        .evaluate_optional(texture.lod)
                        .unwrap_or_else(|| self.splat_constant(0, &Type::FLOAT));
                    optional_operands.add(ImageOperands::LOD, [level]);
                }
                if is_dref {
                    Spv::ImageSampleDrefExplicitLod
                } else {
                    Spv::ImageSampleExplicitLod
                }
            }
            (_, is_dref) => {
                optional_operands.add(ImageOperands::BIAS, self.evaluate_optional(texture.bias));
                if is_dref {
                    Spv::ImageSampleDrefImplicitLod
                } else {
                    Spv::ImageSampleImplicitLod
                }
            }
        };
        self.add_offset(&mut optional_operands, texture);
        if let Some(min_lod) = self.evaluate_optional(texture.min_lod) {
            self.emitter.require_capability(Capability::MinLod);
            optional_operands.add(ImageOperands::MIN_LOD, [min_lod]);
        }
        self.emit_lookup(
            op,
            ty,
            optional_operands.into_operands(&required),
            texture.sparse,
        )
    }

    fn add_offset(&self, optional_operands: &mut OptionalOperands, texture: &Texture) {
        let Some(offset) = texture.offset else { return };
        let flag = match self.function.as_constant(offset) {
            Some(Constant::Components(_)) => ImageOperands::CONST_OFFSET,
            Some(Constant::Aggregate(_)) => ImageOperands::CONST_OFFSETS,
            None => ImageOperands::OFFSET,
        };
        if flag != ImageOperands::CONST_OFFSET {
            self.emitter
                .require_capability(Capability::ImageGatherExtended);
        }
        optional_operands.add(flag, [self.evaluate_value(offset)]);
    }

    /// Returns the operands that address a texel of a storage image. `data` is the value operand of `OpImageWrite`.
    fn texel_operands(
        &self,
        image: Expr,
        coordinate: Expr,
        sample: Option<Expr>,
        data: Option<Word>,
    ) -> Vec<Operand> {
        let place = self.evaluate_place(image);
        if place.pointer.layout == Layout::Image(None)
            && image_type_of(self.function.type_of(image)).dimension != Dimension::Attachment
        {
            self.emitter.require_capability(match data {
                Some(_) => Capability::StorageImageWriteWithoutFormat,
                None => Capability::StorageImageReadWithoutFormat,
            });
        }
        let mut optional_operands = OptionalOperands::new();
        optional_operands.add(ImageOperands::SAMPLE, self.evaluate_optional(sample));
        optional_operands.into_operands(
            &[
                self.emit_load(&place).id,
                self.evaluate_value(coordinate).id,
            ]
            .into_iter()
            .chain(data)
            .collect::<Vec<_>>(),
        )
    }

    pub(super) fn emit_image_read(
        &self,
        image: Expr,
        coordinate: Expr,
        sample: Option<Expr>,
        sparse: Option<SparseResult>,
    ) -> Value {
        let ty = Type::Vector(image_type_of(self.function.type_of(image)).scalar, 4);
        let operands = self.texel_operands(image, coordinate, sample, None);
        self.emit_lookup(Spv::ImageRead, ty, operands, sparse)
    }

    pub(super) fn emit_image_write(
        &self,
        image: Expr,
        coordinate: Expr,
        sample: Option<Expr>,
        value: &Value,
    ) {
        self.emitter.emit_without_result(
            Spv::ImageWrite,
            self.texel_operands(image, coordinate, sample, Some(value.id)),
        );
    }

    pub(super) fn emit_texel_pointer(
        &self,
        image: Expr,
        coordinate: Expr,
        sample: Option<Expr>,
    ) -> Word {
        let pointer = self.evaluate_place(image).pointer;
        let ty = self.emitter.pointer_type(
            StorageClass::Image,
            self.get_value_type_id(&Type::Scalar(image_type_of(&pointer.ty).scalar)),
        );
        let sample = self
            .evaluate_optional(sample)
            .map_or_else(|| self.declare_uint(0), |sample| sample.id);
        self.emitter.emit_with_result(
            Spv::ImageTexelPointer,
            ty,
            id_operands(&[
                self.emit_access_chain(&pointer),
                self.evaluate_value(coordinate).id,
                sample,
            ]),
        )
    }
}
