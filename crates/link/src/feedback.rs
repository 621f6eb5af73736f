//! Assigns transform feedback outputs (OpenGL 4.6 section 11.1.2.1, and GLSL's `xfb_*` qualifiers).

use vitriol_ir::{
    BuiltIn, Global, GlobalId, Interpolation, Module, Qualifiers, Storage, Type, pass,
};

use crate::declaration::get_external_name;
use crate::error::{Result, check_limit};
use crate::leaf::{Leaf, append_subscripts, count_words, list_subscripts};
use crate::varying::{CapturedPart, InterfaceVariable};
use crate::{Executable, FeedbackVarying, MAX_FEEDBACK_BUFFERS, Options, ValueType};
use vitriol_ir::layout::align_up;

/// A captured output, or an element or member of one.
struct CaptureSource {
    global: GlobalId,
    /// The element and member indices from `global` to the captured value.
    path: Vec<u32>,
    ty: Type,
}

struct Capture {
    source: CaptureSource,
    buffer: u32,
    offset: u32,
}

#[derive(Default)]
struct CapturePlan {
    varyings: Vec<FeedbackVarying>,
    captures: Vec<Capture>,
    strides: [u32; MAX_FEEDBACK_BUFFERS],
}

impl CapturePlan {
    /// Captures `source` at `offset` in `buffer`, and returns the end offset.
    fn add_capture(
        &mut self,
        name: String,
        source: CaptureSource,
        buffer: u32,
        offset: u32,
    ) -> u32 {
        let ty = ValueType::from_type(&source.ty);
        let size = source.ty.flat_length();
        let end = offset.saturating_add(count_words(&source.ty).saturating_mul(4));
        self.varyings.push(FeedbackVarying {
            name,
            ty,
            size,
            buffer,
            offset,
        });
        self.captures.push(Capture {
            source,
            buffer,
            offset,
        });
        end
    }
}

/// Sets the transform feedback qualifiers in `module`, the last pre-rasterization stage. Returns
/// the captured varyings, and the output copies that were added for them.
pub fn assign_feedback(
    module: &mut Module,
    declared: &[InterfaceVariable],
    options: &Options,
    executable: &mut Executable,
) -> Result<(Vec<FeedbackVarying>, Vec<CapturedPart>)> {
    let outputs: Vec<_> = declared
        .iter()
        .filter(|declared| declared.global.storage == Storage::Output)
        .collect();
    let mut plan = CapturePlan::default();
    let has_offsets = |ty: &Type| {
        ty.without_arrays()
            .members()
            .iter()
            .any(|member| member.qualifiers.xfb_offset.is_some())
    };
    let has_xfb_qualifiers = module.info.xfb_strides.iter().any(Option::is_some)
        || outputs.iter().any(|output| {
            output.global.qualifiers.xfb_offset.is_some() || has_offsets(&output.global.ty)
        });
    if has_xfb_qualifiers || options.spirv {
        outputs
            .iter()
            .try_for_each(|output| plan_xfb_qualifiers(output, options, &mut plan))?;
        compute_xfb_strides(module, options, &mut plan)?;
    } else {
        plan_api_varyings(module, &outputs, options, &mut plan)?;
    }
    let parts = apply_capture_plan(module, &plan, executable)?;
    Ok((plan.varyings, parts))
}

/// Splits a name segment such as `a[1][2]` into its identifier and subscripts.
fn parse_name_segment(segment: &str) -> Option<(&str, Vec<u32>)> {
    let mut pieces = segment.split('[');
    let identifier = pieces.next()?;
    Some((
        identifier,
        pieces
            .map(|piece| piece.strip_suffix(']')?.parse().ok())
            .collect::<Option<_>>()?,
    ))
}

/// Resolves `name`, from `glTransformFeedbackVaryings`, within the declaration `output`.
fn resolve_varying_name(
    module: &Module,
    output: &InterfaceVariable,
    name: &str,
) -> Option<CaptureSource> {
    let mut segments = name.split('.').map(parse_name_segment);
    let (mut identifier, mut path) = segments.next()??;
    let mut part = 0;
    if output.global.ty.is_block() {
        if !output.member_prefix().is_empty() {
            let dimensions = std::iter::successors(output.global.ty.as_array(), |array| {
                array.element.as_array()
            });
            if identifier != output.member_prefix() || path.len() != dimensions.count() {
                return None;
            }
            let (member, inner) = segments.next()??;
            identifier = member;
            path.extend(inner);
        }
        part = output
            .global
            .ty
            .without_arrays()
            .members()
            .iter()
            .position(|member| &*member.name == identifier)?;
    } else if &*output.global.name != identifier {
        return None;
    }

    let global = output.parts[part];
    let element = |ty: Type, &index: &u32| {
        (ty.is_array() && index < ty.part_count()).then(|| ty.part_type(index))
    };
    let mut ty = path
        .iter()
        .try_fold(module.globals[global].ty.clone(), element)?;
    for segment in segments {
        let (identifier, indices) = segment?;
        let member = ty
            .members()
            .iter()
            .position(|member| &*member.name == identifier)? as u32;
        ty = indices.iter().try_fold(ty.part_type(member), element)?;
        path.extend([member].into_iter().chain(indices));
    }
    Some(CaptureSource { global, path, ty })
}

/// Finds or declares `gl_Position` or `gl_PointSize`, which can be captured even if the shader
/// never references them.
fn declare_unwritten_built_in(module: &mut Module, name: &str) -> Option<CaptureSource> {
    let (built_in, ty) = match name {
        "gl_Position" => (BuiltIn::Position, Type::VEC4),
        "gl_PointSize" => (BuiltIn::PointSize, Type::FLOAT),
        _ => return None,
    };
    let qualifiers = Qualifiers {
        built_in: Some(built_in),
        ..Qualifiers::default()
    };
    let existing = module.find_built_in(built_in, Storage::Output);
    let global = existing.unwrap_or_else(|| {
        module
            .globals
            .push(Global::new(name, ty.clone(), Storage::Output).with_qualifiers(qualifiers))
    });
    Some(CaptureSource {
        global,
        path: Vec::new(),
        ty,
    })
}

fn plan_api_varyings(
    module: &mut Module,
    outputs: &[&InterfaceVariable],
    options: &Options,
    plan: &mut CapturePlan,
) -> Result {
    let limits = &options.limits;
    let separate = options.bindings.separate_feedback;
    let mut buffer = 0;
    for name in &options.bindings.feedback_varyings {
        let skipped_components = match name
            .strip_prefix("gl_SkipComponents")
            .filter(|_| !options.es)
        {
            Some(count @ ("1" | "2" | "3" | "4")) => count.parse().ok(),
            _ => (name == "gl_NextBuffer" && !options.es).then_some(0),
        };
        check_limit(
            limits.feedback_buffers,
            buffer + 1,
            format_args!("transform feedback buffers"),
        )?;
        let offset = plan.strides[buffer as usize];
        let end = if let Some(size) = skipped_components {
            ensure!(!separate, "`{name}` needs interleaved transform feedback");
            plan.varyings.push(FeedbackVarying {
                name: name.clone(),
                ty: ValueType::None,
                size,
                buffer,
                offset,
            });
            offset + 4 * size
        } else {
            let source = outputs
                .iter()
                .find_map(|output| resolve_varying_name(module, output, name));
            let Some(source) = source.or_else(|| declare_unwritten_built_in(module, name)) else {
                fail!(
                    "transform feedback varying `{name}` is not an output of the {} stage",
                    module.stage.name()
                );
            };
            ensure!(
                source.ty.without_arrays().shape().is_some(),
                "`{name}` is a structure; transform feedback can only capture its members"
            );
            let overlaps = |Capture { source: other, .. }: &Capture| {
                other.global == source.global
                    && other.path.iter().zip(&source.path).all(|(a, b)| a == b)
            };
            ensure!(
                !plan.captures.iter().any(overlaps),
                "transform feedback captures `{name}` more than once"
            );
            plan.add_capture(name.clone(), source, buffer, offset)
        };
        let limit = if separate {
            limits.feedback_separate_components
        } else {
            limits.feedback_interleaved_components
        };
        check_limit(
            limit,
            end / 4,
            format_args!("components in transform feedback buffer {buffer}"),
        )?;
        plan.strides[buffer as usize] = end;
        buffer += u32::from(separate || skipped_components == Some(0));
    }
    Ok(())
}

/// Captures a variable or block member at `offset`, and returns the end offset. `root` is the
/// global that holds `value`, and the subscripts of its block array element.
fn plan_value(
    plan: &mut CapturePlan,
    value: Leaf,
    root: (GlobalId, &[u32]),
    buffer: u32,
    offset: u32,
) -> Result<u32> {
    if let (Some(first), Type::Array(_) | Type::Struct(_)) = (
        value.element(0).or_else(|| value.child_members().next()),
        value.ty,
    ) {
        let parts: Vec<_> = match value.ty {
            Type::Struct(_) => value.child_members().collect(),
            _ => std::iter::once(first)
                .chain((1..value.ty.part_count()).filter_map(|index| value.element(index)))
                .collect(),
        };
        let end = parts.into_iter().try_fold(offset, |offset, part| {
            let start = align_up(offset, part.ty.xfb_alignment());
            plan_value(plan, part, root, buffer, start)
        })?;
        return Ok(align_up(end, value.ty.xfb_alignment()));
    }
    let source = CaptureSource {
        global: root.0,
        path: [root.1, &value.path].concat(),
        ty: value.ty.clone(),
    };
    Ok(plan.add_capture(value.name, source, buffer, offset))
}

fn plan_xfb_qualifiers(
    output: &InterfaceVariable,
    options: &Options,
    plan: &mut CapturePlan,
) -> Result {
    let global = &output.global;
    let limits = &options.limits;
    let name = get_external_name(global);
    let mut capture = |value: Leaf, root: (GlobalId, &[u32]), buffer: u32, offset: u32| {
        ensure!(
            buffer < limits.feedback_buffers,
            "`{name}` uses transform feedback buffer {buffer}, but the buffer count is {}",
            limits.feedback_buffers
        );
        check_limit(
            limits.feedback_interleaved_components,
            count_words(value.ty),
            format_args!("captured components in `{name}`"),
        )?;
        plan_value(plan, value, root, buffer, offset)
    };
    let first_buffer = global.qualifiers.xfb_buffer.unwrap_or(0);
    if !global.ty.is_block() {
        if let Some(offset) = global.qualifiers.xfb_offset {
            capture(
                Leaf::root(&**name, &global.ty, &global.qualifiers),
                (output.parts[0], &[]),
                first_buffer,
                offset,
            )?;
        }
        return Ok(());
    }
    let members = global.ty.without_arrays().members();
    if global.qualifiers.xfb_offset.is_none()
        && members
            .iter()
            .all(|member| member.qualifiers.xfb_offset.is_none())
    {
        return Ok(());
    }
    check_limit(
        limits.feedback_buffers,
        global.ty.flat_length(),
        format_args!("transform feedback buffers for `{name}`"),
    )?;
    // The elements of a block array are captured to consecutive buffers.
    for (indices, element) in list_subscripts(&global.ty).into_iter().zip(0..) {
        let block = Leaf::root(
            append_subscripts(output.member_prefix(), &indices),
            global.ty.without_arrays(),
            &global.qualifiers,
        );
        let mut next = global.qualifiers.xfb_offset;
        for (member, &part) in block.child_members().zip(&output.parts) {
            let implicit_offset = next.map(|next| align_up(next, member.ty.xfb_alignment()));
            let Some(offset) = member.qualifiers.xfb_offset.or(implicit_offset) else {
                continue;
            };
            let buffer = member
                .qualifiers
                .xfb_buffer
                .unwrap_or(first_buffer)
                .saturating_add(element);
            let end = capture(
                Leaf::root(member.name, member.ty, member.qualifiers),
                (part, &indices),
                buffer,
                offset,
            )?;
            next = next.map(|_| end);
        }
    }
    Ok(())
}

/// Checks that captured outputs do not overlap, and computes the stride of each buffer.
fn compute_xfb_strides(module: &Module, options: &Options, plan: &mut CapturePlan) -> Result {
    plan.varyings
        .sort_by_key(|varying| (varying.buffer, varying.offset));
    for (buffer, stride) in (0..).zip(&mut plan.strides) {
        let mut end = 0;
        let mut alignment = 4;
        for varying in plan
            .varyings
            .iter()
            .filter(|varying| varying.buffer == buffer)
        {
            ensure!(
                varying.offset >= end,
                "`{}` overlaps another output in transform feedback buffer {buffer}",
                varying.name
            );
            end = varying
                .offset
                .saturating_add(varying.size * varying.ty.word_count() * 4);
            if matches!(varying.ty, ValueType::Numeric { scalar, .. } if scalar.is_64_bit()) {
                alignment = 8;
            }
        }
        let final_stride =
            module.info.xfb_strides[buffer as usize].unwrap_or(align_up(end, alignment));
        ensure!(
            end <= final_stride,
            "transform feedback buffer {buffer} needs {end} bytes per vertex, but xfb_stride is {final_stride}"
        );
        ensure!(
            final_stride.is_multiple_of(alignment),
            "stride {final_stride} of transform feedback buffer {buffer} is not a multiple of {alignment}"
        );
        let limit = options.limits.feedback_interleaved_components;
        check_limit(
            limit,
            final_stride / 4,
            format_args!("components in transform feedback buffer {buffer}"),
        )?;
        *stride = final_stride;
    }
    Ok(())
}

/// Applies `plan` to `module`. A whole output is captured directly. A part of an output is copied
/// to a new output, as is a built-in that the driver may modify before rasterization.
fn apply_capture_plan(
    module: &mut Module,
    plan: &CapturePlan,
    executable: &mut Executable,
) -> Result<Vec<CapturedPart>> {
    for global in module.globals.iter_mut() {
        global.qualifiers.xfb_buffer = None;
        global.qualifiers.xfb_offset = None;
    }
    let mut streams = [None; MAX_FEEDBACK_BUFFERS];
    let mut copies = Vec::new();
    for Capture {
        source,
        buffer,
        offset,
    } in &plan.captures
    {
        let Qualifiers {
            built_in, stream, ..
        } = module.globals[source.global].qualifiers;
        let buffer_stream = *streams[*buffer as usize].get_or_insert(stream.unwrap_or(0));
        ensure!(
            buffer_stream == stream.unwrap_or(0),
            "transform feedback buffer {buffer} captures both stream {buffer_stream} and stream {}",
            stream.unwrap_or(0)
        );
        let is_unmodified_by_driver =
            built_in.is_none_or(|built_in| built_in == BuiltIn::Position || built_in.is_legacy());
        let mut output = source.global;
        if !source.path.is_empty() || !is_unmodified_by_driver {
            let qualifiers = Qualifiers {
                stream,
                interpolation: Some(Interpolation::Flat),
                ..Qualifiers::default()
            };
            let name = format!("gl_Captured{}", copies.len());
            output = module.globals.push(
                Global::new(name, source.ty.clone(), Storage::Output).with_qualifiers(qualifiers),
            );
            copies.push((output, source));
        }
        let qualifiers = &mut module.globals[output].qualifiers;
        qualifiers.xfb_buffer = Some(*buffer);
        qualifiers.xfb_offset = Some(*offset);
    }
    if !copies.is_empty() {
        pass::insert_before_each_vertex(module, |b| {
            for (copy, source) in &copies {
                b.store(
                    b.global(*copy),
                    source
                        .path
                        .iter()
                        .fold(b.global(source.global), |base, &part| {
                            b.index_constant(base, part)
                        }),
                );
            }
        });
    }
    for (buffer, stream) in streams.into_iter().enumerate() {
        // A buffer that only skips components still advances, and so must be bound.
        let is_used = plan
            .varyings
            .iter()
            .any(|varying| varying.buffer as usize == buffer && varying.size > 0);
        module.info.xfb_strides[buffer] = is_used.then_some(plan.strides[buffer]);
        executable.feedback_strides[buffer] = if is_used { plan.strides[buffer] } else { 0 };
        executable.feedback_streams[buffer] = stream.unwrap_or(0);
    }
    let part = |(copy, source): (GlobalId, &CaptureSource)| CapturedPart {
        copy,
        source: source.global,
        path: source.path.clone(),
    };
    Ok(copies.into_iter().map(part).collect())
}
