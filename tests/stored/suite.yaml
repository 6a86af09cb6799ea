# Its digest, pin and report stand for what users have stored. None of these files is ever rewritten.
suite: stored
version: 1.10
include: more.yaml
sources:
  codes: { fixture: codes.json }
cases:
  - id: known
    each: "code in codes.values(code)"
