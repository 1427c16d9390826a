"""From the core's results to events, on pins and as text."""
