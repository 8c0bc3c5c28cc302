# Prints completion for zsh.

function action_of(wanted) {
    if (wanted ~ /^one of /)
        return ":value:(" substr(wanted, 8) ")"
    if (wanted == "file" || wanted == "dir")
        return wanted == "file" ? ":file:_files" : ":folder:_files -/"
    return wanted == "" ? "" : ":value: "
}

function print_arguments(p,    i, s, count, spellings, description, joint) {
    printf "_arguments -S%s '--help[show the help]'", operand[p] == "command" ? " -A '-*'" : ""
    for (i = 1; i <= items[p]; i++) {
        description = text[p, i]
        gsub(/[][]/, "\\\\&", description)
        count = split(flags[p, i], spellings, " ")
        for (s = 1; s <= count; s++) {
            joint = value[p, i] == "" ? "" : spellings[s] ~ /^--/ ? "=" : "+"
            printf " \\\n    %s", quoted("*" spellings[s] joint "[" description "]" action_of(value[p, i]))
        }
    }
    if (actions[p] != "")
        printf " \\\n    '1:action:(%s)'", actions[p]
    if (operand[p] != "")
        printf " \\\n    '%s'", operand[p] == "file" ? "*:file:_files" : "*::command:_normal"
    print ""
}

END {
    print "#compdef " program "\n# Made from its --help.\n"
    if (pages == 1) {
        print_arguments(1)
        exit
    }
    print "local -a names=("
    for (i = 1; i <= items[1]; i++)
        if (kind[1, i] == "command")
            print "    " quoted(term[1, i] ":" text[1, i])
    print ")\nif ((CURRENT == 2)); then\n    _describe command names\n    return\nfi"
    print "shift words\n((CURRENT--))\ncase $words[1] in"
    for (p = 2; p <= pages; p++) {
        printf "%s) ", command[p]
        print_arguments(p)
        print "    ;;"
    }
    print "esac"
}
