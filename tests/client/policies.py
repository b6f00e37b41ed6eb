"""The policy that the client's tests run under."""

REFUNDS = """\
rules:
  - name: closed accounts
    tool: refund
    when: args.order == 13
    then: deny
    reason: That account is closed
  - name: small refunds
    tool: refund
    when: args.cents < 5000
    then: allow
  - name: large refunds
    tool: refund
    when: args.cents >= 100000
    then: ask
    roles: [admin]
  - name: no removing
    tool: [Bash, hold run]
    commands: ["rm *"]
    then: deny
    reason: Move it to the trash.
  - name: harmless commands
    tool: [Bash, hold run]
    commands: ["echo *"]
    then: allow
  - name: everything else
    then: ask
    roles: [approver]
"""

ALLOW_ALL = "rules:\n  - {name: all, then: allow}"

FREEZE = """\
rules:
  - name: freeze
    then: deny
    reason: Nothing runs during the audit.
"""


async def version(team):
    """Of the policy in force, or None."""
    policy = (await team.read("policy { version }"))["policy"]
    return policy and policy["version"]
