from tests.faults.delivery import checker
from tests.faults.delivery.audit import chains_in
from tests.faults.delivery.plans import TINY
from tests.faults.delivery.run import evidence_in, run


async def test_chains_are_delivered_though_a_wrapper_a_lander_and_the_hub_are_killed(tmp_path):
    await run(TINY, tmp_path)

    audit, origin = evidence_in(tmp_path)
    assert checker.check(audit, origin) == []
    assert [it.is_done for it in chains_in(audit)] == [True, True, True, False]
    assert set(audit.faults) == {"wrapper killed", "lander killed after a push", "hub killed"}
    assert {it.partition("/")[0] for it in origin.marks("main")} == {"c0", "c1", "c2"}
