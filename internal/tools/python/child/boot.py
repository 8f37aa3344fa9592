"""Builds the child from the modules on its first line of input, so that it needs no file."""

import json
import sys
import types

if sys.version_info < (3, 9):
    sys.exit("Python 3.9 or later is needed")

for name, source in json.loads(sys.stdin.buffer.readline()):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), vars(module))

sys.modules["gateway_host"].serve()
