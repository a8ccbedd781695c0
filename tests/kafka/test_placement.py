import random

import pytest

from stream_app.kafka.placement import Claim, place


class Group:
    """Workers whose copies catch up between rebalances, when the test says so."""

    def __init__(self, partitions, standbys):
        self.partitions, self.standbys = partitions, standbys
        self.claims, self.shares, self.generation = {}, {}, 0

    def join(self, name, held=()):
        self.claims[name] = Claim(name, 0, set(), set(), set(held))

    def rebalance(self, *, catch_up=True):
        """The partitions that went to a worker with no copy that had caught up."""
        self.shares, cold = place(self.claims, self.partitions, self.standbys), set()
        self.generation += 1
        for name, share in self.shares.items():
            claim, copies = self.claims[name], share.owned | share.standby
            assert not share.owned & share.standby and share.awaited <= share.standby
            cold |= share.owned - claim.warm
            warm = copies if catch_up else share.owned | claim.warm & copies
            self.claims[name] = Claim(name, self.generation, share.owned, warm, copies)
        owned = [partition for share in self.shares.values() for partition in share.owned]
        assert sorted(owned) == list(range(self.partitions))
        return cold


@pytest.mark.parametrize("partitions", [1, 3, 8, 48])
def test_whoever_comes_and_goes_no_partition_moves_cold_and_the_load_evens_out(partitions):
    group, chance = Group(partitions, standbys=1), random.Random(1)
    group.join("first")
    group.rebalance()
    for step in range(80):
        if len(group.claims) > chance.randint(2, 6):
            del group.claims[chance.choice(list(group.claims))]
        else:
            group.join(f"worker-{step}")
        assert not group.rebalance(catch_up=False)
        assert not group.rebalance() and not group.rebalance()

        loads = [len(share.owned) for share in group.shares.values()]
        assert max(loads) - min(loads) <= 1
        assert not any(share.awaited for share in group.shares.values())
        assert sum(len(share.standby) for share in group.shares.values()) == partitions


def test_without_standbys_a_new_worker_still_warms_up_first():
    group = Group(4, standbys=0)
    group.join("a")
    group.rebalance()
    group.join("b")

    assert not group.rebalance() and len(group.shares["b"].awaited) == 2
    assert not group.rebalance() and len(group.shares["b"].owned) == 2
    assert not any(share.standby for share in group.shares.values())


def test_restarted_workers_get_the_partitions_on_their_disks():
    group = Group(4, standbys=0)
    group.join("a", held={1, 3})
    group.join("b", held={0, 2})
    group.rebalance()
    assert [group.shares[name].owned for name in "ab"] == [{1, 3}, {0, 2}]


def test_a_worker_that_missed_a_rebalance_owns_nothing_until_it_has_caught_up():
    group = Group(2, standbys=1)
    group.join("a"), group.join("b")
    group.rebalance()
    frozen = group.claims.pop("b")
    group.rebalance()
    group.claims["b"] = frozen

    group.rebalance()

    assert (group.shares["b"].owned, len(group.shares["b"].awaited)) == (set(), 1)
