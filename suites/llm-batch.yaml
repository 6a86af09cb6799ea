suite: llm-batch
version: 1.2.0
description: The results of a batch of prompts that each ask for a JSON answer.

input:
  name: results
  key: custom_id

sources:
  requests:
    key: custom_id

cases:
  - id: lines-parse
    well_formed: true

  - id: envelope
    schema: schemas/llm-result.json

  - id: every-request-is-answered
    source: requests
    each: custom_id in results.values(custom_id)

  - id: answered-once
    unique: custom_id

  - id: answers-are-json
    each: choices[0].text is json

  - id: answers-are-usable
    when: choices[0].text is json
    each:
      - json(choices[0].text).sentiment in ('positive', 'neutral', 'negative')
      - json(choices[0].text).confidence between 0 and 1

  - id: few-are-cut-off
    for: choices[*]
    each: finish_reason = 'stop'
    allow: 5%

  - id: usage-is-plausible
    each: [usage.input_tokens between 1 and 1000, usage.output_tokens between 1 and 100]
