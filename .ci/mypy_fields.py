"""A mypy plugin: the keywords of `txn.update`, `txn.ensure` and `replace` must be the row's fields.

Python's types cannot say "any of this struct's fields". mypy has a special case for
`dataclasses.replace`, and this is the same for msgspec.
"""

from mypy.nodes import ARG_NAMED_OPT
from mypy.plugin import Plugin
from mypy.types import CallableType, Instance, get_proper_type

_TRANSACTION = "onelane.bot.core.transaction.Transaction"
_METHODS = {f"{_TRANSACTION}.{name}" for name in ("update", "finish_all", "ensure")}
_FUNCTIONS = {"msgspec.structs.replace"}


class FieldsPlugin(Plugin):
    def get_method_signature_hook(self, fullname):
        return _with_fields if fullname in _METHODS else None

    def get_function_signature_hook(self, fullname):
        return _with_fields if fullname in _FUNCTIONS else None


def _with_fields(call):
    signature = call.default_signature
    if len(call.args[0]) != 1:
        return signature
    row = get_proper_type(call.api.get_expression_type(call.args[0][0]))
    if signature.arg_names[0] == "rows":
        row = get_proper_type(row.args[0])
    constructor = isinstance(row, Instance) and row.type.get_method("__init__")
    if not constructor or not isinstance(fields := constructor.type, CallableType):
        return signature
    names = fields.arg_names[1:]
    return signature.copy_modified(
        arg_names=[None, *names],
        arg_types=[signature.arg_types[0], *fields.arg_types[1:]],
        arg_kinds=[signature.arg_kinds[0], *[ARG_NAMED_OPT] * len(names)],
        name=f"{signature.name} of {row.type.name}",
    )


def plugin(version):
    return FieldsPlugin
