"""A float echo state network and the plasticity rules of Di Sarli's slides."""

# Here, so that the command line can list them without loading numpy.
RULES = ("ip", "hebb", "anti-hebb", "anti-oja", "bcm")
