suite: embeddings-gate
version: 1.1.0
description: Holds the embeddings of a quantised model against those of the full one.

input:
  key: doc

metrics:
  mean_cosine: mean(cosine(vector, baseline.vector))
  worst_cosine: min(cosine(vector, baseline.vector))

cases:
  - id: vectors-are-whole
    each:
      - len(vector) = 8
      - all(vector, it is finite)

  - id: each-points-the-same-way
    each: cosine(vector, baseline.vector) >= 0.99

  - id: neighbours-stay
    overall: mean(overlap(neighbours, baseline.neighbours)) >= 90%

  # The cosine does not see a vector's length.
  - id: vectors-keep-their-scale
    each: all(vector, it between -10 and 10)

  - id: each-document-once
    unique: doc
