"""A shard with a list for its changelog."""


class Table:
    def __init__(self, shard, changelog=()):
        self.shard, self.changelog = shard, list(changelog)
        if changelog:
            shard.restore(dict(changelog), len(changelog) - 1)
        assert shard.is_sound()
        shard.take_over()

    def write(self):
        if entries := self.shard.begin_write():
            self.changelog += entries.items()
            self.shard.end_write(entries, len(self.changelog) - 1)

    def run(self, steps):
        for write_now in steps:
            if write_now:
                self.write()
        self.write()

    def purge(self):
        purges = dict(self.shard.purges)
        self.run(self.shard.purge_steps(purges))
        for purge in purges.values():
            self.shard.end_purge(purge)
        self.write()
