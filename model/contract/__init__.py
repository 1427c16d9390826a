"""The numbers that the model, the gateware and the host share. No neuron arithmetic."""
