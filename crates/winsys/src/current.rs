//! Each thread's current context and surfaces.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use parking_lot::Mutex;
use vitriol_driver::ProcessLocal;
use vitriol_state as state;
use vitriol_state::window_system;

use crate::context::{Context, InternalContext, Origin};
use crate::device::Gpu;
use crate::handle::Handle;
use crate::surface::Surface;

/// A thread's current context and surfaces. The binding keeps them alive, so their destruction is deferred until they
/// are no longer current.
#[derive(Clone)]
pub struct Binding {
    pub context: Arc<Context>,
    /// The display that was passed to the make-current call.
    pub display: Handle,
    pub draw: Option<Arc<Surface>>,
    pub read: Option<Arc<Surface>>,
}

/// The context or a surface is current to another thread.
pub struct CurrentToAnotherThread;

thread_local! {
    /// `ManuallyDrop` avoids a TLS destructor, which would run before `atexit` handlers that call GL.
    static BINDING: RefCell<ManuallyDrop<Option<Binding>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

/// The objects that are current, each with its thread.
static CLAIMS: ProcessLocal<Mutex<Vec<(Handle, libc::pthread_t)>>> = ProcessLocal::new();

impl Binding {
    pub fn surfaces(&self) -> impl Iterator<Item = &Arc<Surface>> {
        self.draw.iter().chain(&self.read)
    }

    fn get_handles(&self) -> Vec<Handle> {
        std::iter::once(self.context.handle)
            .chain(self.surfaces().map(|surface| surface.handle))
            .collect()
    }

    /// Returns the handles that must not be current to another thread. Only GLX lets threads share a drawable.
    fn get_exclusive_handles(&self) -> Vec<Handle> {
        if matches!(self.context.origin, Origin::Egl(_)) {
            self.get_handles()
        } else {
            vec![self.context.handle]
        }
    }
}

pub fn get_binding() -> Option<Binding> {
    BINDING.with_borrow(|binding| Option::clone(binding))
}

/// Clears the thread's binding and leaks it, because a forked child must not touch its parent's objects.
pub fn abandon_binding() {
    BINDING.set(ManuallyDrop::new(None));
}

/// Returns the GL state of the current context, or null. The pointer is valid until this thread's binding changes.
pub fn get_gl_pointer() -> *mut state::UnlockedContext {
    BINDING.with_borrow(|binding| {
        binding
            .as_ref()
            .map_or(std::ptr::null_mut(), |binding| binding.context.gl.as_ptr())
    })
}

/// Flushes buffered immediate-mode vertices and runs `work` on the current context, if there is one.
pub fn with_gl<R>(work: impl FnOnce(&mut state::UnlockedContext) -> R) -> Option<R> {
    // SAFETY: this thread has claimed the context, and GL forbids window-system calls from inside its callbacks.
    let gl = unsafe { get_gl_pointer().as_mut() }?;
    window_system::flush_geometry(gl);
    Some(work(gl))
}

/// Runs `work` on the current context if it belongs to `gpu`, and otherwise on the device's internal context.
pub fn with_any_gl<R>(gpu: &Gpu, work: impl FnOnce(&mut state::UnlockedContext) -> R) -> Option<R> {
    if get_binding().is_some_and(|binding| std::ptr::eq(&*binding.context.gpu, gpu)) {
        return with_gl(work);
    }
    let mut internal = gpu.internal_context.lock();
    if internal
        .as_ref()
        .is_none_or(|internal| internal.0.screen.is_lost())
    {
        *internal = InternalContext::new(gpu.get_screen()).ok();
    }
    let gl = &mut internal.as_mut()?.0;
    let result = work(gl);
    window_system::flush(gl);
    Some(result)
}

pub fn make_current(new: Option<Binding>) -> Result<(), CurrentToAnotherThread> {
    // SAFETY: the call has no preconditions.
    let thread = unsafe { libc::pthread_self() };
    let required = new
        .as_ref()
        .map(Binding::get_exclusive_handles)
        .unwrap_or_default();
    {
        let mut claims = CLAIMS.lock();
        if claims
            .iter()
            .any(|(handle, owner)| *owner != thread && required.contains(handle))
        {
            return Err(CurrentToAnotherThread);
        }
        let missing: Vec<_> = required
            .iter()
            .map(|&handle| (handle, thread))
            .filter(|c| !claims.contains(c))
            .collect();
        claims.extend(missing);
    }

    let old = get_binding();
    if old.as_ref().map(Binding::get_handles) == new.as_ref().map(Binding::get_handles) {
        BINDING.with_borrow_mut(|binding| **binding = new);
        // SAFETY: as in `with_gl`, which would flush the buffered vertices.
        if let Some(gl) = unsafe { get_gl_pointer().as_mut() } {
            window_system::refresh_drawables(gl);
        }
        return Ok(());
    }
    if let Some(old) = &old {
        with_gl(|gl| {
            if old.context.desc.flush_on_release && (new.is_some() || !gl.screen.is_exiting()) {
                window_system::flush(gl);
            }
            if new
                .as_ref()
                .is_none_or(|new| new.context.handle != old.context.handle)
            {
                window_system::set_drawables(gl, None, None);
            }
        });
    }
    BINDING.with_borrow_mut(|binding| **binding = new.clone());
    CLAIMS
        .lock()
        .retain(|(handle, owner)| *owner != thread || required.contains(handle));
    if let Some(new) = new {
        with_gl(|gl| {
            let drawable = |surface: &Option<Arc<Surface>>| {
                surface.as_ref().map(|surface| surface.drawable.clone())
            };
            window_system::set_drawables(gl, drawable(&new.draw), drawable(&new.read));
            new.surfaces().for_each(|surface| surface.on_bind(gl));
        });
    }
    Ok(())
}

/// Copies the attribute groups in `mask`. `source` may be current to this thread, and `destination` must not be current
/// to any thread.
pub fn copy_state(
    source: &Context,
    destination: &Context,
    mask: u32,
) -> Result<(), CurrentToAnotherThread> {
    let claims = CLAIMS.lock();
    let is_free = |context: &Context| claims.iter().all(|claim| claim.0 != context.handle);
    if !is_free(destination) || !(is_free(source) || get_gl_pointer() == source.gl.as_ptr()) {
        return Err(CurrentToAnotherThread);
    }
    if source.handle != destination.handle {
        // SAFETY: the contexts differ, and no other thread can claim either while the lock is held.
        unsafe {
            window_system::copy_context(
                &mut *source.gl.as_ptr(),
                &mut *destination.gl.as_ptr(),
                mask,
            )
        };
    }
    Ok(())
}

/// `eglWaitNative` and `glXWaitX`: makes X rendering to the current pixmaps visible to GL.
pub fn wait_for_native() {
    if let Some(binding) = get_binding() {
        with_gl(|gl| {
            window_system::flush(gl);
            binding
                .surfaces()
                .for_each(|surface| surface.load_pixmap(gl));
        });
    }
}
