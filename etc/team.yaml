# A sample for `muster team apply FILE`; muster-teams(7) has the format.
#
# Claude Code leads and Codex writes the code, each on its own subscription:
#
#   muster engine install claude; muster engine login claude
#   muster engine install codex; muster engine login codex
#
# To use a key instead, give an agent a model such as anthropic/claude-opus-4-6.

agents:
  - name: lead
    engine: claude
    role: Plans the work, and merges it
    systemPrompt: >
      Break the user's request into tasks and delegate them.
      Have each change reviewed before you call it done.

  - name: coder
    engine: codex
    role: Writes and tests code
    systemPrompt: Make the smallest change that does the task, with a test.

  - name: reviewer
    engine: claude
    role: Reads code, and changes nothing
    tier: plan
    systemPrompt: Report real faults first, each with its file and line.

teams:
  - name: dev
    lead: lead
    members: [coder, reviewer]
    # Above 1, each delegation has a git checkout and a branch of its own.
    parallel: 1
    assign:
      feature:
        normal: {profile: coder}
        hard: {profile: coder, thinking: high}
      bug-fix:
        normal: {profile: coder}
        hard: {profile: coder, thinking: high}
      refactor:
        normal: {profile: coder}
      docs:
        normal: {profile: coder}
      investigate:
        normal: {profile: reviewer}
      review:
        normal: {profile: reviewer}
