"""Takes an agent's OpenTelemetry spans while it is run, and ties each to the call that made it."""
