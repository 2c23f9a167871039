- name: sends Claude back while the tests fail
  event: Stop
  env: {TEST_COMMAND: echo FAILED test_cart; exit 1}
  expect:
    decision: block
    claude_sees: [The tests fail, FAILED test_cart]

- name: lets Claude stop once they pass
  event: Stop
  env: {TEST_COMMAND: "true"}
  expect: {decision: none}

- name: blocks only once in a turn
  event: Stop
  env: {TEST_COMMAND: "false"}
  input: {stop_hook_active: true}
  expect: {decision: none}
