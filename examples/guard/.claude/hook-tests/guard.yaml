- name: refuses force pushes
  event: PreToolUse
  input: {tool_name: Bash, tool_input: {command: git push --force}}
  expect: {decision: deny, reason_contains: force}

- name: finds a force push after another command
  event: PreToolUse
  input: {tool_name: Bash, tool_input: {command: git fetch && git push -f origin main}}
  expect: {decision: deny, claude_sees: Use --force-with-lease}

- name: lets a push with a lease through
  event: PreToolUse
  input: {tool_name: Bash, tool_input: {command: git push --force-with-lease}}
  expect: {decision: none}

- name: protects .env
  event: PreToolUse
  input: {tool_name: Write, tool_input: {file_path: $CLAUDE_PROJECT_DIR/.env}}
  expect: {decision: deny, reason_contains: secrets}

- name: leaves .env.example alone
  event: PreToolUse
  input: {tool_name: Write, tool_input: {file_path: $CLAUDE_PROJECT_DIR/.env.example}}
  expect: {decision: none}

- name: does not slow down reads
  event: PreToolUse
  input: {tool_name: Read}
  expect: {decision: none, hooks: []}
