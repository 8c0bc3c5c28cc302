"""Direct plots, JPEGs and pickles."""

import base64

from pytest import approx

PLOTS = """
subsets:
  mine:
    odd: {type: single_series, column: cpu_cores, title: 'Cost $x_{ $ <b>', label: _hidden}
"""


def pickled(kernel, flags):
    kernel.run(f"%perfmonitor_plot {flags} --pickle out")
    kernel.unseen("import pickle; saved = pickle.load(open('out.pkl', 'rb'))")


def test_keys_subsets_and_the_users_own_are_drawn(python):
    python.shell.write(".config/jobvitals/plots.yaml", PLOTS)
    kernel = python.kernel("%perfmonitor_start 0.1", "burn(0.3)")

    def titles(flags, **expectation):
        (picture,) = kernel.run(f"%perfmonitor_plot {flags}", **expectation).shown
        assert base64.b64decode(picture["image/png"]).startswith(b"\x89PNG")
        return picture["text/plain"].split("; ")

    assert titles("--metrics io_write --backend plotly") == ["Disk writes"]
    assert titles("--metrics 'mem, mine'") == ["Memory", "Memory in detail", "Cost $x_{ $ <b>"]
    assert len(titles("--metrics net_vs_disk_read --level system")) == 1
    assert titles("--metrics memroy,odd", warns=True) == ["Cost $x_{ $ <b>"]
    assert (
        "try --level system"
        in kernel.run("%perfmonitor_plot --metrics net_bytes_recv", warns=True).err
    )
    titles("--metrics odd --save-jpeg picture")
    assert (python.shell.folder / "picture.jpg").read_bytes().startswith(b"\xff\xd8")
    python.shell.write(".config/jobvitals/plots.yaml", PLOTS.replace("single_", "singel_"))
    assert "plots.yaml:4" in kernel.run("%perfmonitor_plot --metrics cpu", warns=True).err


def test_a_pickle_has_jumpers_keys_and_idle_time_is_cut_out(python):
    kernel = python.kernel("%perfmonitor_start 0.1", "burn(0.3)")
    kernel.unseen("time.sleep(0.7)")
    kernel.run("time.sleep(0.3)")
    _, busy, idle = kernel.cells()
    for flags, length in [
        ("", busy["duration"] + idle["duration"]),
        ("--show-idle", idle["end_time"] - busy["start_time"]),
    ]:
        pickled(kernel, f"--metrics cpu_cores --cell 1:2 {flags}")
        assert kernel.value("saved['axes'][0].get_xlim()") == [0, approx(length, rel=0.01)]
        times, cores = kernel.value("[list(part) for part in saved['axes'][0].lines[0].get_data()]")
        steps = zip(times[3::2], times[4::2], cores[4::2], strict=True)
        area = sum(
            (min(end, busy["duration"]) - min(start, busy["duration"])) * value
            for start, end, value in steps
        )
        assert area == approx(busy["cpu_seconds"], rel=0.05)
    assert kernel.value("[text.get_text() for text in saved['axes'][0].texts]")[0][-1] == "1"
    plain = (
        "{key: saved[key] for key in 'metrics metric_subsets cell_range level show_idle'.split()}"
    )
    assert kernel.value(plain) == {
        "metrics": ["cpu_cores"],
        "metric_subsets": ["cpu"],
        "cell_range": [1, 2],
        "level": "process",
        "show_idle": True,
    }
    assert kernel.value("sorted(set(saved['processed_data']['cell_index'].dropna().tolist()))") == [
        1,
        2,
    ]
    kernel.unseen("import plotly.graph_objects as go; assert go.Figure(saved['figure_dict']).data")


def test_many_devices_are_a_heat_map(python):
    kernel = python.kernel("%perfmonitor_start 0.1", env=python.shell.fake_gpus("n" * 9))
    kernel.wait_for_columns(*(f"gpu_util_{n}" for n in range(9)))
    kernel.run("time.sleep(1)")
    pickled(kernel, "--metrics gpu_util")
    heat = kernel.value("saved['axes'][0].collections[0].get_array().max(axis=1).tolist()")
    assert heat == approx(list(range(10, 100, 10)))


def test_a_picture_ignores_a_dark_style_and_is_not_drawn_during_a_cell(python):
    kernel = python.kernel("%perfmonitor_start 0.1", "burn(0.1)", "%perfmonitor_stop")
    plot = "%perfmonitor_plot --metrics mem --cell 1"
    usual = kernel.run(plot).shown
    kernel.run("import matplotlib.style; matplotlib.style.use('dark_background')")
    is_same = kernel.run(plot).shown == usual
    assert is_same and kernel.value("matplotlib.rcParams['text.color']") == "white"

    kernel.run("""
        from ipywidgets import Widget
        made = []; Widget.on_widget_constructed(made.append)
    """)
    kernel.run("%perfmonitor_plot --interactive --metrics mem")
    kernel.run("""
        explorer = next(widget for widget in made if hasattr(widget, "choice"))
        drawn = []; explorer._replace_picture = drawn.append
        explorer.choice = explorer.choice | {"first": 1, "last": 1}
        assert not drawn
    """)
    assert kernel.value("len(drawn)") == 1
