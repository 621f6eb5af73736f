//! Context creation and destruction, share group locking, and error recording.

use std::sync::Arc;

use vitriol_pipe as pipe;

use crate::context::display_list::SharedDisplayLists;
use crate::context::share_group::{GroupObjects, Membership, ShareGroup};
use crate::context::{self, Context, Mode};
use crate::core::repeat_log::log_limited;
use crate::core::{ContextDesc, ContextProperties, GlError, gl};
use crate::objects::Shared;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CreateError {
    UnsupportedVersion,
    Driver(pipe::Error),
}

/// A context whose share group is not locked. Entry points and the window system hold this type.
///
/// The lock passes on only the inner [`Context`], so code that runs under the lock cannot lock again, and cannot call
/// the debug callback through [`UnlockedContext::record_error`].
pub struct UnlockedContext {
    pub(crate) context: Context,
    membership: Membership,
}

impl UnlockedContext {
    pub fn new(
        screen: Arc<dyn pipe::Screen>,
        desc: &ContextDesc,
        group: ShareGroup,
    ) -> Result<Box<Self>, CreateError> {
        let properties =
            ContextProperties::new(screen, desc).ok_or(CreateError::UnsupportedVersion)?;
        let pipe = properties
            .screen
            .create_context()
            .map_err(CreateError::Driver)?;
        let mut membership = Membership::join(group).ok_or_else(|| {
            CreateError::Driver(pipe::Error::Unsupported(
                "sharing needs the membarrier call".into(),
            ))
        })?;
        let context = Context::new(properties, pipe, &mut membership.lock().shared);
        Ok(Box::new(Self {
            context,
            membership,
        }))
    }

    /// Returns true only if no other context has ever joined the share group.
    pub(crate) fn is_unshared(&self) -> bool {
        self.membership.is_only_member()
    }

    pub fn share_group(&self) -> ShareGroup {
        self.membership.group()
    }

    /// Runs `work` with the share group locked.
    #[inline]
    pub fn with_shared<R>(&mut self, work: impl FnOnce(&mut Context, &mut Shared) -> R) -> R {
        work(&mut self.context, &mut self.membership.lock().shared)
    }

    /// Runs `work` only if the share group can be locked without its mutex. Returns false otherwise.
    #[inline(always)]
    pub fn try_with_shared(
        &mut self,
        work: impl FnOnce(&mut Context, &mut Shared) -> bool,
    ) -> bool {
        let guard = self.membership.try_lock_with_bias();
        guard.is_some_and(|mut objects| work(&mut self.context, &mut objects.shared))
    }

    /// Like [`Self::with_shared`], and also passes the share group's display lists.
    #[inline]
    pub(crate) fn with_display_lists<R>(
        &mut self,
        work: impl FnOnce(&mut Context, &mut Shared, &mut SharedDisplayLists) -> R,
    ) -> R {
        let GroupObjects {
            shared,
            display_lists,
        } = &mut *self.membership.lock();
        work(&mut self.context, shared, display_lists)
    }

    /// Records the error of a command. This may call the debug callback.
    #[cold]
    pub fn record_error(&mut self, command: &str, error: GlError) {
        if error.code == gl::CONTEXT_LOST {
            self.mode |= Mode::LOST;
        }
        if self.error == gl::NO_ERROR {
            self.error = error.code;
        }
        if log::max_level() >= log::Level::Debug || self.debug.is_output_enabled() {
            let message = format!("{} in {command}: {}", error.name(), error.take_message());
            log_limited(log::Level::Debug, format_args!("{message}"));
            self.debug.emit_error(error, &message);
        }
    }
}

impl std::ops::Deref for context::UnlockedContext {
    type Target = Context;

    #[inline(always)]
    fn deref(&self) -> &Context {
        &self.context
    }
}

impl std::ops::DerefMut for context::UnlockedContext {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}

impl Drop for context::UnlockedContext {
    fn drop(&mut self) {
        self.with_shared(Context::release_references);
    }
}
