# shellcheck shell=bash
# $1 is the program. Its function _PROGRAM_describe takes a page, and sets the `names` of the pages
# that may follow, what its `operand` is, and what each option `takes`. Those two are a kind of word,
# and then the choices or the files' endings. A "=" before the kind means that it must follow one.
_jobvitals_complete() {
    local page=$1 names operand wanted='' word i current=${COMP_WORDS[COMP_CWORD]}
    local -A takes
    COMPREPLY=()
    "_$1_describe" "$page"
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [=:] ]]; then
            # Bash splits words at these.
            wanted=${wanted#=}
            wanted=${wanted:-other}
        elif [[ $wanted && $wanted != =* ]]; then
            wanted=''
        elif [[ $word == -?* && $word != -- ]]; then
            wanted=${takes[$word]-}
        elif [[ $operand == command ]]; then
            [[ $word != -- ]] || ((++i))
            _jobvitals_complete_command "$i"
            return
        elif [[ $names ]]; then
            page+=_$word
            "_$1_describe" "$page"
        fi
    done
    if [[ $current == = ]]; then
        current='' wanted=${wanted#=}
    fi

    if [[ ! $wanted || $wanted == =* ]]; then
        if [[ $current == -* || ! $names$operand ]]; then
            wanted="choice ${!takes[*]}"
        else
            wanted=${names:+choice }${names:-$operand}
        fi
    fi
    case $wanted in
    choice*) mapfile -t COMPREPLY < <(compgen -W "${wanted#choice}" -- "$current") ;;
    file) compopt -o default ;;
    file*)
        # If nothing with such an ending fits, any file will do.
        compopt -o filenames -o plusdirs -o default
        mapfile -t COMPREPLY < <(for word in ${wanted#file}; do
            compgen -f -X "!*.$word" -- "$current"
        done)
        ;;
    folder) compopt -o dirnames ;;
    command) _jobvitals_complete_command "$COMP_CWORD" ;;
    esac
}

# The words from $1 on are a command line of their own.
_jobvitals_complete_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
        return
    fi
    compopt -o default
    if (($1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
    fi
}
