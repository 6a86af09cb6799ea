suite: order-status
version: 1.0.0
description: A log of status changes, in which the events of many orders are mixed.

input:
  key: order
  redact: [email]

cases:
  - id: life-cycle
    by: order
    order_by: at
    transitions:
      field: status
      start: [placed]
      next:
        placed: [paid, cancelled]
        paid: [shipped, refunded]
        shipped: [delivered]
      end: [delivered, cancelled, refunded]

  - id: shipped-within-two-days
    by: order
    order_by: at
    when: status = 'shipped'
    each: at - previous.at <= days(2)

  - id: the-customer-stays-the-same
    by: order
    overall: distinct(email) = 1

  - id: no-event-is-lost
    each: event = previous.event + 1
