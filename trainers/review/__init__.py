"""Where a game went wrong. `trainers.review(record)` calls `review` in `games.py`."""

import sys
from types import ModuleType

from trainers.review.games import review

__all__ = ["review"]


class _CallablePackage(ModuleType):
    """Importing a subpackage binds its name in the parent, over any function of that name."""

    __call__ = staticmethod(review)


sys.modules[__name__].__class__ = _CallablePackage
