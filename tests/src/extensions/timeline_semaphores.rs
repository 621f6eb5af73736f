//! `NV_timeline_semaphore`. Lavapipe cannot import semaphores, so an option adds the extensions, and the shim replaces
//! the import.

use std::os::fd::IntoRawFd;
use std::ptr::null;

use super::clear_to_color;
use crate::harness::*;

const WITH_EXTENSIONS: Settings = &[(
    "VITRIOL_EXTENSIONS",
    "+GL_EXT_semaphore +GL_EXT_semaphore_fd +GL_NV_timeline_semaphore",
)];
const OPAQUE_FD: u32 = 0x9586;
const TIMELINE_VALUE: u32 = 0x9595;
const SEMAPHORE_TYPE: u32 = 0x95B3;
const TYPE_BINARY: i32 = 0x95B4;
const TYPE_TIMELINE: i32 = 0x95B5;

struct Semaphore(u32);

impl Semaphore {
    fn new() -> Self {
        let mut name = 0;
        // SAFETY: this is the command's signature, and it writes one name.
        unsafe { call!(glCreateSemaphoresNV(1 => i32, &mut name => *mut u32)) };
        Self(name)
    }

    fn set_type(&self, value: i32) {
        // SAFETY: this is the command's signature, and it reads one value.
        unsafe {
            call!(glSemaphoreParameterivNV(self.0 => u32, SEMAPHORE_TYPE => u32, &value => *const i32))
        };
    }

    fn get_type(&self) -> i32 {
        let mut value = 0;
        // SAFETY: this is the command's signature, and it writes one value.
        unsafe {
            call!(glGetSemaphoreParameterivNV(self.0 => u32, SEMAPHORE_TYPE => u32, &mut value => *mut i32))
        };
        value
    }

    fn set_value(&self, value: u64) {
        let mut stored = 0;
        // SAFETY: these are the commands' signatures, and each accesses one value.
        unsafe {
            call!(glSemaphoreParameterui64vEXT(self.0 => u32, TIMELINE_VALUE => u32, &value => *const u64));
            call!(glGetSemaphoreParameterui64vEXT(self.0 => u32, TIMELINE_VALUE => u32, &mut stored => *mut u64));
        }
        assert_eq!(stored, value);
    }

    fn import_payload(&self) {
        let descriptor = tempfile::tempfile().unwrap().into_raw_fd();
        // SAFETY: this is the command's signature, and GL owns the descriptor.
        unsafe {
            call!(glImportSemaphoreFdEXT(self.0 => u32, OPAQUE_FD => u32, descriptor => i32))
        };
    }

    fn wait_for_value(&self, value: u64) {
        self.set_value(value);
        // SAFETY: this is the command's signature, and the lists are empty.
        unsafe {
            call!(glWaitSemaphoreEXT(self.0 => u32, 0 => u32, null() => *const u32, 0 => u32, null() => *const u32, null() => *const u32));
        }
    }

    fn signal_value(&self, value: u64) {
        self.set_value(value);
        // SAFETY: this is the command's signature, and the lists are empty.
        unsafe {
            call!(glSignalSemaphoreEXT(self.0 => u32, 0 => u32, null() => *const u32, 0 => u32, null() => *const u32, null() => *const u32));
        }
    }
}

#[test]
fn wait_precedes_external_signal_and_signal_sets_value() {
    run_in_subprocess(&[WITH_EXTENSIONS], || {
        imported_semaphore::enable();
        install_shim();
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let semaphore = Semaphore::new();
        assert_eq!(semaphore.get_type(), TYPE_BINARY);
        semaphore.set_type(0);
        expect_error(gl::INVALID_ENUM);
        semaphore.set_type(TYPE_TIMELINE);
        semaphore.import_payload();
        semaphore.set_type(TYPE_BINARY);
        expect_error(gl::INVALID_OPERATION);
        assert_eq!(semaphore.get_type(), TYPE_TIMELINE);

        const LARGE_VALUE: u64 = 1 << 32 | 9;
        imported_semaphore::signal_value(4);
        semaphore.wait_for_value(5);
        clear_to_color([0.0, 1.0, 0.0, 1.0]);
        semaphore.signal_value(LARGE_VALUE);
        // SAFETY: the commands take no pointer, and the sync object is alive.
        unsafe {
            let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
            let status = gl::ClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, 50_000_000);
            assert_eq!(status, gl::TIMEOUT_EXPIRED);
        }
        assert_eq!(imported_semaphore::get_value(), 4);
        imported_semaphore::signal_value(5);
        expect_color(GREEN);
        assert_eq!(imported_semaphore::get_value(), LARGE_VALUE);
    });
}
