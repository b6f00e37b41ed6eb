# The first rule that matches a call decides. Amounts are in cents.
rules:
  - name: large refunds
    tool: refund
    when: args.cents >= 100000
    then: ask
    roles: [finance]
    approvals: 2

  - name: small refunds
    tool: refund
    when: args.cents > 0 && args.cents < 5000
    then: allow
    limit: { per: 1d, calls: 200, sum: args.cents, total: 200000 }

  # Without this rule, an agent would choose who is asked about the rest.
  - name: everything else
    then: ask
    roles: [approver]
