//! Memory: the limit of one instance, and the budget of the whole host.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytesize::ByteSize;
use wasmtime::ResourceLimiter;

use super::Fault;
use crate::config::Limits;

/// Only a user of at most this much may take the last quarter of the budget, so that a few greedy
/// calls can't shut out ordinary ones.
const MODEST: u64 = 32 << 20;

#[derive(Clone, Default)]
pub struct Budget(Arc<AtomicU64>);

/// A share of the budget, returned when dropped.
pub struct Charge {
    budget: Budget,
    bytes: u64,
}

impl Budget {
    /// Counts memory that is in use already.
    pub fn charge(&self, bytes: usize) -> Charge {
        self.0.fetch_add(bytes as u64, Relaxed);
        Charge { budget: self.clone(), bytes: bytes as u64 }
    }

    pub fn used(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Charge {
    /// Adds to the share, and says whether the budget of `total` bears it.
    pub fn grow(&mut self, bytes: usize, total: ByteSize) -> Result<(), Fault> {
        self.bytes += bytes as u64;
        let used = self.budget.0.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        let reserve = if self.bytes > MODEST { total.as_u64() / 4 } else { 0 };
        let others = used - self.bytes;
        if used > total.as_u64() || others > MODEST && used > total.as_u64() - reserve {
            return Err(Fault::HostMemory(total));
        }
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Relaxed);
    }
}

/// Sums all memories and tables of an instance, which wasmtime's own limiter counts apart.
pub struct Limiter {
    charge: Charge,
    limit: ByteSize,
    total: ByteSize,
}

impl Limiter {
    pub fn new(budget: &Budget, limits: &Limits) -> Self {
        Self { charge: budget.charge(0), limit: limits.memory, total: limits.total_memory }
    }

    /// A refusal is a trap: a guest that is only told "no" aborts, and the reason is lost.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        if self.charge.bytes.saturating_add(bytes as u64) > self.limit.as_u64() {
            return Err(Fault::Memory(self.limit).into());
        }
        self.charge.grow(bytes, self.total)?;
        Ok(true)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }
}
