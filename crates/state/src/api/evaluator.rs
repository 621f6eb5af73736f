//! Evaluators (`glMap*`, `glEvalCoord*`, `glEvalMesh*`), which generate immediate-mode vertices.

use crate::api::get::value::Value;
use crate::api::immediate;
use crate::compat::scalar_argument::{ScalarArgument, to_homogeneous};
use crate::context::fixed_function::evaluator::{GridAxis, MAP_TYPES, Map};
use crate::context::{Context, UnlockedContext, texture};
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLint};
use crate::core::limits::EVAL_ORDER;

pub use crate::compat::evaluator::eval_coord;

const FIRST_TARGETS: [GLenum; 2] = [gl::MAP1_COLOR_4, gl::MAP2_COLOR_4];

impl GridAxis {
    fn new<T: ScalarArgument>(
        parameter_name: &'static str,
        segments: GLint,
        domain: [T; 2],
    ) -> GlResult<Self> {
        ensure!(
            segments > 0,
            INVALID_VALUE,
            "{} {} is not positive",
            parameter_name,
            segments
        );
        Ok(Self {
            segments,
            domain: domain.map(T::to_float),
        })
    }
}

/// Returns the index of `target` in `MAP_TYPES`.
fn get_map_type(target: GLenum, dimensions: usize) -> Option<usize> {
    Some(target.wrapping_sub(FIRST_TARGETS[dimensions - 1]) as usize)
        .filter(|&map_type| map_type < MAP_TYPES.len())
}

/// Validates `target` and the `[stride, order]` of each axis. Returns the index of `target` in
/// `MAP_TYPES`.
fn validate_map(target: GLenum, axes: &[[GLint; 2]]) -> GlResult<usize> {
    let map_type = get_map_type(target, axes.len())
        .ok_or_else(|| error!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)))?;
    let (_, component_count, _) = MAP_TYPES[map_type];
    for &[stride, order] in axes {
        ensure!(
            stride >= component_count as GLint,
            INVALID_VALUE,
            "stride {} is less than the {} components of a control point",
            stride,
            component_count
        );
        ensure!(
            (1..=EVAL_ORDER as GLint).contains(&order),
            INVALID_VALUE,
            "order {} is outside [1, GL_MAX_EVAL_ORDER {}]",
            order,
            EVAL_ORDER
        );
    }
    Ok(map_type)
}

/// Returns the number of values that `glMap1` or `glMap2` reads, or 0 if the arguments are invalid.
pub fn get_map_length(target: GLenum, axes: &[[GLint; 2]]) -> usize {
    let span = |&[stride, order]: &[GLint; 2]| (stride as usize).saturating_mul(order as usize - 1);
    validate_map(target, axes).map_or(0, |map_type| {
        axes.iter()
            .map(span)
            .fold(MAP_TYPES[map_type].1, usize::saturating_add)
    })
}

/// `glMap1` and `glMap2`. `axes` has the `[stride, order]` of each axis.
pub fn define_map<T: ScalarArgument>(
    ctx: &mut Context,
    target: GLenum,
    domains: &[[T; 2]],
    axes: &[[GLint; 2]],
    values: &[T],
) -> GlResult {
    let map_type = validate_map(target, axes)?;
    let domains = [0, 1].map(|axis| {
        domains
            .get(axis)
            .map_or([0.0, 1.0], |domain| domain.map(T::to_float))
    });
    for (axis, [start, end]) in ['u', 'v'].into_iter().zip(domains) {
        ensure!(
            start != end,
            INVALID_VALUE,
            "{0}1 and {0}2 are both {1}",
            axis,
            start
        );
    }
    ensure!(!values.is_empty(), INVALID_VALUE, "points is NULL");
    let unit = texture::active_unit(ctx);
    ensure!(
        unit == 0,
        INVALID_OPERATION,
        "the active texture is GL_TEXTURE{}, not GL_TEXTURE0",
        unit
    );
    let [[u_stride, u_order], [v_stride, v_order]] = [0, 1].map(|axis| {
        axes.get(axis)
            .unwrap_or(&[0, 1])
            .map(|value| value as usize)
    });
    let starts = (0..u_order).flat_map(|u| (0..v_order).map(move |v| u * u_stride + v * v_stride));
    let points = starts
        .map(|start| to_homogeneous(&values[start..][..MAP_TYPES[map_type].1]))
        .collect();
    ctx.fixed.eval.maps[axes.len() - 1][map_type] = Map {
        orders: [u_order, v_order],
        domains,
        points,
    };
    Ok(())
}

pub fn get_map(ctx: &Context, target: GLenum, query: GLenum) -> GlResult<Value> {
    let found =
        (1..=2).find_map(|dimensions| Some((dimensions, get_map_type(target, dimensions)?)));
    let (dimensions, map_type) =
        found.ok_or_else(|| error!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)))?;
    let map = &ctx.fixed.eval.maps[dimensions - 1][map_type];
    Ok(match query {
        gl::COEFF => map
            .points
            .iter()
            .flat_map(|point| point.to_array().into_iter().take(MAP_TYPES[map_type].1))
            .collect(),
        gl::ORDER => map.orders.into_iter().take(dimensions).collect(),
        gl::DOMAIN => map.domains.into_iter().take(dimensions).flatten().collect(),
        _ => fail!(INVALID_ENUM, "invalid query {}", gl::EnumName(query)),
    })
}

/// `glGetnMap*`, with a destination of `buffer_size` bytes and element type `T`.
pub fn getn_map<T>(
    ctx: &Context,
    target: GLenum,
    query: GLenum,
    buffer_size: GLint,
) -> GlResult<Value> {
    let value = get_map(ctx, target, query)?;
    let result_size = (value.len() * size_of::<T>()) as GLint;
    ensure!(
        result_size <= buffer_size,
        INVALID_OPERATION,
        "bufSize {} is less than the result size {}",
        buffer_size,
        result_size
    );
    Ok(value)
}

pub fn map_grid1<T: ScalarArgument>(
    ctx: &mut Context,
    segments: GLint,
    domain: [T; 2],
) -> GlResult {
    ctx.fixed.eval.settings.line = GridAxis::new("un", segments, domain)?;
    Ok(())
}

pub fn map_grid2<T: ScalarArgument>(
    ctx: &mut Context,
    segments: [GLint; 2],
    domains: [[T; 2]; 2],
) -> GlResult {
    ctx.fixed.eval.settings.grid = [
        GridAxis::new("un", segments[0], domains[0])?,
        GridAxis::new("vn", segments[1], domains[1])?,
    ];
    Ok(())
}

pub fn eval_point1(ctx: &mut Context, step: GLint) {
    eval_coord(ctx, &[ctx.fixed.eval.settings.line.get_coordinate(step)]);
}

pub fn eval_point2(ctx: &mut Context, [i, j]: [GLint; 2]) {
    let [u, v] = ctx.fixed.eval.settings.grid;
    eval_coord(ctx, &[u.get_coordinate(i), v.get_coordinate(j)]);
}

pub fn eval_mesh1(ctx: &mut UnlockedContext, mode: GLenum, [first, last]: [GLint; 2]) -> GlResult {
    ensure!(
        matches!(mode, gl::POINT | gl::LINE),
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    immediate::begin(
        ctx,
        if mode == gl::POINT {
            gl::POINTS
        } else {
            gl::LINE_STRIP
        },
    )?;
    (first..=last).for_each(|step| eval_point1(ctx, step));
    immediate::end(ctx)
}

fn draw_grid_points(
    ctx: &mut UnlockedContext,
    mode: GLenum,
    points: impl Iterator<Item = [GLint; 2]>,
) -> GlResult {
    immediate::begin(ctx, mode)?;
    points.for_each(|point| eval_point2(ctx, point));
    immediate::end(ctx)
}

pub fn eval_mesh2(
    ctx: &mut UnlockedContext,
    mode: GLenum,
    [i1, i2]: [GLint; 2],
    [j1, j2]: [GLint; 2],
) -> GlResult {
    let row = |j| (i1..=i2).map(move |i| [i, j]);
    match mode {
        gl::POINT => draw_grid_points(ctx, gl::POINTS, (j1..=j2).flat_map(row)),
        gl::LINE => {
            (j1..=j2).try_for_each(|j| draw_grid_points(ctx, gl::LINE_STRIP, row(j)))?;
            (i1..=i2)
                .try_for_each(|i| draw_grid_points(ctx, gl::LINE_STRIP, (j1..=j2).map(|j| [i, j])))
        }
        gl::FILL => (j1..j2).try_for_each(|j| {
            draw_grid_points(
                ctx,
                gl::QUAD_STRIP,
                row(j).flat_map(|[i, j]| [[i, j], [i, j + 1]]),
            )
        }),
        _ => fail!(INVALID_ENUM, "invalid mode {}", gl::EnumName(mode)),
    }
}
