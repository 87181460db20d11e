ignore:
  - { rule: export-removed, subject: "legacy-*", reason: "the importer is gone" }
