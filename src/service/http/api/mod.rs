//! The JSON of the routes under `/api`, which `docs/api.md` describes. Fields may be added here, but none is ever
//! renamed, retyped or dropped. A review's `report` is the JSON report, whose own frozen type is `render::json`.

mod exports;
mod list;
mod repositories;
mod reviews;

pub use exports::{ExportHistory, ExportSearch, Flow};
pub use list::{API, List, all, refusal, wants_json};
pub use repositories::{Organization, Repository};
pub use reviews::{Finding, Review, ReviewHistory};
