suite: delivery-time-gate
version: 1.1.0
description: Holds a new model of delivery times against the last release, on the same orders.

input:
  key: order

metrics:
  mae: mae(minutes, predicted)
  r2: r2(minutes, predicted)
  bias: mean(predicted - minutes)

cases:
  - id: fits-as-well
    overall:
      - mae <= baseline.mae within 5%
      - r2 >= 0.8

  - id: no-city-is-really-worse
    by: city
    overall: ci_low(abs(predicted - minutes) - abs(baseline.predicted - minutes), 99%) <= 0

  - id: no-wild-predictions
    each: abs(predicted - overall.mean(predicted)) <= 4 * overall.stddev(predicted)

  - id: features-are-as-they-were
    columns: ['f_*']
    overall: psi(it) < 0.1

  - id: each-order-once
    unique: order

  - id: cities-stay
    each: city = baseline.city
