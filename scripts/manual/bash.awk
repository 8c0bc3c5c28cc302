# Prints the table that complete.bash reads.

END {
    print "# Completion of " program " for bash, made from its --help.\n"
    print "_" program "_describe() {\n    case $1 in"
    for (p = 1; p <= pages; p++) {
        names = actions[p]
        table = ""
        for (i = 1; i <= items[p]; i++) {
            if (kind[p, i] == "command")
                names = names " " term[p, i]
            count = split(flags[p, i], spellings, " ")
            for (s = 1; s <= count; s++)
                table = table " [" spellings[s] "]=" quoted(value[p, i])
        }
        printf "    '%s') names='%s' operand='%s' takes=([--help]=''%s) ;;\n", command[p], names,
            operand[p], table
    }
    print "    *) names='' operand='' takes=() ;;\n    esac\n}"
    print "_" program "() { _jobvitals_complete _" program "_describe; }"
    print "complete -F _" program " " program "\n"
}
