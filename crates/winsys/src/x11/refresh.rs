//! The refreshes of the monitor that shows a window: their count from the Present extension, and their rate from RandR.
//!
//! Present answers with events, which must not reach the application's queue, so this uses connections of its own.

use std::ffi::CString;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::present::{self, CompleteKind, ConnectionExt as _};
use x11rb::protocol::randr::{ConnectionExt as _, ModeFlag, ModeInfo};
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ConnectionExt as _, EventMask};
use x11rb::xcb_ffi::XCBConnection;

use super::Connection;

/// One refresh: when it began, in microseconds of the monotonic clock, and how many came before it.
#[derive(Clone, Copy)]
pub struct Refresh {
    pub time: u64,
    pub count: u64,
}

/// Selects the refresh whose count is `target`. If that has passed, selects the next whose count modulo `divisor` is
/// `remainder`, or the latest if `divisor` is 0.
#[derive(Clone, Copy, Default)]
pub struct RefreshTarget {
    pub target: u64,
    pub divisor: u64,
    pub remainder: u64,
}

pub struct Clock {
    server: CString,
    /// A pool of idle connections. Each waiting thread takes one.
    idle: Mutex<Vec<XCBConnection>>,
}

impl Clock {
    pub(super) fn new(server: CString) -> Self {
        Self {
            server,
            idle: Mutex::default(),
        }
    }

    /// Returns `None` if `window` is destroyed before or during the wait.
    pub fn wait_for_refresh(&self, window: u32, refresh_target: RefreshTarget) -> Option<Refresh> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);

        let idle = self.idle.lock().pop();
        let xcb = idle.or_else(|| {
            XCBConnection::connect(Some(&self.server))
                .ok()
                .map(|(xcb, _)| xcb)
        })?;
        // The event selection's XID is released at the end of each wait, so it can be reused.
        let selection = xcb.setup().resource_id_base;
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let select_events = |core: EventMask, presents: present::EventMask| {
            let attributes = ChangeWindowAttributesAux::new().event_mask(core);
            xcb.change_window_attributes(window, &attributes)
                .ok()?
                .ignore_error();
            xcb.present_select_input(selection, window, presents).ok()
        };
        select_events(
            EventMask::STRUCTURE_NOTIFY,
            present::EventMask::COMPLETE_NOTIFY,
        )?
        .ignore_error();
        xcb.present_notify_msc(
            window,
            serial,
            refresh_target.target,
            refresh_target.divisor,
            refresh_target.remainder,
        )
        .ok()?
        .check()
        .ok()?;
        let refresh = loop {
            match xcb.wait_for_event().ok()? {
                Event::PresentCompleteNotify(event)
                    if (event.kind, event.serial) == (CompleteKind::NOTIFY_MSC, serial) =>
                {
                    break Refresh {
                        time: event.ust,
                        count: event.msc,
                    };
                }
                Event::DestroyNotify(event) if event.window == window => return None,
                _ => {}
            }
        };
        select_events(EventMask::NO_EVENT, present::EventMask::NO_EVENT)?.ignore_error();
        xcb.flush().ok()?;
        self.idle.lock().push(xcb);
        Some(refresh)
    }
}

/// Returns the refresh rate in hertz, as a reduced fraction.
fn compute_refresh_rate(mode: &ModeInfo) -> Option<[i32; 2]> {
    let get_shift = |flag| u64::from(mode.mode_flags.contains(flag));
    let pixels = u64::from(mode.dot_clock) << get_shift(ModeFlag::INTERLACE);
    let frame =
        (u64::from(mode.htotal) * u64::from(mode.vtotal)) << get_shift(ModeFlag::DOUBLE_SCAN);
    let mut divisor = pixels;
    let mut remainder = frame;
    while remainder != 0 {
        (divisor, remainder) = (remainder, divisor % remainder);
    }
    let reduce = |term: u64| {
        i32::try_from(term.checked_div(divisor)?)
            .ok()
            .filter(|&term| term > 0)
    };
    Some([reduce(pixels)?, reduce(frame)?])
}

impl Connection {
    /// Returns the refresh rate of the monitor that shows the largest part of `window`, which is the monitor that
    /// Present counts. Virtual screens have no rate.
    pub fn query_refresh_rate(&self, window: u32) -> Option<[i32; 2]> {
        let xcb = &self.xcb;
        let size = xcb.get_geometry(window).ok()?.reply().ok()?;
        let position = xcb
            .translate_coordinates(window, size.root, 0, 0)
            .ok()?
            .reply()
            .ok()?;
        let resources = xcb
            .randr_get_screen_resources_current(size.root)
            .ok()?
            .reply()
            .ok()?;
        let query_crtc = |&crtc: &u32| {
            xcb.randr_get_crtc_info(crtc, resources.config_timestamp)
                .ok()?
                .reply()
                .ok()
        };
        let overlap = |a: i16, a_length: u16, b: i16, b_length: u16| {
            let end = (i64::from(a) + i64::from(a_length)).min(i64::from(b) + i64::from(b_length));
            (end - i64::from(a.max(b))).max(0)
        };
        let monitor = resources
            .crtcs
            .iter()
            .filter_map(query_crtc)
            .filter(|crtc| crtc.mode != 0)
            .max_by_key(|crtc| {
                overlap(position.dst_x, size.width, crtc.x, crtc.width)
                    * overlap(position.dst_y, size.height, crtc.y, crtc.height)
            })?;
        compute_refresh_rate(
            resources
                .modes
                .iter()
                .find(|mode| mode.id == monitor.mode)?,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refresh_rate_is_reduced_and_counts_interlaced_fields() {
        let mode = ModeInfo {
            dot_clock: 148_500_000,
            htotal: 2200,
            vtotal: 1125,
            ..Default::default()
        };
        assert_eq!(compute_refresh_rate(&mode), Some([60, 1]));
        assert_eq!(
            compute_refresh_rate(&ModeInfo {
                mode_flags: ModeFlag::INTERLACE,
                ..mode
            }),
            Some([120, 1])
        );
        assert_eq!(
            compute_refresh_rate(&ModeInfo {
                htotal: 2201,
                ..mode
            }),
            Some([132_000, 2201])
        );
        assert_eq!(compute_refresh_rate(&ModeInfo::default()), None);
    }
}
