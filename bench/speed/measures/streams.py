"""What streaming costs."""

from bench.speed import load, tokens
from bench.speed.load import Figures
from bench.speed.run import BYSTANDERS, Run
from bench.speed.subject import Subject


async def light(run: Run) -> Figures:
    """Three rounds of 20 streams, with answers of 400 tokens."""
    return await _compare(run, run.plan.light, run.plan.light_tokens)


async def medium(run: Run) -> Figures:
    """Three rounds of 50 streams, with answers of 250 tokens."""
    return await _compare(run, run.plan.medium, run.plan.tokens)


async def heavy(run: Run) -> Figures:
    """Three rounds of 200 streams, with answers of 250 tokens."""
    return await _compare(run, run.plan.heavy, run.plan.tokens)


async def one_token(run: Run) -> Figures:
    """The CPU of a one-token answer, 21 times.

    The median leaves out indexing for search, which runs later in batches.
    """
    subjects = await run.subjects()
    rounds: dict[str, list[Figures]] = {subject.name: [] for subject in subjects}
    for _ in range(run.plan.clicks):
        for subject in subjects:
            rounds[subject.name].append(await load.stream(subject, 1, 1, run.plan.patience))
    return {name: load.medians(each) for name, each in rounds.items()}


async def long_answers(run: Run) -> Figures:
    """The CPU of one answer of 10,000 tokens against the median of three of 1,000, at 1,000 tokens a second.

    It is done for prose, one code block, one list and one table. The code block names no language, so it is not
    highlighted. `net` is the ratio without the cost of a one-token answer, which would hide some of the growth.
    """
    sayso, plan = await run.sayso(), run.plan

    async def answer(length: int, shape: str, repeats: int) -> Figures:
        rounds = [await load.stream(sayso, 1, length, plan.patience, shape, plan.long_rate) for _ in range(repeats)]
        return load.medians(rounds)

    figures = {"one_token": await answer(1, "prose", plan.repeats)}
    for shape in tokens.SHAPES:
        short, long = (
            await answer(plan.long_tokens // 10, shape, plan.repeats),
            await answer(plan.long_tokens, shape, 1),
        )
        net = load.ratio(*(each["cpu_ms"] - figures["one_token"]["cpu_ms"] for each in (long, short)))
        figures[shape] = {"short": short, "long": long, "net": net}
    return figures


async def crowd(run: Run) -> Figures:
    """Three rounds of 20 streams on a Sayso with 10,000 waiting calls and 1,000 idle sockets.

    It is compared with a Sayso that is just as new, and has neither the calls nor the sockets.
    """
    plan, crowded = run.plan, await run.crowded()
    bystanders = crowded.people[plan.light :]
    idle = [await bystanders[number % BYSTANDERS].watch("chat=") for number in range(plan.idle_sockets)]
    async with run.deploy("empty", plan.light) as empty:
        figures = await interleave(run, {"empty": empty, "crowded": crowded}, plan.light, plan.tokens)
    figures |= {"idle_sockets": sum(not page.finished.is_set() for page in idle), "rss_mb": crowded.rss_mb()}
    await load.close_all(idle)
    return figures


async def several_machines(run: Run) -> Figures:
    """One round each of 20 and 200 streams on two web processes, two workers, Redis and PostgreSQL.

    All of them run on this machine, with no proxy. CPU is given for each role, and summed.
    """
    plan = run.plan
    async with run.deploy("several", max(plan.light, plan.heavy), several=True) as sayso:
        return {
            "streams_20": await load.stream(sayso, plan.light, plan.light_tokens, plan.patience),
            "streams_200": await load.stream(sayso, plan.heavy, plan.tokens, plan.patience),
        }


async def _compare(run: Run, streams: int, length: int) -> Figures:
    return await interleave(run, {subject.name: subject for subject in await run.subjects()}, streams, length)


async def interleave(run: Run, subjects: dict[str, Subject], streams: int, length: int) -> Figures:
    """The subjects take turns, so that a slow minute of the machine's falls on them all."""
    rounds: dict[str, list[Figures]] = {name: [] for name in subjects}
    for number in range(run.plan.repeats):
        for name, subject in subjects.items():
            if name != "relay" or not number:  # no target rests on it
                rounds[name].append(await load.stream(subject, streams, length, run.plan.patience))
    return {"streams": streams, "tokens": length} | {name: load.medians(each) for name, each in rounds.items()}
