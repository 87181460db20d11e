//! Until the App has credentials, the service offers only this: pages that register it through GitHub's manifest flow.

mod callback;
mod form;
mod server;
mod state;

pub use server::{closed, complete};
