"""Which worker owns each partition, and which keep copies of it.

As in Kafka Streams (KIP-441), a partition leaves its owner only for a copy that has caught up.
Until then its next owner keeps it as a standby, and asks for another rebalance when it is ready.
"""

from collections import Counter
from collections.abc import Mapping
from math import ceil

from msgspec import Struct


class Claim(Struct):
    """What a worker brings to a rebalance. Each set includes the one before it."""

    url: str
    # Of the last rebalance that it took part in.
    generation: int
    owned: set[int]
    # Copies that have caught up.
    warm: set[int]
    # Copies on its disk, of any age.
    held: set[int]


class Share(Struct):
    owned: set[int] = set()
    standby: set[int] = set()
    # Those standbys that it is to own once they have caught up.
    awaited: set[int] = set()


def place(claims: Mapping[str, Claim], partitions: int, standbys: int) -> dict[str, Share]:
    # A worker that missed a rebalance has been replaced, and its copies have fallen behind.
    latest = max(claim.generation for claim in claims.values())
    claims = {
        name: claim if claim.generation == latest else Claim(claim.url, 0, set(), set(), claim.held)
        for name, claim in sorted(claims.items())
    }
    owners = {partition: name for name, claim in claims.items() for partition in claim.owned}
    shares = {name: Share() for name in claims}
    for partition, goal in sorted(_goals(claims, owners, partitions).items()):
        owner = goal
        if partition not in claims[goal].warm:
            warm = [name for name, claim in claims.items() if partition in claim.warm]
            heir = min(warm, key=lambda name: len(shares[name].owned), default=goal)
            owner = owners.get(partition, heir)
        shares[owner].owned.add(partition)
        if owner != goal:
            shares[goal].awaited.add(partition)
    _add_standbys(claims, shares, partitions, min(standbys, len(claims) - 1))
    return shares


def _goals(
    claims: Mapping[str, Claim], owners: Mapping[int, str], partitions: int
) -> dict[int, str]:
    """An even spread that moves as little as it can, to the best copies."""
    base, extra = divmod(partitions, len(claims))
    ranked = sorted(claims, key=lambda name: (-len(claims[name].owned), -len(claims[name].warm)))
    room = {name: base + (rank < extra) for rank, name in enumerate(ranked)}
    goals = dict(owners)
    for name in goals.values():
        room[name] -= 1
    everything = set(range(partitions))
    for tier in ("warm", "held", None):
        for name, claim in claims.items():
            for partition in sorted(everything & getattr(claim, tier) if tier else everything):
                former = goals.get(partition)
                if room[name] > 0 and (former is None or room[former] < 0):
                    goals[partition] = name
                    room[name] -= 1
                    if former is not None:
                        room[former] += 1
    return goals


def _add_standbys(
    claims: Mapping[str, Claim], shares: Mapping[str, Share], partitions: int, standbys: int
) -> None:
    fair, load = ceil(partitions * standbys / len(claims)), Counter[str]()
    for partition in range(partitions):
        others = [name for name, share in shares.items() if partition not in share.owned]
        moving = any(partition in share.awaited for share in shares.values())
        preferences = {
            name: (
                # While a partition moves, a failure must still find a copy that has caught up.
                not (moving and partition in claims[name].warm),
                partition not in shares[name].awaited,
                load[name] >= fair,
                partition not in claims[name].warm,
                partition not in claims[name].held,
                load[name],
            )
            for name in others
        }
        for name in sorted(others, key=preferences.__getitem__)[:standbys]:
            shares[name].standby.add(partition)
            load[name] += 1
    for share in shares.values():
        share.standby |= share.awaited
