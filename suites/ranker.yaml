suite: search-ranking-gate
version: 1.1.0
description: Holds a new ranker against the last release, on the same queries.

input:
  key: query

metrics:
  ndcg_5: mean(ndcg(results, relevant, 5))
  recall_5: mean(recall_at(results, relevant, 5))
  mrr: mean(reciprocal_rank(results, relevant))

cases:
  - id: ranks-as-well
    overall: ndcg_5 >= baseline.ndcg_5 within 0.01

  - id: no-real-drop-for-any-intent
    by: intent
    overall: ci_high(ndcg(results, relevant, 5) - ndcg(baseline.results, relevant, 5)) >= 0

  - id: results-are-distinct
    each: distinct(results) = len(results)

  - id: top-results-stay-familiar
    each: overlap(results, baseline.results, 5) >= 60%
    allow: 5%

  - id: each-query-once
    unique: query

  # A new intent would be a group with no baseline.
  - id: intents-are-known
    each: intent in ('brand', 'how-to')
