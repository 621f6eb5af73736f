//! `AMD_performance_monitor`, which exposes the driver's counters to profilers as one group.

use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLint, GLsizei, GLuint};
use crate::objects::query::Monitor;

pub use crate::objects::query::COUNTERS;

pub const GROUP_NAME: &str = "Driver";

fn find_monitor(ctx: &mut Context, name: GLuint) -> GlResult<&mut Monitor> {
    let handle = ctx.query.monitors.lookup(name).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "{} is not the name of a performance monitor", name
        )
    })?;
    Ok(&mut ctx.query.monitors[handle])
}

pub fn validate_group(group: GLuint) -> GlResult {
    ensure!(
        group == 0,
        INVALID_VALUE,
        "group {} is not 0, the only counter group",
        group
    );
    Ok(())
}

pub fn get_counter_name(group: GLuint, counter: GLuint) -> GlResult<&'static str> {
    validate_group(group)?;
    COUNTERS.get(counter as usize).copied().ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "counter {} is not below the counter count {}",
            counter,
            COUNTERS.len()
        )
    })
}

/// Returns a counter's type or range as 32-bit words.
pub fn get_perf_monitor_counter_info(
    group: GLuint,
    counter: GLuint,
    pname: GLenum,
) -> GlResult<&'static [u32]> {
    get_counter_name(group, counter)?;
    match pname {
        gl::COUNTER_TYPE_AMD => Ok(&[gl::UNSIGNED_INT64_AMD]),
        gl::COUNTER_RANGE_AMD => Ok(&[0, 0, !0, !0]),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    }
}

pub fn gen_perf_monitors(ctx: &mut Context, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.query.monitors.create_objects(names, Monitor::default);
    Ok(())
}

pub fn delete_perf_monitors(ctx: &mut Context, n: GLsizei, names: &[GLuint]) -> GlResult {
    ensure_non_negative!(n);
    names
        .iter()
        .try_for_each(|&name| find_monitor(ctx, name).map(drop))?;
    for &name in names {
        if let Some(handle) = ctx.query.monitors.remove_name(name) {
            ctx.query.monitors.release(handle);
        }
    }
    Ok(())
}

pub fn select_perf_monitor_counters(
    ctx: &mut Context,
    name: GLuint,
    enable: bool,
    group: GLuint,
    count: GLint,
    counters: &[GLuint],
) -> GlResult {
    let current_values = ctx.pipe.get_counters().to_array();
    let monitor = find_monitor(ctx, name)?;
    validate_group(group)?;
    ensure!(
        count >= 0,
        INVALID_VALUE,
        "numCounters {} is negative",
        count
    );
    counters
        .iter()
        .try_for_each(|&counter| get_counter_name(group, counter).map(drop))?;
    counters
        .iter()
        .for_each(|&counter| monitor.selected[counter as usize] = enable);
    monitor.start = monitor.start.and(Some(current_values));
    monitor.result = None;
    Ok(())
}

pub fn begin_perf_monitor(ctx: &mut Context, name: GLuint) -> GlResult {
    let current_values = ctx.pipe.get_counters().to_array();
    let monitor = find_monitor(ctx, name)?;
    ensure!(
        monitor.start.is_none(),
        INVALID_OPERATION,
        "monitor {} is already active",
        name
    );
    monitor.start = Some(current_values);
    monitor.result = None;
    Ok(())
}

pub fn end_perf_monitor(ctx: &mut Context, name: GLuint) -> GlResult {
    let current_values = ctx.pipe.get_counters().to_array();
    let monitor = find_monitor(ctx, name)?;
    let start = monitor
        .start
        .take()
        .ok_or_else(|| error!(INVALID_OPERATION, "monitor {} is not active", name))?;
    monitor.result = Some(std::array::from_fn(|counter| {
        current_values[counter] - start[counter]
    }));
    Ok(())
}

/// Returns the number of bytes written to `out`.
pub fn get_perf_monitor_counter_data(
    ctx: &mut Context,
    monitor: GLuint,
    pname: GLenum,
    out: Option<&mut [u8]>,
) -> GlResult<GLint> {
    let Monitor {
        selected, result, ..
    } = find_monitor(ctx, monitor)?;
    let out = out.ok_or(error!(INVALID_OPERATION, "data is null"))?;
    let values = result
        .iter()
        .flatten()
        .zip(0u32..)
        .filter(|(_, counter)| selected[*counter as usize]);
    // A record is the group, the counter and the value.
    let records = values.map(|(value, counter)| {
        [&[0; 4], &counter.to_ne_bytes()[..], &value.to_ne_bytes()].concat()
    });
    let bytes = match pname {
        gl::PERFMON_RESULT_AVAILABLE_AMD => u32::from(result.is_some()).to_ne_bytes().to_vec(),
        gl::PERFMON_RESULT_SIZE_AMD => (records.flatten().count() as u32).to_ne_bytes().to_vec(),
        gl::PERFMON_RESULT_AMD if result.is_none() => vec![0; 4],
        gl::PERFMON_RESULT_AMD => records.flatten().collect(),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    let length = bytes.len().min(out.len() & !3);
    out[..length].copy_from_slice(&bytes[..length]);
    Ok(length as GLint)
}
