server:
  # These ask for roots. The suite is an agent on the network, whose roots are withheld by default.
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  # A warning, not a failure. By this check the fixture only replaces a tool with an equal one, and
  # agents are told of a list change only if the list that they see has changed.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
