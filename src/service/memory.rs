//! Admits work by the memory that it needs. Small work has a share of its own, so that large work never holds it up.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};

/// The program itself, its connections and its requests take about this many MiB.
const OVERHEAD: u32 = 96;

/// Other large work is under way. The job goes back to the queue, so that it holds no worker and no lane while it waits.
#[derive(Debug, thiserror::Error)]
#[error("there is no room for {mebibytes} MiB at present")]
pub struct NoRoom {
    pub mebibytes: u32,
}

/// The memory counts as taken until this is dropped.
pub struct Admission<'a> {
    _mebibytes: SemaphorePermit<'a>,
    _core: Option<SemaphorePermit<'a>>,
}

/// All amounts are in MiB.
pub struct Memory {
    small: Semaphore,
    largest_small: u32,
    large: Semaphore,
    /// No work that needs more is ever admitted.
    pub largest: u32,
    /// Large work leaves one core to the rest.
    large_cores: Semaphore,
    /// What each job needed when it was turned away. It is not begun again, at the cost of requests, before that is free.
    turned_away: Mutex<HashMap<String, u32>>,
}

impl Memory {
    pub fn new(total: u32, cores: usize) -> Self {
        let small = (total - OVERHEAD) / 8;
        let largest = total - OVERHEAD - small;
        Self {
            small: Semaphore::new(small as usize),
            largest_small: (small / 2).min(64),
            large: Semaphore::new(largest as usize),
            largest,
            large_cores: Semaphore::new(cores - 1),
            turned_away: Mutex::default(),
        }
    }

    /// Small work waits its turn. A job must hold one admission at a time, or two jobs could wait for each other.
    pub async fn admit(&self, mebibytes: u32) -> Result<Admission<'_>, NoRoom> {
        if mebibytes > self.largest_small {
            return self.admit_large(mebibytes);
        }
        let permit = self.small.acquire_many(mebibytes).await.map_err(|_closed| NoRoom { mebibytes })?;
        Ok(Admission { _mebibytes: permit, _core: None })
    }

    fn admit_large(&self, mebibytes: u32) -> Result<Admission<'_>, NoRoom> {
        match (self.large_cores.try_acquire(), self.large.try_acquire_many(mebibytes)) {
            (Ok(core), Ok(permit)) => Ok(Admission { _mebibytes: permit, _core: Some(core) }),
            _ => Err(NoRoom { mebibytes }),
        }
    }

    pub fn turn_away(&self, job: String, need: &NoRoom) {
        self.waiting().insert(job, need.mebibytes);
    }

    /// Fails if the job was turned away, and there is still no room for it.
    pub fn check_room(&self, job: &str) -> Result<(), NoRoom> {
        let mut waiting = self.waiting();
        if self.large.available_permits() == self.largest as usize {
            // This also forgets the jobs that another instance has taken.
            waiting.clear();
        }
        match waiting.remove(job) {
            Some(mebibytes)
                if self.large_cores.available_permits() == 0 || self.large.available_permits() < mebibytes as usize =>
            {
                Err(NoRoom { mebibytes })
            }
            _ => Ok(()),
        }
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<String, u32>> {
        self.turned_away.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn large_work_shares_its_part_and_small_work_passes_it() {
        let memory = Memory::new(1024, 8);
        let first = memory.admit(500).await.unwrap();
        let need = memory.admit(500).await.err().unwrap();
        let _fits = memory.admit(memory.largest - 500).await.unwrap();
        assert!(memory.admit(10).await.is_ok());

        memory.turn_away("second".to_owned(), &need);
        assert!(memory.check_room("other").is_ok() && memory.check_room("second").is_err());
        memory.turn_away("second".to_owned(), &need);
        drop(first);
        assert!(memory.check_room("second").is_ok());
    }

    #[tokio::test]
    async fn large_work_leaves_a_core_free() {
        let memory = Memory::new(4096, 2);
        let _first = memory.admit(100).await.unwrap();
        assert!(memory.admit(100).await.is_err() && memory.admit(10).await.is_ok());
    }
}
