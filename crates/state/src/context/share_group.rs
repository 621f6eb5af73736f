//! Share groups, and the lock on their objects.
//!
//! Usually one context makes nearly all commands of a group, and two atomic operations per command would be much of the
//! cost of a draw. The lock can therefore be biased to one context, which only sets a flag while it uses the objects.
//! Another context takes the mutex, revokes the bias, issues a process-wide memory barrier so that the flag is visible,
//! and waits for the flag to clear. A group's first context starts with the bias, and a context that takes the mutex
//! many times in a row regains it.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::context::display_list::SharedDisplayLists;
use crate::objects::Shared;

/// Everything that the lock guards. Display lists refer to commands on a context, so they cannot be part of [`Shared`].
#[derive(Default)]
pub(crate) struct GroupObjects {
    pub shared: Shared,
    pub display_lists: SharedDisplayLists,
}

/// A revocation costs about as much as a few hundred uses of the mutex.
const BIAS_THRESHOLD: u32 = 1024;
const REVOCATION_POLL_INTERVAL: Duration = Duration::from_micros(20);

/// One context's flags. Only that context writes `is_active`.
#[derive(Default)]
struct Bias {
    /// Changed only under the mutex.
    is_granted: AtomicBool,
    /// The context is using the objects without the mutex, or is about to find that it may not.
    is_active: AtomicBool,
}

/// The context that took the mutex last. No other can have the bias.
#[derive(Default)]
struct LastHolder {
    /// `None` until a context has joined the group.
    bias: Option<Arc<Bias>>,
    consecutive_count: u32,
}

#[derive(Default)]
pub(crate) struct Group {
    /// A second context has joined, or the system has no process-wide memory barrier.
    may_be_shared: AtomicBool,
    /// Also guards `objects`, unless a context has the bias.
    last_holder: Mutex<LastHolder>,
    objects: UnsafeCell<GroupObjects>,
}

// SAFETY: only a `Guard` accesses `objects`, and at most one guard exists at a time.
unsafe impl Sync for Group where GroupObjects: Send {}

/// A reference to a share group. The default value is a new, empty group.
#[derive(Clone, Default)]
pub struct ShareGroup(Arc<Group>);

fn membarrier(command: libc::c_int) -> libc::c_long {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
}

/// Prepares the process for [`Bias::revoke`]. Returns false if the system does not allow that.
fn register_for_barriers() -> bool {
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0
}

impl Bias {
    /// Returns false, and changes nothing, if the barrier fails. The caller holds the mutex.
    fn revoke(&self) -> bool {
        if !self.is_granted.swap(false, SeqCst) {
            return true;
        }
        if !register_for_barriers() || membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0 {
            self.is_granted.store(true, Relaxed);
            return false;
        }
        while self.is_active.load(Acquire) {
            std::thread::sleep(REVOCATION_POLL_INTERVAL);
        }
        true
    }
}

/// One context's membership of a share group.
pub(crate) struct Membership {
    group: ShareGroup,
    bias: Arc<Bias>,
}

impl Membership {
    /// Returns `None` if the lock's bias cannot be revoked.
    pub fn join(group: ShareGroup) -> Option<Self> {
        let bias = Arc::new(Bias::default());
        let mut last_holder = group.0.last_holder.lock();
        if let Some(other) = &last_holder.bias {
            group.0.may_be_shared.store(true, Relaxed);
            other.revoke().then_some(())?;
        } else {
            // Registering takes milliseconds, so it waits until a second context needs it.
            let commands = membarrier(libc::MEMBARRIER_CMD_QUERY);
            let barrier = libc::c_long::from(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED);
            let has_barrier = commands > 0 && commands & barrier != 0;
            bias.is_granted.store(has_barrier, Relaxed);
            group.0.may_be_shared.store(!has_barrier, Relaxed);
        }
        last_holder.replace(&bias);
        drop(last_holder);
        Some(Self { group, bias })
    }

    /// Returns true only if no other context has ever joined the group.
    pub fn is_only_member(&self) -> bool {
        !self.group.0.may_be_shared.load(Relaxed)
    }

    pub fn group(&self) -> ShareGroup {
        self.group.clone()
    }

    /// Returns true if the context has the bias, and must now create a guard.
    #[inline(always)]
    fn enter_with_bias(&self) -> bool {
        self.bias.is_active.store(true, Relaxed);
        compiler_fence(SeqCst);
        let is_granted = self.bias.is_granted.load(Relaxed);
        if !is_granted {
            self.bias.is_active.store(false, Release);
        }
        is_granted
    }

    /// Locks the group only if that needs no mutex.
    #[inline(always)]
    pub fn try_lock_with_bias(&mut self) -> Option<Guard<'_>> {
        self.enter_with_bias().then(|| Guard {
            membership: self,
            mutex: None,
        })
    }

    /// The guard borrows the membership, so a context holds at most one.
    #[inline]
    pub fn lock(&mut self) -> Guard<'_> {
        let mutex = (!self.enter_with_bias()).then(|| self.lock_mutex());
        Guard {
            membership: self,
            mutex,
        }
    }

    #[inline(never)]
    fn lock_mutex(&self) -> MutexGuard<'_, LastHolder> {
        let mut last_holder = self.group.0.last_holder.lock();
        if let Some(other) =
            (last_holder.bias.as_ref()).filter(|last| !Arc::ptr_eq(last, &self.bias))
        {
            assert!(other.revoke(), "membarrier failed after it had succeeded");
            last_holder.replace(&self.bias);
        }
        last_holder.consecutive_count = last_holder.consecutive_count.saturating_add(1);
        if last_holder.consecutive_count == BIAS_THRESHOLD {
            self.bias.is_granted.store(register_for_barriers(), Relaxed);
        }
        last_holder
    }
}

impl LastHolder {
    fn replace(&mut self, bias: &Arc<Bias>) {
        self.bias = Some(bias.clone());
        self.consecutive_count = 0;
    }
}

pub(crate) struct Guard<'a> {
    membership: &'a Membership,
    mutex: Option<MutexGuard<'a, LastHolder>>,
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.mutex.is_none() {
            self.membership.bias.is_active.store(false, Release);
        }
    }
}

impl Deref for Guard<'_> {
    type Target = GroupObjects;

    #[inline]
    fn deref(&self) -> &GroupObjects {
        // SAFETY: this is the only guard.
        unsafe { &*self.membership.group.0.objects.get() }
    }
}

impl DerefMut for Guard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut GroupObjects {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.membership.group.0.objects.get() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bias_revocation_preserves_mutual_exclusion() {
        const INCREMENT_COUNT: u64 = 200_000;
        let group = ShareGroup::default();
        let increment_epoch = |member: &mut Membership| {
            (0..INCREMENT_COUNT).for_each(|_| member.lock().shared.epoch += 1);
        };
        let mut bias_owner = Membership::join(group.clone()).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| increment_epoch(&mut Membership::join(group.clone()).unwrap()));
            }
            increment_epoch(&mut bias_owner);
        });
        assert_eq!(bias_owner.lock().shared.epoch, 3 * INCREMENT_COUNT);
    }

    #[test]
    fn busy_context_regains_the_bias_until_another_locks() {
        let group = ShareGroup::default();
        let mut busy = Membership::join(group.clone()).unwrap();
        let had_bias = busy.try_lock_with_bias().is_some();
        let mut loader = Membership::join(group).unwrap();
        for _ in 0..2 {
            assert!(busy.try_lock_with_bias().is_none());
            (0..BIAS_THRESHOLD).for_each(|_| drop(busy.lock()));
            assert_eq!(busy.try_lock_with_bias().is_some(), had_bias);
            assert!(loader.try_lock_with_bias().is_none());
            drop(loader.lock());
        }
        assert!(!busy.is_only_member());
    }
}
