# Parses help texts for the other programs of this folder, which print in their END.
#
# Page 1 is the program's and the others are its commands', up to `pages`:
#   command[p]     "" for page 1
#   actions[p]     the words that may follow it, as in "grafana export"
#   operand[p]     what its other words are: "command", "file" or ""
# Page p has items[p] items:
#   kind[p, i]     "usage", "text", "example", "command" or "option"
#   term[p, i]     a command's name, or an option as it is shown
#   text[p, i]
#   flags[p, i]    an option's spellings, between blanks
#   value[p, i]    what must follow it: "", "file", "dir", "other", or "one of WORD WORD..."

function add(new_kind, new_term, new_text) {
    last = pages SUBSEP (++items[pages])
    kind[last] = open = new_kind
    term[last] = new_term
    text[last] = new_text
}

function add_usage(line,    words, after) {
    add("usage", "", line)
    split(line, words, " ")
    after = words[command[pages] == "" ? 2 : 3]
    if (after ~ /^[a-z]+$/)
        actions[pages] = actions[pages] (actions[pages] == "" ? "" : " ") after
    if (line ~ / -- COMMAND/)
        operand[pages] = "command"
    else if (line ~ /(FILE|FILE\.\.\.|NEW|\.\.\. DIR)$/)
        operand[pages] = "file"
}

function value_of(placeholder, description) {
    if (placeholder == "")
        return ""
    if (placeholder ~ /^[a-z]+$/)
        return "one of " placeholder
    if (placeholder == "FILE")
        return "file"
    if (placeholder == "DIR" || placeholder == "PATH")
        return "dir"
    gsub(/ \([^)]*\)/, "", description)
    if (description !~ /^[a-z-]+(, [a-z-]+)* or [a-z-]+$/)
        return "other"
    gsub(/,| or/, "", description)
    return "one of " description
}

function finish_option(key,    words, count, i, placeholder) {
    count = split(term[key], words, /,? /)
    for (i = 1; i <= count; i++) {
        if (words[i] !~ /^-/) {
            placeholder = words[i]
            continue
        }
        sub(/\[=.*/, "", words[i])
        flags[key] = flags[key] (i > 1 ? " " : "") words[i]
    }
    value[key] = value_of(placeholder, text[key])
}

# For a shell's single quotes.
function quoted(string) {
    gsub(/'/, "'\"'\"'", string)
    return "'" string "'"
}

{ line = $0; sub(/^ +/, "", line) }

/^@ / { command[++pages] = $3; open = ""; next }
/^$/ { open = ""; next }
/^Usage: / { add_usage(substr($0, 8)); next }
open == "usage" { add_usage(line); next }
/^(  |      )-/ {
    gap = index(line, "  ")
    description = substr(line, gap)
    sub(/^ +/, "", description)
    add("option", substr(line, 1, gap - 1), description)
    next
}
/^ / && open == "option" { text[last] = text[last] " " line; next }
/^    / { add("example", "", line); next }
/^  / { sub(/^[a-z]+ +/, "", line); add("command", $1, line); next }
open == "text" { text[last] = text[last] " " line; next }
{ add("text", "", line) }

END {
    for (key in kind)
        if (kind[key] == "option")
            finish_option(key)
}
