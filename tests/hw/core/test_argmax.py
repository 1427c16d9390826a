"""The winner and the runner-up, for every contest of three narrow scores."""

from itertools import product

from eigenliquid.hw.core.argmax import Argmax
from helpers.core_bench import simulate


def test_the_earliest_highest_score_wins_and_no_contest_spoils_the_next():
    argmax = Argmax(score_bits=2, classes=3)
    contests, verdicts = list(product(range(-2, 2), repeat=3)), []

    async def bench(ctx):
        for scores in contests:
            for index, score in enumerate(scores):
                ctx.set(argmax.index, index)
                ctx.set(argmax.score, score)
                ctx.set(argmax.valid, 1)
                await ctx.tick()
                ctx.set(argmax.valid, 0)
                await ctx.tick().repeat(Argmax.LATENCY - 1)
            verdicts.append([ctx.get(s) for s in (argmax.winner, argmax.runner_up, argmax.best)])

    simulate(argmax, bench)
    assert verdicts == [[scores.index(max(scores)), *sorted(scores)[1:]] for scores in contests]
