"""The core behind standard buses, for other people's designs."""
