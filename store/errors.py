"""What the store raises. Each message is written for the operator."""


class CannotOpen(Exception):
    """The store must not or cannot be used by this process."""


class StoreUnavailable(Exception):
    """The database failed. The same work may succeed later."""


class BadQuery(Exception):
    """A `q` or a cursor that cannot be answered."""
