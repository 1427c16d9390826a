"""The part that each column plays, in the training file and in any other."""
