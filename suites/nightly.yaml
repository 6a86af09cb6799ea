# A nightly export: fresh, about as large as usual, and shaped like the last good one.
suite: nightly
version: 1.0.0
input:
  key: id
metrics:
  rows: count()
history: { runs: 14, at_least: 3 }
cases:
  - id: ids
    unique: id
  - id: fresh
    overall: now() - time(max(at)) < hours(12)
  - id: volume
    overall: rows = history.median(rows) within 20%
  - id: same-fields
    fields: { same_as: baseline }
