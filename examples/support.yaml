# swarms-ray serve examples/support.yaml
#
# The tools come from support_triage.py, beside this file. A refund waits for approval.
name: support
description: Routes a customer to Orders or Refunds.
instructions: Send questions about delivery to Orders, and requests for money back to Refunds.
handoffs: [Orders, Refunds]

define:
  Orders:
    description: Answers questions about an order's status or delivery.
    instructions: Look the order up first. State nothing that a tool has not told you.
    tools: [support_triage:look_up_order]
    handoffs: [Refunds]
  Refunds:
    description: Handles requests for money back.
    instructions: Look the order up first. Refund it if it was delivered and a reason is given.
    tools: [support_triage:look_up_order, support_triage:refund_order]
    handoffs: [Orders]

# Whoever has the server's key may act for any customer, so only your own backend should have it.
context_variables: {customer_id: c-17}
client_variables: [customer_id]

budget: {calls: 12}
