- name: indents a JSON file
  event: PostToolUse
  files: {data.json: '{"a":1}'}
  input: {tool_name: Write, tool_input: {file_path: $CASE_DIR/data.json}}
  expect:
    decision: none
    claude_sees: []
    files:
      data.json: |
        {
          "a": 1
        }

- name: tells Claude about invalid JSON
  event: PostToolUse
  files: {broken.json: '{"a":'}
  input: {tool_name: Write, tool_input: {file_path: $CASE_DIR/broken.json}}
  expect: {decision: block, claude_sees: broken.json is not valid JSON}

- name: leaves other files alone
  event: PostToolUse
  files: {notes.txt: '{"a":1}'}
  input: {tool_name: Write, tool_input: {file_path: $CASE_DIR/notes.txt}}
  expect:
    decision: none
    files: {notes.txt: '{"a":1}'}
