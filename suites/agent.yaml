suite: agent-gate
version: 1.1.0
description: Compares an agent's tool calls with a reviewed run, as its reviewer would.

input:
  key: task

cases:
  - id: does-the-same
    unchanged:
      except: ['$..call_id', seconds]
      match: {calls: name}
      as_json: ['calls[*].arguments']
      ignore: {answer: [case, spaces]}
      missing: null

  - id: uses-no-new-tool
    each: all(calls, new -> any(baseline.calls, old -> old.name = new.name))

  - id: calls-have-ids
    each: all(calls[*].call_id, it is string)

  - id: answers-in-time
    each: seconds between 0 and 100
