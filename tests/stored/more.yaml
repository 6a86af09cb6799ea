cases:
  - id: shape
    schema: { $ref: row.json }
