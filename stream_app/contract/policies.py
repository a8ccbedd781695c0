"""What the policies topic carries."""

from msgspec import Struct

from stream_app.contract.verdicts import Moment


class PublishedPolicy(Struct, kw_only=True):
    # Counted from 1, by its place in the topic.
    number: int = 0
    # Null hands the choice back to each worker's --policy.
    toml: str | None
    # What verdicts name it, if it is given.
    version: str | None
    changed_by: str
    note: str | None
    # If another policy is in force at this record's place, the record is passed over.
    replaces: int | None = None
    changed_at: Moment
    schema_version: int
