"""How Tenon starts an extension: `python3 run.py FILE [ARGUMENTS]`."""

import os
import sys

from tenon_sdk import serve
from tenon_sdk._connection import connect, describe


def load(path: str) -> None:
    with open(path, "rb") as file:
        saved = file.read()
    # Python reads every other way of saving a file by itself.
    is_utf16 = saved.startswith((b"\xff\xfe", b"\xfe\xff"))
    code = compile(saved.decode("utf-16") if is_utf16 else saved, path, "exec")
    module = type(sys)("__main__")
    module.__file__ = path
    sys.modules["__main__"] = module
    exec(code, vars(module))


def main() -> None:
    connection = connect()
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    # The files beside a one-file extension are other extensions, and not its modules.
    if not connection.start.get("is_single_file"):
        sys.path.insert(0, os.path.dirname(path))
    try:
        load(path)
    except BaseException as error:
        why = describe(error)
        if isinstance(error, ModuleNotFoundError):
            why += "; list its package under `dependencies`, and run `tenon ext packages`"
        # What it registered so far is not served: a guard may be among the rest.
        connection.fail(connection.start_id, why)
        sys.exit(1)
    serve()


main()
