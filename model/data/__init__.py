"""The one way in: from the user's files to samples and labels, for every command."""
