- name: shows the open items
  event: SessionStart
  input: {cwd: $CASE_DIR}
  files:
    TODO.md: |
      - [x] Add the cart
      - [ ] Add gift messages
  expect:
    decision: none
    claude_sees: Add gift messages
    claude_does_not_see: Add the cart

- name: says nothing without a TODO.md
  event: SessionStart
  input: {cwd: $CASE_DIR}
  expect: {decision: none, claude_sees: []}
