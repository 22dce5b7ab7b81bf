import io
import runpy

from rich.console import Console

from tests.support.internals import announcing_compilation

KERNEL = "import numba\n\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n"


def said_while_calling(path, *arguments):
    console = Console(file=io.StringIO(), width=200)
    with announcing_compilation(console):
        double = runpy.run_path(str(path), run_name=__name__)["double"]
        assert [double(argument) for argument in arguments] == [2 * a for a in arguments]
    return console.file.getvalue()


def test_says_so_once_and_only_when_the_cache_lacks_a_kernel(tmp_path):
    path = tmp_path / "kernel.py"
    path.write_text(KERNEL)
    assert said_while_calling(path, 1, 1j).count("Compiling the forest. This is done once") == 1
    assert said_while_calling(path, 1) == ""
    assert "Compiling" in said_while_calling(path, 1, 0.5)
