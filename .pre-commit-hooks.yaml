# Both always run: pre-commit shows a hook no deleted file, and a deletion is what breaks a link or a fact.
- id: dream-check-index
  name: dream check-index
  description: Find unindexed notes, dead links and double entries in a memory store.
  entry: dream check-index
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: dream-check-facts
  name: dream check-facts
  description: Find what git shows to be stale in a memory store and in the project's instruction files.
  entry: dream check-facts --instructions
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
