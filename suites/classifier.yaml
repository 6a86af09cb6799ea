suite: classifier-gate
version: 3.2.0
description: Holds a new ticket classifier against the last release, on the same tickets.

input:
  key: ticket

cases:
  - id: f1-holds
    title: F1 must not drop
    section: Quality
    severity: critical
    overall: f1(truth, label) >= baseline.f1(truth, label) within 0.005

  - id: nothing-solved-is-lost
    section: Quality
    severity: major
    when: baseline.label = baseline.truth and baseline.score > 0.9
    each: label = truth

  - id: few-flips
    title: Labels stay as they were
    section: Stability
    severity: major
    unchanged:
      only: [label, score]
      within:
        score: 0.05
    allow: 2%

  - id: no-segment-drifts
    section: Stability
    severity: minor
    by: language
    overall:
      - mean(score) = baseline.mean(score) within 2%
      - ks(score) < 0.2
