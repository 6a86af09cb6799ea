suite: classifier-gate
version: 4.0.0
description: Holds a new ticket classifier against the last release, on the same tickets.

input:
  key: ticket

metrics:
  accuracy: rate(label = truth)
  f1: f1(truth, label)
  # `score` is the model's confidence in its label.
  confidence_auc: auc(label = truth, score)
  calibration: ece(label = truth, score)
  # The most by which accuracy can plausibly have risen. Below 0, a drop is more than noise.
  best_gain: ci_high(if(label = truth, 1, 0) - if(baseline.label = truth, 1, 0))

cases:
  - id: same-shape
    section: Quality
    severity: critical
    fields: {same_as: baseline}

  - id: f1-holds
    title: F1 must not drop
    section: Quality
    severity: critical
    overall: f1 >= baseline.f1 within 0.005

  - id: confidence-means-as-much
    section: Quality
    severity: major
    overall:
      - confidence_auc >= baseline.confidence_auc within 0.05
      - calibration <= baseline.calibration within 0.03

  - id: no-real-drop-in-any-language
    section: Quality
    severity: critical
    by: language
    overall: best_gain >= 0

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
