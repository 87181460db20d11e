//! The ways out of a review before it has a report, as an error so that `?` takes them.

use super::obstacle::Obstacle;
use crate::service::publish::WaitingFor;

pub enum Stop {
    Wait(WaitingFor),
    Unreviewed(Obstacle),
    Failed(anyhow::Error),
}

impl From<WaitingFor> for Stop {
    fn from(what: WaitingFor) -> Self {
        Self::Wait(what)
    }
}

impl From<Obstacle> for Stop {
    fn from(obstacle: Obstacle) -> Self {
        Self::Unreviewed(obstacle)
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}
