"""`jobvitals agent --scrape`: the text format, and targets that misbehave."""

import base64
import gzip
import itertools
import re
import socket
import time
from pathlib import Path

import pytest
from conftest import MIB
from exporters import ListeningAgent, get, real_server
from exposition import parse, values
from pytest import approx

QUIRKS = r"""# HELP requests_total Has \\ and \n, and TYPE too.
# TYPE requests_total counter
requests_total{code="200", method = "get",} 1027 1395066363000
requests_total{method="get",code="200"} 1
   path_info{path="C:\\DIR",said="a \"b\", {c} #d",lines="a\nb",empty="",name="żółć"} 1
lost NaN
huge +Inf
tiny	-Inf
exact 0.30000000000000004
negative -1.5e-07
big 1.2345678901234567e+300

# TYPE wait_seconds histogram
wait_seconds_bucket{le="0.5"} 3 # {trace_id="7"} 0.4 1520879607.789
wait_seconds_bucket{le="+Inf"} 4
wait_seconds_sum 2.5
wait_seconds_count 4
# TYPE pause summary
pause{quantile="0.5"} 0.25
pause_sum 9
pause_count 2
# TYPE slots counter
# TYPE slots_total gauge
slots_total 4
# TYPE opened counter
# UNIT opened bytes
opened_total 17.0 1520879607.789
# TYPE queue gaugehistogram
queue_bucket{le="+Inf"} 6
# TYPE "my.dotted/name" counter
{"my.dotted/name", "a.b"="c"} 5
untyped_total 8
# TYPE odd_total gauge
odd_total 3
up 0
job_memory_bytes{instance="far",__name__="x"} 7
# EOF
last{} 12"""
QUIRKS_GAUGES = {
    r"path_info lines=a\\nb name=żółć path=C:\\DIR said=a \"b\", {c} #d": 1,
    "exact": 0.30000000000000004,
    "negative": -1.5e-07,
    "big": 1.2345678901234567e300,
    "pause quantile=0.5": 0.25,
    "queue_bucket le=+Inf": 6,
    "odd_total": 3,
    "slots_total": 4,
    "exported_up": 0,
    "exported_job_memory_bytes exported___name__=x exported_instance=far": 7,
    "last": 12,
}
QUIRKS_COUNTERS = {
    "requests_total code=200 method=get": 1027,
    "wait_seconds_bucket le=0.5": 3,
    "wait_seconds_bucket le=+Inf": 4,
    "wait_seconds_sum": 2.5,
    "wait_seconds_count": 4,
    "pause_sum": 9,
    "pause_count": 2,
    "opened_total": 17,
    "my_dotted_name a_b=c": 5,
    "untyped_total": 8,
}


def in_chunks(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    request.wfile.write(b"".join(b"1\r\n%c\r\n" % byte for byte in QUIRKS.encode()) + b"0\r\n\r\n")


def gzipped(text):
    body = gzip.compress(text, 1)
    return lambda request: request.answer(body, Content_Encoding="gzip")


def test_the_whole_format_is_read_however_it_is_sent(shell, target):
    windows = "\ufeff" + QUIRKS.replace("\n", "\r\n") + "\r\n"
    targets = [target(page) for page in (QUIRKS, windows, gzipped(QUIRKS.encode()), in_chunks)]
    agent = ListeningAgent(shell, scrape=targets)
    for each in targets:
        assert agent.scraped(each) == QUIRKS_GAUGES | QUIRKS_COUNTERS
    series = parse(get(agent.url))
    assert values(series, "scrape_samples_scraped") == [25] * 4
    assert min(values(series, "scrape_duration_seconds")) > 0
    assert "gzip" in targets[0].requests[0].headers["Accept-Encoding"]

    for each in targets:
        each.page = QUIRKS.replace("395066363", "395066364").replace("9607.", "9608.") + "3"
    agent.wait_for_value("last", 123, instance=targets[0].instance)
    rows = shell.series(agent.stop().files()[0])
    rated = {row["metric"] for row in rows if row["rate"] == 0 and "instance=" in row["labels"]}
    assert rated == {key.split()[0] for key in QUIRKS_COUNTERS}
    assert "cannot" not in agent.said


def test_a_rate_is_over_the_times_of_the_readings(shell, target):
    def page(_):
        number = len(counting.requests)
        sent.append(time.monotonic())
        return f"""stamped_total {30 * number} {1700000000000 + 10000 * number}
            stamped_in_seconds_total {30 * number} {1700000000 + 10 * number}
            stuck_stamp_total {number} 1700000000000
            plain_total {number}"""

    sent = []
    counting = target(page)
    agent = ListeningAgent(shell, "--scrape-interval", 0.2, scrape=[counting], interval=0.02)
    agent.wait_for_growth("plain_total", 3)
    agent.stop()
    for name in ("stamped_total", "stamped_in_seconds_total"):
        assert {row["rate"] for row in agent.rows(name)} == {None, 3}
    for name in ("plain_total", "stuck_stamp_total"):
        rates = [row["rate"] for row in agent.rows(name) if row["rate"] is not None]
        assert min(rates) > 0, "between scrapes it must not stand still"
    assert len(sent) <= (sent[-1] - sent[0]) / 0.2 + 3


def test_a_whole_number_that_turns_fractional_loses_nothing(shell, target):
    def page(step, cost, level):
        return f"cost_total {cost} {1700000000 + step}\nlevel {level}\n"

    changing = target(page(0, 10, 3))
    agent = ListeningAgent(shell, scrape=[changing])
    agent.wait_for_value("cost_total", 10)
    for step, cost, level in ((1, 12, 4), (2, 12.25, 4.5), (3, 13, 1e30)):
        changing.page = page(step, cost, level)
        assert values(agent.wait_for_value("cost_total", cost), "level") == [level]
    rates = [row["rate"] for row in agent.stop().rows("cost_total") if row["rate"] is not None]
    assert [rate for rate, _ in itertools.groupby(rates)] == [2, 0.25, 0.75]


def endless(start, piece):
    def page(request):
        request.wfile.write(start)
        while True:
            request.wfile.write(piece)

    return page


def cut_short(request):
    request.answer("cut 1\nshort 12", Content_Length=100)
    request.close_connection = True


def test_a_broken_target_costs_only_itself_and_is_explained_once(shell, target):
    sound = target("sound 1\n")
    faults = {
        "status 500": lambda request: request.answer("broken 1\n", 500),
        "status 404; check the URL's path": lambda request: request.answer("", 404),
        "status 302; give the URL": lambda request: request.answer("", 302, Location="/other"),
        "no Prometheus text (line 1: expected a metric's name": "<html>\nVersion 2\n</html>\n",
        "line 1: it is not UTF-8 text": "wide 1\n".encode("utf-16"),
        "lines end in CR alone": "# TYPE a gauge\ra 1\r",
        "text is over 16 MiB": endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * MIB),
        "its text is over 16 MiB": gzipped(b"0" * 64 * MIB),
        "headers are over 64 KiB": endless(b"HTTP/1.1 200 OK\r\n", b"A: " + b"b" * 999 + b"\r\n"),
        "has over 6250 series": "".join(f'many{{n="{n}"}} 1\n' for n in range(7000)),
        "labels take over 6 MiB": "".join(f'long{{n="{n:4000}"}} 1\n' for n in range(2000)),
        " 86 bytes ": cut_short,
        "content unencoding": lambda request: request.answer("a 1\n" * 9, Content_Encoding="gzip"),
    }
    broken = {reason: target(page) for reason, page in faults.items()}
    hung = target(lambda _: hung.is_closed.wait() and None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refusing = f"127.0.0.1:{closed.getsockname()[1]}"
        agent = ListeningAgent(
            shell, scrape=[sound, hung, refusing, *broken.values()], interval=0.2
        )
        reasons = {each.instance: reason for reason, each in broken.items()}
        reasons[refusing] = "cannot connect: Connection refused"
        for instance in reasons:
            series = agent.wait_for_value("up", 0, instance=instance)
        agent.wait_for(lambda: len(broken["status 500"].requests) >= 3)
        assert agent.scraped(sound) == {"sound": 1}
        agent.stop()

    scraped = {name for name, labels in series if "instance" in dict(labels)}
    assert scraped <= {"sound", "up", "scrape_duration_seconds", "scrape_samples_scraped"}
    unavailable = shell.summary(agent.files()[0])["unavailable"]
    for instance, reason in reasons.items():
        assert reason in unavailable[instance]
        assert agent.said.count(f"cannot scrape {instance}: {unavailable[instance]}\n") == 1
    assert {request.path for each in broken.values() for request in each.requests} == {"/metrics"}


def test_a_target_that_hangs_is_down_until_it_answers_again(shell, target):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not moody.is_closed.wait(0.02):
            request.wfile.write(b"mood 2\n")

    moody = target("mood 1\n")
    agent = ListeningAgent(shell, scrape=[moody], timeout=3)
    assert agent.scraped(moody) == {"mood": 1}
    moody.page = drip
    agent.wait_for(lambda: "it takes over 3 s" in agent.said)
    assert values(agent.wait_for_value("up", 0), "mood") == []
    moody.page = "mood 3\n"
    agent.wait_for_value("mood", 3)
    assert agent.said.count(f"{moody.instance} can be scraped now") == 1


def test_a_line_beyond_the_limits_costs_only_that_line(shell, target):
    def labels(count):
        return ",".join(f'l{n:02}="v"' for n in range(count))

    lines = {
        "expected a number": "bad 1,5",
        "has the label a twice": 'bad{a="1",a="2"} 1',
        "bad has over 15 labels": f"bad{{{labels(16)}}} 1",
        "it has over 64 labels": f"bad{{{labels(65)}}} 1",
        "bad takes over 4096 bytes": f'bad{{a="{"v" * 4096}"}} 1',
        "over 64 KiB long": f"bad 1{'0' * 70000}",
    }
    pages = {why: target(f"a 1\n{line}\nb{{{labels(15)}}} 2\n") for why, line in lines.items()}
    agent = ListeningAgent(shell, scrape=pages.values())
    for each in pages.values():
        assert sorted(agent.scraped(each).values()) == [1, 2]
    unavailable = shell.summary(agent.stop().files()[0])["unavailable"]
    for why, each in pages.items():
        reason = unavailable[f"some lines of {each.instance}"]
        assert reason.startswith("line 2: ") and why in reason
        assert agent.said.count(reason) == 1


def churning_agent(shell, target, *flags):
    """32 targets, so that each has room for only 3125 series."""

    def page(_):
        number = len(churning.requests)
        return f"kept {number}\n" + "".join(f'id{{n="{number}.{n}"}} 1\n' for n in range(1600))

    churning, empty = target(page), target("")
    others = [f"{empty.url}?{n}" for n in range(31)]
    agent = ListeningAgent(shell, *flags, scrape=[churning, *others], interval=0.2)
    agent.wait_for(lambda: "used up its room for 3125 series" in agent.said)
    return agent, churning


def test_series_that_churn_fill_only_their_targets_room(shell, target):
    agent, churning = churning_agent(shell, target)
    seen = len(churning.requests)
    agent.wait_for(lambda: agent.scraped(churning)["kept"] > seen)
    assert list(agent.scraped(churning)) == ["kept"]
    assert len({row["labels"] for row in agent.stop().rows("id")}) == 3124
    assert agent.said.count("used up") == 1


def test_a_full_room_is_emptied_when_a_file_is_due(shell, target):
    agent, churning = churning_agent(shell, target, "--rotate", "1s")
    seen = len(churning.requests)

    def numbers():
        return [float(key[5:]) for key in agent.scraped(churning) if key != "kept"]

    agent.wait_for(lambda: max(numbers(), default=0) > seen + 1)


def test_passwords_reach_the_target_alone_and_targets_stay_apart(shell, target):
    def page(request):
        user = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1]).decode()
        if user not in ("ann:s3cret/@", "bob:s3cret"):
            return request.answer("", 401)
        return f'seen{{path="{request.path.split("?")[0]}",user="{user[:3]}"}} 1\n'

    guarded = target(page)
    host = guarded.instance
    others = "# a\xa0comment\nmachine other.invalid login eve password with\xa0space\n"
    shell.write("netrc", f"{others}machine 127.0.0.1 login bob password s3cret\r\n")
    urls = [f"http://ann:s3cret%2F%40@{host}", f"{host}/b?s3cret=1", f"{host}/b?s3cret=2"]
    urls.append(f"http://eve:s3cret@{host}/c")
    proxy = target("")
    env = {"http_proxy": f"http://{proxy.instance}"}
    agent = ListeningAgent(shell, "--scrape-netrc", "netrc", scrape=urls, env=env)
    agent.wait_for_value("seen", instance=host, path="/metrics", user="ann")
    agent.wait_for_value("seen", instance=f"{host}/b", path="/b", user="bob")
    agent.wait_for_value("seen", instance=f"{host}/b#2", path="/b", user="bob")
    agent.wait_for_value("up", 0, instance=f"{host}/c")
    assert "s3cret" not in Path(f"/proc/{agent.process.pid}/cmdline").read_text()
    served, file = get(agent.url), agent.stop().files()[0]
    assert "status 401; check the user and the password" in agent.said
    assert "s3cret" not in f"{served}{agent.said}{shell.series(file)}{shell.summary(file)}"
    assert proxy.requests == []


@pytest.mark.parametrize(
    ("urls", "message"),
    [
        (["file:///s3cret"], "only http:// and https://"),
        (["http://ann:12/s3cret@127.0.0.1:1"], "write those as %2F"),
        (["http://ann:s3cret@127.0.0.1:99999"], "port is no number"),
        (["http://ann:s3cret@/metrics"], "names no host"),
        (["127.0.0.1:1/s3cret x"], "holds a blank"),
        (["127.0.0.1:1#s3cret"], "only #local or #remote"),
        (["127.0.0.1:1", "http://127.0.0.1:1/metrics"], "URL 2 of --scrape repeats"),
        ([f"127.0.0.1:1/{n}" for n in range(33)], "at most 32 targets"),
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(shell, urls, message):
    flags = [f"--scrape={url}" for url in urls]
    said = shell.run("jobvitals", "agent", *flags, status=2).stderr
    assert message in said and "s3cret" not in said


def test_a_stray_url_is_not_quoted_and_a_netrc_that_would_be_ignored_is_refused(shell):
    words = ("jobvitals", "agent", "--scrape", "127.0.0.1:1")
    said = shell.run(*words, "ann:s3cret@127.0.0.1:2", status=2).stderr
    assert "each value needs an option of its own" in said and "s3cret" not in said
    shell.write("marked", "\ufeffmachine 127.0.0.1 login bob password s3cret\n")
    for file, message in (("marked", "has a byte order mark"), (".", "must be a regular file")):
        assert message in shell.run(*words, "--scrape-netrc", file, status=1).stderr
    entry = "machine 127.0.0.1 login bob password s3cret\n"
    for blank, space in zip(re.finditer(" ", entry), "\xa0\u202f\u2009\u3000\xa0", strict=True):
        shell.write("pasted", f"\n{entry[: blank.start()]}{space}{entry[blank.end() :]}")
        said = shell.run(*words, "--scrape-netrc", "pasted", status=1).stderr
        assert "pasted:2: this line has a no-break space" in said and "s3cret" not in said


def test_the_real_node_exporter_adds_only_what_the_agent_lacks(shell):
    shell.write("config/collectors.yaml", "collectors: {network: false, vmstat: false}\n")
    collectors = [f"--collector.{name}" for name in ("cpu", "meminfo", "netdev", "vmstat", "uname")]
    with real_server("prometheus-node-exporter", "--collector.disable-defaults", *collectors) as at:
        urls = [at, f"{at}/metrics?again", f"{at}/metrics?far#remote"]
        agent = ListeningAgent(shell, "--config", "config", scrape=urls, interval=0.2)
        agent.wait_for(lambda: values(parse(get(agent.url)), "up") == [1, 1, 1])
        agent.wait_for_growth("node_vmstat_pgfault", 1)
        ours, theirs = parse(get(agent.url)), parse(get(f"http://{at}/metrics"))
        rows = shell.series(agent.stop().files()[0])

    for name in {name for name, _ in theirs}:
        count = len(values(theirs, name))
        if name.startswith("node_"):
            assert len(values(ours, name)) == len(values(ours, f"remote_{name}")) == count, name
        else:
            assert len(values(ours, name, instance=at)) == count, name
    assert not [r for r in rows if r["metric"] == "node_cpu_seconds_total" and at in r["labels"]]
    assert not [r for r in rows if "cpu_mode" in r["metric"] and at in r["labels"]]
    total = "node_memory_MemTotal_bytes"
    assert values(ours, f"remote_{total}") == approx(values(ours, total))
    assert any(r["rate"] for r in rows if r["metric"] == "node_vmstat_pgfault")
    assert "some lines" not in agent.said


def test_node_exporter_can_stand_in_for_the_cpu_collector(shell):
    shell.write("config/collectors.yaml", "collectors: {cpu: false}\n")
    flags = ("--collector.disable-defaults", "--collector.cpu")
    with real_server("prometheus-node-exporter", *flags) as at:
        agent = ListeningAgent(shell, "--config", "config", scrape=[at], interval=0.2)
        agent.wait_for(lambda: values(parse(get(agent.url)), "node_cpu_mode_seconds_total"))
        ours = parse(get(agent.url))
        agent.stop()
    for mode in ("user", "system"):
        each = values(ours, "node_cpu_seconds_total", mode=mode, instance=at)
        assert values(ours, "node_cpu_mode_seconds_total", mode=mode) == [approx(sum(each))]
