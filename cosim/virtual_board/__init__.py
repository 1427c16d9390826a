"""The real board top in a simulator, behind a port that the host driver can open."""
