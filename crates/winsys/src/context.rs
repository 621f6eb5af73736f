//! Rendering contexts, and the rules for creating one that EGL and GLX have in common.

use std::ptr::NonNull;
use std::sync::Arc;

use vitriol_pipe::Screen;
use vitriol_state::{
    self as state, Api, ContextDesc, ContextFlags, CreateError, ShareGroup, Shared, Version,
};

use self::ContextErrorKind::*;
use crate::config::Config;
use crate::current;
use crate::device::Gpu;
use crate::handle::{self, Handle};

/// The profile bits have the same values in EGL and GLX.
pub const CORE_PROFILE: i32 = 1;
pub const COMPATIBILITY_PROFILE: i32 = 2;

/// The context parameters that an attribute list requests.
pub struct Request {
    pub es: bool,
    pub version: (i32, i32),
    pub profile: i32,
    pub flags: ContextFlags,
    pub lose_context_on_reset: bool,
    pub flush_on_release: bool,
}

/// The cause of a failed context creation. EGL and GLX map each kind to their own error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextErrorKind {
    InvalidVersion,
    InvalidProfile,
    /// The flags conflict with each other or with the version.
    InvalidFlags,
    IncompatibleShareContext,
    UnsupportedVersion,
    Driver,
}

#[derive(Debug)]
pub struct ContextError {
    pub kind: ContextErrorKind,
    pub message: String,
}

impl ContextErrorKind {
    fn with_message(self, message: impl Into<String>) -> ContextError {
        ContextError {
            kind: self,
            message: message.into(),
        }
    }
}

impl Request {
    pub fn new(es: bool) -> Self {
        Self {
            es,
            version: (1, 0),
            profile: CORE_PROFILE,
            flags: ContextFlags::empty(),
            lose_context_on_reset: false,
            flush_on_release: true,
        }
    }

    /// Adds the bits of a flags attribute, which are the same in EGL and GLX. Returns false if `bits` has unknown bits.
    pub fn add_flags(&mut self, bits: i32) -> bool {
        let flags = [
            ContextFlags::DEBUG,
            ContextFlags::FORWARD_COMPATIBLE,
            ContextFlags::ROBUST_ACCESS,
        ];
        self.flags.extend(
            (0..)
                .zip(flags)
                .filter(|(bit, _)| bits >> bit & 1 != 0)
                .map(|(_, flag)| flag),
        );
        bits >> flags.len() == 0
    }

    fn to_desc(&self) -> Result<ContextDesc, ContextError> {
        let max_minor_versions: &[i32] = if self.es { &[1, 0, 2] } else { &[5, 1, 3, 6] };
        let (major, minor) = self.version;
        let api_name = if self.es { "OpenGL ES" } else { "OpenGL" };
        if !(1..)
            .zip(max_minor_versions)
            .any(|(known, &last)| known == major && (0..=last).contains(&minor))
        {
            return Err(InvalidVersion
                .with_message(format!("{major}.{minor} is not a version of {api_name}")));
        }
        let version = Version(major as u8, minor as u8);
        let forward = self.flags.contains(ContextFlags::FORWARD_COMPATIBLE);
        let checks_errors = self
            .flags
            .intersects(ContextFlags::DEBUG | ContextFlags::ROBUST_ACCESS);
        if forward && (self.es || major < 3) {
            let message = format!(
                "the forward-compatible flag requires OpenGL 3.0, not {api_name} {major}.{minor}"
            );
            return Err(InvalidFlags.with_message(message));
        }
        if checks_errors && self.flags.contains(ContextFlags::NO_ERROR) {
            return Err(InvalidFlags.with_message(
                "the no-error flag conflicts with the debug and robust access flags",
            ));
        }
        let core_api = if vitriol_options::get_options().force_compatibility_profile {
            Api::Compatibility
        } else {
            Api::Core
        };
        let api = match self.profile {
            _ if self.es => Api::Es,
            // There are no profiles before 3.2.
            _ if version < Version(3, 2) && forward => core_api,
            _ if version < Version(3, 2) => Api::Compatibility,
            CORE_PROFILE => core_api,
            COMPATIBILITY_PROFILE => Api::Compatibility,
            mask => {
                let message = format!(
                    "profile mask {mask:#x} is not the core bit 0x1 or the compatibility bit 0x2"
                );
                return Err(InvalidProfile.with_message(message));
            }
        };
        let Self {
            flags,
            lose_context_on_reset,
            flush_on_release,
            ..
        } = *self;
        Ok(ContextDesc {
            api,
            version,
            flags,
            lose_context_on_reset,
            flush_on_release,
        })
    }
}

/// The API and the display that created a context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Egl(Handle),
    Glx { display: usize, screen: usize },
    Internal,
}

pub struct Context {
    pub handle: Handle,
    pub origin: Origin,
    pub config: Option<Config>,
    pub desc: ContextDesc,
    /// The device's screen when the context was created. After a device loss, the `Gpu` has a newer one.
    pub screen: Arc<dyn Screen>,
    group: ShareGroup,
    /// An owned `Box`. Only the thread that the context is current to may dereference it.
    pub gl: NonNull<state::UnlockedContext>,
    pub gpu: Arc<Gpu>,
}

/// A context that is never current. A [`Gpu`] owns it, so it holds no reference to that `Gpu`.
pub struct InternalContext(pub Box<state::UnlockedContext>);

// SAFETY: the context is not tied to a thread, and is used only under its owner's lock.
unsafe impl Send for InternalContext {}

impl InternalContext {
    pub fn new(screen: Arc<dyn Screen>) -> Result<Self, ContextError> {
        create_gl(
            screen,
            &Request::new(false).to_desc()?,
            ShareGroup::default(),
        )
        .map(Self)
    }
}

fn create_gl(
    screen: Arc<dyn Screen>,
    desc: &ContextDesc,
    group: ShareGroup,
) -> Result<Box<state::UnlockedContext>, ContextError> {
    state::UnlockedContext::new(screen, desc, group).map_err(|error| match error {
        CreateError::UnsupportedVersion => UnsupportedVersion.with_message(format!(
            "the device does not support {:?} version {}",
            desc.api, desc.version
        )),
        CreateError::Driver(error) => {
            log::error!("cannot create a context: {error}");
            Driver.with_message(format!("cannot create a context: {error}"))
        }
    })
}

// SAFETY: only the thread that has claimed the context accesses the GL state, and a lock orders the claims.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(
        gpu: &Arc<Gpu>,
        origin: Origin,
        config: Option<Config>,
        request: &Request,
        share: Option<&Self>,
    ) -> Result<Self, ContextError> {
        let desc = request.to_desc()?;
        let screen = gpu.get_screen();
        if let Some(share) = share {
            share.validate_sharing(&screen, &desc)?;
        }
        Self::create_in_group(
            gpu,
            screen,
            origin,
            config,
            desc,
            share.map(|share| share.group.clone()).unwrap_or_default(),
        )
    }

    /// Checks that a new context with `desc` on `screen` can share objects with this context.
    fn validate_sharing(
        &self,
        screen: &Arc<dyn Screen>,
        desc: &ContextDesc,
    ) -> Result<(), ContextError> {
        let message = if !Arc::ptr_eq(&self.screen, screen) {
            "share_context is lost or on another device"
        } else if self.desc.lose_context_on_reset != desc.lose_context_on_reset {
            "share_context has a different reset notification strategy"
        } else if self.desc.flags.contains(ContextFlags::NO_ERROR)
            != desc.flags.contains(ContextFlags::NO_ERROR)
        {
            "share_context has a different no-error mode"
        } else {
            return Ok(());
        };
        Err(IncompatibleShareContext.with_message(message))
    }

    /// Runs `work` on this context if it is current, and otherwise on a temporary context in the same share group.
    pub fn with_objects<R>(
        &self,
        work: impl FnOnce(&mut state::Context, &mut Shared) -> R,
    ) -> Option<R> {
        let run = |gl: &mut state::UnlockedContext| {
            let result = gl.with_shared(work);
            gl.pipe.flush();
            result
        };
        if current::get_gl_pointer() == self.gl.as_ptr() {
            return current::with_gl(run);
        }
        let mut temporary = Self::create_in_group(
            &self.gpu,
            self.screen.clone(),
            Origin::Internal,
            None,
            self.desc,
            self.group.clone(),
        )
        .ok()?;
        // SAFETY: this is the only reference to the new context.
        Some(run(unsafe { temporary.gl.as_mut() }))
    }

    fn create_in_group(
        gpu: &Arc<Gpu>,
        screen: Arc<dyn Screen>,
        origin: Origin,
        config: Option<Config>,
        desc: ContextDesc,
        group: ShareGroup,
    ) -> Result<Self, ContextError> {
        let gl = Box::leak(create_gl(screen.clone(), &desc, group.clone())?).into();
        Ok(Self {
            handle: handle::allocate_handle(),
            origin,
            config,
            desc,
            screen,
            group,
            gl,
            gpu: gpu.clone(),
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box, and a context that is current to a thread is kept alive by it.
        drop(unsafe { Box::from_raw(self.gl.as_ptr()) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profile_mask_is_validated_only_from_version_3_2() {
        let api = |version, profile| {
            Request {
                version,
                profile,
                ..Request::new(false)
            }
            .to_desc()
            .map(|desc| desc.api)
            .map_err(|error| error.kind)
        };
        assert_eq!(api((3, 1), 0), Ok(Api::Compatibility));
        assert_eq!(api((3, 2), CORE_PROFILE), Ok(Api::Core));
        assert_eq!(
            api((3, 2), CORE_PROFILE | COMPATIBILITY_PROFILE),
            Err(InvalidProfile)
        );
        assert_eq!(api((3, 4), CORE_PROFILE), Err(InvalidVersion));
        assert_eq!(api((i32::MIN, 0), CORE_PROFILE), Err(InvalidVersion));
    }
}
