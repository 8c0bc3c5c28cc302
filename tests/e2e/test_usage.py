"""Help, and mistakes on the command line."""

import pytest


@pytest.mark.parametrize("command", ["run", "record", "summary", "export", "plot"])
def test_each_command_has_help(shell, command):
    assert f"\n  {command} " in shell.run("jobvitals", "--help").stdout
    assert shell.run("jobvitals", command, "--help").stdout.startswith(
        f"Usage: jobvitals {command}"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("jobvitals", "Usage"),
        ("jobvitals sumary", "did you mean summary?"),
        ("jobvitals run", "give a command"),
        ("jobvitals run -i", "-i needs a value"),
        ("jobvitals run -z true", "unknown option -z"),
        ("jobvitals run --zz true", "unknown option --zz"),
        *(
            (f"jobvitals run -i {bad} true", f'"{bad}"')
            for bad in ("0", "0.009", "nan", "0,5", "1s")
        ),
        ("jobvitals run --levels node true", 'unknown level "node"'),
        ("jobvitals record --pid x", "not a process id"),
        ("jobvitals summary", "give a recording"),
        ("jobvitals export a b", "give one recording"),
        ("jobvitals export --format xml a", '--format: "xml" is unknown; use csv or json'),
        ("jobvitals plot -o a.jpg a", ".png, .pdf or .svg"),
        ("jobstats -j ../1", "not a job id"),
        ("jobstats 12", "goes after -j"),
    ],
)
def test_a_usage_error_exits_2_and_names_the_cause(shell, line, cause):
    assert cause in shell.run(*line.split(), status=2).stderr
    assert list(shell.folder.iterdir()) == []
