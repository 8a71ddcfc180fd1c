import json

import pytest

from omwatch.context.failures import failure_in

FAILED = [
    "ModuleNotFoundError: No module named 'yaml'",
    "sqlite3.OperationalError: database is locked",
    "TypeError [ERR_INVALID_ARG_TYPE]: The path must be a string",
    "\x1b[31merror[E0382]\x1b[0m: borrow of moved value",
    "src/a.ts(3,1): error TS2345: Argument of type is wrong",
    "main.c:4:10: fatal error: frob.h: No such file or directory",
    "./cart.go:12:2: undefined: total",
    "    --- FAIL: TestRetry/401 (0.00s)",
    "FAILED tests/test_cart.py::test_total - assert 1 == 2",
    "===== 2 failed, 40 passed in 1.2s =====",
    "Tests:       1 failed, 7 passed, 8 total",
    "/bin/bash: line 1: pnpm: command not found",
    "npm error code ERESOLVE",
    "make: *** [Makefile:3: all] Error 2",
    "fatal: not a git repository",
]
FINE = [
    "--- PASS: TestErrorIsReturned (0.00s)",
    "40 passed, 0 failed",
    '    raise ValueError("bad total")',
    'cart.go:12:\treturn fmt.Errorf("error: %w", err)',
    "+ throw new Error('not found')",
    "a1b2c3d Fix the error in rounding",
    "warning: unused variable",
    "Found 0 errors.",
]


@pytest.mark.parametrize("line", FAILED)
def test_a_failure_is_known_by_its_text_as_a_shell_or_a_script_prints_it(line):
    output = f"building\n{line}\ndone"
    assert line[-12:] in failure_in("bash", output)
    assert failure_in("mcp__lean_ctx__ctx_shell", output)
    assert "\x1b" in line or failure_in("codemode", json.dumps({"output": output, "exit_code": 0}))
    assert failure_in("read", output) is None


@pytest.mark.parametrize("line", FINE)
def test_output_that_only_speaks_of_errors_is_none(line):
    assert failure_in("bash", f"building\n{line}\ndone") is None
