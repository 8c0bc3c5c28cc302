"""The tarball's own gnuplot and font, on a node that has neither."""

import pytest
from ink import has_title

GNUPLOT = "~/moved*/lib/jobvitals/gnuplot/gnuplot"


@pytest.fixture
def recorded(node):
    node.run("jobvitals run -i 0.1 -o job.jvr -- sleep 0.3")
    return node


def test_jobstats_draws_and_its_script_draws_the_same(node):
    out = node.run("export SLURM_JOB_ID=7\njobstats -i 1 -s -t &\nwait\nsleep 1\njobstats 2>&1")
    assert "gnuplot could not" not in out
    graph = node.home / "stats_cpu.7.png"
    assert has_title(graph) and has_title(node.home / "stats_io.7.png")
    first = graph.rename(node.home / "first.png")
    assert "Fontconfig" not in node.run(f"{GNUPLOT} stats_cpu.7.gnuplot 2>&1")
    assert graph.read_bytes() == first.read_bytes()


def test_plot_draws_each_format_and_leaves_nothing_else(recorded):
    before = set(recorded.home.rglob("*"))
    recorded.run("for kind in png pdf svg; do jobvitals plot -o job.$kind job.jvr; done")
    added = {path.name for path in set(recorded.home.rglob("*")) - before}
    assert added == {"job.png", "job.pdf", "job.svg"}
    assert has_title(recorded.home / "job.png")
    assert "sleep on " in (recorded.home / "job.svg").read_text()


def test_without_the_font_there_are_no_letters(recorded):
    """So the other tests do show that the bundled font is used."""
    (recorded.prefix / "lib/jobvitals/gnuplot/DejaVuSans.ttf").unlink()
    recorded.run("jobvitals plot -o job.png job.jvr")
    assert not has_title(recorded.home / "job.png")


def test_a_modules_gnuplot_fonts_and_libraries_do_not_displace_ours(recorded):
    module = recorded.home / "module"
    module.mkdir()
    for name in "gnuplot", "fonts.conf", "libcairo.so.2", "libfreetype.so.6", "libglib-2.0.so.0":
        (module / name).write_text("exit 1\n" * 100)
        (module / name).chmod(0o755)
    settings = "PATH=~/module:$PATH LD_LIBRARY_PATH=~/module FONTCONFIG_FILE=~/module/fonts.conf"
    recorded.run(f"{settings} jobvitals plot -o job.png job.jvr")
    assert has_title(recorded.home / "job.png")


def test_the_doctor_finds_it_and_misses_it_once_it_is_gone(node):
    assert "install gnuplot" not in node.run("jobvitals doctor")
    (node.prefix / "lib/jobvitals/gnuplot/gnuplot").unlink()
    assert "install gnuplot" in node.run("jobvitals doctor")
