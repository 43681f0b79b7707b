server:
  # On stdio, a legacy server's logs and requests name no call. Each scenario is a new agent that calls
  # right after another, so the message may belong to either, and a shared server's then goes to nobody.
  - tools-call-with-logging
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
