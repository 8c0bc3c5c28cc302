"""Completion in zsh and fish, which `make test` does not install."""

import pytest

CASES = [
    ("jobvitals sum", "summary"),
    ("jobvitals run --per", "--per-node"),
    ("jobvitals flame --format sp", "speedscope"),
    ("jobvitals grafana ins", "install"),
    ("jobvitals summary job", "job.jvr"),
    ("jobvitals grafana install --fo", "--folder"),
    ("jobvitals grafana export jo", "journal/"),
    ("jobvitals plot -o job", "job.svg"),
    ("jobvitals push --retention f", "forever"),
    ("jobvitals summary job.s", "job.svg"),
    ("jobvitals agent --dir jo", "journal/"),
    ("jobvitals run -i 1 -- sha256s", "sha256sum"),
    ("jobstats --sta", "--status"),
]
# Types the line and a tab into a terminal, and prints the line as it then stands.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell 'fpath=(~/moved*/share/zsh/site-functions $fpath); autoload compinit; compinit -u'
zpty -w shell 'show() { print -r -- $BUFFER >line; exit }; zle -N show; bindkey ^T show'
zpty -w shell 'echo REA""DY'
zpty -r shell output '*READY*'
zpty -wn shell "$1"$'\t\C-t'
zpty -r shell >/dev/null
cat line
"""


@pytest.mark.parametrize(("line", "word"), CASES)
def test_zsh_completes(node, line, word):
    (node.home / "type.zsh").write_text(ZSH)
    done = node.run(f"touch job.jvr job.svg; mkdir journal; zsh -f type.zsh '{line}'")
    assert done.split()[-1].rstrip("=/") == word.rstrip("/")


@pytest.mark.parametrize(("line", "word"), CASES)
def test_fish_completes(node, line, word):
    script = f'set -p fish_complete_path ~/moved*/share/fish/*; complete -C "{line}"'
    offers = node.run(f"touch job.jvr job.svg; mkdir journal; fish -c '{script}'")
    assert offers.splitlines()[0].split("\t")[0] == word
