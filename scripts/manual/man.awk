# Prints the sections of a man page that the help texts fill.

function replaced(string, old, new,    at, result) {
    while ((at = index(string, old))) {
        result = result substr(string, 1, at - 1) new
        string = substr(string, at + length(old))
    }
    return result string
}

function roff(string) {
    string = replaced(replaced(replaced(string, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
    string = replaced(string, "~", "\\(ti")
    string = replaced(string, "|", "|\\:")
    while (match(string, /`[^`]*`/))
        string = substr(string, 1, RSTART - 1) "\\fB" substr(string, RSTART + 1, RLENGTH - 2) \
            "\\fR" substr(string, RSTART + RLENGTH)
    return "\\&" string
}

# What is typed as it stands is bold, and placeholders are italic.
function syntax(string,    result, word) {
    while (match(string, /--?[A-Za-z][a-z-]*|[a-z]+|[A-Z]+/)) {
        word = substr(string, RSTART, RLENGTH)
        result = result substr(string, 1, RSTART - 1) (word ~ /^[A-Z]/ ? "\\fI" : "\\fB") word "\\fR"
        string = substr(string, RSTART + RLENGTH)
    }
    return replaced(result string, "-", "\\-")
}

function print_item(p, i,    starts, ends) {
    starts = kind[p, i] != kind[p, i - 1]
    ends = kind[p, i] != kind[p, i + 1]
    if (kind[p, i] == "usage") {
        print syntax(text[p, i]) (ends ? "" : "\n.br")
        if (ends && p == 1)
            print ".SH DESCRIPTION"
    } else if (kind[p, i] == "text") {
        print (p == 1 && kind[p, i - 1] == "usage" ? "" : ".PP\n") roff(text[p, i])
    } else if (kind[p, i] == "example") {
        print (starts ? ".IP\n.EX\n" : "") roff(text[p, i]) (ends ? "\n.EE" : "")
    } else if (kind[p, i] == "command") {
        print (starts ? ".PP\n.PD 0\n" : "") ".TP 10\n" syntax(term[p, i]) "\n" roff(text[p, i]) \
            (ends ? "\n.PD" : "")
    } else {
        print ".TP\n" syntax(term[p, i]) "\n" roff(text[p, i])
    }
}

END {
    for (p = 1; p <= pages; p++) {
        print (p == 1 ? ".SH SYNOPSIS" : (p == 2 ? ".SH COMMANDS\n" : "") ".SS " command[p])
        for (i = 1; i <= items[p]; i++)
            print_item(p, i)
    }
}
