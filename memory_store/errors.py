"""Errors whose message is one plain sentence, fit to show to a user."""


class ThreadkeepError(Exception):
    """The base of every error that Threadkeep raises on purpose."""


class InvalidInputError(ThreadkeepError, ValueError):
    """An argument, a setting or a file is wrong. Nothing was changed."""


class NotFoundError(ThreadkeepError, LookupError):
    """This user has no such record, whether or not another user does."""


class NotOwnerError(InvalidInputError):
    """The thread belongs to another user, or the user is not a member of the space."""


class StoreError(ThreadkeepError):
    """The store or the embedder cannot be used."""


class ModelError(ThreadkeepError):
    """A chat model gave no usable answer."""
