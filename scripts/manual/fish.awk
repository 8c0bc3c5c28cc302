# Prints completion for fish.

function arguments_of(wanted) {
    if (wanted ~ /^one of /)
        return " -x -a " quoted(substr(wanted, 8))
    if (wanted == "file" || wanted == "dir")
        return wanted == "file" ? " -r -F" : " -x -a '(__fish_complete_directories)'"
    return wanted == "" ? "" : " -x"
}

function switches_of(spellings,    words, count, i, result) {
    count = split(spellings, words, " ")
    for (i = 1; i <= count; i++)
        result = result (words[i] ~ /^--/ ? " -l " substr(words[i], 3) : " -s " substr(words[i], 2))
    return result
}

END {
    print "# Completion of " program " for fish, made from its --help.\n"
    # The command is the second word: a later "run" may be a file's name.
    print "function __" program "_at\n    set -l words (commandline -opc)"
    print "    test \"$words[2]\" = \"$argv[1]\"\nend\n"
    print "complete -c " program " -f -l help -d 'show the help'"
    for (p = 1; p <= pages; p++) {
        start = "complete -c " program (pages == 1 ? "" : " -n '__" program "_at " command[p] "'")
        if (actions[p] != "")
            print start " -a " quoted(actions[p])
        if (operand[p] != "")
            print start (operand[p] == "file" ? " -F" : " -F -a '(__fish_complete_command)'")
        for (i = 1; i <= items[p]; i++) {
            if (kind[p, i] == "command")
                print start " -a " term[p, i] " -d " quoted(text[p, i])
            else if (kind[p, i] == "option")
                print start switches_of(flags[p, i]) arguments_of(value[p, i]) " -d " quoted(text[p, i])
        }
    }
}
