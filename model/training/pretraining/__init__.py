"""A stack that has learned the sounds of speech, from which training on words starts."""
