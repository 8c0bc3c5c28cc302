# Whether the words so far lead to the first page. The others are all pages, the program's own first.
function __jobvitals_at
    set -l page $argv[2]
    for word in (commandline -opc)
        contains -- "$page"_$word $argv; and set page "$page"_$word
    end
    test $page = $argv[1]
end

# Folders, and the files with one of these endings. If none of them fits, any file will do.
function __jobvitals_files
    set -l typed (commandline -ct | string replace -r -- '^-[^=]*=' '')
    set -l paths (complete -C"__jobvitals_no_command $typed")
    set -l endings (string join '|' $argv)
    string match -er -- "(?:/|\.(?:$endings))(?:\t|\$)" $paths; or string join \n -- $paths
end
