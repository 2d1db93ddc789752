"""What each chain's commands will do: for each stage, one act a run. The last act repeats."""

from typing import NamedTuple

LANDER = "lander"  # as integrate's only act, it leaves that stage to `onelane land`
COMMAND = "command"


class Script(NamedTuple):
    acts: dict[str, list[str]]  # by stage. With an author alone, it is a task with no stage
    after: tuple[int, ...] = ()  # positions of earlier scripts
    is_endless: bool = False  # only a bound can stop it, and then nobody restarts it
    contested: str | None = None  # a file of one line, which other chains write too
    claims: tuple[str, ...] = ()  # files to add. Verify objects to two in one folder

    @property
    def stages(self):
        """Capabilities send each integrate stage to the landers or to the workers."""
        integrator = LANDER if self.acts.get("integrate") == [LANDER] else COMMAND
        named = [f"{it}:{integrator}" if it == "integrate" else it for it in self.acts]
        return named if len(named) > 1 else []


def chain(author="commit", review="approve", integrate="merge", **rest):
    acts = {"author": author, "review": review, "integrate": integrate}
    return Script({stage: it.split() for stage, it in acts.items() if it}, **rest)


NO_CHANGE = chain("need_no_change")
BREAKING = chain(integrate=LANDER, claims=("alone/a", "alone/b"))
ENDLESS = {
    "breaking verify": BREAKING._replace(is_endless=True),
    "rejected": chain(review="reject", is_endless=True),
    "crashing": chain("crash", is_endless=True),
    "hanging": chain("hang", is_endless=True),
    "asking": chain("ask", is_endless=True),
    "handed back": chain("hand_back", is_endless=True),
    "killing its wrapper": chain("lose_wrapper", is_endless=True),
    "never landing": chain(integrate="pretend_to_land", is_endless=True),
    "unreviewable": chain(review="crash", is_endless=True),
    "pushed to": chain(review="approve_as_somebody_pushes", is_endless=True),
    "pushed to, for a lander": chain(
        "commit", "approve_as_somebody_pushes", LANDER, is_endless=True
    ),
    "breeding": chain("add_follow_up", "", "", is_endless=True),
}

_CUT_SHORT = {"ask": 4, "crash": 4, "hang": 2, "hand_back": 1, "lose_wrapper": 3}
_CUT_SHORT |= {"get_cancelled": 1, "finish_frozen": 1, "finish_without_hub": 1}
_MISHAPS = {
    "author": _CUT_SHORT | {"do_nothing": 1},
    "review": _CUT_SHORT | {"reject": 12, "exit_1": 12},
    "integrate": {
        "pretend_to_land": 8,
        "reject": 2,
        "push_after_approval": 2,
        "crash": 1,
        "hang": 1,
        "land_and_crash": 2,
        "land_and_lose_wrapper": 2,
    },
}
_ENDINGS = {
    "author": {"commit": 4, "forget_to_commit": 4, "commit_detached": 1, "commit_elsewhere": 1},
    "review": {"approve": 4, "touch_up": 1},
    "integrate": {"merge": 1, "rebase": 1, "squash": 1},
}
_CHAINS_FOR_EACH_ENDLESS = 16
_NEIGHBOURS = 12  # chains that may clash with one another


def dealt(rng, size):
    """One in five has prerequisites, and one in twelve stays on its branch. Landers get most."""
    kinds = rng.sample(list(ENDLESS.values()), len(ENDLESS))
    scripts = []
    for n in range(size):
        turn, place = divmod(n, _CHAINS_FOR_EACH_ENDLESS)
        if place == 1:
            scripts.append(kinds[turn % len(kinds)])
        elif rng.random() < 0.03:
            scripts.append(NO_CHANGE)
        else:
            stages = list(_ENDINGS)[: 2 if rng.random() < 1 / 12 else 3]
            near = [m for m in range(max(n - 8, 0), n) if not scripts[m].is_endless]
            after = rng.sample(near, min(rng.choices([0, 1, 2], [16, 3, 1])[0], len(near)))
            script = Script({it: _acts(rng, it) for it in stages}, tuple(after))
            is_for_landers = "integrate" in stages and rng.random() < 0.75
            scripts.append(_for_landers(rng, script, n) if is_for_landers else script)
    return scripts


def _for_landers(rng, script, n):
    """Only these may clash, since the plain command neither verifies nor resolves."""
    near = f"near-{n // _NEIGHBOURS}"
    troubles = (
        {},
        {"contested": near},
        {"claims": (f"{near}/{n}",)},
        {"claims": (f"own-{n}/a", f"own-{n}/b")},
    )
    trouble = rng.choices(troubles, [4, 3, 3, 1])[0]
    return script._replace(acts=script.acts | {"integrate": [LANDER]}, **trouble)


def _acts(rng, stage):
    mishaps = rng.choices([0, 1, 2], [7, 2, 1])[0]
    return _drawn(rng, _MISHAPS[stage], mishaps) + _drawn(rng, _ENDINGS[stage], 1)


def _drawn(rng, weights, number):
    return rng.choices(list(weights), list(weights.values()), k=number)
