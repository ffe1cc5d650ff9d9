import asyncio
import time

from webhook.server.http.app import Turns


def test_after_a_slow_review_the_others_wait_as_long_and_the_smallest_goes_first():
    turns, starts = Turns(), {}

    async def review(size, seconds=0):
        async with turns.turn(size):
            starts[size] = time.monotonic()
            time.sleep(seconds)

    async def reviews():
        await asyncio.gather(review(900, seconds=0.1), review(300), review(100), review(200))

    asyncio.run(reviews())

    assert list(starts) == [900, 100, 200, 300] and starts[100] - starts[900] >= 0.2
