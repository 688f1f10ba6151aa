"""The methods that lead from a `@task` function or an XComArg into mapping.

They import on use, because mapping is built on the very classes that have these methods.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from taskflow_lab.authoring.references import NOTSET

if TYPE_CHECKING:
    from taskflow_lab.authoring.xcom_arg import PlainXComArg, XComArg


class Expandable:
    def partial(self: Any, **kwargs: Any) -> Any:
        """Fix some of the function's arguments, before expanding over the others."""
        from taskflow_lab.authoring.mapping import decorated

        return self.override(op_kwargs=decorated.partial(self, kwargs))

    def expand(self: Any, **kwargs: Any) -> PlainXComArg:
        """One task that gets an instance for each item, or each combination of items, at run time."""
        from taskflow_lab.authoring.mapping import decorated

        return decorated.expand(self, kwargs)

    def expand_kwargs(self: Any, kwargs: Any, *, strict: bool = True) -> PlainXComArg:
        """Like `expand`, with one dict of arguments for each instance."""
        from taskflow_lab.authoring.mapping import decorated

        return decorated.expand_kwargs(self, kwargs, strict)


class Transformable:
    def map(self: Any, f: Callable[[Any], Any]) -> XComArg:
        """Apply a plain function to each item, inside the task that receives it."""
        from taskflow_lab.authoring.mapping.transforms import MapXComArg

        return MapXComArg([self], f)

    def zip(self: Any, *others: XComArg, fillvalue: Any = NOTSET) -> XComArg:
        from taskflow_lab.authoring.mapping.transforms import ZipXComArg

        return ZipXComArg([self, *others], fillvalue)

    def concat(self: Any, *others: XComArg) -> XComArg:
        from taskflow_lab.authoring.mapping.transforms import ConcatXComArg

        return ConcatXComArg([self, *others])
