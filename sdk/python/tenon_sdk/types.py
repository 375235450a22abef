"""The types are in `types.pyi`. Building them would slow each start, so here every name is `dict`."""


def __getattr__(name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return dict
