//! `GLX_OML_sync_control` and `GLX_SGI_video_sync`.

use super::context::get_binding;
use super::enums::*;
use super::{XDisplay, drawable};
use crate::surface::{Kind, Surface};
use crate::x11::RefreshTarget;
use crate::{Result, ensure, error};

/// The time and the count of a refresh, and the swap count (UST, MSC and SBC).
pub type Counters = [i64; 3];

fn validate_refresh_target(target: i64, divisor: i64, remainder: i64) -> Result<RefreshTarget> {
    ensure!(target >= 0, BAD_VALUE, "target_msc {target} is negative");
    ensure!(divisor >= 0, BAD_VALUE, "divisor {divisor} is negative");
    ensure!(
        remainder >= 0,
        BAD_VALUE,
        "remainder {remainder} is negative"
    );
    ensure!(
        divisor == 0 || remainder < divisor,
        BAD_VALUE,
        "remainder {remainder} is not below divisor {divisor}"
    );
    let remainder = if divisor == 0 { 0 } else { remainder };
    Ok(RefreshTarget {
        target: target as u64,
        divisor: divisor as u64,
        remainder: remainder as u64,
    })
}

fn wait_for_counters(surface: &Surface, refresh_target: RefreshTarget) -> Result<Counters> {
    ensure!(
        surface.kind == Kind::Window,
        BAD_CONTEXT,
        "drawable {:#x} is not a window",
        drawable::get_xid(surface)
    );
    surface.wait_for_sync_values(refresh_target).ok_or_else(|| {
        error!(
            BAD_CONTEXT,
            "cannot get the refresh count of window {:#x}", surface.native
        )
    })
}

pub fn wait_for_refresh(
    display: XDisplay,
    id: usize,
    target: i64,
    divisor: i64,
    remainder: i64,
) -> Result<Counters> {
    wait_for_counters(
        &*drawable::get_drawable(display, id)?,
        validate_refresh_target(target, divisor, remainder)?,
    )
}

pub fn wait_for_swaps(display: XDisplay, id: usize, count: i64) -> Result<Counters> {
    ensure!(count >= 0, BAD_VALUE, "target_sbc {count} is negative");
    let surface = drawable::get_drawable(display, id)?;
    surface.wait_for_swaps(count);
    wait_for_counters(&surface, RefreshTarget::default())
}

/// Blocks until the target refresh and then swaps, so no swap is ever pending. Returns the swap count.
pub fn swap_buffers_msc(
    display: XDisplay,
    id: usize,
    target: i64,
    divisor: i64,
    remainder: i64,
) -> Result<i64> {
    let surface = drawable::get_drawable(display, id)?;
    let refresh_target = validate_refresh_target(target, divisor, remainder)?;
    if surface.kind == Kind::Window && surface.config.double_buffered {
        wait_for_counters(&surface, refresh_target)?;
    }
    Ok(surface.swap_buffers())
}

pub fn get_msc_rate(display: XDisplay, id: usize) -> Result<[i32; 2]> {
    let window = drawable::get_drawable(display, id)?.native as u32;
    super::get_display(display)?
        .connection
        .query_refresh_rate(window)
        .ok_or_else(|| {
            error!(
                BAD_SCREEN,
                "the screen of window {window:#x} has no refresh rate"
            )
        })
}

/// Returns the refresh count of the current window. If `next` has a divisor and a remainder, first waits for the next
/// refresh that matches them.
pub fn wait_video_sync(next: Option<[i32; 2]>) -> Result<u32> {
    let surface = get_binding()
        .and_then(|binding| binding.draw)
        .ok_or_else(|| error!(BAD_CONTEXT, "no drawable is current"))?;
    let [divisor, remainder] = next.unwrap_or_default().map(i64::from);
    ensure!(
        next.is_none() || divisor > 0,
        BAD_VALUE,
        "divisor {divisor} is not positive"
    );
    Ok(wait_for_counters(&surface, validate_refresh_target(0, divisor, remainder)?)?[1] as u32)
}
