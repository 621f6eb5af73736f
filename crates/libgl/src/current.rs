//! The thread-local pointer to the current context.
//!
//! Glibc gives a loaded library static thread-local storage only if all of it fits in 512 bytes. Beyond that, every GL
//! command takes a slower lookup.

use std::ptr::NonNull;

use vitriol_state::UnlockedContext;

type Slot = Option<NonNull<UnlockedContext>>;

// On x86-64, the compiler accesses a shared library's thread-local data through `__tls_get_addr`, so every entry point
// would have to spill its arguments. A TLS descriptor, the default on other architectures, preserves the registers.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".p2align 3",
    ".globl vitriol_current_context",
    ".hidden vitriol_current_context",
    "vitriol_current_context: .zero 8",
    ".popsection",
);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn get_context_slot() -> *mut Slot {
    let address;
    // SAFETY: this is the ABI's TLSDESC sequence, which clobbers only `rax` and the flags. Before version 2.40, glibc
    // may also clobber vector registers when it allocates.
    unsafe {
        std::arch::asm!(
            "leaq vitriol_current_context@tlsdesc(%rip), %rax",
            "call *vitriol_current_context@tlscall(%rax)",
            "addq %fs:0, %rax",
            out("rax") address,
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _, out("xmm4") _, out("xmm5") _,
            out("xmm6") _, out("xmm7") _, out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(att_syntax, nomem, pure),
        );
    }
    address
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn get_context_slot() -> *mut Slot {
    thread_local!(static SLOT: std::cell::Cell<Slot> = const { std::cell::Cell::new(None) });
    SLOT.with(std::cell::Cell::as_ptr)
}
