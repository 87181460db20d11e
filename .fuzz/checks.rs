//! What the fuzz targets check. It is part of the library only under `cfg(fuzzing)`.

use std::sync::Arc;

use crate::analysis::config::Config;
use crate::analysis::files::Bundle;
use crate::analysis::template::{self, Kind, Source};
use crate::analysis::{Base, Context, Side, compare};

/// Any bytes are refused or give a tree whose keys can be looked up, and which keeps them when read again as JSON.
pub fn tree(bytes: &[u8]) {
    let Ok(document) = template::parse(&Arc::new(Source::decode("t.yaml", bytes))) else { return };
    document.root().walk(&mut |node| {
        assert!(node.line() >= 1);
        for entry in node.children().filter(|_| node.kind() == Kind::Map) {
            assert_eq!(node.get(entry.key()).map(|found| found.id()), Some(entry.id()));
        }
    });
    let json = document.root().to_json();
    if let Some(Ok(again)) =
        json.is_object().then(|| template::parse(&Arc::new(Source::new("t.json", json.to_string()))))
    {
        let count = |document: &template::Document| {
            let mut keys = 0;
            document.root().walk(&mut |node| keys += usize::from(!node.key().is_empty()));
            keys
        };
        assert_eq!(count(&again), count(&document));
    }
}

/// The input is files with a line `%%%` between them: `a.yaml` of the base, `a.yaml` of the head, then `b.yaml` and
/// `c.yaml` of both. The review must end, and the head against itself must introduce nothing.
pub fn review(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let files: Vec<_> = text.split("\n%%%\n").collect();
    let side = |own: usize| {
        let sources = [("a.yaml", own), ("b.yaml", 2), ("c.yaml", 3)]
            .into_iter()
            .filter_map(|(path, index)| Some((path.to_owned(), Arc::new(Source::new(path, *files.get(index)?)))));
        let bundle = Bundle { name: "fuzz".to_owned(), files: sources.collect(), ..Bundle::default() };
        Side::prepare(vec![bundle], Config::default())
    };
    // The head is prepared twice, since stacks that are one object are not compared at all.
    let (Ok(base), Ok(head), Ok(copy)) = (side(0), side(1), side(1)) else { return };
    let against = |side| compare(&head, &Base { side: Some(side), ..Base::default() }, &Context::default());
    if let [_, Ok(itself)] = [&base, &copy].map(against) {
        assert_eq!(itself.report.findings.first().map(|finding| &finding.message), None);
    }
}
