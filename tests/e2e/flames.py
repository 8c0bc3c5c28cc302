"""Reading what `jobvitals flame` writes."""


def folded(shell, *flags, file="job.jvr"):
    """Each stack, as its frames, with its samples."""
    lines = shell.run("jobvitals", "flame", *flags, file).stdout.splitlines()
    return [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2])) for line in lines]


def samples_in(stacks, name):
    """Of the stacks with a function or a command of this name."""
    return sum(n for frames, n in stacks if name in (frame.split(" (")[0] for frame in frames))
