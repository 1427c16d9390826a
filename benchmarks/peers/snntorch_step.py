"""Seconds for one update in snnTorch, of a network like our usual stack: snntorch_step.py THREADS.

It has the same weights, frames and steps, and is given every advantage: the library's cheapest
neuron, no links between neurons, no rounding, and each layer's products for all frames at once.
"""

import sys
import time

import snntorch
import torch
from torch import nn

BATCH, FRAMES, STEPS, BANDS, NEURONS, DIMENSION, BINS, CLASSES = 32, 64, 8, 16, 128, 32, 8, 12
LAGS = (0, 1, 2, 3), (0, 2, 4), (0, 4, 8)


class Layer(nn.Module):
    def __init__(self, words: int, lags: tuple[int, ...]) -> None:
        super().__init__()
        self.lags, self.inputs = lags, nn.Linear(words * len(lags), NEURONS)
        self.neurons, self.basis = snntorch.Leaky(beta=0.9), nn.Linear(NEURONS, DIMENSION)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        heard = torch.cat([frames.roll(lag, 0) for lag in self.lags], 2)
        potential, spikes = self.neurons.reset_mem(), []
        for current in self.inputs(heard).unbind():
            for _ in range(STEPS):
                spike, potential = self.neurons(current, potential)
                spikes.append(spike)
        return self.basis(torch.stack(spikes).unflatten(0, (FRAMES, STEPS)).sum(1))


def main() -> None:
    torch.set_num_threads(int(sys.argv[1]))
    torch.set_flush_denormal(True)
    layers = nn.ModuleList(Layer(DIMENSION if at else BANDS, each) for at, each in enumerate(LAGS))
    readout = nn.Linear(BINS * DIMENSION, CLASSES)
    solver = torch.optim.AdamW([*layers.parameters(), *readout.parameters()], fused=True)
    frames, classes, times = torch.randn(FRAMES, BATCH, BANDS), torch.arange(BATCH) % CLASSES, []
    for _ in range(6):
        start, stream = time.perf_counter(), layers[0](frames)
        for layer in layers[1:]:
            stream = stream + layer(stream)
        states = stream.unflatten(0, (BINS, -1)).mean(1).transpose(0, 1).flatten(1)
        solver.zero_grad()
        nn.functional.cross_entropy(readout(states), classes).backward()
        solver.step()
        times.append(time.perf_counter() - start)
    print(min(times[1:]))


if __name__ == "__main__":
    main()
