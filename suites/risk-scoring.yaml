suite: risk-scoring
version: 1.5.0
description: The nightly output of a model that scores payments.

input:
  key: id

params:
  max_error_rate: 5%

cases:
  - id: well-formed-scores
    title: Scores are probabilities
    section: Values
    severity: critical
    each:
      - id matches '^req-[0-9]{9}$'
      - status in ('ok', 'error', 'skipped')
      - score between 0 and 1
      - label in ('approve', 'fraud', 'review')

  - id: totals-add-up
    section: Values
    severity: major
    each: total = price * qty within 0.005

  - id: errors-carry-a-code
    section: Values
    severity: minor
    when: status = 'error'
    each: error_code matches '^E_[A-Z]+$'

  - id: known-fraud-is-caught
    section: Scenarios
    severity: critical
    find: id = 'req-000000007'
    each: label = 'fraud'

  - id: ids-are-unique
    section: Batch
    severity: major
    unique: id

  - id: oldest-first
    section: Batch
    sorted: ts

  - id: few-errors
    section: Batch
    overall:
      - rate(status = 'error') <= :max_error_rate
      - distinct(score) > 1
