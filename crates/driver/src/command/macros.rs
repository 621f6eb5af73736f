//! Macros that record one Vulkan command into a stream.

/// Records one command, given by the device's function table and its Vulkan name, into an encoder's
/// main stream or `in` a stream. An argument that starts with `&` is a slice of plain values, which is
/// copied.
///
/// # Safety
///
/// The command is an unsafe Vulkan call, so the macro only compiles inside an `unsafe` block. The call must be valid
/// usage at this position in the stream, and each object that it names must stay alive until the batch has finished.
/// The executor provides exclusive access to the command buffer.
macro_rules! record {
    (in $stream:expr, $table:ident.$command:ident($($arguments:tt)*)) => {
        record!(@ $stream, executor, (executor.device.$table.$command) get [] $($arguments)*)
    };
    ($encoder:ident, $($call:tt)*) => { record!(in $encoder.batch.main, $($call)*) };
    (@ $stream:expr, $executor:ident, $function:tt $get:ident [$($done:tt)*] &$list:expr $(, $($rest:tt)*)?) => {{
        let data_ref = $stream.push_data(&$list[..]);
        record!(@ $stream, $executor, $function $get [$($done)* $executor.data.$get(data_ref),] $($($rest)*)?)
    }};
    (@ $stream:expr, $executor:ident, $function:tt $get:ident [$($done:tt)*] $value:expr $(, $($rest:tt)*)?) => {{
        let value = $value;
        record!(@ $stream, $executor, $function $get [$($done)* value,] $($($rest)*)?)
    }};
    (@ $stream:expr, $executor:ident, ($($function:tt)*) $get:ident [$($done:tt)*]) => {
        $stream.push(move |$executor| $($function)*($executor.commands, $($done)*))
    };
}

/// Like [`record`], for a command that ash has no wrapper for. Slices are passed as pointers.
macro_rules! record_raw {
    ($encoder:ident, $table:ident.$command:ident($($arguments:tt)*)) => {
        record!(@ $encoder.batch.main, executor, ((executor.device.$table.fp().$command)) pointer [] $($arguments)*)
    };
}
