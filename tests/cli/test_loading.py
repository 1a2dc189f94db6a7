import subprocess
import sys


def test_unused_modules_wait_until_they_are_used():
    code = """
import gc, sys
from statistician.cli.loading import loading_libraries
with loading_libraries():
    import numpy, scipy.linalg
assert gc.isenabled() and not {"numpy.f2py.rules", "unittest"} & set(sys.modules)
from numpy.testing import assert_equal
assert_equal(numpy.f2py.__name__, "numpy.f2py")
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_leaving_removes_a_temporary_folder_from_before_the_imports(tmp_path):
    code = """
import sys, tempfile
from statistician.cli.loading import loading_libraries
from statistician.parallel.interrupts import leave
folder = tempfile.TemporaryDirectory(dir=sys.argv[1])
with loading_libraries():
    pass
leave(0)
"""
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    assert not list(tmp_path.iterdir())
