//! Defines the functions that an application calls, directly or through a C library.
//!
//! Rust assumes a stack that is aligned to 16 bytes, and uses SSE instructions that fault on any other. On i386, older
//! compilers keep only 4 bytes, and C libraries pass that misalignment on to their callbacks.

#![no_std]

/// Defines `extern "C"` functions that accept any stack alignment of their caller.
#[cfg(not(target_arch = "x86"))]
#[macro_export]
macro_rules! entry_point {
    ($($function:item)*) => { $($function)* };
}

/// Defines `extern "C"` functions that accept any stack alignment of their caller.
///
/// Each is a trampoline, which jumps to the body if the stack is aligned. Otherwise it copies the arguments to an
/// aligned frame and calls the body. It changes only registers that the caller saves, and none after the call.
#[cfg(target_arch = "x86")]
#[macro_export]
macro_rules! entry_point {
    () => {};
    // A naked function is never inlined, and must not have the attribute.
    (#[inline(never)] $($rest:tt)*) => { $crate::entry_point! { $($rest)* } };
    (
        $(#[$attribute:meta])*
        $visibility:vis $(unsafe $(@$unsafe_marker:tt)?)? extern "C" fn $name:ident
        $(<$generic:ident: $bound:path>)? ($($argument:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
        $($rest:tt)*
    ) => {
        // A type can have the function's name, and its methods see the same scope.
        #[allow(non_camel_case_types)]
        enum $name {}

        impl $name {
            #[allow(non_snake_case, unused_unsafe, unused_variables)]
            $(unsafe $($unsafe_marker)?)? extern "C" fn run_body $(<$generic: $bound>)? ($($argument: $type),*) $(-> $result)? $body
        }

        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility $(unsafe $($unsafe_marker)?)? extern "C" fn $name $(<$generic: $bound>)? ($(_: $type),*) $(-> $result)? {
            ::core::arch::naked_asm!(
                "lea eax, [esp + 4]",
                "test al, 15",
                "jz {body}",
                "push ebp",
                "mov ebp, esp",
                "sub esp, 4 * {word_count}",
                "and esp, -16",
                "mov ecx, {word_count}",
                "jecxz 3f",
                "2: mov eax, [ebp + 4 * ecx + 4]",
                "mov [esp + 4 * ecx - 4], eax",
                "loop 2b",
                "3: call {body}",
                "leave",
                "ret",
                body = sym $name::run_body $(::<$generic>)?,
                word_count = const 0 $(+ size_of::<$type>().div_ceil(4))*,
            )
        }

        $crate::entry_point! { $($rest)* }
    };
}
