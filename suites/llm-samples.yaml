suite: llm-samples-gate
version: 1.1.0
description: Holds several samples of each task against the last release's.

input:
  key: [task, sample]

metrics:
  solved: rate(extract(answer, '(\d+)\D*$') = expected)
  tokens: mean(tokens)

cases:
  - id: every-task-has-its-samples
    per: task
    overall: min(count()) = 4

  - id: pass-at-4
    per: task
    overall: rate(solved > 0) >= 80%

  # The samples of one task are alike, so the interval is over tasks and not over samples.
  - id: no-real-drop
    per: task
    overall: ci_high(solved - baseline.solved) >= 0

  - id: no-longer-than-before
    overall: tokens <= baseline.tokens within 20%

  - id: each-sample-once
    unique: [task, sample]

  - id: samples-are-whole
    each: [sample between 0 and 4, tokens > 0]
