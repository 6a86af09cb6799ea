suite: nightly-ledger
version: 2.1.0
description: A run folder with journal lines, and the control totals that the job wrote beside them.

input:
  path: journal/*.csv
  key: [entry, line]

sources:
  control:
    path: control.json
  accounts:
    fixture: fixtures/accounts.csv
    key: account

cases:
  - id: columns
    fields: [entry, line, account, currency, amount]

  - id: lines-are-unique
    unique: [entry, line]

  - id: whole-cents
    each: amount = round(amount, 2)

  - id: accounts-are-known
    each: account in accounts.values(account)

  - id: currency-fits-the-account
    needs: [accounts-are-known]
    each: currency = accounts.currency

  - id: entries-balance
    severity: critical
    by: entry
    overall: sum(amount) = 0

  - id: control-totals
    severity: critical
    overall:
      - count() = control.sum(lines)
      - sum(greatest(amount, 0)) = control.sum(debits)

  - id: lines-are-numbered
    each: line is integer and line between 1 and 99
